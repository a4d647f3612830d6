// A piece of a container is named by its path in a quadtree over the container's ground. Each digit picks a quadrant of
// the last: add 1 for the half towards +x, and 2 for the half towards +z. A side that is too short to halve is kept whole.

import { limits } from '../base/limits.ts';
import type { Box } from '../math/box.ts';
import type { Vec3 } from '../math/vector.ts';

const canHalve = ({ size }: Box, axis: 0 | 2): boolean => size[axis] >= 2 * limits.minPieceMetres;

/** The digits that can follow the path of this box. None, if it is as small as a piece can be. */
export function quadrantsOf(box: Box): number[] {
  const allowed = Number(canHalve(box, 0)) + 2 * Number(canHalve(box, 2));
  return allowed === 0 ? [] : [0, 1, 2, 3].filter((digit) => (digit & allowed) === digit);
}

export const quadrantAt = (box: Box, point: Vec3): number =>
  Number(canHalve(box, 0) && point[0] >= box.center[0]) + 2 * Number(canHalve(box, 2) && point[2] >= box.center[2]);

export function quadrantOf(box: Box, digit: number): Box {
  const { center, size } = box;
  const half = (axis: 0 | 2, isHigh: number): [number, number] =>
    canHalve(box, axis)
      ? [center[axis] + (isHigh ? size[axis] : -size[axis]) / 4, size[axis] / 2]
      : [center[axis], size[axis]];
  const [[x, width], [z, depth]] = [half(0, digit & 1), half(2, digit & 2)];
  return { center: [x, center[1], z], size: [width, size[1], depth] };
}

/** The part of the box that a path names. */
export const boundsAt = ({ center, size }: Box, path = ''): Box =>
  path.split('').reduce<Box>((box, digit) => quadrantOf(box, Number(digit)), { center, size });

/** What operators call a container or a piece. No container's own id ends so. */
export const pieceName = (id: string, path = ''): string => (path ? `${id}#${path}` : id);

export function parsePieceName(name: string): { id: string; path: string } {
  const match = /^(.+)#([0-3]{1,30})$/s.exec(name);
  return match ? { id: match[1], path: match[2] } : { id: name, path: '' };
}
