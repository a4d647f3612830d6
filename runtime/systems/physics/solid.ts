import { type Frame, intoFrame } from '../../math/frame.ts';
import { add, inverse, type Quat, rotate, scale, type Vec3 } from '../../math/vector.ts';
import type { BodyModel, Solid } from '../../schema/physics-spec.ts';

const touchMetres = 1e-4;
const maxSteps = 200;

function distanceFrom({ half, radius }: Solid, local: Vec3): number {
  const beyond = (axis: number): number => Math.max(0, Math.abs(local[axis]) - half[axis]);
  return Math.hypot(beyond(0), beyond(1), beyond(2)) - radius;
}

/** From a point to the surface; 0 or less within it. */
export const gapTo = (solid: Solid, pose: Frame, point: Vec3): number => distanceFrom(solid, intoFrame(pose, point));

/**
 * How far a sphere goes along a ray before it touches the solid, if it does. Since the solid is convex, the gap
 * closes no faster than it did in the last step, and one that has stopped closing will not close again.
 */
export function castAt(
  solid: Solid,
  pose: Frame,
  from: Vec3,
  direction: Vec3,
  radius: number,
  range: number,
): number | undefined {
  const start = intoFrame(pose, from);
  const heading = rotate(inverse(pose.rotation), direction);
  let [lastGap, stride] = [Infinity, 0];
  for (let step = 0, along = 0; step < maxSteps && along <= range; step++) {
    const gap = distanceFrom(solid, add(start, scale(heading, along))) - radius;
    if (gap <= touchMetres) return along;
    if (gap >= lastGap) return undefined;
    stride = step === 0 ? gap : (gap * stride) / (lastGap - gap);
    along += stride;
    lastGap = gap;
  }
  return undefined;
}

/** Rapier sweeps a body against other bodies only if told to. One that steps further than its half width needs that. */
export const needsSweep = ({ solid, fast }: BodyModel, stepMetres: number): boolean =>
  fast || stepMetres > Math.min(solid.half[0], solid.half[1], solid.half[2]) + solid.radius;

/** How far the solid reaches from its centre in a direction. */
export function extentAlong({ half, radius }: Solid, rotation: Quat, direction: Vec3): number {
  const [x, y, z] = rotate(inverse(rotation), direction);
  return Math.abs(x) * half[0] + Math.abs(y) * half[1] + Math.abs(z) * half[2] + radius;
}
