import { limits } from '../../base/limits.ts';
import type { Entity } from '../../entity/entity.ts';
import type { Route, Walk } from '../../entity/walk.ts';
import { add, distance, scale, type Vec3, zero } from '../../math/vector.ts';
import type { WalkFailure } from '../../schema/rules.ts';
import type { Uses } from '../../simulation/parts.ts';
import { type Agent, agentOf } from './agent.ts';
import { flatDistance, type Gait, isAt, offRoute, stepAlong } from './follow.ts';
import type { Work } from './navcat.ts';
import { type Obstacles, refreshMs } from './obstacles.ts';
import type { Job, Pathfinder } from './pathfinder.ts';
import { plan, type Seeker } from './plan.ts';

export type WalkerDeps = Uses<'entities'> & { readonly pathfinder: Pathfinder };

/** One that has been pushed or teleported this far from its route needs another. */
const strayMetres = 1;
/** One that gets nowhere for this long gives up. */
const stuckSeconds = 2;
/** However often static bodies change, a route is checked no more often than this. */
const recheckMs = 200;
/** The next part of a long route is planned when this many points are left. */
const sparePoints = 12;
const feelerMetres = 0.1;

const isSame = (a: Vec3, b: Vec3): boolean => a[0] === b[0] && a[1] === b[1] && a[2] === b[2];

/** Whether the way to an old goal is of any use on the way to the new one, as it is in a chase. */
export const isAlike = (old: Vec3, to: Vec3, position: Vec3): boolean =>
  distance(old, to) <= 2 + distance(position, to) / 2;

/** What a container keeps for an entity that walks. All that must outlast a handover is in the entity's `Walk`. */
export class Walker implements Seeker {
  readonly agent: Agent;
  readonly isAfoot: boolean;
  /** With its goal, if it is a search and not only a check of the route. */
  #job: (Job & { readonly to?: Vec3 }) | undefined;
  #planned: { readonly to: Vec3; readonly outcome: Route | WalkFailure } | undefined;
  #needsPlan = false;
  /** The version of the obstacles that the route was last known to fit, and when. */
  #checked = { version: NaN, at: -Infinity };
  #stuck: { readonly at: Vec3; ticks: number };

  constructor(
    private readonly deps: WalkerDeps,
    readonly obstacles: Obstacles,
    private readonly entity: Entity,
    private readonly failed: (error: unknown) => void,
  ) {
    const { body } = entity.kind;
    this.agent = agentOf(body);
    this.isAfoot = body?.type === 'character' && deps.world.physics!.gravity > 0;
    this.#stuck = { at: this.position(), ticks: 0 };
  }

  get scopeKey(): string {
    return this.deps.place.scopeKey;
  }

  position(): Vec3 {
    return this.deps.positionOf(this.entity);
  }

