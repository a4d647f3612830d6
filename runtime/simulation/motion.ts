import { mustWait } from '../base/error.ts';
import { rewritten } from '../durable/pose-delta.ts';
import { Habit } from '../entity/entity-table.ts';
import { type Entity, poseLength } from '../entity/entity.ts';
import { add, scale } from '../math/vector.ts';
import type { Handler } from '../schema/model.ts';
import { hysteresisMetres } from './handovers.ts';
import type { Overhang } from './overhang.ts';
import type { Uses } from './parts.ts';
import { catchUpSeconds } from './step-clock.ts';

type Deps = Uses<
  | 'entities'
  | 'publisher'
  | 'timers'
  | 'keptAwake'
  | 'systems'
  | 'transactions'
  | 'dispatcher'
  | 'neighbourhood'
  | 'proximity'
  | 'inbox'
  | 'players'
  | 'lifecycle'
  | 'handovers'
  | 'waits'
  | 'siblings'
> & { readonly overhang: Overhang };

/** Past this many nested containers, asking the placement view beats testing each. */
const maxChildren = 32;

/** The work of each tick on the entities that are awake: think, move, and see who has left. */
export class Motion {
  readonly #dt: number;
  /** Entities that the fast loop cannot finish with. */
  readonly #unsettled: Entity[] = [];
  /** The ticks that each waiting entity's `tick` handler has missed. */
  readonly #owed = new Map<Entity, number>();
  readonly #move: Handler;
  #mover: Entity | undefined;

  constructor(private readonly deps: Deps) {
    this.#dt = 1 / deps.world.tickRate;
    this.#move = (self, input) => this.#mover!.kind.move!(self as never, input, this.#mover!.state, this.#dt);
  }

  /** Takes the entities that came late through the ticks that they missed. */
  catchUp(): void {
    const { late } = this.deps.lifecycle;
    if (late.length > 0) for (const entity of late.splice(0)) this.#catchUp(entity);
  }

  think(): void {
    const { entities } = this.deps;
    const { tick } = this.deps.clock;
    for (const entity of entities.thinkers) this.#think(entity, tick);
  }

  move(isChoreTime: boolean): void {
    const deps = this.deps;
    for (const system of deps.systems) system.move?.(isChoreTime);
    this.#integrate();
    for (const system of deps.systems) system.moved?.();
    for (const entity of this.#unsettled) {
      const isSettled = entity.status === 'present' && deps.handovers.settle(entity);
      if (entity.status !== 'present') continue;
      deps.overhang.notice(entity);
      if (isSettled && this.#mayRest(entity)) {
        deps.entities.sleep(entity);
        deps.publisher.touch(entity);
      }
    }
    while (this.#unsettled.length > 0) this.#unsettled.pop();
    if (this.deps.keptAwake.size > 0) this.deps.keptAwake.clear();
  }

  /** In frozen land, the only entities to go anywhere are those that teleport or are not yet where they belong. */
  standStill(): void {
    const { entities, lifecycle, handovers, overhang, publisher, place, keptAwake, siblings } = this.deps;
    const isLeaving = place.removed || siblings.isLeaving;
    for (const entity of lifecycle.late.splice(0)) entity.behind = 0;
    for (const slot of entities.awake.slice(0, entities.awakeCount)) {
      const entity = entities.slots[slot]!;
      const mayLeave = entity.status === 'present' && (entity.unplaced || entity.traits.goal || isLeaving);
      const isSettled = !mayLeave || handovers.settle(entity);
      if (entity.status !== 'present') continue;
      overhang.notice(entity);
      if (isSettled) entities.sleep(entity);
      publisher.touch(entity);
    }
    keptAwake.clear();
  }

  #integrate(): void {
    const { entities, place, neighbourhood, siblings } = this.deps;
    const { awake, awakeCount, slots, poses, poseDelta, habits } = entities;
    const { steps } = poseDelta;
    let hasMoved = false;
    const dt = this.#dt;
    const { children } = neighbourhood;
    const asksPlacement = place.shape !== 'box' || place.removed || siblings.isLeaving || children.length > maxChildren;
    const { center, size } = place.bounds;
    const middleX = center[0] - place.center[0];
    const middleZ = center[2] - place.center[2];
    const halfX = size[0] / 2;
    const halfY = size[1] / 2;
    const halfZ = size[2] / 2;
    const margin = hysteresisMetres;
    for (let index = 0; index < awakeCount; index++) {
      const slot = awake[index];
      const at = slot * poseLength;
      const isMoving = poses[at + 3] !== 0 || poses[at + 4] !== 0 || poses[at + 5] !== 0;
      const seconds = habits[slot] & Habit.carried ? 0 : dt;
      const x = (poses[at] += poses[at + 3] * seconds);
      const y = (poses[at + 1] += poses[at + 4] * seconds);
      const z = (poses[at + 2] += poses[at + 5] * seconds);
      if (isMoving) {
        steps[slot] = seconds === 0 ? rewritten : Math.min(rewritten, steps[slot] + 1);
        hasMoved = true;
      }
      const isOut =
        Math.abs(x - middleX) > halfX + margin ||
        Math.abs(y) > halfY + margin ||
        Math.abs(z - middleZ) > halfZ + margin;
      if (
        asksPlacement ||
        isOut ||
        habits[slot] & Habit.unsettled ||
        (!isMoving && !(habits[slot] & Habit.restless)) ||
        (children.length > 0 && this.#isInChild(x, y, z))
      ) {
        this.#unsettled.push(slots[slot]!);
      }
    }
    if (hasMoved) poseDelta.hasMoved = true;
  }

  #isInChild(x: number, y: number, z: number): boolean {
    const origin = this.deps.place.center;
    for (const { center, size } of this.deps.neighbourhood.children) {
      if (
        Math.abs(origin[0] + x - center[0]) <= size[0] / 2 &&
        Math.abs(origin[2] + z - center[2]) <= size[2] / 2 &&
        Math.abs(origin[1] + y - center[1]) <= size[1] / 2
      ) {
        return true;
      }
    }
    return false;
  }

