import { add, lerp, type Vec3, vectorOf, zero } from '../../math/vector.ts';
import { type Form, type HeightField, type Mesh, wholeMetres } from '../../schema/physics-spec.ts';

// Rapier works out a contact in f32, in the piece's own frame. So of a vast piece it is given only what is near.

export interface Part {
  readonly form: Form;
  /** Of the part's origin, in the piece's frame. */
  readonly offset: Vec3;
}

/** Of the columns or the rows of a height field. */
export interface Span {
  readonly first: number;
  readonly last: number;
}

const axes = [0, 1, 2] as const;

/** The part of a form within `range` of `center` along each of its axes, if there is any. */
export function crop(form: Form, center: Vec3, range: Vec3): Part | undefined {
  if ('vertices' in form) return cropMesh(form, center, range);
  if ('heights' in form) return cropField(form, center, range);
  const { half, radius } = form.solid;
  if (radius > 0) return { form, offset: zero };
  const low = vectorOf((axis) => Math.max(-half[axis], center[axis] - range[axis]));
  const high = vectorOf((axis) => Math.min(half[axis], center[axis] + range[axis]));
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

function cropMesh({ vertices, indices }: Mesh, center: Vec3, range: Vec3): Part | undefined {
  const kept: number[] = [];
  const at = (corner: number, axis: number): number => vertices[3 * indices[corner] + axis] - center[axis];
  for (let first = 0; first < indices.length; first += 3) {
    let [isAway, isCut] = [false, false];
    for (const axis of axes) {
      const low = Math.min(at(first, axis), at(first + 1, axis), at(first + 2, axis));
      const high = Math.max(at(first, axis), at(first + 1, axis), at(first + 2, axis));
      isAway ||= low > range[axis] || high < -range[axis];
      isCut ||= low < -range[axis] || high > range[axis];
    }
    if (isAway) continue;
    let polygon = axes.map((corner) => vectorOf((axis) => at(first + corner, axis)));
    if (isCut) for (const axis of axes) polygon = clip(clip(polygon, axis, 1, range[axis]), axis, -1, range[axis]);
    for (let corner = 2; corner < polygon.length; corner++)
      kept.push(...polygon[0], ...polygon[corner - 1], ...polygon[corner]);
  }
  if (kept.length === 0) return undefined;
  const corners = Uint32Array.from({ length: kept.length / 3 }, (_, index) => index);
  return { form: { vertices: Float32Array.from(kept), indices: corners }, offset: center };
}

/** The squares of a height field between two of its columns and two of its rows. */
export function squaresOf(
  { heights, rows, columns, size }: HeightField,
  x: Span,
  z: Span,
): Part & { readonly form: HeightField } {
  const [width, depth] = [size[0] / (columns - 1), size[1] / (rows - 1)];
  const [across, along] = [x.last - x.first, z.last - z.first];
  const kept = new Float32Array((across + 1) * (along + 1));
  for (let column = x.first; column <= x.last; column++)
    kept.set(heights.subarray(column * rows + z.first, column * rows + z.last + 1), (column - x.first) * (along + 1));
  return {
    form: { heights: kept, rows: along + 1, columns: across + 1, size: [across * width, along * depth] },
    offset: [((x.first + x.last) * width - size[0]) / 2, 0, ((z.first + z.last) * depth - size[1]) / 2],
  };
}

/** Its squares are too large for f32, so it is cropped to a mesh. */
export const isCoarse = ({ rows, columns, size }: HeightField): boolean =>
  Math.max(size[0] / (columns - 1), size[1] / (rows - 1)) > wholeMetres;

function cropField(field: HeightField, center: Vec3, half: Vec3): Part | undefined {
  const { rows, columns, size } = field;
  const span = (extent: number, count: number, axis: number): Span => {
    const lineAt = (metres: number): number => ((metres + extent / 2) * (count - 1)) / extent;
    return {
      first: Math.max(0, Math.floor(lineAt(center[axis] - half[axis]))),
      last: Math.min(count - 1, Math.ceil(lineAt(center[axis] + half[axis]))),
    };
  };
  const [x, z] = [span(size[0], columns, 0), span(size[1], rows, 2)];
  if (x.last <= x.first || z.last <= z.first) return undefined;
  const part = squaresOf(field, x, z);
  return isCoarse(field) ? cropMesh(meshOf(part.form, part.offset), center, half) : part;
}

/** With the diagonals that Rapier gives a height field. */
export function meshOf({ heights, rows, columns, size }: HeightField, offset: Vec3): Mesh {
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
