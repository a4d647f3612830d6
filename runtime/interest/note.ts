import type { Opening } from '../portal/sweep.ts';
import type { Arrival } from '../replication/packet.ts';
import type { ContainerInfo } from '../space/place.ts';
import type { Patch } from '../state/patch.ts';
import type { Fields } from '../state/value.ts';
import type { PortalWindow } from './windows.ts';

export const NoteType = {
  container: 0,
  enter: 1,
  place: 2,
  state: 3,
  ownerState: 4,
  event: 5,
  leave: 6,
  windows: 7,
  carrier: 8,
  partial: 9,
} as const;

type T = typeof NoteType;

/** What a frame tells a client besides tracks. An entity's handle is its slot in the gateway's scene. */
export type Note =
  | readonly [type: T['container'], number: number, container: ContainerInfo]
  | readonly [type: T['enter'], handle: number, container: number, epoch: number, id: string, state?: Fields]
  | readonly [type: T['place'], handle: number, container: number, epoch: number, arrival?: Arrival]
  | readonly [type: T['state'] | T['ownerState'], handle: number, patch: Patch]
  | readonly [type: T['event'], handle: number, name: string, payload: unknown]
  | readonly [type: T['leave'], handle: number]
  | readonly [type: T['carrier'], handle: number, carrier: string | null]
  /** Some of what was in view when this socket opened is still to come. */
  | readonly [type: T['partial']]
  /** `shut` has the faces nearby that the pawn has no way through, for a client that predicts. */
  | readonly [type: T['windows'], windows: readonly PortalWindow[], shut: readonly Opening[]];
