import { type Fields, freeze, noFields } from '../base/value.ts';
import type { Arrival } from '../entity/entity.ts';
import type { Aboard } from '../entity/record.ts';
import type { Sight } from '../entity/sight.ts';
import type { Vec3 } from '../math/vector.ts';
import type { KindModel } from '../schema/model.ts';
import type { Priority } from '../schema/relevance.ts';
import type { Place } from '../topology/place.ts';
import { longAgo } from './beat.ts';
import type { Emitted, Entered } from './packet.ts';
import { Track } from './track.ts';

/** An entity as one container's stream tells of it. A handover or a teleport makes a new one. */
export class Replica {
  readonly id: string;
  readonly epoch: number;
  readonly arrival: Arrival | undefined;
  readonly carrier: string | undefined;
  readonly isPassable: boolean;
  readonly seatedAt: number | undefined;
  aboard: Aboard | undefined;
  doorway: string | undefined;
  state: Fields;
  ownerState: Fields;
  priority: Priority;
  /** The stream's latest track, which the next is a change from. */
  readonly told = new Track();
  /** What viewers get: `told`, or that halted while the stream is silent. */
  track = this.told;
  /** The beat of the last frame that had a new track for it. */
  steeredAt = longAgo;
  /** It has left one stream, and is expected in another. */
  isLost = false;
  /** Its place in the replica store, or -1 if a newer replica of the entity has that. */
  slot = -1;
  /** Since the last frame. */
  events: Emitted[] | undefined = undefined;
  gone = false;
  /** For a body: others that it may meet must come to its container. */
  isAnchored = false;
  /** For a body: rises with each blow that it takes. */
  blowsTaken = 0;
  /** Only for a pawn. */
  sight: Sight | undefined = undefined;
  /** For a pawn in a handover: the last tick that it was simulated for. */
  leftAtTick: number | undefined = undefined;
  /** For a body: its recent tracks, oldest first, which the next replica of it takes over. */
  past: { readonly track: Track; readonly place: Place }[] | undefined = undefined;

  constructor(
    [, id, epoch, state, ownerState, priority, arrival, carrier, doorway, isPassable, aboard, seatedAt]: Entered,
    readonly kind: KindModel,
    readonly place: Place,
  ) {
    this.id = id;
    this.epoch = epoch;
    this.arrival = arrival;
    this.carrier = carrier;
    this.isPassable = isPassable === true;
    this.seatedAt = seatedAt;
    this.aboard = aboard;
    this.doorway = doorway;
    this.state = freeze(state);
    this.ownerState = kind.ownerState ? freeze(ownerState) : noFields;
    this.priority = priority === kind.priority ? kind.priority : priority;
  }

  /** In its scope's frame. */
  positionAt(tick: number): Vec3 {
    const { center } = this.place;
    const local = this.track.positionAt(tick);
    return [center[0] + local[0], center[1] + local[1], center[2] + local[2]];
  }
}
