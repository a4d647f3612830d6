import type { Block } from '../../entity/static-index.ts';
import { nearestPoint, type Support } from '../../math/gjk.ts';
import { add, inverse, lengthOf, rotate, scale, subtract, type Vec3, zero } from '../../math/vector.ts';

// Rapier's shape casts are in f32, and now and then miss a wall that a character slides along, or stick on it, in one
// world and not in another. So static bodies, and the boxes, spheres and capsules of geometry, are met here, in f64,
// where a host and a page get the same answer.

/** An upright convex shape about the origin: all that is within `rounding` of its core. */
export interface Rounded {
  /** The core's half extents. */
  readonly half: Vec3;
  /** The core is a cylinder, which may have no width, and not a box. */
  readonly isRound: boolean;
  readonly rounding: number;
}

export interface Slide {
  readonly moved: Vec3;
  /** Something that can be stood on has held it up. */
  readonly isPropped: boolean;
}

export interface SlideRules {
  /** The gap to keep. */
  readonly skin: number;
  /** The least upward part of the normal of what can be stood on. */
  readonly minUpness: number;
}

interface Contact {
  readonly gap: number;
  /** From the body to the hull. */
  readonly normal: Vec3;
}

const maxSteps = 256;
const maxPushes = 8;
const minRecoveryMetres = 0.01;
const settledMetres = 1e-6;

const cornerOf = (half: Vec3, [x, y, z]: Vec3): Vec3 => [
  x < 0 ? -half[0] : half[0],
  y < 0 ? -half[1] : half[1],
  z < 0 ? -half[2] : half[2],
];

function furthestIn({ half, isRound }: Rounded, way: Vec3): Vec3 {
  if (!isRound) return cornerOf(half, way);
  const stretch = half[0] / (Math.sqrt(way[0] * way[0] + way[2] * way[2]) || 1);
  return [way[0] * stretch, way[1] < 0 ? -half[1] : half[1], way[2] * stretch];
}

const beyond = (metres: number, extent: number): number => metres - Math.max(-extent, Math.min(extent, metres));

/** The shortest way from a block's core to the hull's. */
function wayBetween(hull: Rounded, at: Vec3, { model, position, rotation }: Block): Vec3 {
  const { half } = model.solid;
  const offset = subtract(at, position);
  const back = inverse(rotation);
  if (!hull.isRound || rotation[0] !== 0 || rotation[2] !== 0) {
    const support: Support = (way) =>
      add(add(offset, furthestIn(hull, way)), rotate(rotation, cornerOf(half, rotate(back, way))));
    return nearestPoint(support, offset);
  }
  // Most hulls are round and most blocks upright, and these need no search.
  const local = rotate(back, offset);
  const x = beyond(local[0], half[0]);
  const z = beyond(local[2], half[2]);
  const share = Math.max(0, 1 - hull.half[0] / (Math.sqrt(x * x + z * z) || 1));
  return rotate(rotation, [x * share, beyond(local[1], half[1] + hull.half[1]), z * share]);
}

/** Nothing if the hull's core is in the block, which then does not stop it. */
function contactOf(hull: Rounded, at: Vec3, block: Block): Contact | undefined {
  const { radius } = block.model.solid;
  const between = wayBetween(hull, at, block);
  const metres = lengthOf(between);
  return metres > radius ? { gap: metres - radius - hull.rounding, normal: scale(between, 1 / metres) } : undefined;
}

/** A floor lifts the hull and a wall turns it aside, so that it neither slips on a ramp nor climbs what is too steep. */
function wayOut(normal: Vec3, depth: number, isRising: boolean, { minUpness }: SlideRules): Vec3 {
  if (normal[1] >= minUpness) return [0, depth / normal[1], 0];
  const level = normal[0] ** 2 + normal[2] ** 2;
  if (normal[1] < 0 && (isRising || level < 1e-4)) return scale(normal, depth);
  return [(normal[0] * depth) / level, 0, (normal[2] * depth) / level];
}

/**
 * Moves a hull among blocks, in steps too short to take its core into one, and pushes it out after each. It is
 * never pushed further from a body than it began, so one that is built on it does not throw it. From a wall that it began
 * partly in, it backs off by up to `recovery`, if there is room.
 */
export function slideAmong(
  bodies: readonly Block[],
  hull: Rounded,
  from: Vec3,
  wanted: Vec3,
  rules: SlideRules,
  recovery: number,
): Slide {
  const walls = bodies.flatMap((body) => {
    const contact = contactOf(hull, from, body);
    return contact ? [{ body, ...contact, least: Math.min(rules.skin, contact.gap) }] : [];
  });
  const length = lengthOf(wanted);
  let [moved, isPropped] = [zero, false];
  /** Whether the hull, moved so, can be pushed clear. If so, that is where it now is. */
  const settle = (tried: Vec3): boolean => {
    for (let pushes = 0; pushes < maxPushes; pushes++) {
      let deepest: { depth: number; normal: Vec3 } | undefined;
      for (const wall of walls) {
        const contact = contactOf(hull, add(from, tried), wall.body);
        if (!contact) return false;
        const depth = wall.least - (wall.gap = contact.gap);
        if (depth > (deepest?.depth ?? settledMetres)) deepest = { depth, normal: contact.normal };
      }
      if (!deepest) return ((moved = tried), true);
      isPropped ||= deepest.normal[1] >= rules.minUpness;
      tried = add(tried, wayOut(deepest.normal, deepest.depth, wanted[1] > 0, rules));
    }
    return false;
  };
  for (const wall of walls) {
    const metres = Math.min(recovery, rules.skin - wall.gap);
    if (metres < minRecoveryMetres || Math.abs(wall.normal[1]) >= rules.minUpness) continue;
    if (settle(add(moved, wayOut(wall.normal, metres, false, rules)))) wall.least = Math.min(rules.skin, wall.gap);
  }
  for (let step = 0, left = length; step < maxSteps && left > 0; step++) {
    const metres = Math.min(left, Math.max(0, Math.min(...walls.map(({ gap }) => gap))) + hull.rounding / 4);
    left -= metres;
    const stride = scale(wanted, metres / length);
    // Wedged in a corner, it can still fall.
    if (!settle(add(moved, stride)) && (stride[1] === 0 || !settle(add(moved, [0, stride[1], 0])))) {
      isPropped ||= stride[1] < 0;
      break;
    }
  }
  return { moved, isPropped };
}
