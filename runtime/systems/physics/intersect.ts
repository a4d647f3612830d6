import { type Frame, intoFrame } from '../../math/frame.ts';
import { identity, inverse, multiply, vectorOf, zero } from '../../math/vector.ts';
import type { Solid } from '../../schema/physics-spec.ts';
import { colliderOf, toRotation, toVector } from './rapier.ts';

/** Pieces that are built flush overlap by their rounding, and a body at rest sinks a little into its floor. */
const slackMetres = 0.02;

const less = (metres: number): number => Math.max(metres / 2, metres - slackMetres);

const shrunk = ({ half, radius }: Solid): Solid =>
  radius > 0 ? { half, radius: less(radius) } : { half: vectorOf((axis) => less(half[axis])), radius };

/** Whether two solids share more than a sliver. It is worked out in the frame of the first, where f32 is exact enough. */
export const intersect = (a: Solid, poseOfA: Frame, b: Solid, poseOfB: Frame): boolean =>
  colliderOf(shrunk(a)).shape.intersectsShape(
    toVector(zero),
    toRotation(identity),
    colliderOf(b).shape,
    toVector(intoFrame(poseOfA, poseOfB.origin)),
    toRotation(multiply(inverse(poseOfA.rotation), poseOfB.rotation)),
  );
