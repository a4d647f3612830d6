import { assert } from '../base/assert.ts';
import { grown } from '../base/grown.ts';
import { noFields } from '../base/value.ts';
import type { Ledger, PoseDeltaRecord, PoseDeltaSource, Table } from '../durable/ledger.ts';
import { PoseDelta, rewritten } from '../durable/pose-delta.ts';
import type { Outgoing } from '../messaging/outgoing.ts';
import type { GameModel } from '../schema/model.ts';
import { Entity, poseLength } from './entity.ts';
import { type Row, writePending } from './pending-delta.ts';
import { type EntityRecord, readStored, sections } from './record.ts';

export const Habit = {
  /** Game code runs for it each tick. */
  thinks: 1,
  /** It needs more than the fast test of whether it is still in the container. */
  unsettled: 2,
  /** It has a body that can move, in the physics world. */
  body: 4,
  /** Physics or a carrier moves it, and not its velocity. */
  carried: 8,
  /** It stays awake with no velocity. */
  restless: 16,
} as const;

/** A container's entities: their poses in one typed array, and which of them are awake. */
export class EntityTable implements PoseDeltaSource {
  poses = new Float64Array(0);
  /** Includes entities that have left, until the stream has said so. */
  readonly slots: (Entity | undefined)[] = [];
  readonly byId = new Map<string, Entity>();
  /** The slots that each tick works on. */
  awake = new Int32Array(0);
  awakeCount = 0;
  readonly poseDelta: PoseDelta;
  /** By slot: the tick at which the stream must next compare its pose with its track; 0 after a write. */
  straysAt = new Float64Array(0);
  /** By slot: `Habit` bits, so that the loops over awake entities need not touch their objects. */
  habits = new Uint8Array(0);
  /** Those that have companions. */
  readonly leaders = new Set<Entity>();
  /** Those that endless land runs around: pawns, and entities that ask for it. */
  readonly wakers = new Set<Entity>();
  /** Always-relevant entities. */
  alwaysRelevantCount = 0;
  physics: { readSpin(entity: Entity): void; beforePoses(): void } | undefined;
  /** Entities' mail in flight, which is journaled apart from them and handed over with them. */
  outgoing: Pick<Outgoing, 'rowsOf'> | undefined;
  readonly #rows: Table<number, Entity>;
  readonly #free: number[] = [];
  /** Entities whose timers or waiting messages have changed since the last commit. */
  readonly #retimed: Entity[] = [];
  /** How many have woken or slept since `awake` was in order. */
  #shuffles = 0;
  #thinkers: readonly Entity[] | undefined;

