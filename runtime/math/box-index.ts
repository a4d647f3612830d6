import { type Box, touches } from './box.ts';

/** With so few, testing each beats looking them up. */
const fewBoxes = 8;

/** Squares whose numbers are the same are far apart, and a search tests what it finds. */
const squareOf = (column: number, row: number): number => ((column & 0x7fff) << 15) | (row & 0x7fff);
const maxSquaresAcross = 0x7fff;

/** The side of the squares that a box is filed in: a power of two that it is no wider than. */
const sideFor = ({ size }: Box): number => 2 ** Math.ceil(Math.log2(Math.max(1, size[0], size[2])));

/** Finds the boxes near a box, through a grid of their centres for each size of box. */
export class BoxIndex<T extends Box> {
  /** With the order in which they were added. */
  readonly #boxes = new Map<T, number>();
  readonly #grids = new Map<number, Map<number, T[]>>();
  #added = 0;

  constructor(boxes: Iterable<T> = []) {
    for (const box of boxes) this.add(box);
  }

  get size(): number {
    return this.#boxes.size;
  }

  get all(): T[] {
    return [...this.#boxes.keys()];
  }

  add(box: T): void {
    this.#boxes.set(box, this.#added++);
    const [side, square] = this.#file(box);
    const grid = this.#grids.get(side) ?? new Map<number, T[]>();
    this.#grids.set(side, grid);
    if (!grid.get(square)?.push(box)) grid.set(square, [box]);
  }

  delete(box: T): void {
    if (!this.#boxes.delete(box)) return;
    const [side, square] = this.#file(box);
    const grid = this.#grids.get(side)!;
    const filed = grid.get(square)!;
    filed.splice(filed.indexOf(box), 1);
    if (filed.length === 0) grid.delete(square);
    if (grid.size === 0) this.#grids.delete(side);
  }

  /** In the order of `all`. */
  near(area: Box, margin: number): T[] {
    const near: T[] = [];
    const test = (boxes: Iterable<T> = []): void => {
      for (const box of boxes) if (touches(box, area, margin)) near.push(box);
    };
    if (this.#boxes.size <= fewBoxes) return (test(this.#boxes.keys()), near);
    const { center, size } = area;
    for (const [side, grid] of this.#grids) {
      // The 1% is for rounding, where two boxes meet.
      const reach = 0.505 * side + Math.max(0, margin);
      const west = Math.floor((center[0] - size[0] / 2 - reach) / side);
      const east = Math.floor((center[0] + size[0] / 2 + reach) / side);
      const south = Math.floor((center[2] - size[2] / 2 - reach) / side);
      const north = Math.floor((center[2] + size[2] / 2 + reach) / side);
      if ((east - west + 1) * (north - south + 1) >= Math.min(grid.size, maxSquaresAcross)) grid.forEach(test);
      else for (let x = west; x <= east; x++) for (let z = south; z <= north; z++) test(grid.get(squareOf(x, z)));
    }
    return near.sort((a, b) => this.#boxes.get(a)! - this.#boxes.get(b)!);
  }

  #file(box: T): [side: number, square: number] {
    const side = sideFor(box);
    return [side, squareOf(Math.floor(box.center[0] / side), Math.floor(box.center[2] / side))];
  }
}
