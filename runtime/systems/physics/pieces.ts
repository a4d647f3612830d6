import { add, lerp, type Vec3, zero } from '../../math/vector.ts';
import { type Form, type HeightField, type Mesh, wholeMetres } from '../../schema/physics-spec.ts';

// Rapier works out a contact in f32, in the piece's own frame. So of a vast piece it is given only what is near.

export interface Part {
  readonly form: Form;
  /** Of the part's origin, in the piece's frame. */
  readonly offset: Vec3;
}

const axes = [0, 1, 2] as const;
const vectorOf = (part: (axis: 0 | 1 | 2) => number): Vec3 => [part(0), part(1), part(2)];

/** The part of a form within `range` of `center` along each of its axes, if there is any. */
export function crop(form: Form, center: Vec3, range: number): Part | undefined {
  if ('vertices' in form) return cropMesh(form, center, range);
  if ('heights' in form) return cropField(form, center, range);
  const { half, radius } = form.solid;
  if (radius > 0) return { form, offset: zero };
  const low = vectorOf((axis) => Math.max(-half[axis], center[axis] - range));
  const high = vectorOf((axis) => Math.min(half[axis], center[axis] + range));
  if (axes.some((axis) => low[axis] >= high[axis])) return undefined;
  return {
    form: { solid: { half: vectorOf((axis) => (high[axis] - low[axis]) / 2), radius } },
    offset: lerp(low, high, 0.5),
  };
}

/** What is left of a polygon where `side` times its coordinate is at most `range`. */
function clip(polygon: readonly Vec3[], axis: number, side: number, range: number): Vec3[] {
  return polygon.flatMap((to, index) => {
    const from = polygon.at(index - 1)!;
    const [before, after] = [side * from[axis] - range, side * to[axis] - range];
    // Both triangles of an edge must cut it at the very same point, so it is always measured from its inner end.
    const cut = (): Vec3 =>
      before < 0 ? lerp(from, to, before / (before - after)) : lerp(to, from, after / (after - before));
    return [...(before * after < 0 ? [cut()] : []), ...(after <= 0 ? [to] : [])];
  });
}

function cropMesh({ vertices, indices }: Mesh, center: Vec3, range: number): Part | undefined {
  const kept: number[] = [];
  const at = (corner: number, axis: number): number => vertices[3 * indices[corner] + axis] - center[axis];
  for (let first = 0; first < indices.length; first += 3) {
    let [isAway, isCut] = [false, false];
    for (const axis of axes) {
      const low = Math.min(at(first, axis), at(first + 1, axis), at(first + 2, axis));
      const high = Math.max(at(first, axis), at(first + 1, axis), at(first + 2, axis));
      isAway ||= low > range || high < -range;
      isCut ||= low < -range || high > range;
    }
    if (isAway) continue;
    let polygon = axes.map((corner) => vectorOf((axis) => at(first + corner, axis)));
    if (isCut) for (const axis of axes) polygon = clip(clip(polygon, axis, 1, range), axis, -1, range);
    for (let corner = 2; corner < polygon.length; corner++)
      kept.push(...polygon[0], ...polygon[corner - 1], ...polygon[corner]);
  }
  if (kept.length === 0) return undefined;
  const corners = Uint32Array.from({ length: kept.length / 3 }, (_, index) => index);
  return { form: { vertices: Float32Array.from(kept), indices: corners }, offset: center };
}

function cropField({ heights, rows, columns, size }: HeightField, center: Vec3, range: number): Part | undefined {
  const span = (
    extent: number,
    count: number,
    middle: number,
  ): { first: number; count: number; size: number; middle: number } => {
    const cell = extent / (count - 1);
    const first = Math.max(0, Math.floor((middle - range + extent / 2) / cell));
    const last = Math.min(count - 1, Math.ceil((middle + range + extent / 2) / cell));
    return {
      first,
      count: last - first + 1,
      size: (last - first) * cell,
      middle: ((first + last) * cell - extent) / 2,
    };
  };
  const [x, z] = [span(size[0], columns, center[0]), span(size[1], rows, center[2])];
  if (x.count < 2 || z.count < 2) return undefined;
  const heightAt = (index: number): number =>
    heights[(x.first + Math.floor(index / z.count)) * rows + z.first + (index % z.count)];
  const field: HeightField = {
    heights: Float32Array.from({ length: x.count * z.count }, (_, index) => heightAt(index)),
    rows: z.count,
    columns: x.count,
    size: [x.size, z.size],
  };
  const offset: Vec3 = [x.middle, 0, z.middle];
  const isCoarse = Math.max(size[0] / (columns - 1), size[1] / (rows - 1)) > wholeMetres;
  return isCoarse ? cropMesh(meshOf(field, offset), center, range) : { form: field, offset };
}

/** With the diagonals that Rapier gives a height field. */
function meshOf({ heights, rows, columns, size }: HeightField, offset: Vec3): Mesh {
  const vertices: number[] = [];
  const indices: number[] = [];
  heights.forEach((height, index) => {
    const [column, row] = [Math.floor(index / rows), index % rows];
    vertices.push(
      ...add(offset, [(column / (columns - 1) - 0.5) * size[0], height, (row / (rows - 1) - 0.5) * size[1]]),
    );
    if (column > 0 && row > 0) indices.push(index - rows - 1, index - rows, index - 1, index - rows, index, index - 1);
  });
  return { vertices: Float64Array.from(vertices), indices: Uint32Array.from(indices) };
}

/** The same surface facing the other way, once it is turned so that x and z swap and y points down. */
export const undersideOf = ({ heights, rows, columns, size }: HeightField): HeightField => ({
  heights: heights.map((_, index) => -heights[(index % columns) * rows + Math.floor(index / columns)]),
  rows: columns,
  columns: rows,
  size: [size[1], size[0]],
});