  constructor(
    private readonly game: GameModel,
    private readonly ledger: Ledger,
  ) {
    this.poseDelta = new PoseDelta(1 / game.world.tickRate);
    ledger.poseDelta = this;
    this.#rows = ledger.table<number, Entity, EntityRecord>('entities', {
      save: (entity, isSnapshot) => this.#rowOf(entity, isSnapshot),
      load: (record, slot) => {
        const entity = this.#put(slot, { ...record, ...readStored(game, record) });
        entity.isRowOutdated =
          (record.version ?? 1) !== entity.kind.version ||
          sections.some((name) => entity[name] !== (record[name] ?? noFields));
        return entity;
      },
    });
    for (let slot = this.slots.length - 1; slot >= 0; slot--) if (!this.slots[slot]) this.#free.push(slot);
  }

  /** Those that game code runs for each tick. A handler that spawns or despawns does not change a list in use. */
  get thinkers(): readonly Entity[] {
    return (this.#thinkers ??= this.slots.filter((_, slot) => this.habits[slot] & Habit.thinks) as Entity[]);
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

  /** Has the next commit hold the entity's timers, its waiting messages and its pose. */
  saveTimers(entity: Entity): void {
    // What moves a body, a rider or a pawn is not all in its pose.
    if (entity.kind.body || entity.seat || entity.player || entity.isRowOutdated) return this.save(entity);
    this.#retime(entity);
    this.ledger.dirty = true;
  }

  /** Takes it out of the simulation and the journal. Its slot stays taken until `free`. */
  remove(entity: Entity): void {
    this.sleep(entity);
    entity.status = 'leaving';
    this.#setHabits(entity.slot, 0);
    this.poseDelta.steps[entity.slot] = 0;
    this.byId.delete(entity.id);
    this.leaders.delete(entity);
    this.wakers.delete(entity);
    this.#rows.delete(entity.slot);
    if (entity.kind.alwaysRelevant) this.alwaysRelevantCount--;
  }

  free(entity: Entity): void {
    const { slot } = entity;
    assert(this.slots[slot] === entity, 'a slot is freed once, by the entity that holds it');
    this.slots[slot] = undefined;
    this.#free.push(slot);
  }

  /** Also call it after anything that its habits depend on has changed. */
  wake(entity: Entity): void {
    if (entity.status !== 'present') return;
    const { traits } = entity;
    const thinks =
      (entity.player ?? traits.driver) !== undefined || (entity.behaviour.tick !== undefined && traits.asleep !== true);
    const isUnsettled = entity.unplaced || traits.goal !== undefined || entity.sweepFrom !== undefined;
    const type = entity.seat ? undefined : entity.kind.body?.type;
    const habits =
      (thinks ? Habit.thinks : 0) |
      (thinks || entity.isActive ? Habit.restless : 0) |
      (isUnsettled ? Habit.unsettled : 0) |
      (type && type !== 'static' ? Habit.body : 0) |
      (entity.drive || type === 'dynamic' ? Habit.carried : 0);
    this.#setHabits(entity.slot, habits);
    if (traits.companions) this.leaders.add(entity);
    else if (this.leaders.size > 0) this.leaders.delete(entity);
    if (entity.player || traits.keepsLandAwake) this.wakers.add(entity);
    else if (this.wakers.size > 0) this.wakers.delete(entity);
    if (entity.awakeIndex >= 0) return;
    this.#shuffles++;
    entity.awakeIndex = this.awakeCount;
    this.awake[this.awakeCount++] = entity.slot;
  }

  sleep(entity: Entity): void {
    if (entity.awakeIndex < 0) return;
    const last = this.awake[--this.awakeCount];
    this.awake[entity.awakeIndex] = last;
    this.slots[last]!.awakeIndex = entity.awakeIndex;
    entity.awakeIndex = -1;
    this.#shuffles++;
  }

  /** Lets the loops over awake entities read their poses in order, which a crowd's handovers undo within a minute. */
  sortAwake(): void {
    if (this.#shuffles <= this.awakeCount / 4) return;
    this.#shuffles = 0;
    this.awake.subarray(0, this.awakeCount).sort();
    for (let index = 0; index < this.awakeCount; index++) this.slots[this.awake[index]]!.awakeIndex = index;
  }

  markMoved(slot: number): void {
    if (this.slots[slot]?.status !== 'present') return;
    this.poseDelta.steps[slot] = rewritten;
    this.poseDelta.hasMoved = true;
    this.straysAt[slot] = 0;
  }

  get hasMoved(): boolean {
    return this.poseDelta.hasMoved;
  }

  beforePoses(): void {
    this.physics?.beforePoses();
  }

  takePoseDelta(withMotion: boolean): PoseDeltaRecord {
    let pending: unknown[] | undefined;
    while (this.#retimed.length > 0) {
      const entity = this.#retimed.pop()!;
      entity.isRetimed = false;
      if (entity.status !== 'present') continue;
      writePending((pending ??= []), entity);
      // The handler that used up a timer may have moved the entity, and a crash must undo both or neither.
      this.poseDelta.include(entity.slot, this.poses);
    }
    const { poses, glides } = this.poseDelta.take(this.slots.length, this.poses, withMotion);
    return { pending, poses, glides };
  }

  #retime(entity: Entity): void {
    if (!entity.isRetimed) this.#retimed.push(entity);
    entity.isRetimed = true;
  }

  /** A long list of timers and messages is left out of the row, and `takePoseDelta` gives only the edits to it. */
  #rowOf(entity: Entity, isSnapshot: boolean): Row {
    this.physics?.readSpin(entity);
    this.poseDelta.steps[entity.slot] = 0;
    entity.isRowOutdated = false;
    const row: Row = entity.toRow();
    if (isSnapshot || !entity.pending.edits) {
      entity.pending.noteWritten();
      return row;
    }
    delete row.pending;
    row.keepsPending = true;
    this.#retime(entity);
    return row;
  }

  #setHabits(slot: number, habits: number): void {
    if ((this.habits[slot] ^ habits) & Habit.thinks) this.#thinkers = undefined;
    this.habits[slot] = habits;
  }

  #put(slot: number, record: EntityRecord): Entity {
    while (this.slots.length <= slot) this.slots.push(undefined);
    this.poses = grown(this.poses, this.slots.length * poseLength);
    this.awake = grown(this.awake, this.slots.length);
    this.poseDelta.steps = grown(this.poseDelta.steps, this.slots.length);
    this.straysAt = grown(this.straysAt, this.slots.length);
    this.habits = grown(this.habits, this.slots.length);
    for (let index = 0; index < poseLength; index++) this.poses[slot * poseLength + index] = record.pose[index] + 0;
    const entity = new Entity(this.game, this, slot, record);
    this.slots[slot] = entity;
    this.byId.set(entity.id, entity);
    if (entity.kind.alwaysRelevant) this.alwaysRelevantCount++;
    this.wake(entity);
    return entity;
  }
}
