import { sha256 } from '@noble/hashes/sha2.js';

export type Random = () => number;

/** Numbers in [0, 1) from Chris Doty-Humphrey's sfc32 algorithm, whose 128 bits of state keep entity ids apart. */
export function seededRandom(seed: string): Random {
  const digest = new DataView(sha256(new TextEncoder().encode(seed)).buffer);
  const words = Int32Array.from([0, 4, 8, 12], (offset) => digest.getInt32(offset));
  return () => {
    const result = (words[0] + words[1] + words[3]++) | 0;
    words[0] = words[1] ^ (words[1] >>> 9);
    words[1] = words[2] + (words[2] << 3);
    words[2] = ((words[2] << 21) | (words[2] >>> 11)) + result;
    return (result >>> 0) / 2 ** 32;
  };
}
