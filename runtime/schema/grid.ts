import { choices, quote } from '../base/error.ts';
import { limits } from '../base/limits.ts';
import { checkFields, checkList, checkName, checkNumber } from '../base/value.ts';
import { checkSize, checkVector } from '../math/check.ts';
import { type Vec3, zero } from '../math/vector.ts';
import { asWorldMistake, mistake } from './mistake.ts';
import type { PortalSpec } from './spec.ts';

export interface GridCell<Prefix extends string, Portal> {
  readonly id: `${Prefix}-${number}-${number}`;
  readonly center: Vec3;
  readonly size: Vec3;
  readonly portals: readonly Portal[];
}

/** Containers side by side on the ground, named `<id>-<column>-<row>`. Columns run along +x and rows along +z. */
export function grid<const Prefix extends string, const Portal extends PortalSpec = never>(options: {
  readonly id: Prefix;
  readonly cells: readonly [columns: number, rows: number];
  /** Of each cell. */
  readonly size: Vec3;
  /** Of the whole grid; the origin if left out. */
  readonly center?: Vec3;
  /** By the id of the cell that they stand in. */
  readonly portals?: { readonly [cell: string]: readonly Portal[] };
}): GridCell<Prefix, NoInfer<Portal>>[] {
  return asWorldMistake('grid', () => {
    checkFields(options, 'The argument', ['id', 'cells', 'size', 'center', 'portals']);
    checkName(options.id, 'id');
    const size = checkSize(options.size, 'size');
    const [x, y, z] = checkVector(options.center ?? zero, 'center');
    checkList(options.cells, 'cells', 2);
    const columns = checkNumber(options.cells[0], 'cells[0]', 1, limits.containers, true);
    const rows = checkNumber(options.cells[1], 'cells[1]', 1, Math.floor(limits.containers / columns), true);
    const cells = Array.from({ length: columns * rows }, (_, index): GridCell<Prefix, Portal> => {
      const column = index % columns;
      const row = Math.floor(index / columns);
      const id = `${options.id}-${column}-${row}` as const;
      const center: Vec3 = [x + (column + 0.5 - columns / 2) * size[0], y, z + (row + 0.5 - rows / 2) * size[2]];
      return { id, center, size, portals: options.portals?.[id] ?? [] };
    });
    const ids: string[] = cells.map((cell) => cell.id);
    const stray = Object.keys(options.portals ?? {}).find((id) => !ids.includes(id));
    if (stray !== undefined) mistake(`portals has ${quote(stray)}, which is no cell. ${choices(ids)}`);
    return cells;
  });
}
