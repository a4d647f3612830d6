// Inputs for decoders. FUZZ_SEEDS=200 runs each fuzz test with that many seeds, where the suite has one.

import fc from 'fast-check';

export const seeds = Array.from({ length: Number(process.env.FUZZ_SEEDS ?? 1) }, (_, index) => index + 1);

/** A real message, cut short or with some bytes changed. */
export const mangled = (samples: Uint8Array[]) =>
  fc
    .tuple(
      fc.constantFrom(...samples),
      fc.array(fc.tuple(fc.nat(), fc.nat(255)), { maxLength: 4 }),
      fc.option(fc.nat()),
    )
    .map(([sample, edits, cut]) => {
      const bytes = Buffer.from(sample);
      for (const [at, value] of edits) bytes[at % bytes.length] = value;
      return bytes.subarray(0, cut === null ? undefined : cut % bytes.length);
    });

const numbers = [0, 1, 3, -1, 0.5, 1e9, 2 ** 32 - 2, 2 ** 53, 1e308, Infinity, Number.NaN];
const others = [undefined, null, true, '', 'length', 'constructor', '__proto__', '%', [], [[]], {}, { length: 1e9 }];
export const hostile = fc.constantFrom<unknown>(...numbers, ...numbers, ...others, {
  toString: 0,
  valueOf: 0,
  toJSON: 0,
});

const placesIn = (value): [any, string][] =>
  typeof value === 'object' && value !== null && !ArrayBuffer.isView(value)
    ? Object.keys(value).flatMap((key): [any, string][] => [[value, key], ...placesIn(value[key])])
    : [];

/** A copy of `value` with one part replaced. Changed bytes seldom get past MessagePack, and this always does. */
export function bend(value: unknown, where: number, part: unknown): any {
  const root = [structuredClone(value)];
  const places = placesIn(root);
  const [holder, key] = places[where % places.length];
  holder[key] = structuredClone(part);
  return root[0];
}

export const bent = (samples: unknown[]) =>
  fc.tuple(fc.constantFrom(...samples), fc.nat(), hostile).map((parts) => bend(...parts));

const maxAllocatedBytes = 16 * 1024 * 1024;

/** Fails if `decode` throws, or takes far more memory than its input. A hang is left to the test's time limit. */
export async function fuzz<T>(inputs: fc.Arbitrary<T>, numRuns: number, decode: (input: T) => unknown): Promise<void> {
  const held = () => {
    const { heapUsed, arrayBuffers } = process.memoryUsage();
    return heapUsed + arrayBuffers;
  };
  for (const seed of seeds) {
    for (const input of fc.sample(inputs, { seed, numRuns, unbiased: true })) {
      const before = held();
      try {
        await decode(input);
        if (held() - before > maxAllocatedBytes) throw new Error('It took too much memory.');
      } catch (cause) {
        throw new Error(`With seed ${seed}, on ${fc.stringify(input).slice(0, 600)}`, { cause });
      }
    }
  }
}
