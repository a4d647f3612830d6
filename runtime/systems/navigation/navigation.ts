import { address } from '../../base/address.ts';
import { messageOf, SeamlineError } from '../../base/error.ts';
import { limits } from '../../base/limits.ts';
import { checkNumber, freeze } from '../../base/value.ts';
import type { Entity } from '../../entity/entity.ts';
import type { Walk } from '../../entity/walk.ts';
import { checkVector } from '../../math/check.ts';
import { type Vec3, zero } from '../../math/vector.ts';
import { landOf } from '../../schema/land.ts';
import type { WalkFailure } from '../../schema/rules.ts';
import type { Setting, Uses } from '../../simulation/parts.ts';
import type { System, Walking } from '../../simulation/system.ts';
import { landscapeOf } from '../physics/landscape.ts';
import { agentOf } from './agent.ts';
import { flatDistance } from './follow.ts';
import { Obstacles, type ObstaclesDeps } from './obstacles.ts';
import { isWithinRange } from './plan.ts';
import { isAlike, Walker, type WalkerDeps } from './walker.ts';

type Deps = WalkerDeps & Pick<ObstaclesDeps, 'statics'> & Uses<'dispatcher' | 'keptAwake'>;

function checkWalker({ kind: { name, body }, seat }: Entity): void {
  const refuse = (message: string): never => {
    throw new SeamlineError('NotAllowed', message);
  };
  if (body?.type === 'dynamic' || body?.type === 'static')
    refuse(`${name} has a ${body.type} body, which cannot walk. Give its body the type 'character'.`);
  if (seat) refuse('A rider cannot walk to a place. Call self.ride(null) first, or set its velocity.');
  const { radius, height } = agentOf(body);
  if (Math.max(2 * radius, height) > limits.walkerMetres + 0.1)
    refuse(`${name} is too large to find a path. A walker may be ${limits.walkerMetres} m wide and as tall.`);
}

function geometryOf(setting: Setting): ObstaclesDeps['geometryIn'] {
  const { world, place } = setting;
  if (!world.physics) return undefined;
  const landscape = landscapeOf(setting);
  const authored = world.physics.geometry.get(landscape.keyOf(place.scopeKey)) ?? [];
  const hasGeometry = authored.length > 0 || landOf(world, place.scopeKey)?.geometry !== undefined;
  if (!hasGeometry) return undefined;
  return function* (box) {
    // There is no telling what the game's function costs, so each cell takes a whole budget.
    for (const _ of landscape.cells.prepare(place.scopeKey, box)) yield 1000 * limits.pathMsPerTick;
    return landscape.piecesIn(place.scopeKey, box);
  };
}

/** Steers the entities that walk, before they move. */
export class Navigation implements System, Walking {
  readonly #walkers = new Map<Entity, Walker>();
  /** Made when the first walker comes. */
  #obstacles: Obstacles | undefined;
  /** Ends its share in the host's tiles, which also begins with the first walker. */
  #leavePathfinder: (() => void) | undefined;

  constructor(private readonly deps: Deps) {}

  /** Tiles that nobody uses any more have to be freed. */
  get hasChores(): boolean {
    return this.#leavePathfinder !== undefined && this.deps.pathfinder.cache.size > 0;
  }

  walkOf(entity: Entity, position: unknown, speed: unknown): Walk {
    checkWalker(entity);
    const [x, y, z] = checkVector(position, 'The position to walk to');
    const [from, to]: Vec3[] = [this.deps.positionOf(entity), [x + 0, y + 0, z + 0]];
    if (!isWithinRange(from, to)) {
      const [across, up] = [flatDistance(from, to), Math.abs(y - from[1])].map(Math.ceil);
      throw new SeamlineError(
        'LimitReached',
        `walkTo reaches ${limits.walkMetres} m across and ${limits.walkClimbMetres} m up or down, and this position is ${across} m and ${up} m away. Walk to a point on the way, and go on from the arrived hook.`,
      );
    }
    const { scopeKey } = this.deps.place;
    const { walk } = entity.traits;
    const route =
      walk?.scopeKey === scopeKey && walk.route && isAlike(walk.route.to, to, from) ? walk.route : undefined;
    return { scopeKey, to, speed: checkNumber(speed, "A walk's speed", 0.05, limits.walkMetresPerSecond), route };
  }

  /** A stored route may have been planned by a release with other geometry. */
  start(): void {
    for (const walker of this.#walkers.values()) walker.doubtRoute();
  }

  added(entity: Entity): void {
    if (!entity.traits.walk || entity.status !== 'present' || this.#walkers.has(entity)) return;
    const failed = (cause: unknown): void => {
      const message = `${entity.kind.name} could not find a path: ${messageOf(cause)}`;
      this.deps.ports.report({ level: 'error', address: address('entity', entity.id), message, cause });
    };
    const { clock, statics } = this.deps;
    this.#obstacles ??= new Obstacles({ clock, statics, geometryIn: geometryOf(this.deps) });
    this.#leavePathfinder ??= this.deps.pathfinder.join();
    this.#walkers.set(entity, new Walker(this.deps, this.#obstacles, entity, failed));
  }

  /** It may only have boarded a carrier, which `move` finds out. */
  removed(entity: Entity): void {
    this.#walkers.get(entity)?.cancel();
  }

  move(): void {
    if (this.#walkers.size === 0) return;
    const { pathfinder, clock, entities, keptAwake } = this.deps;
    this.#each((walker, walk) => walker.review(walk));
    pathfinder.run(clock.tick);
    this.#each((walker, walk, entity) => {
      const failure = walker.adopt(walk);
      if (failure) return failure;
      walker.steer(entity.traits.walk!);
      entities.wake(entity);
      keptAwake.add(entity);
      return undefined;
    });
  }

  moveLate(entity: Entity): boolean {
    const { walk } = entity.traits;
    if (walk?.scopeKey === this.deps.place.scopeKey && !entity.seat) this.#walkers.get(entity)?.steer(walk);
    return false;
  }

  endStep(isChoreTime: boolean): void {
    if (!isChoreTime || !this.#obstacles) return;
    this.#obstacles.tidy();
    this.deps.pathfinder.run(this.deps.clock.tick);
  }

  free(): void {
    for (const walker of this.#walkers.values()) walker.cancel();
    this.#walkers.clear();
    this.#leavePathfinder?.();
    this.#leavePathfinder = undefined;
  }

  /** Visits each walk, and ends those for which `visit` gives an outcome. */
  #each(visit: (walker: Walker, walk: Walk, entity: Entity) => 'arrived' | WalkFailure | undefined): void {
    const { entities, dispatcher } = this.deps;
    for (const [entity, walker] of this.#walkers) {
      const walk = entity.status === 'present' ? entity.traits.walk : undefined;
      const outcome = walk && visit(walker, walk, entity);
      if (walk && !outcome) continue;
      walker.cancel();
      this.#walkers.delete(entity);
      if (!outcome) continue;
      walker.move(zero);
      entity.traits = { ...entity.traits, walk: undefined };
      entities.save(entity);
      const position = [...walk.to];
      if (outcome === 'arrived') dispatcher.hook(entity, 'arrived', freeze({ position }));
      else dispatcher.hook(entity, 'walkFailed', freeze({ position, reason: outcome }));
    }
  }
}
