import fc from 'fast-check';
import { expect, test } from 'vitest';
import { BoxIndex } from '../../runtime/math/box-index.ts';
import { type Box, touches } from '../../runtime/math/box.ts';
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

test('a query finds each point in range once, also those added since the last query', () => {
  const index = new CellIndex(8);
  const points = fc.array(fc.tuple(metres, metres), { maxLength: 200, size: 'max' });
  const property = fc.property(points, fc.constantFrom(0, 30, Infinity), (all, radius) => {
    index.reset();
    all.forEach(([x, z], last) => {
      index.add(last, x, z);
      const count = index.query(x, z, radius);
      const isNear = (point: number) => Math.hypot(all[point][0] - x, all[point][1] - z) <= radius;
      const found = [...index.found.slice(0, count).sort()].filter(isNear);
      expect(found.join()).toBe([...Array(last + 1).keys()].filter(isNear).join());
    });
  });
  fc.assert(property, { seed: 3, numRuns: 30 });
});

test('the box index finds just the boxes that touch, whatever their sizes', () => {
  const at = fc.integer({ min: -20, max: 20 }).map((step) => 5 * step);
  const width = fc.constantFrom(1, 10, 10, 10, 30, 500);
  const box: fc.Arbitrary<Box> = fc.record({
    center: fc.tuple(at, fc.constant(0), at),
    size: fc.tuple(width, width, width),
  });
  const boxes = fc.array(box, { maxLength: 200, size: 'max' });
  const property = fc.property(boxes, box, fc.constantFrom(-0.01, 0, 20), (all, area, margin) => {
    expect(new BoxIndex(all).near(area, margin)).toEqual(all.filter((each) => touches(each, area, margin)));
  });
  fc.assert(property, { seed: 3, numRuns: 300 });
});
