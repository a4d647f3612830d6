import type { Box } from '../../math/box.ts';
import { vectorOf } from '../../math/vector.ts';
import { maxSlopeRadians } from '../physics/hull.ts';
import { trianglesIn } from '../physics/triangles.ts';
import { navcat, type Navcat, type Work } from './navcat.ts';
import { layerMetres, type Piece } from './space.ts';

/** Taken off what is solid, so that a face on the line between two voxels fills only the one behind it. */
const shaveMetres = 0.002;
const trianglesPerSlice = 256;

/** Some of a piece's triangles, relative to the middle of the tile's box. */
export interface Surface {
  readonly corners: Float32Array;
  /** For each triangle: navcat's mark for whether it can be stood on. */
  readonly areas: Uint8Array;
  /** The most that any of them rises in a metre. */
  readonly gradient: number;
  /** It is the skin of a convex solid. */
  readonly isFilled: boolean;
}

function surfaceOf(corners: Float32Array, isFilled: boolean): Surface {
  const areas = new Uint8Array(corners.length / 9);
  let gradient = 0;
  for (let at = 0; at < corners.length; at += 9) {
    const edge = (corner: number, axis: number): number => corners[at + 3 * corner + axis] - corners[at + axis];
    const normal = (a: number, b: number): number => edge(1, a) * edge(2, b) - edge(1, b) * edge(2, a);
    // Characters stand on either side of a triangle. One with no area has no slope.
    const slope = Math.hypot(normal(1, 2), normal(0, 1)) / Math.abs(normal(2, 0)) || 0;
    if (slope <= Math.tan(maxSlopeRadians)) areas[at / 9] = navcat.WALKABLE_AREA;
    gradient = Math.max(gradient, slope);
  }
  return { corners, areas, gradient, isFilled };
}

function shaved(piece: Piece): Piece {
  if (!('solid' in piece.form)) return piece;
  const { half, radius } = piece.form.solid;
  const less = (metres: number): number => Math.max(metres / 2, metres - shaveMetres);
  const solid = { half: vectorOf((axis) => less(half[axis])), radius: less(radius) };
  return { ...piece, form: { solid } };
}

export function* surfacesIn(pieces: readonly Piece[], box: Box): Work<Surface[]> {
  const surfaces: Surface[] = [];
  for (const piece of pieces) {
    const corners = trianglesIn([shaved(piece)], box);
    const isFilled = 'solid' in piece.form;
    const stride = isFilled ? corners.length : 9 * trianglesPerSlice;
    for (let at = 0; at < corners.length; at += stride)
      surfaces.push(surfaceOf(corners.subarray(at, at + stride), isFilled));
    yield 20 + corners.length / 6;
  }
  return surfaces;
}

export function levelSurface({ size }: Box, y: number): Surface {
  const r = size[0] / 2;
  return surfaceOf(Float32Array.of(-r, y, -r, -r, y, r, r, y, r, -r, y, -r, r, y, r, r, y, -r), false);
}

/** Turns surfaces into columns of voxels, in the frame of the box's middle. `climb` is in layers. */
export function* voxelise(
  surfaces: readonly Surface[],
  box: Box,
  cell: number,
  climb: number,
): Work<Navcat.Heightfield> {
  const [half, tall, width] = [box.size[0] / 2, box.size[1] / 2, box.size[0] / cell];
  const lift = shaveMetres / 2;
  const newField = (): Navcat.Heightfield =>
    navcat.createHeightfield(width, width, [-half, lift - tall, -half, half, lift + tall, half], cell, layerMetres);
  // Navcat makes a steep face walkable if a floor is added under it afterwards, so what is steep goes in last.
  const [floors, steep, scratch] = [newField(), newField(), newField()];
  const context = navcat.BuildContext.create();
  const add = (to: Navcat.Heightfield, column: number, min: number, { max, area }: Navcat.HeightfieldSpan): boolean =>
    navcat.addHeightfieldSpan(to, column % width, Math.floor(column / width), min, max, area, climb);

  function draw(to: Navcat.Heightfield, { corners, areas }: Surface, area: number): void {
    const indices: number[] = [];
    areas.forEach((each, index) => each === area && indices.push(3 * index, 3 * index + 1, 3 * index + 2));
    const marks = new Uint8Array(indices.length / 3).fill(area);
    navcat.rasterizeTriangles(context, to, corners, indices, marks, climb);
  }

  /** Fills each column from its lowest face to its highest, or the ground inside a rock would count as a room. */
  function fill(): number {
    let count = 0;
    for (let column = 0; column < scratch.spans.length; column++) {
      const lowest = scratch.spans[column];
      if (!lowest) continue;
      let top = lowest;
      while (top.next) top = top.next;
      add(top.area === navcat.NULL_AREA ? steep : floors, column, lowest.min, top);
      scratch.spans[column] = null;
      count++;
    }
    return count;
  }

  for (const surface of surfaces) {
    const { isFilled, areas } = surface;
    draw(isFilled ? scratch : floors, surface, navcat.WALKABLE_AREA);
    draw(isFilled ? scratch : steep, surface, navcat.NULL_AREA);
    yield 3 * areas.length + (isFilled ? width ** 2 / 200 + fill() / 2 : width ** 2 / 6);
  }
  steep.spans.forEach((lowest, column) => {
    for (let span = lowest; span; span = span.next) add(floors, column, span.min, span);
  });
  yield width ** 2 / 50;
  return floors;
}
