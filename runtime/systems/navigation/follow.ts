import { distance, dot, lerp, subtract, type Vec3 } from '../../math/vector.ts';

/** A character that a wall keeps from a point has reached it from this far. */
const nearMetres = 0.3;
/** It goes straight from where it is to where its step ends, so it may cut a corner by only this much. */
const cutMetres = 0.25;
const exactMetres = { afoot: 0.02, other: 1e-6 };

export const flatDistance = (a: Vec3, b: Vec3): number => Math.sqrt((a[0] - b[0]) ** 2 + (a[2] - b[2]) ** 2);

export interface Gait {
  /** Physics decides its height, so it steers only along x and z. */
  readonly isAfoot: boolean;
  /** Something held it back in its last step. */
  readonly isSlowed: boolean;
}

/** Whether it stands at the point. */
export function isAt(point: Vec3, position: Vec3, { isAfoot, isSlowed }: Gait): boolean {
  const away = isAfoot ? flatDistance(point, position) : distance(point, position);
  return away <= (isSlowed ? nearMetres : isAfoot ? exactMetres.afoot : exactMetres.other);
}

/** How far it is from the part of the route that it should be on. */
export function offRoute(points: readonly Vec3[], position: Vec3, { isAfoot }: Gait): number {
  const level = (point: Vec3): Vec3 => (isAfoot ? [point[0], position[1], point[2]] : point);
  const [from, to] = [level(points[0]), level(points[1])];
  const line = subtract(to, from);
  const along = dot(subtract(position, from), line) / dot(line, line) || 0;
  return distance(position, lerp(from, to, Math.min(1, Math.max(0, along))));
}

/** One tick's movement of up to `metres` along the route, and how many points it leaves behind. The last always stays. */
export function stepAlong(
  points: readonly Vec3[],
  position: Vec3,
  metres: number,
  gait: Gait,
): { readonly step: Vec3; readonly passed: number } {
  let [at, left] = [position, metres];
  for (let next = 1; ; next++) {
    const point: Vec3 = gait.isAfoot ? [points[next][0], position[1], points[next][2]] : points[next];
    const [away, isLast] = [distance(at, point), next === points.length - 1];
    if (!isLast && away > left && gait.isSlowed && isAt(point, position, gait)) continue;
    if (away > left) return { step: subtract(lerp(at, point, left / away), position), passed: next - 1 };
    if (isLast) return { step: subtract(point, position), passed: next - 1 };
    [at, left] = [point, gait.isAfoot ? Math.min(cutMetres, left - away) : left - away];
  }
}
