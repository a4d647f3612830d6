import type { Patch } from '../base/patch.ts';
import type { Fields } from '../base/value.ts';
import type { Arrival } from '../entity/entity.ts';
import type { Aboard } from '../entity/record.ts';
import type { ContainerInfo } from '../schema/location.ts';
import type { Opening } from '../topology/face-sweep.ts';
import type { NearbyPortal, PortalWindow } from './windows.ts';

export const FrameOpType = {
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
  solid: 10,
  aboard: 11,
  portals: 12,
} as const;

type T = typeof FrameOpType;

/** What a frame tells a client besides tracks. An entity's handle is its slot in the gateway's replica store. */
export type FrameOp =
  | readonly [type: T['container'], number: number, container: ContainerInfo]
  | readonly [type: T['enter'], handle: number, container: number, epoch: number, id: string, state?: Fields]
  | readonly [type: T['place'], handle: number, container: number, epoch: number, arrival?: Arrival]
  | readonly [type: T['state'] | T['ownerState'], handle: number, patch: Patch]
  | readonly [type: T['event'], handle: number, name: string, payload: unknown]
  | readonly [type: T['leave'], handle: number]
  /** It has boarded or left, or taken another seat. */
  | readonly [type: T['carrier'], handle: number, carrier: string | null]
  /** Only for a static body, which is solid until this says otherwise. */
  | readonly [type: T['solid'], handle: number, isSolid: boolean]
  /** Only for the client's own pawn. */
  | readonly [type: T['aboard'], handle: number, aboard: Aboard]
  /** Some of what was in view when this socket opened is still to come. */
  | readonly [type: T['partial']]
  | readonly [type: T['portals'], portals: readonly NearbyPortal[]]
  /** `shut` has the faces nearby that the pawn has no way through, for a client that predicts. */
  | readonly [type: T['windows'], windows: readonly PortalWindow[], shut: readonly Opening[]];
