import fc from 'fast-check';
import { defineEntity, defineWorld, edit } from 'seamline';
import { expect, test } from 'vitest';
import { z } from 'zod';
import { limits } from '../../runtime/base/limits.ts';
import { encodedBytes } from '../../runtime/base/size.ts';
import { freeze, seal } from '../../runtime/base/value.ts';
import { conform, parseStored } from '../../runtime/schema/validate.ts';
import { SectionAccess, sectionProxy } from '../../runtime/simulation/section-proxy.ts';
import { replayOf } from '../../transport/store/archive.ts';
import { MemoryStore } from '../../transport/store/memory-store.ts';
import { listJournals } from '../../transport/store/store.ts';
import { pack } from '../../transport/wire/pack.ts';
import { as, handlers, messages } from '../support/hall.ts';
import { meshOf } from '../support/mesh.ts';

const key = fc.constantFrom('a', 'b', 'c', 'é', '', '7', '2', 'constructor', 'toJSON', 'hasOwnProperty', 'then');
const { value } = fc.letrec((tie) => ({
  value: fc.oneof(
    { maxDepth: 3 },
    fc.oneof(
      fc.constantFrom(null, true, 0, 1),
      fc.integer(),
      fc.double({ noNaN: true, noDefaultInfinity: true }).map((number) => number + 0),
      fc.string({ unit: 'binary', maxLength: 40, size: 'max' }),
    ),
    fc.array(tie('value'), { maxLength: 5 }),
    fc.dictionary(key, tie('value'), { maxKeys: 5, noNullPrototype: true }),
  ),
}));

/** Unlike `toEqual`, text tells one order of keys from another. */
const text = (data) => JSON.stringify(data);
const copy = (data) => JSON.parse(text(data));
const branches = (data) =>
  typeof data === 'object' && data !== null ? [data, ...Object.values(data).flatMap(branches)] : [];

const change = fc.record({
  kind: fc.constantFrom('put', 'put', 'twice', 'remove', 'reverse', 'toEnd'),
  where: fc.nat(),
  which: fc.nat(),
  key,
  value,
});

/** Changes one of the lists or objects in `root`. `again` gives what to put in the second time. */
function apply(root, { kind, where, which, key, value }, again) {
  const all = branches(root);
  const target = all[where % all.length];
  const item = copy(value);
  if (Array.isArray(target)) {
    const at = which % (target.length || 1);
    if (kind === 'put') target.splice(at, which % 2, item);
    if (kind === 'twice') target.push(item, again(item));
    if (kind === 'remove') target.splice(at, 1);
    if (kind === 'reverse') target.reverse();
    if (kind === 'toEnd') target.push(...target.splice(at, 1));
    return;
  }
  const entries = Object.entries(target);
  const chosen = entries.length > 0 ? [entries[which % entries.length]] : [];
  if (kind === 'put') target[key] = item;
  else if (kind === 'twice') Object.assign(target, { a: item, b: again(item) });
  else {
    for (const [name, held] of kind === 'reverse' ? entries.reverse() : chosen) {
      delete target[name];
      if (kind !== 'remove') target[name] = held;
    }
  }
}

const anything = z.object({ box: z.any().default({}) });
const game = defineWorld({
  pawn: 'player',
  entities: { player: defineEntity({ state: anything, ownerState: anything, messages }) },
  containers: [{ id: 'hall', center: [0, 0, 0], size: [9, 9, 9] }],
}).implement({ firstJoin: () => ({ container: 'hall' }), entities: { player: { messages: handlers } } } as any);

async function storedRow(store, id) {
  for (const name of await listJournals(store)) {
    const rows: any[] = [...((await replayOf(store, name)).image.get('entities')?.values() ?? [])];
    const row = rows.find((each) => each.id === id);
    if (row) return row;
  }
}

