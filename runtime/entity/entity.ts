import { type Fields, noFields } from '../base/value.ts';
import { poseLength } from '../durable/pose-delta.ts';
import { type Quat, type Vec3, zero } from '../math/vector.ts';
import type { Answers } from '../messaging/answers.ts';
import { kindOf } from '../schema/entity-id.ts';
import type { BehaviourModel, GameModel, KindModel } from '../schema/model.ts';
import type { Crossing } from '../schema/portal-link.ts';
import type { Priority } from '../schema/relevance.ts';
import type { EntityTable } from './entity-table.ts';
import type { Footing } from './footing.ts';
import { PendingList } from './pending-list.ts';
import {
  type Aboard,
  type Attachment,
  type EntityRecord,
  type Player,
  type Pose,
  positionIn,
  rotationIn,
  type Traits,
  velocityIn,
  type WritableRecord,
} from './record.ts';

export { poseLength };

/** A live entity. Its pose is in its table's typed array; the rest is here. */
export class Entity {
  readonly id: string;
  readonly kind: KindModel;
  readonly behaviour: BehaviourModel;
  readonly epoch: number;
  state: Fields;
  ownerState: Fields;
  serverState: Fields;
  traits: Traits;
  readonly pending: PendingList;
  readonly player: Player | undefined;
  answers: Answers | undefined;
  sweepFrom: Vec3 | undefined;
  seat: Attachment | undefined;
  /** The velocity that game code gave a character or a rider. Its pose has the one that it ended up with. */
  drive: Vec3 | undefined;
  spin: Vec3 | undefined;
  footing: Footing | undefined;
  /** The latest time that it has read. Always a number, so that V8 changes it in place. */
  seenAt = 0;

  /** One that is `leaving` is in a handover that is not yet committed: visible, but no longer simulated. */
  status: 'present' | 'leaving' | 'gone' = 'present';
  awakeIndex = -1;
  /** Ticks that it missed in transit, and makes up in the next step. */
  behind = 0;
  leftAtTick = -Infinity;
  /** When the timer queue will next look at it. */
  scheduledAt = Infinity;
  /** The most that any chain of messages that now reaches it has doubled. */
  doublings = 0;
  /** Its `pending` has changed since the last commit. */
  isRetimed = false;
  /** A migration or a default changed it as it was loaded, and no handler may act on that without its being saved. */
  isRowOutdated = false;
  /** It has just spawned, so it goes to the container that holds it with no hysteresis. */
  unplaced: boolean;
  /** Its pose has been written to since physics last took it. */
  isPushed = false;
  /** Physics is moving it, or may, even if its velocity is zero just now. */
  isActive = false;
  /** Where a dynamic body near a face began this step, since its velocity does not tell. */
  stepFrom: Vec3 | undefined = undefined;
  /** The party of the link in whose band it stands, admitted. */
  doorway: string | undefined = undefined;
  /** Only for a pawn that rides. */
  aboard: Aboard | undefined = undefined;
  /** A rider whose pose has been worked out from its attachment in this container. */
  hasFollowed = false;
  /** What game code is given as `self`. */
  self: unknown = undefined;
  /** It may have changed since its container's stream last looked. */
  isTouched = false;
  /** Kept until the stream has shown the entity here. */
  arrival: Arrival | undefined = undefined;

  constructor(
    game: GameModel,
    private readonly table: EntityTable,
    readonly slot: number,
    record: EntityRecord,
  ) {
    this.id = record.id;
    this.kind = game.world.kinds.get(kindOf(record.id))!;
    this.behaviour = game.behaviours[this.kind.index];
    this.epoch = record.epoch;
    this.state = record.state ?? noFields;
    this.ownerState = record.ownerState ?? noFields;
    this.serverState = record.serverState ?? noFields;
    this.traits = record.traits ?? noFields;
    this.pending = new PendingList(record.pending);
    this.player = record.player;
    this.answers = record.answers;
    this.sweepFrom = record.sweepFrom;
    const type = this.kind.body?.type;
    this.seat = record.seat;
    this.drive = record.seat || type === 'character' ? (record.drive ?? velocityIn(record.pose)) : undefined;
    this.spin = record.spin;
    this.footing = record.footing;
    this.seenAt = record.seenAt ?? 0;
    this.unplaced = record.unborn === true;
  }

