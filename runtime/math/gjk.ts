import { add, dot, scale, subtract, type Vec3, zero } from './vector.ts';

/** A convex set, by its furthest point in any direction. */
export type Support = (direction: Vec3) => Vec3;

const maxRounds = 32;
/** The distance is found to within this share of itself. */
const tolerance = 1e-9;

const cross = (a: Vec3, b: Vec3): Vec3 => [
  a[1] * b[2] - a[2] * b[1],
  a[2] * b[0] - a[0] * b[2],
  a[0] * b[1] - a[1] * b[0],
];

/** The origin's projection on the line, plane or space through the points, if it falls among them. */
function projection([a, b, c, d]: readonly Vec3[]): Vec3 | undefined {
  if (!b) return a;
  const edge = subtract(b, a);
  if (!c) {
    const share = -dot(a, edge) / dot(edge, edge);
    return share > 0 && share < 1 ? add(a, scale(edge, share)) : undefined;
  }
  if (!d) {
    const normal = cross(edge, subtract(c, a));
    const isWithin = [cross(a, b), cross(b, c), cross(c, a)].every((side) => dot(side, normal) > 0);
    return isWithin ? scale(normal, dot(a, normal) / dot(normal, normal)) : undefined;
  }
  const volumes = [dot(b, cross(c, d)), dot(a, cross(d, c)), dot(a, cross(b, d)), dot(a, cross(c, b))];
  return volumes.every((volume) => volume > 1e-12) || volumes.every((volume) => volume < -1e-12) ? zero : undefined;
}

/**
 * The point of a convex set that is nearest to the origin, or the origin if that is in it (Gilbert, Johnson and Keerthi,
 * 1988). `guess` is any direction in which the set lies.
 */
export function nearestPoint(support: Support, guess: Vec3): Vec3 {
  let nearest = support(scale(guess, -1));
  let simplex = [nearest];
  for (let round = 0; round < maxRounds; round++) {
    const squared = dot(nearest, nearest);
    if (squared < 1e-14) return zero;
    const next = support(scale(nearest, -1));
    if (squared - dot(nearest, next) <= tolerance * squared) break;
    const before = simplex;
    for (let subset = 0; subset < 1 << before.length; subset++) {
      const points = [next, ...before.filter((_, index) => (subset >> index) & 1)];
      const point = projection(points);
      if (point && dot(point, point) < dot(nearest, nearest)) [nearest, simplex] = [point, points];
    }
    if (simplex === before) break;
  }
  return nearest;
}
