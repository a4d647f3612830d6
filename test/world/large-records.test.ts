import { inspect } from 'node:util';
import { expect, test } from 'vitest';
import { z } from 'zod';
import { defineEntity, defineWorld, edit, SeamlineError } from '../../api/index.ts';
import { storedWorld } from '../sim/census.ts';
import { meshOf } from '../support/mesh.ts';
import fc from 'fast-check';

const full = (count) => Object.fromEntries(Array.from({ length: count }, (_, index) => [`k${index}`, { n: index }]));
const entry = z.object({ n: z.int().min(0), note: z.string().optional() });

/** A board whose one message runs whatever the test has put in `next`. */
async function boardOf(by, whole = (schema) => schema) {
  const state = whole(z.object({ by, total: z.int().default(0) }));
  const world = defineWorld({
    entities: { board: defineEntity({ state, messages: { run: {} } }) },
    containers: [{ id: 'a', center: [0, 0, 0], size: [10, 10, 10] }],
  });
  const next: ((self) => unknown)[] = [];
  const mesh = await meshOf(
    world.implement({ entities: { board: { messages: { run: (self) => void next.shift()!(self) } } } }),
    {
      hosts: 1,
    },
  );
  const id = await mesh.spawn('container/a', 'board', { state: { by: full(60) } });
  /** All in one tick, so that no commit comes between them. */
  const run = (...handlers) => {
    next.push(...handlers);
    return Promise.allSettled(handlers.map(() => mesh.ask(`entity/${id}`, 'run')));
  };
  const stored = async () => (await storedWorld(mesh.virtual.store)).ofKind('board')[0].state;
  return { mesh, run, stored };
}

const editing = (change) => (self) => edit(self.state, 'by', change);

const key = fc.constantFrom('k0', 'k1', 'k59', 'new', 'other', '7', '3', 'constructor');
const operation = fc.tuple(fc.constantFrom('set', 'set', 'bump', 'delete', 'unset', 'list', 'has'), key, fc.nat(3));
const handler = fc.record({
  edits: fc.array(fc.array(operation, { maxLength: 5 }), { minLength: 1, maxLength: 2 }),
  ending: fc.constantFrom('plain', 'plain', 'reads', 'counts', 'throws'),
});

/** Gives what the operation saw. */
function apply(record, [name, at, n]) {
  if (name === 'set') record[at] = { n };
  if (name === 'bump' && record[at]) record[at].n++;
  if (name === 'delete') delete record[at];
  if (name === 'unset') record[at] = undefined;
  return name === 'list' ? Object.keys(record).join() : `${at in record} ${Object.hasOwn(record, at)}`;
}

const plainCopy = (record) => Object.assign(Object.create(null), JSON.parse(JSON.stringify(record)));

test('edits of a large record give what they would on a plain copy, down to the order of keys, through undos', async () => {
  const { run, stored } = await boardOf(z.record(z.string(), entry));
  const property = fc.asyncProperty(fc.array(handler, { minLength: 1, maxLength: 6 }), async (handlers) => {
    const [seen, expected]: string[][] = [[], []];
    let model = full(60);
    for (const { edits, ending } of handlers) {
      let draft = model;
      for (const operations of edits) {
        draft = plainCopy(draft);
        expected.push(...operations.map((each) => apply(draft, each)));
      }
      if (ending === 'reads') expected.push(JSON.stringify(draft));
      if (ending !== 'throws') model = draft;
    }
    await run(
      (self) => (self.state.by = full(60)),
      ...handlers.map(({ edits, ending }) => (self) => {
        for (const operations of edits)
          edit(self.state, 'by', (by) => void seen.push(...operations.map((each) => apply(by, each))));
        if (ending === 'reads') seen.push(JSON.stringify(self.state.by));
        if (ending === 'counts') self.state.total++;
        if (ending === 'throws') throw new SeamlineError('Refused', 'No.');
      }),
    );
    expect(seen).toEqual(expected);
    expect(JSON.stringify((await stored()).by)).toBe(JSON.stringify(model));
  });
  await fc.assert(property, { seed: 1, numRuns: 150 });
});

test('only the entries that changed are checked, and a bad one is refused with its path', async () => {
  let checks = 0;
  const { mesh, run, stored } = await boardOf(
    z.record(
      z.string().max(8),
      entry.refine(() => ++checks),
    ),
  );
  checks = 0;
  await run(
    editing((by) => by.k3.n++),
    (self) => self.state.total++,
    editing((by) => delete by.k4),
  );
  expect(checks).toBe(1);
  await run(
    editing((by) => (by.k5.n = -1)),
    editing((by) => (by['far too long'] = { n: 1 })),
    editing((by) => (by.k6.typo = 1)),
  );
  expect(mesh.takeProblems()).toEqual([
    expect.stringContaining('self.state.by.k5.n: Too small'),
    expect.stringContaining('self.state.by["far too long"]: Invalid key'),
    expect.stringContaining('self.state.by.k6.typo, which is 1, is not in the schema'),
  ]);
  const { k4: _, ...rest } = full(60);
  expect(await stored()).toEqual({ by: { ...rest, k3: { n: 4 } }, total: 1 });
});

test('a default is filled in for a new entry', async () => {
  const { run, stored } = await boardOf(z.record(z.string(), z.object({ n: z.int().default(9) })));
  await run(editing((by) => void (by.fresh = {})));
  expect((await stored()).by.fresh).toEqual({ n: 9 });
});

test.each([
  ['the record', () => boardOf(z.record(z.string(), entry).refine((by) => Object.keys(by).length <= 60, 'Full'))],
  ['the section', () => boardOf(z.record(z.string(), entry), (state) => state.refine(({ by }) => !by.late, 'Full'))],
])('a rule on %s as a whole still holds', async (_, start) => {
  const { mesh, run, stored } = await start();
  await run(editing((by) => void (by.late = { n: 1 })));
  expect(mesh.takeProblems()).toEqual([expect.stringContaining('Full')]);
  expect((await stored()).by).toEqual(full(60));
});

test('the size limit counts every edit, and a removal makes room', async () => {
  const { mesh, run, stored } = await boardOf(z.record(z.string(), entry));
  const add = (name) => editing((by) => void (by[name] = { n: 0, note: 'x'.repeat(100_000) }));
  await run(
    add('a'),
    add('b'),
    add('c'),
    editing((by) => delete by.a),
    add('d'),
  );
  expect(mesh.takeProblems()).toEqual([expect.stringContaining('takes self.state past 262144 bytes')]);
  expect(Object.keys((await stored()).by).slice(60)).toEqual(['b', 'd']);
});

test('a draft of a large record is logged whole', async () => {
  const { run } = await boardOf(z.record(z.string(), entry));
  let logged = '';
  await run(editing((by) => void (logged = inspect(by))));
  expect(logged).toMatch(/k0: .*k59: /s);
});
