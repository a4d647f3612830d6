import type { ActorKey } from '../base/actor-key.ts';
import type { Patch } from '../base/patch.ts';
import type { Fields } from '../base/value.ts';
import type { Arrival } from '../entity/entity.ts';
import type { Aboard } from '../entity/record.ts';
import type { Sight } from '../entity/sight.ts';
import type { Vec3 } from '../math/vector.ts';
import type { PortalLink } from '../schema/portal-link.ts';
import type { Priority } from '../schema/relevance.ts';
import type { AddedRow } from '../topology/added-portals.ts';
import type { Track } from './track.ts';

/** An entity that is new to the stream, or has been put somewhere else in it. Its whole track follows. */
export type Entered = readonly [
  slot: number,
  id: string,
  epoch: number,
  state: Fields,
  ownerState: Fields,
  priority: Priority,
  arrival?: Arrival,
  carrier?: string,
  doorway?: string,
  /** Its static body is not solid. It enters again when that changes. */
  isPassable?: boolean,
  aboard?: Aboard,
  seatedAt?: number,
];

/** Unlike the rest, `doorway` is as it now is, changed or not. */
export type Changed = readonly [
  slot: number,
  state?: Patch,
  ownerState?: Patch,
  priority?: Priority,
  doorway?: string,
  aboard?: Aboard,
];
export type Emitted = readonly [name: string, payload: unknown, ownerOnly: boolean, radius?: number];
/** With no destination, the entity has despawned. */
export type Left = readonly [slot: number, to?: ActorKey];

/** How long an entity stays visible between streams: long enough for its destination to fail over. */
export const handoverSeconds = 5;

/** For each destination that has yet to take in entities that have left, the tick at which the first did. */
export type InFlight = Readonly<Record<ActorKey, number>>;

/** How long after an entity has left one stream it can be counted on to be in the next. */
export const transitTicks = (tickRate: number): number => 1 + Math.ceil(0.05 * tickRate);

/** A change of velocity for a body of another container, which one here has hit through a doorway. */
export type Blow = readonly [id: string, epoch: number, change: Vec3, tick: number];

/** Everything in a packet but its tracks. Most ticks have none of it. */
export interface News {
  entered?: Entered[];
  changed?: Changed[];
  events?: (readonly [slot: number, event: Emitted])[];
  /** No longer simulated after this tick, though its handover is not yet committed. */
  departed?: (readonly [slot: number, tick: number])[];
  left?: Left[];
  /** In a snapshot: entities have only just left, and may not be in their destinations' streams yet. */
  isSending?: boolean;
  /** In every packet while there are any. */
  inFlight?: InFlight;
  /** Bodies that have come to be, or ceased to be, unable to leave their container for another body's. */
  anchors?: (readonly [slot: number, isAnchored: boolean])[];
  blows?: Blow[];
  /** The slots of the bodies that have just taken a blow. */
  blowsTaken?: number[];
  /** Of the pawns that have entered with one, or whose sight has changed. */
  sights?: (readonly [slot: number, sight: Sight | undefined])[];
  links?: PortalLink[];
  /** Run-time portals and exits. A key alone is one that has gone. */
  added?: (readonly [key: string, row?: AddedRow])[];
  forgottenLinks?: (readonly [portal: string, party: string])[];
  /** From a container that is not running yet. */
  preparing?: { readonly step: 'content' | 'entities'; readonly error?: string };
}

export interface PacketHeader {
  /** The sequence of the claim in the container's journal, which rises with each activation. */
  readonly generation: number;
  /** A snapshot has the number of the packet that it is current to. */
  readonly number: number;
  readonly tick: number;
  readonly type: 'changes' | 'snapshot' | 'preparing' | 'closed';
  /** Some track has a velocity, so a packet is due every tick. */
  readonly moving: boolean;
  /** Its commits have stalled or it is full: hand nothing over to it. */
  readonly refusing: boolean;
}

/** Its news and its tracks can each be read once. */
export interface Packet {
  readonly header: PacketHeader;
  readonly tracks: TrackSource;
  readNews(): News | undefined;
}

/** Takes the tracks of a packet or a frame, each as a change from the one that its reader holds. */
export interface TrackSink {
  track(slot: number, from: Track, to: Track): void;
}

/** Gives the tracks of a packet or a frame, in turn. */
export interface TrackSource {
  /** The slot of the next track, or -1 after the last. */
  next(): number;
  /** That track. `held` is the one that the reader has for the slot. */
  read(held: Track): Track;
}