  /** Gives how the walk has ended, if it has. Otherwise it asks for the search or the check that it needs. */
  review(walk: Walk): 'arrived' | WalkFailure | undefined {
    const { entity, deps } = this;
    if (entity.seat || walk.scopeKey !== this.scopeKey) return 'interrupted';
    const [position, gait] = [this.position(), this.#gait];
    if (Math.abs(position[1] - walk.to[1]) > limits.walkClimbMetres) return 'tooFar';
    let { route } = walk;
    if (route && this.#hasStrayed(route, position, walk.speed, gait)) route = this.#setRoute(undefined);
    const isCurrent = route !== undefined && isSame(route.to, walk.to) && !this.#needsPlan;
    if (isCurrent && route!.end !== 'cut' && this.#isAtEnd(route!, position, gait))
      return route!.end === 'goal' ? 'arrived' : 'unreachable';

    if (distance(this.#stuck.at, position) > Math.min(0.5, walk.speed / 2)) this.#stuck = { at: position, ticks: 0 };
    const stuckTicks = Math.ceil(stuckSeconds * deps.world.tickRate);
    if (!this.#job?.to && ++this.#stuck.ticks > stuckTicks) return 'blocked';

    if (this.#job?.to && !isAlike(this.#job.to, walk.to, position)) this.cancel();
    if (this.#job?.to || this.#planned) return undefined;
    if (!isCurrent || (route!.end === 'cut' && route!.points.length <= sparePoints)) {
      this.#plan(walk.to);
    } else if (route!.basis && !this.#job) {
      const age = deps.clock.now - this.#checked.at;
      if (age >= (this.#isChecked ? refreshMs : recheckMs)) this.#start(this.#check(route!.basis));
    }
    return undefined;
  }

  /** Takes up what its search has found. Gives the reason if that is no route. */
  adopt(walk: Walk): WalkFailure | undefined {
    if (!this.#planned) return undefined;
    const { to, outcome } = this.#planned;
    this.#planned = undefined;
    if (typeof outcome === 'string') return isAlike(to, walk.to, this.position()) ? outcome : undefined;
    if (isAlike(to, walk.to, this.position())) this.#setRoute(outcome);
    this.#needsPlan = false;
    return undefined;
  }

  /** Sets its velocity for one tick. */
  steer({ route, speed }: Walk): void {
    if (!route) return this.move(zero);
    const { tickRate } = this.deps.world;
    const position = this.position();
    const { step, passed } = stepAlong(route.points, position, speed / tickRate, this.#gait);
    // Nothing else stops one that is no character at a wall that is newer than its route.
    if (!this.entity.drive && (this.#needsPlan || !this.#isChecked)) {
      const { stature, step: legs } = this.agent;
      const feeler = add(position, [0, legs + 2 * feelerMetres - stature, 0]);
      if (this.obstacles.stops(feeler, step, feelerMetres)) return this.move(zero);
    }
    if (passed > 0) this.#setRoute({ ...route, points: route.points.slice(passed) });
    this.move(scale(step, tickRate));
  }

  move(velocity: Vec3): void {
    const { entity } = this;
    // Rounding must not count as a turn, which would be journaled and sent to every client.
    if (velocity !== zero && distance(velocity, entity.drive ?? entity.velocity) < 1e-7) return;
    if (!entity.drive) entity.velocity = velocity;
    else if (!isSame(velocity, entity.drive)) entity.drive = [velocity[0] + 0, velocity[1] + 0, velocity[2] + 0];
  }

  /** It plans again, and keeps to its route meanwhile. */
  doubtRoute(): void {
    this.#needsPlan = true;
  }

  cancel(): void {
    if (this.#job) this.deps.pathfinder.cancel(this.#job);
    this.#job = undefined;
  }

  get #isChecked(): boolean {
    return this.#checked.version === this.obstacles.version;
  }

  get #gait(): Gait {
    const { drive, velocity } = this.entity;
    const isSlowed = drive !== undefined && flatDistance(velocity, zero) < flatDistance(drive, zero) / 2;
    return { isAfoot: this.isAfoot, isSlowed };
  }

  #hasStrayed({ points }: Route, position: Vec3, speed: number, gait: Gait): boolean {
    const stepMetres = speed / this.deps.world.tickRate;
    if (offRoute(points, position, gait) > strayMetres + stepMetres) return true;
    // A character that has fallen to a lower floor finds that out at its next corner.
    const isUnderCorner = this.isAfoot && flatDistance(points[1], position) < feelerMetres + stepMetres;
    const slack = Math.max(1, this.agent.height / 2) + 1.2 * stepMetres;
    return isUnderCorner && this.entity.footing?.grounded === true && Math.abs(points[1][1] - position[1]) > slack;
  }

  #isAtEnd({ points }: Route, position: Vec3, gait: Gait): boolean {
    const isFalling = this.isAfoot && this.obstacles.hasGeometry && !this.entity.footing?.grounded;
    return points.length === 2 && !isFalling && isAt(points[1], position, gait);
  }

  #setRoute(route: Route | undefined): Route | undefined {
    const { entity } = this;
    entity.traits = { ...entity.traits, walk: { ...entity.traits.walk!, route } };
    this.deps.entities.save(entity);
    return route;
  }

  #plan(to: Vec3): void {
    this.cancel();
    if (!this.obstacles.isEmpty) return this.#start(this.#search(to), to);
    this.#planned = { to, outcome: { to, points: [this.position(), to], end: 'goal' } };
  }

  *#search(to: Vec3): Work<void> {
    const { pathfinder, clock } = this.deps;
    const { version } = this.obstacles;
    this.#planned = { to, outcome: yield* plan(pathfinder.cache, pathfinder.mayGrow, this, to) };
    this.#checked = { version, at: clock.now };
    this.#job = undefined;
  }

  *#check({ area, origin, stamp }: NonNullable<Route['basis']>): Work<void> {
    const { scopeKey, agent, obstacles } = this;
    const { version } = obstacles;
    this.#needsPlan = stamp !== (yield* obstacles.stampOf({ scopeKey, agent, origin }, area));
    this.#checked = { version, at: this.deps.clock.now };
    this.#job = undefined;
  }

  #start(work: Work<void>, to?: Vec3): void {
    const failed = (error: unknown): void => {
      this.#job = undefined;
      this.#planned = { to: to ?? this.entity.traits.walk?.to ?? zero, outcome: 'error' };
      this.failed(error);
    };
    this.#job = { work, failed, to };
    this.deps.pathfinder.add(this.#job);
  }
}
