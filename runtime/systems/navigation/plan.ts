import { limits } from '../../base/limits.ts';
import type { Area, Route } from '../../entity/walk.ts';
import { add, distance, lerp, subtract, type Vec3 } from '../../math/vector.ts';
import type { WalkFailure } from '../../schema/rules.ts';
import type { Agent } from './agent.ts';
import { flatDistance } from './follow.ts';
import type { Work } from './navcat.ts';
import type { Obstacles } from './obstacles.ts';
import { findPath, sees } from './search.ts';
import { originOf, tileAt } from './space.ts';
import { type Spot, Survey } from './survey.ts';
import type { TileCache } from './tile-cache.ts';

/** A route is in each commit of its walker, so a long one is planned again before these run out. */
const maxPoints = 48;
/** For a walker that gravity does not keep on the ground: how often, and how closely, its route follows the floor. */
const draping = { everyMetres: 0.5, withinMetres: 0.05 };
/** A goal is often another entity's position, which is about this far over its floor. */
const goalSlackMetres = 1;

/** Whoever a path is planned for. */
export interface Seeker {
  readonly scopeKey: string;
  readonly agent: Agent;
  /** Physics keeps it on the ground. */
  readonly isAfoot: boolean;
  readonly obstacles: Obstacles;
  /** In the scope's frame. It may walk on while its search runs. */
  position(): Vec3;
}

export function isWithinRange(from: Vec3, to: Vec3): boolean {
  return flatDistance(from, to) <= limits.walkMetres && Math.abs(from[1] - to[1]) <= limits.walkClimbMetres;
}

/** The corners, and between them the points where the floor bends. */
function* drape(survey: Survey, corners: readonly Spot[]): Work<Vec3[]> {
  const points: Vec3[] = [corners[0].point];
  for (let index = 1; index < corners.length && points.length <= maxPoints; index++) {
    const [from, to] = [corners[index - 1], corners[index]];
    const count = Math.ceil(flatDistance(from.point, to.point) / draping.everyMetres);
    // The slopes from the last point that pass close to every sample since.
    let [last, low, high] = [from, -Infinity, Infinity];
    const slopeTo = (point: Vec3, lift = 0): number =>
      (point[1] + lift - points.at(-1)![1]) / flatDistance(points.at(-1)!, point);
    for (let step = 1; step <= count; step++) {
      const [x, , z] = lerp(from.point, to.point, step / count);
      const next = step === count ? to : survey.follow(last, x, z);
      if (slopeTo(next.point) < low || slopeTo(next.point) > high) {
        points.push(last.point);
        [low, high] = [-Infinity, Infinity];
      }
      low = Math.max(low, slopeTo(next.point, -draping.withinMetres));
      high = Math.min(high, slopeTo(next.point, draping.withinMetres));
      last = next;
      if (step % 32 === 0) yield 60;
    }
    points.push(to.point);
  }
  return points;
}

/** With no floor to follow, it rises or sinks evenly along the way. */
function slope(corners: readonly Vec3[], from: number, to: number): Vec3[] {
  let length = 0;
  const along = corners.map((point, at) => (length += flatDistance(corners[Math.max(0, at - 1)], point)));
  return corners.map((point, at) => [
    point[0],
    at === 0 ? from : from + (to - from) * (along[at] / length || 1),
    point[2],
  ]);
}

/** For a seeker that has walked on during its search: the path from where it is now, unless it sees none of it. */
function* rejoin(survey: Survey, here: Spot | undefined, corners: readonly Spot[]): Work<Spot[] | undefined> {
  for (let joint = Math.min(2, corners.length - 1); here && joint >= 0; joint--)
    if (yield* sees(survey, here, corners[joint])) return [here, ...corners.slice(joint)];
  return undefined;
}

/** Gives nothing if the seeker has gone too far meanwhile. */
function* planOn(survey: Survey, seeker: Seeker, to: Vec3): Work<Route | 'noGround' | undefined> {
  const { agent, isAfoot, obstacles } = seeker;
  const { plane, origin } = survey.space;
  const level = (point: Vec3): Vec3 => (plane === undefined ? point : [point[0], plane, point[2]]);
  const floorUnder = (position: Vec3): Work<Spot | undefined> =>
    survey.locate(level(add(position, [0, -agent.stature, 0])), agent.step);
  const [from, target] = [subtract(seeker.position(), origin), subtract(to, origin)];
  const start = yield* floorUnder(from);
  const goal = start && (yield* survey.locate(level(target), goalSlackMetres));
  if (!start || !goal) return 'noGround';
  const path = yield* findPath(survey, start, goal);
  const { area } = survey;
  const stamp = yield* obstacles.stampOf(survey.space, area, (x, z) => survey.stampAt(x, z));

  const position = subtract(seeker.position(), origin);
  const hasMoved = flatDistance(position, from) > 0;
  const corners = hasMoved ? yield* rejoin(survey, yield* floorUnder(position), path.corners) : path.corners;
  if (!corners) return undefined;
  const floors = isAfoot || plane !== undefined ? corners.map(({ point }) => point) : yield* drape(survey, corners);
  const points =
    plane === undefined
      ? floors.map((point) => add(point, [0, agent.stature, 0]))
      : slope(floors, position[1], target[1]);
  // One that is off the mesh, or over it, goes to it first.
  if ((isAfoot ? flatDistance : distance)(points[0], position) > agent.step) points.unshift(position);
  return {
    to,
    points: points.slice(0, maxPoints).map((point) => add(origin, point)),
    end: points.length > maxPoints ? 'cut' : path.isComplete ? 'goal' : 'nearest',
    basis: { area, origin, stamp },
  };
}

/** The way from where the seeker is to `to`, or why there is none. */
export function* plan(cache: TileCache, mayGrow: () => boolean, seeker: Seeker, to: Vec3): Work<Route | WalkFailure> {
  const { scopeKey, agent, obstacles } = seeker;
  for (;;) {
    yield 60;
    const hasGround = yield* obstacles.hasGroundUnder(seeker.position());
    const from = seeker.position();
    if (!isWithinRange(from, to)) return 'tooFar';
    const origin = originOf(from);
    const plane = hasGround ? undefined : Math.round(4 * (from[1] - origin[1] - agent.stature)) / 4 + 0;
    const edge = (axis: number, side: number): number =>
      tileAt(side * (Math.max(side * from[axis], side * to[axis]) + limits.detourMetres) - origin[axis]);
    const bounds: Area = [edge(0, -1), edge(2, -1), edge(0, 1), edge(2, 1)];
    const survey = new Survey(cache, obstacles, { scopeKey, agent, origin, plane }, bounds, mayGrow);
    try {
      const outcome = yield* planOn(survey, seeker, to);
      if (outcome) return outcome;
    } finally {
      survey.release();
    }
  }
}
