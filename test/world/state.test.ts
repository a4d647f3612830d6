import fc from 'fast-check';
import { expect, test } from 'vitest';
import { applyPatch, diff } from '../../runtime/base/patch.ts';
import { seal } from '../../runtime/base/value.ts';
import { pack, unpack } from '../../transport/wire/pack.ts';
import { as, hall, note, yard } from '../support/hall.ts';
import { meshOf } from '../support/mesh.ts';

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

test("text loses a leading byte order mark on the server, as it would in a page's decoder", () => {
  expect(seal({ note: '\uFEFFpasted\uFEFF' }, 'state')).toEqual({ note: 'pasted\uFEFF' });
  expect(() => seal({ '\uFEFFkey': 1 }, 'state')).toThrow('cannot be stored under that key');
});

test('a log that drops its oldest line and gains one is patched by just that line', () => {
  const lines = Array.from({ length: 101 }, (_, index) => `line ${index}`);
  const patch = diff(lines.slice(0, 100), lines.slice(1))!;
  expect(pack(patch).length).toBeLessThan(24);
  expect(applyPatch(lines.slice(0, 100), patch)).toEqual(lines.slice(1));
});

const loop: any = {};
loop.self = loop;

test.each([
  [{ a: [1, Number.NaN] }, /x\.a\[1\] is NaN/],
  [{ when: new Date() }, /x\.when is a Date/],
  [new Map(), /x is a Map/],
  [JSON.parse('{"__proto__": 1}'), /cannot be stored under that key/],
  [loop, /nested over 32 deep, or refers to itself/],
  ['x'.repeat(300_000), /past 262144 bytes/],
])('what would not read back the same is refused (%#)', (given, message) => {
  expect(() => seal(given, 'x')).toThrow(message);
});

test.each([
  ['a nested write', (self) => self.serverState.log.push('x'), /not extensible/],
  ['a write into a vector', (self) => (self.velocity[0] = 7), /self\.velocity\[0\] is read only/],
  ['a value of the wrong type', (self) => (self.state.label = 7), /self\.state\.label: .*expected string/],
  [
    'a field that is not declared',
    (self) => (self.state.lable = 'x'),
    /self\.state\.lable, which is "x", is not in the schema/,
  ],
  ['a position', (self) => (self.position = [1, 1, 1]), /Set velocity, or call self\.teleport/],
  ['a velocity that is not finite', (self) => (self.velocity = [Number.NaN, 0, 0]), /three finite numbers/],
  [
    'a message that does not exist',
    (self) => self.send(self.id, 'stear', [0, 0, 0]),
    /"stear" is not a message of crate.*"steer"/,
  ],
  ['a wrong payload', (self) => self.send(self.id, 'steer', 'north'), /steer's payload: /],
  ['an id that is not one', (self) => self.send('crate:7', 'steer', [0, 0, 0]), /must be an entity's id/],
  ['a promise', () => Promise.resolve(), /returned a promise/],
])('%s fails the handler, and all that it did is undone', async (_, mistake, message) => {
  const mesh = await meshOf(hall(), { hosts: 1 });
  const id = await mesh.spawn(yard, 'crate', { position: [9, 0, 9] });
  await mesh.step(1);
  const before = await mesh.describe(id);
  const script = (self) => {
    note(self, 'written');
    self.velocity = [1, 0, 0];
    self.party = 'joined';
    self.spawn('crate');
    self.after(0, 'steer', [5, 0, 0]);
    return mistake(self);
  };
  await expect(as(mesh, id, script)).rejects.toThrow(message);
  await mesh.step(3);
  expect(await mesh.census()).toEqual([before]);
  expect(mesh.takeProblems()).toEqual([expect.stringContaining('crate.script failed, and what it did was undone')]);
});

test('a self that is kept past its handler cannot write', async () => {
  const mesh = await meshOf(hall(), { hosts: 1 });
  let kept: any;
  await as(mesh, await mesh.spawn(yard, 'crate'), (self) => {
    kept = self;
  });
  expect(() => (kept.state.label = 'late')).toThrow(/only in one of its own handlers/);
  expect({ ...kept.state }).toEqual({ label: '' });
});
