import type { StaticBody } from '../../entity/static-index.ts';
import { intoFrame } from '../../math/frame.ts';
import { add, dot, inverse, lengthOf, rotate, scale, type Vec3, vectorOf } from '../../math/vector.ts';
import { castAt } from './solid.ts';

/** What a ray that points down has met. */
export interface Ground {
  readonly metres: number;
  /** The upward part of its normal. */
  readonly upness: number;
}

const down: Vec3 = [0, -1, 0];
/** Closes the cracks that rounding leaves between floors that are built flush. */
const seamMetres = 1e-4;

/** Nothing if the ray begins in the body, so a character steps onto a floor around its legs, but not onto a wall. */
export function groundOf({ model, position, rotation }: StaticBody, from: Vec3, range: number): Ground | undefined {
  const { half, radius } = model.solid;
  const pose = { origin: position, rotation };
  const [start, heading] = [intoFrame(pose, from), rotate(inverse(rotation), down)];
  if (radius > 0) {
    const metres = castAt(model.solid, pose, from, down, 0, range);
    if (!metres) return undefined;
    const point = add(start, scale(heading, metres));
    const normal = vectorOf((axis) => point[axis] - Math.max(-half[axis], Math.min(half[axis], point[axis])));
    return { metres, upness: -dot(normal, heading) / lengthOf(normal) };
  }
  let [enter, exit, upness] = [0, range, 0];
  for (let axis = 0; axis < 3; axis++) {
    const [speed, extent] = [Math.abs(heading[axis]), half[axis] + seamMetres];
    const ahead = heading[axis] < 0 ? start[axis] : -start[axis];
    if ((ahead - extent) / speed > enter) [enter, upness] = [(ahead - extent) / speed, speed];
    exit = Math.min(exit, (ahead + extent) / speed);
  }
  return enter > 0 && enter <= exit ? { metres: enter + seamMetres, upness } : undefined;
}
