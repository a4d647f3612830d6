import { type Box, touches } from './box.ts';
import { CellIndex } from './cell-index.ts';

/** A box this many times wider than the median is tested on every query, so that it does not widen the search. */
const maxWidths = 4;

const radiusOf = ({ size }: Box): number => Math.hypot(size[0], size[2]) / 2;

/** Finds the boxes near a box, through a grid of their centres. Built once; a change builds another. */
export class BoxIndex<T extends Box> {
  readonly #centers: CellIndex;
  readonly #large: number[] = [];
  #maxRadius = 0;

  constructor(readonly all: readonly T[]) {
    const median = all.map(radiusOf).sort((a, b) => a - b)[all.length >> 1] ?? 1;
    this.#centers = new CellIndex(median);
    all.forEach((box, index) => {
      if (radiusOf(box) >= maxWidths * median) return void this.#large.push(index);
      this.#centers.add(index, box.center[0], box.center[2]);
      this.#maxRadius = Math.max(this.#maxRadius, radiusOf(box));
    });
  }

  /** In the order of `all`. */
  near(area: Box, margin: number): T[] {
    if (this.all.length <= 8) return this.all.filter((box) => touches(box, area, margin));
    // The 1% is for rounding, where two boxes meet at a corner.
    const reach = 1.01 * (radiusOf(area) + this.#maxRadius + Math.SQRT2 * Math.max(0, margin));
    const count = this.#centers.query(area.center[0], area.center[2], reach);
    const near = this.#large.filter((index) => touches(this.all[index], area, margin));
    const { found } = this.#centers;
    for (let at = 0; at < count; at++) if (touches(this.all[found[at]], area, margin)) near.push(found[at]);
    return near.sort((a, b) => a - b).map((index) => this.all[index]);
  }
}
