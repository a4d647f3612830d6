import { type Box, touches } from './box.ts';

/** A box that spans more cells than this is tested on every query instead. */
const maxCells = 64;

/** Finds boxes near a box, through a grid on the ground plane. Built once; a change builds another. */
export class BoxIndex<T extends Box> {
  readonly all: readonly T[];
  readonly #cellMetres: number;
  readonly #cells = new Map<number, T[]>();
  readonly #large: T[] = [];

  constructor(boxes: readonly T[]) {
    this.all = boxes;
    const widths = boxes.map(({ size }) => Math.max(size[0], size[2])).sort((a, b) => a - b);
    this.#cellMetres = widths[widths.length >> 1] ?? 1;
    for (const box of boxes) {
      const cells = this.#cellsOf(box, 0);
      if (!cells) this.#large.push(box);
      for (const cell of cells ?? []) {
        const list = this.#cells.get(cell);
        if (list) list.push(box);
        else this.#cells.set(cell, [box]);
      }
    }
  }

  near(area: Box, margin: number): T[] {
    const cells = this.all.length > 8 ? this.#cellsOf(area, Math.max(0, margin)) : undefined;
    if (!cells) return this.all.filter((box) => touches(box, area, margin));
    const found = this.#large.filter((box) => touches(box, area, margin));
    for (const cell of cells) {
      for (const box of this.#cells.get(cell) ?? []) {
        if (touches(box, area, margin) && !found.includes(box)) found.push(box);
      }
    }
    return found;
  }

  #cellsOf({ center, size }: Box, margin: number): number[] | undefined {
    const cellAt = (axis: number, side: number): number =>
      Math.floor((center[axis] + side * (size[axis] / 2 + margin)) / this.#cellMetres);
    const west = cellAt(0, -1);
    const east = cellAt(0, 1);
    const south = cellAt(2, -1);
    const north = cellAt(2, 1);
    if (!((east - west + 1) * (north - south + 1) <= maxCells)) return undefined;
    const cells: number[] = [];
    for (let x = west; x <= east; x++) {
      for (let z = south; z <= north; z++) cells.push(((x & 0x7fff) << 15) | (z & 0x7fff));
    }
    return cells;
  }
}
