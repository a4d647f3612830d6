import type { Vec3 } from './vector.ts';

/** Aligned with its scope's axes. `size` is the full extent. */
export interface Box {
  readonly center: Vec3;
  readonly size: Vec3;
}

const excess = (box: Box, point: Vec3, axis: number): number =>
  Math.abs(point[axis] - box.center[axis]) - box.size[axis] / 2;

export const holds = (box: Box, point: Vec3, margin = 0): boolean =>
  excess(box, point, 0) <= margin && excess(box, point, 1) <= margin && excess(box, point, 2) <= margin;

export function distanceToBox(box: Box, point: Vec3): number {
  let squared = 0;
  for (let axis = 0; axis < 3; axis++) squared += Math.max(0, excess(box, point, axis)) ** 2;
  return Math.sqrt(squared);
}

/** With a negative margin, the boxes must share some volume. */
export function touches(a: Box, b: Box, margin: number): boolean {
  for (let axis = 0; axis < 3; axis++) {
    if (excess(a, b.center, axis) - b.size[axis] / 2 > margin) return false;
  }
  return true;
}

export const volume = ({ size }: Box): number => size[0] * size[1] * size[2];

export const cubeAround = (center: Vec3, radius: number): Box => ({
  center,
  size: [2 * radius, 2 * radius, 2 * radius],
});

/** Whether any of the line from `from` to `to` is in the box, grown by `margin`. */
export function crosses(box: Box, from: Vec3, to: Vec3, margin: number): boolean {
  if (from === to) return holds(box, from, margin);
  let [enter, exit] = [0, 1];
  for (let axis = 0; axis < 3; axis++) {
    const [start, step, half] = [from[axis] - box.center[axis], to[axis] - from[axis], box.size[axis] / 2 + margin];
    if (step === 0 && Math.abs(start) > half) return false;
    if (step === 0) continue;
    enter = Math.max(enter, -start / step - half / Math.abs(step));
    exit = Math.min(exit, -start / step + half / Math.abs(step));
  }
  return enter <= exit;
}
