import { grown } from '../base/grown.ts';
import { Extent } from './extent.ts';

const layerStride = 0x9e37;
/** `query` sorts once more points than this have been added. Until then it tests each, which is quicker for so few. */
const maxUnsorted = 128;
/** 0, 1, 2 and so on. */
let counting = new Int32Array(0);

/**
 * Numbered points, sorted by their cell on the ground plane, so that a search reads memory in order. The cells wrap
 * round like a torus, so a search gives candidates, each once: the caller checks the layer and the distance.
 * Use `build` and `search` for points that are in typed arrays already, and otherwise `reset`, `add` and `query`.
 */
export class CellIndex {
  /** In sorted order: x, y and z, and the point's number and layer. */
  points = new Float64Array(0);
  labels = new Int32Array(0);
  /** The result of `search`: the start and the end of each run of candidates. */
  runs = new Int32Array(0);
  /** The result of `query`: the numbers of the points. */
  found = new Int32Array(0);
  #side = 0;
  #starts = new Int32Array(0);
  #cells = new Int32Array(0);
  /** The numbers given to `add`, and their positions, in that order. */
  #added = new Int32Array(0);
  #positions = new Float64Array(0);
  #addedCount = 0;
  #sortedCount = 0;
  #extent = new Extent();

  constructor(private readonly cellMetres: number) {}

  reset(): void {
    this.#addedCount = this.#sortedCount = 0;
    this.#extent = new Extent();
  }

  add(point: number, x: number, z: number): void {
    const index = this.#addedCount++;
    if (index === this.#added.length) {
      this.#added = grown(this.#added, index + 1);
      this.found = grown(this.found, this.#added.length);
      this.#positions = grown(this.#positions, 3 * this.#added.length);
    }
    this.#added[index] = point;
    this.#positions[3 * index] = x;
    this.#positions[3 * index + 2] = z;
    this.#extent.include(x, 0, z, 0);
  }

  /** Puts in `found` the points that are within `radius` on the ground plane, and returns how many they are. */
  query(x: number, z: number, radius: number): number {
    if (!this.#extent.holds(x, 0, z, radius)) return 0;
    const total = this.#addedCount;
    if (total - this.#sortedCount > maxUnsorted) {
      if (counting.length < total) counting = grown(counting, total).map((_, index) => index);
      this.build(counting.subarray(0, total), this.#positions);
      this.#sortedCount = total;
    }
    const { runs, labels, points, found } = this;
    const added = this.#added;
    const positions = this.#positions;
    const length = this.#sortedCount > 0 ? this.search(0, x, z, Math.min(radius, 1e10)) : 0;
    const squared = radius * radius;
    let count = 0;
    for (let run = 0; run < length; run += 2) {
      for (let at = runs[run]; at < runs[run + 1]; at++) {
        const east = points[3 * at] - x;
        const north = points[3 * at + 2] - z;
        if (east * east + north * north <= squared) found[count++] = added[labels[2 * at]];
      }
    }
    for (let index = this.#sortedCount; index < total; index++) {
      const east = positions[3 * index] - x;
      const north = positions[3 * index + 2] - z;
      if (east * east + north * north <= squared) found[count++] = added[index];
    }
    return count;
  }

  /** Takes the points that `numbers` names. `layers` keeps apart spaces whose coordinates overlap. */
  build(numbers: Int32Array, positions: Float64Array, layers?: Int32Array): void {
    this.#fit(numbers.length);
    const { points, labels } = this;
    const starts = this.#starts.fill(0);
    const cells = this.#cells;
    const side = this.#side;
    const scale = 1 / this.cellMetres;
    for (let index = 0; index < numbers.length; index++) {
      const point = numbers[index];
      const row =
        (Math.floor(positions[3 * point + 2] * scale) + (layers ? layers[point] : 0) * layerStride) & (side - 1);
      starts[(cells[index] = row * side + (Math.floor(positions[3 * point] * scale) & (side - 1)))]++;
    }
    for (let cell = 1; cell < starts.length; cell++) starts[cell] += starts[cell - 1];
    for (let index = 0; index < numbers.length; index++) {
      const point = numbers[index];
      const at = --starts[cells[index]];
      points[3 * at] = positions[3 * point];
      points[3 * at + 1] = positions[3 * point + 1];
      points[3 * at + 2] = positions[3 * point + 2];
      labels[2 * at] = point;
      labels[2 * at + 1] = layers ? layers[point] : 0;
    }
  }

  /** Returns how many numbers it put in `runs`. */
  search(layer: number, x: number, z: number, radius: number): number {
    const { runs } = this;
    const starts = this.#starts;
    const side = this.#side;
    const scale = 1 / this.cellMetres;
    const south = Math.floor((z - radius) * scale);
    const rows = Math.floor((z + radius) * scale) - south + 1;
    let length = 0;
    for (let step = 0; step < Math.min(rows, side); step++) {
      // A row that the circle meets twice, round the torus, gets the circle's full width.
      const gap = rows > side ? 0 : Math.max(0, Math.abs((south + step + 0.5) / scale - z) - 0.51 / scale);
      const reach = Math.sqrt(Math.max(0, radius * radius - gap * gap));
      const west = Math.floor((x - reach) * scale);
      const width = Math.min(side, Math.floor((x + reach) * scale) - west + 1);
      const row = ((south + step + layer * layerStride) & (side - 1)) * side;
      const first = west & (side - 1);
      runs[length++] = starts[row + first];
      runs[length++] = starts[row + Math.min(side, first + width)];
      if (first + width <= side) continue;
      runs[length++] = starts[row];
      runs[length++] = starts[row + first + width - side];
    }
    return length;
  }

  #fit(count: number): void {
    this.points = grown(this.points, 3 * count);
    this.labels = grown(this.labels, 2 * count);
    this.#cells = grown(this.#cells, count);
    const side = 2 ** Math.ceil(Math.log2(Math.max(64, count / 2)) / 2);
    if (side === this.#side) return;
    this.#side = side;
    this.#starts = new Int32Array(side * side + 1);
    this.runs = new Int32Array(4 * side);
  }
}
