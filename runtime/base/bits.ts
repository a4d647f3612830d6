// An integer as a set of 32 bits.

/** The place of the lowest bit that is set, or 32 if none is. */
export const lowestBit = (bits: number): number => 32 - Math.clz32(~bits & (bits - 1));

export function countBits(bits: number): number {
  const pairs = bits - ((bits >>> 1) & 0x55555555);
  const nibbles = (pairs & 0x33333333) + ((pairs >>> 2) & 0x33333333);
  return Math.imul((nibbles + (nibbles >>> 4)) & 0x0f0f0f0f, 0x01010101) >>> 24;
}

/** Swaps the rows and the columns of a square of 32 by 32 bits, by swapping ever smaller blocks. */
export function transpose(rows: Int32Array): void {
  for (let size = 16, mask = 0xffff; size > 0; size >>= 1, mask ^= mask << size) {
    for (let row = 0; row < 32; row = (row + size + 1) & ~size) {
      const swapped = ((rows[row] >>> size) ^ rows[row + size]) & mask;
      rows[row] ^= swapped << size;
      rows[row + size] ^= swapped;
    }
  }
}
