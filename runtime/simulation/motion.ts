import { rewritten } from '../durable/pose-delta.ts';
import { Habit } from '../entity/entity-table.ts';
import { type Entity, poseLength } from '../entity/entity.ts';
import { add, scale } from '../math/vector.ts';
import type { Handler } from '../schema/model.ts';
import { hysteresisMetres } from './handovers.ts';
import type { Simulation } from './simulation.ts';

/** Past this many nested containers, asking the placement view beats testing each. */
const maxChildren = 32;

/** The work of each tick on the entities that are awake: think, move, and see who has left. */
export class Motion {
  readonly #sim: Simulation;
  readonly #dt: number;
  readonly #late: Entity[] = [];
  /** Entities that the fast loop cannot finish with. */
  readonly #unsettled: Entity[] = [];
  readonly #restless = new Set<Entity>();
  readonly #move: Handler;
  #mover: Entity | undefined;

  constructor(sim: Simulation) {
    this.#sim = sim;
    this.#dt = 1 / sim.world.tickRate;
    this.#move = (self, input) => this.#mover!.kind.move!(self as never, input, this.#mover!.state, this.#dt);
  }

  /** Has the entity make up `ticks` in the next step. */
  delay(entity: Entity, ticks: number): void {
    if (ticks <= 0) return;
    entity.behind = ticks;
    this.#late.push(entity);
  }

  /** Keeps the entity from falling asleep at the end of this step. */
  keepAwake(entity: Entity): void {
    this.#restless.add(entity);
  }

  /** Takes the entities that came late through the ticks that they missed. */
  catchUp(): void {
    if (this.#late.length > 0) for (const entity of this.#late.splice(0)) this.#catchUp(entity);
  }

  think(): void {
    const { tick, entities } = this.#sim;
    for (const entity of entities.thinkers) this.#think(entity, tick);
  }

  move(isChoreTime: boolean): void {
    const sim = this.#sim;
    sim.bodies?.step(isChoreTime);
    this.#integrate();
    sim.carriers.step();
    sim.crossings.step();
    for (const entity of this.#unsettled) {
      if (entity.status !== 'present' || !sim.handovers.settle(entity) || entity.status !== 'present') continue;
      if (this.#mayRest(entity)) {
        sim.entities.sleep(entity);
        sim.publisher.touch(entity);
      }
    }
    while (this.#unsettled.length > 0) this.#unsettled.pop();
    if (this.#restless.size > 0) this.#restless.clear();
  }

  #integrate(): void {
    const { entities, place, neighbourhood } = this.#sim;
    const { awake, awakeCount, slots, poses, poseDelta, habits } = entities;
    const { steps } = poseDelta;
    let hasMoved = false;
    const dt = this.#dt;
    const { children } = neighbourhood;
    const asksPlacement = place.shape !== 'box' || place.removed || children.length > maxChildren;
    const halfX = place.size[0] / 2;
    const halfY = place.size[1] / 2;
    const halfZ = place.size[2] / 2;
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
      const isOut = Math.abs(x) > halfX + margin || Math.abs(y) > halfY + margin || Math.abs(z) > halfZ + margin;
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
    const origin = this.#sim.place.center;
    for (const { center, size } of this.#sim.neighbourhood.children) {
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
      !entity.isMoving && !(this.#sim.entities.habits[entity.slot] & Habit.restless) && !this.#restless.has(entity)
    );
  }

  #think(entity: Entity, tick: number): void {
    const sim = this.#sim;
    if (entity.status !== 'present') return;
    if (entity.player) sim.players.wait(entity);
    const input = entity.player && sim.players.inputAt(entity.player, tick);
    if (input !== undefined && entity.kind.move) {
      this.#mover = entity;
      sim.transactions.run(sim.selfOf(entity), entity, 'move', this.#move, input);
    }
    const handler = entity.behaviour.tick;
    if (handler && !entity.traits.asleep) sim.transactions.run(sim.selfOf(entity), entity, 'tick', handler, this.#dt);
  }

  #catchUp(entity: Entity): void {
    const sim = this.#sim;
    while (entity.behind > 0 && entity.status === 'present') {
      sim.replaying = entity.behind;
      sim.timers.fireFor(entity, sim.now, sim.inbox.open);
      this.#think(entity, sim.tick - entity.behind);
      if (entity.status !== 'present') break;
      this.#makeUpStep(entity);
      if (entity.status === 'present') entity.behind--;
    }
    sim.replaying = 0;
    sim.proximity.invalidate();
  }

  /** A dynamic body goes without, since Rapier steps all of its bodies or none. */
  #makeUpStep(entity: Entity): void {
    const sim = this.#sim;
    if (entity.seat) return sim.carriers.walk(entity);
    const type = entity.kind.body?.type;
    if (type === 'dynamic') return;
    if (type === 'character') sim.bodies!.walk(entity);
    else entity.position = add(entity.position, scale(entity.velocity, this.#dt));
    sim.crossings.sweep([entity]);
  }
}