test('memory, clients and the store hold what plain JavaScript would, over random values and edits', async () => {
  const store = new MemoryStore();
  const mesh = await meshOf(game, { store });
  await mesh.move('hall', 'host-1');
  const [owner, other] = [await mesh.connect({ host: 'host-2' }), await mesh.connect({ host: 'host-1' })];
  const { id } = owner.me;
  const steps = fc.array(fc.tuple(change, fc.boolean()), { minLength: 8, maxLength: 8 });
  for (const run of fc.sample(steps, { seed: 3, numRuns: 40 })) {
    const model = { list: [], map: {} };
    await as(mesh, id, (self) => void (self.state.box = self.ownerState.box = model));
    for (const [step, isEdit] of run) {
      apply(model, step, copy);
      const inMemory = await as(mesh, id, (self) => {
        for (const section of [self.state, self.ownerState]) {
          if (isEdit) edit(section, 'box', (box) => apply(box, step, (item) => item));
          else section.box = model;
        }
        return text(self.state.box);
      });
      await mesh.step(3);
      const row = await mesh.settle(storedRow(store, id));
      const places = [owner.me.state, owner.me.ownerState, other.get(id).state, row.state, row.ownerState];
      expect([inMemory, ...places.map(({ box }) => text(box))]).toEqual(Array(6).fill(text(model)));
    }
  }
});

function sectionOf(stored): any {
  let fields = freeze(stored);
  class Access extends SectionAccess {
    name = 'self.state';
    read = () => fields;
    write = (next) => void (fields = next);
  }
  return sectionProxy(new Access());
}

test('an object that is put in twice is two objects, and the original is left alone', () => {
  const potion = { sips: 3 };
  const state = sectionOf({ bag: [] });
  edit(state, 'bag', (bag) => bag.push(potion, potion));
  edit(state, 'bag', (bag) => bag[0].sips--);
  expect([state.bag, Object.isFrozen(potion)]).toEqual([[{ sips: 2 }, { sips: 3 }], false]);
});

test.each([new Date(0), new Map(), new Set(), new Uint8Array(1)])('edit refuses %o, as an assignment does', (odd) => {
  const state = sectionOf({ box: { value: {} } });
  expect(() => edit(state, 'box', (box) => (box.value = odd))).toThrow(`box.value is a ${odd.constructor.name}.`);
});

test('a draft inherits nothing that a key could find', () => {
  const state = sectionOf({ scores: {} });
  const score = (name) => edit(state, 'scores', (scores) => (scores[name] ??= { points: 0 }).points++);
  score('constructor');
  expect(() => score('__proto__')).toThrow('cannot be stored under that key');
  expect([text(state.scores), 'points' in {}]).toEqual(['{"constructor":{"points":1}}', false]);
});

test('the size limit counts the bytes that are stored', () => {
  const property = fc.property(value, (data) => {
    const { length } = pack(data);
    expect([encodedBytes(data), seal(data, 'x', length)]).toEqual([length, data]);
    expect(() => seal(data, 'x', length - 1)).toThrow('past');
  });
  fc.assert(property, { seed: 1, numRuns: 500 });
  expect(() => seal('語'.repeat(90_000), 'x')).toThrow('past 262144 bytes');
  expect(() => seal(Array(30_000).fill(0.5), 'x')).toThrow('past 262144 bytes');
});

test('the limit is on a whole section, which can be filled to its last byte', () => {
  const state = sectionOf({ a: 'x'.repeat(200_000) });
  state.b = 'x'.repeat(limits.valueBytes - 200_013);
  expect(pack({ ...state }).length).toBe(limits.valueBytes);
  expect(() => (state.b += 'x')).toThrow('self.state.b takes self.state past 262144 bytes');
  expect(() => (state.c = 1)).toThrow('self.state.c takes self.state past 262144 bytes');
});

test('a section that was stored above the limit loads with new defaults, and can change but not grow', () => {
  const schema = z.object({ heights: z.array(z.number()), gold: z.int().default(0) });
  const state = sectionOf(conform(schema, freeze({ heights: Array(60_000).fill(0.5) }), 'state'));
  state.gold = 5000;
  edit(state, 'heights', (heights) => (heights[0] = 1.5));
  edit(state, 'heights', (heights) => heights.pop());
  expect([state.gold, state.heights[0], state.heights.length]).toEqual([5000, 1.5, 59_999]);
  expect(() => edit(state, 'heights', (heights) => heights.push(0.5))).toThrow('past 262144 bytes');
});

test('a payload that was stored above the limit still loads', () => {
  expect(parseStored(z.string(), '語'.repeat(200_000), 'payload')).toHaveLength(200_000);
});

test("text loses a leading byte order mark on the server, as it would in a page's decoder", () => {
  expect(seal({ note: '\uFEFFpasted\uFEFF' }, 'state')).toEqual({ note: 'pasted\uFEFF' });
  expect(() => seal({ '\uFEFFkey': 1 }, 'state')).toThrow('cannot be stored under that key');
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
