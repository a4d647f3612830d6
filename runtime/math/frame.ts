import { add, inverse, multiply, type Quat, rotate, subtract, type Vec3 } from './vector.ts';

export interface Frame {
  readonly origin: Vec3;
  readonly rotation: Quat;
}

/** Two frames that are the same place: what stands in `from` stands likewise in `to`. */
export interface Passage {
  readonly from: Frame;
  readonly to: Frame;
}

export const frameOf = ({ position, rotation }: { readonly position: Vec3; readonly rotation: Quat }): Frame => ({
  origin: position,
  rotation,
});

export const intoFrame = (frame: Frame, point: Vec3): Vec3 =>
  rotate(inverse(frame.rotation), subtract(point, frame.origin));

export const outOfFrame = (frame: Frame, point: Vec3): Vec3 => add(frame.origin, rotate(frame.rotation, point));

export const turnOf = ({ from, to }: Passage): Quat => multiply(to.rotation, inverse(from.rotation));

/** Subtracts the origin before it turns, so that the turn's rounding is not multiplied by a distant origin. */
export const carry = (passage: Passage, point: Vec3): Vec3 =>
  add(passage.to.origin, rotate(turnOf(passage), subtract(point, passage.from.origin)));