  #mayRest(entity: Entity): boolean {
    return (
      !entity.isMoving && !(this.deps.entities.habits[entity.slot] & Habit.restless) && !this.deps.keptAwake.has(entity)
    );
  }

  #think(entity: Entity, tick: number): void {
    const deps = this.deps;
    if (entity.status !== 'present') return;
    if (entity.player) deps.players.wait(entity);
    const { controller } = entity;
    const input = controller && deps.players.inputAt(controller, tick);
    if (input !== undefined && entity.kind.move) {
      this.#mover = entity;
      deps.transactions.run(deps.dispatcher.selfOf(entity), entity, 'move', this.#move, input);
    }
    if (!this.#tick(entity)) this.#owe(entity, 1);
  }

  /** Returns false if the entity's `tick` handler has to wait. */
  #tick(entity: Entity): boolean {
    const { transactions, dispatcher, waits } = this.deps;
    const handler = entity.behaviour.tick;
    if (!handler || entity.traits.asleep || entity.status !== 'present') return true;
    return (
      !waits.has(entity) && transactions.run(dispatcher.selfOf(entity), entity, 'tick', handler, this.#dt) !== mustWait
    );
  }

  /** The ticks that an entity spends waiting are made up afterwards, as those of a late handover are. */
  #owe(entity: Entity, ticks: number): void {
    const { waits, clock, world } = this.deps;
    const most = Math.ceil(catchUpSeconds * world.tickRate);
    this.#owed.set(entity, Math.min(most, (this.#owed.get(entity) ?? 0) + ticks));
    waits.defer(entity, 'tick', () => {
      clock.replaying = this.#owed.get(entity)!;
      this.#owed.delete(entity);
      while (clock.replaying > 0 && this.#tick(entity)) clock.replaying--;
      if (clock.replaying > 0) this.#owe(entity, clock.replaying);
      clock.replaying = 0;
    });
  }

  #catchUp(entity: Entity): void {
    const deps = this.deps;
    while (entity.behind > 0 && entity.status === 'present') {
      deps.clock.replaying = entity.behind;
      deps.timers.fireFor(entity, deps.clock.now, deps.inbox.open);
      this.#think(entity, deps.clock.tick - entity.behind);
      if (entity.status !== 'present') break;
      this.#makeUpStep(entity);
      if (entity.status === 'present') entity.behind--;
    }
    deps.clock.replaying = 0;
    deps.proximity.invalidate();
  }

  #makeUpStep(entity: Entity): void {
    const { systems } = this.deps;
    if (!systems.some((system) => system.moveLate?.(entity)))
      entity.position = add(entity.position, scale(entity.velocity, this.#dt));
    for (const system of systems) system.movedLate?.(entity);
  }
}
