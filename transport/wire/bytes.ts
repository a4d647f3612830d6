/** Appends bytes and variable-length integers, of up to 53 bits, to a buffer that it reuses. */
export class ByteWriter {
  length = 0;
  #bytes = new Uint8Array(4096);
  #view = new DataView(this.#bytes.buffer);

  /** Valid until the next write. */
  get written(): Uint8Array {
    return this.#bytes.subarray(0, this.length);
  }

  /** Call before writing numbers, with the most that they can take. */
  reserve(count: number): void {
    if (this.length + count <= this.#bytes.length) return;
    const larger = new Uint8Array(2 * (this.length + count));
    larger.set(this.written);
    this.#bytes = larger;
    this.#view = new DataView(larger.buffer);
  }

  unsigned(value: number): void {
    let rest = value;
    while (rest > 127) {
      this.#bytes[this.length++] = (rest & 127) | 128;
      rest = rest < 2 ** 31 ? rest >>> 7 : Math.floor(rest / 128);
    }
    this.#bytes[this.length++] = rest;
  }

  signed(value: number): void {
    this.unsigned(value < 0 ? -2 * value - 1 : 2 * value);
  }

  float32(value: number): void {
    this.#view.setFloat32(this.length, value, true);
    this.length += 4;
  }

  float64(value: number): void {
    this.#view.setFloat64(this.length, value, true);
    this.length += 8;
  }

  append(bytes: Uint8Array): void {
    this.reserve(bytes.length);
    this.#bytes.set(bytes, this.length);
    this.length += bytes.length;
  }

  appendFrom(other: ByteWriter, start: number, end: number): void {
    this.reserve(end - start);
    this.length = other.copyTo(this.#bytes, this.length, start, end);
  }

  /** Returns where the copy ends. Most are short, and a view to copy from would cost more than the loop. */
  copyTo(target: Uint8Array, at: number, start = 0, end = this.length): number {
    const bytes = this.#bytes;
    if (end - start > 64) target.set(bytes.subarray(start, end), at);
    else for (let index = start; index < end; index++) target[at - start + index] = bytes[index];
    return at + end - start;
  }
}

/** Reads what `ByteWriter` wrote, and throws a RangeError on anything else. */
export class ByteReader {
  #view: DataView | undefined;

  constructor(
    private readonly source: Uint8Array,
    public offset = 0,
    private readonly end = source.length,
  ) {}

  get remaining(): number {
    return this.end - this.offset;
  }

  unsigned(): number {
    let value = 0;
    for (let weight = 1; weight < 2 ** 56; weight *= 128) {
      const byte = this.source[this.#take(1)];
      value += (byte & 127) * weight;
      if (byte < 128) return value;
    }
    throw new RangeError('A number in the message is too long.');
  }

  signed(): number {
    const value = this.unsigned();
    if (value < 2 ** 31) return (value >>> 1) ^ -(value & 1);
    return value % 2 === 0 ? value / 2 : -(value + 1) / 2;
  }

  float32(): number {
    return this.#data().getFloat32(this.#take(4), true);
  }

  float64(): number {
    return this.#data().getFloat64(this.#take(8), true);
  }

  bytes(count: number): Uint8Array {
    return this.source.subarray(this.#take(count), this.offset);
  }

  /** A reader of the next `count` bytes. */
  part(count: number): ByteReader {
    return new ByteReader(this.source, this.#take(count), this.offset);
  }

  #data(): DataView {
    return (this.#view ??= new DataView(this.source.buffer, this.source.byteOffset, this.source.length));
  }

  #take(count: number): number {
    if (count > this.remaining) throw new RangeError('The message is cut off.');
    this.offset += count;
    return this.offset - count;
  }
}