  get priority(): Priority {
    return this.traits.priority ?? this.kind.priority;
  }

  get updateInterval(): number {
    return this.traits.updateInterval ?? this.kind.updateInterval;
  }

  /** The player whose input moves it: its driver's, or its own unless it drives. */
  get controller(): Player | undefined {
    const { byId } = this.table;
    if (!this.player) return this.traits.driver === undefined ? undefined : byId.get(this.traits.driver)?.player;
    return this.driven ? undefined : this.player;
  }

  /** The carrier that it drives. */
  get driven(): Entity | undefined {
    const carrier = this.seat && this.table.byId.get(this.seat.carrier);
    return carrier?.traits.driver === this.id ? carrier : undefined;
  }

  /** Takes away the velocity that game code gave it. */
  halt(): void {
    this[this.drive ? 'drive' : 'velocity'] = zero;
  }

  /** Local to its container. */
  get position(): Vec3 {
    return positionIn(this.table.poses, this.slot * poseLength);
  }

  set position(value: Vec3) {
    this.#write(0, value);
  }

  /** In a frame in which its container's origin is at x, y and z. */
  positionFrom(x: number, y: number, z: number): Vec3 {
    const { poses } = this.table;
    const at = this.slot * poseLength;
    return [x + poses[at], y + poses[at + 1], z + poses[at + 2]];
  }

  get velocity(): Vec3 {
    return velocityIn(this.table.poses, this.slot * poseLength);
  }

  set velocity(value: Vec3) {
    this.#write(3, value);
  }

  get rotation(): Quat {
    return rotationIn(this.table.poses, this.slot * poseLength);
  }

  set rotation(value: Quat) {
    this.#write(6, value);
  }

  get pose(): Pose {
    const { poses } = this.table;
    const pose: number[] = [];
    for (let index = 0; index < poseLength; index++) pose.push(poses[this.slot * poseLength + index]);
    return pose;
  }

  get isMoving(): boolean {
    const { poses } = this.table;
    const at = this.slot * poseLength;
    return poses[at + 3] !== 0 || poses[at + 4] !== 0 || poses[at + 5] !== 0;
  }

  /** All that goes in a handover. */
  toRecord(): WritableRecord {
    const record = this.toRow();
    const outgoing = this.table.outgoing?.rowsOf(this.id);
    if (outgoing) record.outgoing = outgoing;
    return record;
  }

  /** Leaves out what is empty, since even an undefined field costs its name in every commit. */
  toRow(): WritableRecord {
    const record: WritableRecord = { id: this.id, epoch: this.epoch, pose: this.pose };
    if (this.kind.version > 1) record.version = this.kind.version;
    if (this.state !== noFields) record.state = this.state;
    if (this.ownerState !== noFields) record.ownerState = this.ownerState;
    if (this.serverState !== noFields) record.serverState = this.serverState;
    if (this.traits !== noFields) record.traits = this.traits;
    if (this.pending.length > 0) record.pending = this.pending.items;
    if (this.player) record.player = this.player;
    if (this.answers) record.answers = this.answers;
    if (this.sweepFrom) record.sweepFrom = this.sweepFrom;
    if (this.seat) record.seat = this.seat;
    if (this.drive) record.drive = this.drive;
    if (this.spin) record.spin = this.spin;
    if (this.footing) record.footing = this.footing;
    if (this.seenAt) record.seenAt = this.seenAt;
    return record;
  }

  #write(offset: number, values: readonly number[]): void {
    const { poses } = this.table;
    const at = this.slot * poseLength + offset;
    let isSame = true;
    for (let index = 0; index < values.length; index++) {
      isSame &&= poses[at + index] === values[index];
      // Adding 0 turns -0 into 0, as a journal would.
      poses[at + index] = values[index] + 0;
    }
    if (isSame) return;
    this.isPushed = true;
    this.table.markMoved(this.slot);
  }
}

/** How an entity came to be where it is, if not by moving there. */
export type Arrival = Crossing | 'jump';
