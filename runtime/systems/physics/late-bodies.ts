import type { Entity } from '../../entity/entity.ts';
import { type Vec3, zero } from '../../math/vector.ts';
import type { Uses } from '../../simulation/parts.ts';
import { catchUpSeconds } from '../../simulation/step-clock.ts';
import { CatchUp, type CatchUpPorts } from './catch-up.ts';
import { rapier, toVector } from './rapier.ts';
import type { Seams } from './seams.ts';
import type { Presence, Tile, TileSetting } from './tile.ts';

type Deps = Uses<'entities' | 'neighbourhood'>;

export interface LateBodiesPorts extends Pick<CatchUpPorts, 'spinOf' | 'brush'> {
  /** One tick of a character's movement. */
  walk(entity: Entity, drive: Vec3): void;
}

/** The spare world is freed after this long unused. */
const spareMs = 10_000;

/** Holds still the bodies that wait for another container, and takes them and latecomers through the ticks they missed. */
export class LateBodies {
  /** Dynamic bodies that wait, which Rapier has as kinematic ones. */
  readonly parked = new Set<Entity>();
  /** For a character that waits: its drive in each tick that it has to make up. */
  readonly #unwalked = new Map<Entity, Vec3[]>();
  /** Where the bodies that made up ticks in this step began them, in the scope's frame. */
  readonly #starts = new Map<Entity, Vec3>();
  readonly #catchUp: CatchUp;
  #caughtUpAt = 0;

  constructor(
    private readonly deps: Deps,
    setting: TileSetting,
    private readonly own: ReadonlyMap<Entity, Presence>,
    private readonly seams: Seams,
    private readonly ports: LateBodiesPorts,
  ) {
    this.#catchUp = new CatchUp(setting, seams.auras);
  }

  forget(entity: Entity): void {
    this.#unwalked.delete(entity);
  }

  free(): void {
    this.#catchUp.free();
  }

  /** One tick of a character's movement, after any that it has to make up, unless it must wait. */
  walk(entity: Entity, mustWait: boolean): void {
    const drives = this.#unwalked.get(entity);
    if (mustWait) {
      if (!drives && !this.seams.isMoving(entity)) return;
      const most = Math.ceil(catchUpSeconds * this.deps.world.tickRate);
      this.#unwalked.set(entity, [...(drives ?? []), entity.drive!].slice(-most));
      entity.velocity = zero;
      return this.#keepActive(entity);
    }
    if (drives && this.#unwalked.delete(entity)) {
      this.#starts.set(entity, this.deps.positionOf(entity));
      for (const drive of drives) this.ports.walk(entity, drive);
    }
    this.ports.walk(entity, entity.drive!);
  }

  /** Call it before the bodies are given to Rapier. */
  begin(tiles: Iterable<Tile>): void {
    const { owed, waiting } = this.seams;
    if (owed.size > 0) this.#makeUpTicks(tiles);
    else if (this.deps.clock.now - this.#caughtUpAt > spareMs) this.#catchUp.free();
    for (const entity of this.parked) {
      if (!waiting.has(entity) && this.parked.delete(entity))
        this.own.get(entity)!.body.setBodyType(rapier.RigidBodyType.Dynamic, true);
    }
  }

  /** Call it once Rapier has been given the bodies, and before its step. */
  finish(): void {
    const { neighbourhood, entities } = this.deps;
    for (const entity of this.seams.waiting) if (entity.kind.body!.type === 'dynamic') this.#park(entity);
    // Portals must see the whole way that a body has come in this step.
    for (const [entity, start] of neighbourhood.hasPortals ? this.#starts : []) {
      entity.sweepFrom ??= start;
      entities.wake(entity);
    }
    this.#starts.clear();
  }

  #makeUpTicks(tiles: Iterable<Tile>): void {
    const { owed, waiting, figures, gathering, ghostIndex } = this.seams;
    const catchUpPorts: CatchUpPorts = {
      own: figures.index,
      ghosts: ghostIndex,
      owed,
      isWaiting: (entity) => waiting.has(entity) || this.#starts.has(entity),
      isObstacle: ({ id }) => gathering.obstacles.has(id),
      spinOf: (entity) => this.ports.spinOf(entity),
      brush: (entity, ids) => this.ports.brush(entity, ids),
      moves: (entity) => {
        this.#starts.set(entity, this.deps.positionOf(entity));
        this.deps.entities.wake(entity);
      },
    };
    this.#caughtUpAt = this.deps.clock.now;
    this.#catchUp.prune(this.#caughtUpAt);
    for (const tile of tiles) {
      const late = [...owed.keys()].filter((entity) => tile.own.has(entity) && !catchUpPorts.isWaiting(entity));
      const lateFigures = late.map((entity) => figures.of(entity));
      if (late.length > 0) this.#catchUp.run(lateFigures, catchUpPorts);
    }
    // These have come to a body that is not here yet.
    for (const entity of owed.keys())
      if (!waiting.has(entity)) for (const member of gathering.pileOf(entity)) waiting.add(member);
  }

  /** It keeps its velocity and its spin, for when it goes on. */
  #park(entity: Entity): void {
    const { body } = this.own.get(entity)!;
    this.seams.owe(entity, 1);
    this.#keepActive(entity);
    // Its track would otherwise run on, and the container that it waits for would take it to have passed.
    this.deps.entities.markMoved(entity.slot);
    if (!this.parked.has(entity)) {
      entity.spin = this.ports.spinOf(entity);
      body.setBodyType(rapier.RigidBodyType.KinematicVelocityBased, false);
      this.parked.add(entity);
    }
    body.setLinvel(toVector(zero), false);
    body.setAngvel(toVector(zero), false);
    entity.isPushed = true;
  }

  #keepActive(entity: Entity): void {
    entity.isActive = true;
    this.deps.entities.wake(entity);
  }
}
