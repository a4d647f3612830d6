import type { EntityRecord } from '../entity/record.ts';
import type { Location } from '../location/location.ts';
import type { DoorRow } from '../placement/doors.ts';
import type { PlaceRow } from '../placement/rows.ts';
import type { PortalOrder } from '../portal/link.ts';
import type { Arrival } from '../replication/packet.ts';
import type { ActorKey } from './actor-key.ts';

export interface Message {
  readonly type: 'message';
  readonly to: string;
  readonly name: string;
  readonly payload?: unknown;
  /** The entity that it returns to if it cannot be delivered. */
  readonly from?: string;
  /** The highest entity epoch that it has been forwarded by, which keeps it from going round in circles. */
  readonly hop?: number;
  /** The epoch by which the entity's home last forwarded it. */
  readonly tried?: number;
}

export interface Handover {
  readonly type: 'handover';
  /** The last tick that the entities were simulated for. */
  readonly tick: number;
  /** The leader comes first. Poses are local to the destination, and timers hold the time remaining. */
  readonly entities: readonly EntityRecord[];
  readonly arrival?: Arrival;
  readonly login?: true;
  /** On a logout: where the pawn was, and in which life of its scope. */
  readonly logout?: { readonly location: Location; readonly life: number };
}

/** To an entity's home. With no `at`, the entity has despawned. */
export interface Whereabouts {
  readonly type: 'whereabouts';
  readonly id: string;
  readonly epoch: number;
  readonly at?: ActorKey;
}

/** To the coordinator. */
export type MeshOrder =
  | { readonly type: 'createContainer'; readonly place: PlaceRow }
  | { readonly type: 'activate'; readonly scopeKey: string; readonly template: string }
  | { readonly type: 'discard'; readonly scopeKey: string }
  | { readonly type: 'door'; readonly door: DoorRow };

export type Letter =
  | Message
  | Handover
  | Whereabouts
  | MeshOrder
  | { readonly type: 'portal'; readonly portal: string; readonly order: PortalOrder }
  | { readonly type: 'kick'; readonly reason: string };

/** A run of consecutively numbered letters from one actor to another. */
export interface Mailbag {
  readonly type: 'mail';
  readonly from: ActorKey;
  readonly tick: number;
  readonly first: number;
  readonly letters: readonly Letter[];
}

export interface Receipt {
  readonly type: 'receipt';
  readonly from: ActorKey;
  /** Acted on, but a crash may undo it: the sender need not hurry to resend. */
  readonly applied: number;
  /** The sender may forget the letters up to here. */
  readonly committed: number;
}
