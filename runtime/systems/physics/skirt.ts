import { frameOf, intoFrame } from '../../math/frame.ts';
import type { HeightField, PieceModel } from '../../schema/physics-spec.ts';
import type { Part } from './crop.ts';

// Rapier smooths the edges within a height field, but a sliding body catches on its rim. So where another field takes
// over, dynamic bodies are given one more row of that, sunk a little, which buries the rim.

const sunkMetres = 0.05;
/** Two fields meet if their edges are no further apart than this. */
const meetMetres = 0.02;

/** By the first field's columns and rows, and in its frame. */
type Heights = (column: number, row: number) => number | undefined;

const spacingOf = ({ size, columns, rows }: HeightField): number[] => [size[0] / (columns - 1), size[1] / (rows - 1)];

/** The other's heights, if it goes on from the field's rim with the same squares. */
function continuation(piece: PieceModel, field: HeightField, other: PieceModel): Heights | undefined {
  const { form } = other;
  if (!('heights' in form) || other.rotation.some((part, index) => Math.abs(part - piece.rotation[index]) > 1e-6))
    return undefined;
  const [x, y, z] = intoFrame(frameOf(piece), other.position);
  const spacing = spacingOf(field);
  const starts = [x, z].map((metres, axis) => (metres + (field.size[axis] - form.size[axis]) / 2) / spacing[axis]);
  const isAligned = (start: number, axis: number): boolean =>
    Math.abs(start - Math.round(start)) * spacing[axis] < meetMetres &&
    Math.abs(spacingOf(form)[axis] / spacing[axis] - 1) < 1e-4;
  if (!starts.every(isAligned)) return undefined;
  const [west, south] = starts.map(Math.round);
  const at: Heights = (column, row) =>
    column < west || row < south || column >= west + form.columns || row >= south + form.rows
      ? undefined
      : form.heights[(column - west) * form.rows + row - south] + y;
  let shared = 0;
  for (let column = Math.max(0, west); column < Math.min(field.columns, west + form.columns); column++) {
    for (let row = Math.max(0, south); row < Math.min(field.rows, south + form.rows); row++, shared++)
      if (Math.abs(at(column, row)! - field.heights[column * field.rows + row]) > meetMetres) return undefined;
  }
  return shared > 0 ? at : undefined;
}

/** The field, grown on each side where others go on from all of it. `up` is -1 for one that is upside down. */
export function skirted(
  piece: PieceModel,
  field: HeightField,
  others: readonly PieceModel[],
  up: number,
): (Part & { readonly form: HeightField }) | undefined {
  const around = others.flatMap((other) => continuation(piece, field, other) ?? []);
  const beyond: Heights = (column, row) => around.find((at) => at(column, row) !== undefined)?.(column, row);
  const { columns, rows } = field;
  const goesOn = (first: number, last: number, at: (index: number) => number | undefined): number =>
    Number(Array.from({ length: last - first }, (_, index) => at(first + index)).every((y) => y !== undefined));
  const [west, east] = [-1, columns].map((column) => goesOn(0, rows, (row) => beyond(column, row)));
  const [south, north] = [-1, rows].map((row) => goesOn(-west, columns + east, (column) => beyond(column, row)));
  if (west + east + south + north === 0) return undefined;

  const [wide, long] = [west + columns + east, south + rows + north];
  const heights = new Float32Array(wide * long);
  for (let column = -west; column < columns + east; column++) {
    for (let row = -south; row < rows + north; row++) {
      const isOwn = column >= 0 && column < columns && row >= 0 && row < rows;
      heights[(column + west) * long + row + south] = isOwn
        ? field.heights[column * rows + row]
        : beyond(column, row)! - up * sunkMetres;
    }
  }
  const [width, depth] = spacingOf(field);
  return {
    form: { heights, columns: wide, rows: long, size: [(wide - 1) * width, (long - 1) * depth] },
    offset: [((east - west) * width) / 2, 0, ((north - south) * depth) / 2],
  };
}
