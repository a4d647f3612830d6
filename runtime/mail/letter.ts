import type { EntityRecord } from '../entity/record.ts';
import type { Location } from '../location/location.ts';
import type { DoorRow } from '../placement/doors.ts';
import type { PlaceRow } from '../placement/rows.ts';
import type { PortalOrder } from '../portal/link.ts';
import type { Arrival } from '../replication/packet.ts';
import type { ActorKey } from './actor-key.ts';
import type { Named } from './payload.ts';
import type { Piece } from './pieces.ts';

export interface Message extends Named {
  readonly type: 'message';
  readonly to: string;
  /** The version of the kind that the payload is for. It is 1 if left out. */
  readonly version?: number;
  /** How often the chain of messages that led to it has doubled. */
  readonly doublings?: number;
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
  /** In place of letters: some of the pieces of letter `first`, which has `count` in all. */
  readonly part?: { readonly offset: number; readonly count: number; readonly pieces: readonly Piece[] };
}

export interface Receipt {
  readonly type: 'receipt';
  readonly from: ActorKey;
  /** Acted on, but a crash may undo it: the sender need not hurry to resend. */
  readonly applied: number;
  /** The sender may forget the letters up to here. */
  readonly committed: number;
  /** How many pieces of the next letter it holds. */
  readonly pieces?: number;
}
