import { applyRows, type Changes, type Image, type Ledger, type PoseSource, type Table } from '../ledger/ledger.ts';
import { grown } from '../space/grown.ts';
import type { GameModel } from '../world/model.ts';
import { Entity, poseLength } from './entity.ts';
import { type EntityRecord, readStored } from './record.ts';

export const Habit = {
  /** Game code runs for it each tick. */
  thinks: 1,
  /** It needs more than the fast test of whether it is still in the container. */
  unsettled: 2,
  /** It has a body in the physics world. */
  body: 4,
  /** Physics or a carrier moves it, and not its velocity. */
  carried: 8,
  /** It stays awake with no velocity. */
  restless: 16,
} as const;

/** In a commit, a moved entity is its slot and then its pose, as little-endian doubles. */
const packedLength = 1 + poseLength;

/** Replays one record. It runs no game code. */
export function applyChanges(image: Image, { rows: changed, poses }: Changes): void {
  applyRows(image, changed);
  if (!poses) return;
  const rows = image.get('entities') as Map<number, EntityRecord>;
  // The copy gives the doubles their alignment.
  const packed = new Float64Array(new Uint8Array(poses).buffer);
  for (let at = 0; at < packed.length; at += packedLength) {
    const pose = rows.get(packed[at])!.pose as number[];
    for (let index = 0; index < poseLength; index++) pose[index] = packed[at + 1 + index];
  }
}

/** A container's entities: their poses in one typed array, and which of them are awake. */
export class EntityTable implements PoseSource {
  poses = new Float64Array(0);
  /** Includes entities that have left, until the stream has said so. */
  readonly slots: (Entity | undefined)[] = [];
  readonly byId = new Map<string, Entity>();
  /** The slots that each tick works on. */
  awake = new Int32Array(0);
  awakeCount = 0;
  /** By slot: 1 if the journal's pose is out of date. */
  moved = new Uint8Array(0);
  hasMoved = false;
  /** By slot: the tick at which the stream must next compare its pose with its track; 0 after a write. */
  straysAt = new Float64Array(0);
  /** By slot: `Habit` bits, so that the loops over awake entities need not touch their objects. */
  habits = new Uint8Array(0);
  /** Those that have companions. */
  readonly leaders = new Set<Entity>();
  /** Always-relevant entities. */
  beaconCount = 0;
  physics: { readSpin(entity: Entity): void; beforePoses(): void } | undefined;
  readonly #game: GameModel;
  readonly #rows: Table<number, Entity>;
  readonly #free: number[] = [];

  constructor(game: GameModel, ledger: Ledger) {
    this.#game = game;
    ledger.poses = this;
    this.#rows = ledger.table<number, Entity, EntityRecord>('entities', {
      save: (entity) => {
        this.physics?.readSpin(entity);
        return entity.toRecord();
      },
      load: (record, slot) => this.#put(slot, { ...record, ...readStored(game, record) }),
    });
    for (let slot = this.slots.length - 1; slot >= 0; slot--) if (!this.slots[slot]) this.#free.push(slot);
  }

  add(record: EntityRecord): Entity {
    const entity = this.#put(this.#free.pop() ?? this.slots.length, record);
    this.#rows.set(entity.slot, entity);
    return entity;
  }

  /** Has the next commit hold all of the entity. */
  save(entity: Entity): void {
    if (entity.status === 'present') this.#rows.touch(entity.slot);
  }

  /** Takes it out of the simulation and the journal. Its slot stays taken until `free`. */
  remove(entity: Entity): void {
    this.sleep(entity);
    entity.status = 'leaving';
    this.moved[entity.slot] = 0;
    this.byId.delete(entity.id);
    this.leaders.delete(entity);
    this.#rows.delete(entity.slot);
    if (entity.kind.alwaysRelevant) this.beaconCount--;
  }

  free({ slot }: Entity): void {
    this.slots[slot] = undefined;
    this.#free.push(slot);
  }

  /** Also call it after anything that its habits depend on has changed. */
  wake(entity: Entity): void {
    const { traits } = entity;
    const thinks = entity.player !== undefined || (entity.behaviour.tick !== undefined && traits.asleep !== true);
    const isUnsettled = entity.unplaced || traits.goal !== undefined || entity.sweepFrom !== undefined;
    const type = entity.seat ? undefined : entity.kind.body?.type;
    this.habits[entity.slot] =
      (thinks ? Habit.thinks : 0) |
      (thinks || entity.isActive ? Habit.restless : 0) |
      (isUnsettled ? Habit.unsettled : 0) |
      (type ? Habit.body : 0) |
      (entity.drive || type === 'dynamic' ? Habit.carried : 0);
    if (traits.companions && entity.status === 'present') this.leaders.add(entity);
    else if (this.leaders.size > 0) this.leaders.delete(entity);
    if (entity.awakeIndex >= 0 || entity.status !== 'present') return;
    entity.awakeIndex = this.awakeCount;
    this.awake[this.awakeCount++] = entity.slot;
  }

  sleep(entity: Entity): void {
    if (entity.awakeIndex < 0) return;
    const last = this.awake[--this.awakeCount];
    this.awake[entity.awakeIndex] = last;
    this.slots[last]!.awakeIndex = entity.awakeIndex;
    entity.awakeIndex = -1;
  }

  markMoved(slot: number): void {
    if (this.slots[slot]?.status !== 'present') return;
    this.moved[slot] = 1;
    this.straysAt[slot] = 0;
    this.hasMoved = true;
  }

  beforePoses(): void {
    this.physics?.beforePoses();
  }

  takePoses(): Uint8Array | undefined {
    if (!this.hasMoved) return undefined;
    this.hasMoved = false;
    const { moved, poses } = this;
    const slotCount = this.slots.length;
    let count = 0;
    for (let slot = 0; slot < slotCount; slot++) count += moved[slot];
    const packed = new Float64Array(count * packedLength);
    for (let slot = 0, at = 0; slot < slotCount; slot++) {
      if (!moved[slot]) continue;
      packed[at++] = slot;
      for (let index = 0; index < poseLength; index++) packed[at++] = poses[slot * poseLength + index];
    }
    moved.fill(0);
    return count > 0 ? new Uint8Array(packed.buffer) : undefined;
  }

  #put(slot: number, record: EntityRecord): Entity {
    while (this.slots.length <= slot) this.slots.push(undefined);
    this.poses = grown(this.poses, this.slots.length * poseLength);
    this.awake = grown(this.awake, this.slots.length);
    this.moved = grown(this.moved, this.slots.length);
    this.straysAt = grown(this.straysAt, this.slots.length);
    this.habits = grown(this.habits, this.slots.length);
    for (let index = 0; index < poseLength; index++) this.poses[slot * poseLength + index] = record.pose[index] + 0;
    const entity = new Entity(this.#game, this, slot, record);
    this.slots[slot] = entity;
    this.byId.set(entity.id, entity);
    if (entity.kind.alwaysRelevant) this.beaconCount++;
    this.wake(entity);
    return entity;
  }
}
