/**
 * Numbered points, hashed by their cell on the ground plane into linked lists held in typed arrays. A query gives
 * candidates, each once: the caller measures the distance.
 */
export class PointGrid {
  /** The result of `query`. */
  found = new Int32Array(0);
  readonly #cellMetres: number;
  #heads = new Int32Array(0);
  #visited = new Uint32Array(0);
  #next = new Int32Array(0);
  #visit = 0;

  constructor(cellMetres: number) {
    this.#cellMetres = cellMetres;
  }

  /** Empties the grid, for points numbered below `capacity`. */
  reset(capacity: number): void {
    if (this.#next.length < Math.max(1, capacity)) {
      const size = 2 ** Math.ceil(Math.log2(Math.max(64, capacity)));
      this.#next = new Int32Array(size);
      this.found = new Int32Array(size);
      this.#heads = new Int32Array(size);
      this.#visited = new Uint32Array(size);
    }
    this.#heads.fill(-1);
  }

  get capacity(): number {
    return this.#next.length;
  }

  /** `layer` keeps apart spaces whose coordinates overlap. */
  add(point: number, layer: number, x: number, z: number): void {
    const bucket = this.#bucket(layer, Math.floor(x / this.#cellMetres), Math.floor(z / this.#cellMetres));
    this.#next[point] = this.#heads[bucket];
    this.#heads[bucket] = point;
  }

  /** Returns how many candidates it put in `found`. */
  query(layer: number, x: number, z: number, radius: number): number {
    const west = Math.floor((x - radius) / this.#cellMetres);
    const east = Math.floor((x + radius) / this.#cellMetres);
    const south = Math.floor((z - radius) / this.#cellMetres);
    const north = Math.floor((z + radius) / this.#cellMetres);
    let count = 0;
    if ((east - west + 1) * (north - south + 1) > this.#heads.length) {
      for (let bucket = 0; bucket < this.#heads.length; bucket++) count = this.#collect(bucket, count);
      return count;
    }
    this.#visit = (this.#visit + 1) >>> 0 || 1;
    for (let column = west; column <= east; column++) {
      for (let row = south; row <= north; row++) {
        const bucket = this.#bucket(layer, column, row);
        if (this.#visited[bucket] === this.#visit) continue;
        this.#visited[bucket] = this.#visit;
        count = this.#collect(bucket, count);
      }
    }
    return count;
  }

  #collect(bucket: number, start: number): number {
    let count = start;
    for (let point = this.#heads[bucket]; point >= 0; point = this.#next[point]) this.found[count++] = point;
    return count;
  }

  #bucket(layer: number, column: number, row: number): number {
    const hash = Math.imul(column, 0x2c1b3c6d) + Math.imul(row, 0x297a2d39) + Math.imul(layer, 0x61c88647);
    return (hash ^ (hash >>> 15)) & (this.#heads.length - 1);
  }
}
