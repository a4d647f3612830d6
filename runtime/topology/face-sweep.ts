import { type Frame, intoFrame, outOfFrame } from '../math/frame.ts';
import { add, dot, lerp, rotate, scale, subtract, type Vec3, vectorOf } from '../math/vector.ts';
import { crossDepth } from '../schema/portal-constants.ts';

// The geometry of passing a face. The server and a predicting client both use it, and so cross on the same tick.

export interface Opening {
  readonly frame: Frame;
  /** Along which way of the frame's z axis one leaves the scope: +1 at a near face and -1 at a far one. */
  readonly inward: 1 | -1;
  readonly aperture: { readonly halfWidth: number; readonly halfHeight: number };
}

export interface Reach<O extends Opening> {
  readonly face: O;
  /** How far along the step, from 0 to 1. */
  readonly fraction: number;
  /** On the face, in its axes. */
  readonly at: Vec3;
  /** How far past the face the step ends. */
  readonly depth: number;
}

/** Doubles 50,000 km out are 7 nm apart, which must not put a point on an aperture's edge outside it. */
const edgeMetres = 1e-6;

/** A step that ends deeper than this has a stretch in the far scope long enough to need its own sweep. */
const resweepMetres = 0.25;

export const inwardOf = (face: Opening): Vec3 => rotate(face.frame.rotation, [0, 0, face.inward]);

/** A point in the face's axes, with z as the depth past it. */
export function depthPoint(face: Opening, point: Vec3): Vec3 {
  const [x, y, z] = intoFrame(face.frame, point);
  return [x, y, z * face.inward];
}

export const isAbreast = ({ aperture }: Opening, [x, y]: Vec3, margin: number): boolean =>
  Math.abs(x) <= aperture.halfWidth + margin && Math.abs(y) <= aperture.halfHeight + margin;

/** From a point to the nearest part of the aperture. */
export function distanceTo(face: Opening, point: Vec3): number {
  const [x, y, z] = depthPoint(face, point);
  const { halfWidth, halfHeight } = face.aperture;
  return Math.hypot(Math.max(0, Math.abs(x) - halfWidth), Math.max(0, Math.abs(y) - halfHeight), z);
}

/** Whether a step reaches the aperture on its way out of the scope. Within `crossDepth` it has not yet left. */
function sweep<O extends Opening>(face: O, from: Vec3, to: Vec3): Reach<O> | undefined {
  const start = depthPoint(face, from);
  const end = depthPoint(face, to);
  if (end[2] < 0 || end[2] <= start[2] || start[2] >= crossDepth) return undefined;
  const fraction = Math.max(0, -start[2] / (end[2] - start[2]));
  const [x, y] = lerp(start, end, fraction);
  const at: Vec3 = [x, y, 0];
  return isAbreast(face, at, edgeMetres) ? { face, fraction, at, depth: end[2] } : undefined;
}

/** The faces that a step reaches first: several only if they stand in one spot. */
export function firstReached<O extends Opening>(faces: readonly O[], from: Vec3, to: Vec3): Reach<O>[] {
  const reaches = faces.flatMap((face) => sweep(face, from, to) ?? []);
  const first = Math.min(...reaches.map(({ fraction }) => fraction));
  return reaches.filter(({ fraction }) => fraction <= first + 1e-9);
}

/**
 * What the faces do to something that has just moved from `from` to `to`, and whose next move is `step`. `choose`
 * picks among the faces in one spot, and sets `through` if that face lets it pass. Gives nothing if it goes on in this
 * scope. Otherwise it crosses if `through` is set, and stops at the face if not.
 */
export function meetFaces<O extends Opening, Choice extends { reach: Reach<O>; through?: unknown }>(
  faces: readonly O[],
  from: Vec3,
  to: Vec3,
  step: Vec3,
  choose: (reaches: readonly Reach<O>[], end: Vec3) => Choice,
): (Choice & { resweep: boolean }) | undefined {
  const reaches = firstReached(faces, from, to);
  const met = reaches.length > 0 ? choose(reaches, to) : undefined;
  if (met && (!met.through || met.reach.depth >= crossDepth))
    return { resweep: met.reach.depth > resweepMetres, ...met };
  // One that covers more than the hysteresis in a step crosses before the step that would take it through.
  const end = add(to, step);
  const ahead = firstReached(faces, to, end).filter(
    ({ face, depth }) => depth >= crossDepth && dot(step, inwardOf(face)) > crossDepth,
  );
  const next = ahead.length > 0 ? choose(ahead, end) : undefined;
  return next?.through ? { resweep: true, ...next } : undefined;
}

/** Where something that is not let through is put, and what is left of its velocity. */
export function stopAt({ face, at }: Reach<Opening>, velocity: Vec3): { position: Vec3; velocity: Vec3 } {
  const inward = inwardOf(face);
  const along = subtract(velocity, scale(inward, Math.max(0, dot(velocity, inward))));
  return {
    position: outOfFrame(face.frame, [at[0], at[1], -crossDepth * face.inward]),
    // What rounding leaves of a head-on velocity would keep the entity awake for ever.
    velocity: vectorOf((axis) => (Math.abs(along[axis]) < 1e-9 ? 0 : along[axis])),
  };
}
