import fc from 'fast-check';
import { expect, test } from 'vitest';
import { CellIndex } from '../../runtime/math/cell-index.ts';

const metres = fc.integer({ min: -3000, max: 3000 }).map((step) => step / 10);

test('a search gives every point in range, and none twice, however wide it is and however far out', () => {
  const points = fc.array(fc.tuple(metres, metres, fc.integer({ min: -1, max: 2 })), { maxLength: 300, size: 'max' });
  let hits = 0;
  const property = fc.property(
    points,
    fc.constantFrom(0, -5e7),
    metres,
    metres,
    fc.nat(400),
    (all, far, x, z, radius) => {
      const index = new CellIndex(11);
      const positions = Float64Array.from(all.flatMap(([east, north]) => [far + east, 0, far + north]));
      index.build(
        Int32Array.from(all.keys()).filter((point) => all[point][2] >= 0),
        positions,
        Int32Array.from(all, ([, , layer]) => layer),
      );
      const found: number[] = [];
      const length = index.search(1, far + x, far + z, radius);
      for (let run = 0; run < length; run += 2)
        for (let at = index.runs[run]; at < index.runs[run + 1]; at++) found.push(index.labels[2 * at]);
      const wanted = [...all.keys()].filter(
        (point) => all[point][2] === 1 && Math.hypot(all[point][0] - x, all[point][1] - z) < radius,
      );
      hits += wanted.length;
      expect(new Set(found).size).toBe(found.length);
      expect(wanted.filter((point) => !found.includes(point))).toEqual([]);
    },
  );
  fc.assert(property, { seed: 3, numRuns: 400 });
  expect(hits).toBeGreaterThan(1000);
});
