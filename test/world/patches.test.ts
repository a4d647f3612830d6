import fc from 'fast-check';
import { expect, test } from 'vitest';
import { applyPatch, diff } from '../../runtime/base/patch.ts';
import { seal } from '../../runtime/base/value.ts';
import { pack, unpack } from '../../transport/wire/pack.ts';

const { value } = fc.letrec((tie) => ({
  value: fc.oneof(
    { maxDepth: 3 },
    fc.integer({ min: 0, max: 3 }),
    fc.constantFrom('', 'a', null, true),
    tie('list'),
    tie('map'),
  ),
  list: fc.array(tie('value'), { maxLength: 12 }),
  map: fc.dictionary(fc.constantFrom('a', 'b', 'c', '7', '2', 'toString'), tie('value'), { noNullPrototype: true }),
}));

test('a patch, sent over the wire, turns any value into any other', () => {
  const property = fc.property(value, value, (before, after) => {
    const patch: any = unpack(pack(diff(seal(before, ''), seal(after, ''))));
    const patched = patch ? applyPatch(before, patch) : before;
    expect(patched).toEqual(after);
    expect(JSON.stringify(patched)).toBe(JSON.stringify(after));
  });
  fc.assert(property, { seed: 1, numRuns: 1000 });
});

test('a log that drops its oldest line and gains one is patched by just that line', () => {
  const lines = Array.from({ length: 101 }, (_, index) => `line ${index}`);
  const patch = diff(lines.slice(0, 100), lines.slice(1))!;
  expect(pack(patch).length).toBeLessThan(24);
  expect(applyPatch(lines.slice(0, 100), patch)).toEqual(lines.slice(1));
});

test('a key that is added, even a number, costs a patch no more than that key', () => {
  expect(diff({ b: 1, a: 2, gone: 3 }, { b: 1, a: 2, 5: 0, c: 0 })).toEqual([1, { 5: [0, 0], c: [0, 0] }, ['gone']]);
});
