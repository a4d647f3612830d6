import { CellIndex } from './cell-index.ts';

const cellMetres = 8;

/** A grid for each kind of entity, filled when that kind is first looked for after anything has moved. */
export class KindGrids<Kind> {
  readonly #grids = new Map<Kind, CellIndex>();
  readonly #filled = new Set<Kind>();

  constructor(private readonly fill: (grid: CellIndex, kind: Kind) => void) {}

  invalidate(): void {
    if (this.#filled.size > 0) this.#filled.clear();
  }

  /** Undefined if the grid will be filled afresh anyway. */
  current(kind: Kind): CellIndex | undefined {
    return this.#filled.has(kind) ? this.#grids.get(kind) : undefined;
  }

  of(kind: Kind): CellIndex {
    let grid = this.#grids.get(kind);
    if (!grid) this.#grids.set(kind, (grid = new CellIndex(cellMetres)));
    if (this.#filled.has(kind)) return grid;
    grid.reset();
    this.fill(grid, kind);
    this.#filled.add(kind);
    return grid;
  }
}
