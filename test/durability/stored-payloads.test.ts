import { defineEntity, defineWorld } from 'seamline';
import { expect, test } from 'vitest';
import { z } from 'zod';
import { refit } from '../../runtime/schema/payload.ts';
import { meshOf } from '../support/mesh.ts';
import { forgetRelease } from '../support/no-release.ts';

const first = z.object({ amount: z.int() });

/** Notes in `seen` each payload that a handler, a hook or a task is given. */
function game(crop, seen: any[], { version, migrations, hangs }: any = {}) {
  const kind = { version, messages: { crop, sow: z.any() } };
  const behaviour = {
    migrations,
    undeliverable: (_, { payload }) => void seen.push(['bounce', payload]),
    messages: {
      crop: (self, payload) => void seen.push([self.kind, payload]),
      sow(self, { to, payload, later }) {
        if (to) return self.send(to, 'crop', payload);
        self.after(60, 'crop', payload);
        if (later) self.run('save', payload);
      },
    },
  };
  const save = (payload) => (hangs ? new Promise(() => {}) : Promise.resolve(void seen.push(['task', payload])));
  return defineWorld({
    pawn: 'hero',
    entities: { hero: defineEntity(kind), field: defineEntity(kind), barn: defineEntity(kind) },
    tasks: { save: { payload: crop } },
    containers: ['farm', 'far'].map((id, index) => ({ id, center: [index * 5000, 0, 0], size: [9, 9, 9] })),
  } as any).implement({
    firstJoin: () => ({ container: 'farm' }),
    tasks: { save },
    entities: { hero: behaviour, field: behaviour, barn: behaviour },
  } as any);
}

/** A world that was killed with a timer, a task, offline mail, a bounce and a letter in an outbox all waiting. */
async function stored(crop, payload) {
  const mesh = await meshOf(game(crop, [], { hangs: true }), { hosts: 1 });
  const [field, gone] = [await mesh.spawn('container/farm', 'field'), await mesh.spawn('container/far', 'field')];
  const barn = await mesh.spawn('container/far', 'barn');
  await mesh.ask(`entity/${gone}`, 'sys.despawn');
  const ann = await mesh.connect({ identity: 'ann' });
  await ann.logout();
  await mesh.ask(`entity/${field}`, 'sow', { payload, later: true });
  await mesh.ask(`entity/${field}`, 'sow', { to: ann.me.id, payload });
  await mesh.run(3);
  await mesh.ask(`entity/${field}`, 'sow', { to: barn, payload });
  await mesh.ask(`entity/${field}`, 'sow', { to: gone, payload });
  mesh.killHost('host-1');
  let startMs = mesh.now() * 1000;
  const open = (next) => meshOf(next, { hosts: 1, store: mesh.virtual.store, startMs: (startMs += 1e6) });
  return {
    open,
    forget: () => forgetRelease(mesh.virtual),
    async play(schema, options = {}) {
      const seen: any[] = [];
      const next = await open(game(schema, seen, options));
      await next.connect({ identity: 'ann' });
      await next.describe(barn);
      await next.run(5);
      return seen.sort(([a], [b]) => a.localeCompare(b));
    },
  };
}

const everywhere = (payload) => ['barn', 'bounce', 'field', 'hero', 'task'].map((place) => [place, payload]);
const doubled = z.int().transform((amount) => amount * 2);
const length = z.string().transform((text) => text.length);
const bonus = z.int().default(1);

test.each([
  ['a new default is filled in', first, first.extend({ bonus }), { amount: 5 }, { amount: 5, bonus: 1 }],
  [
    'a transform is applied once',
    z.object({ amount: doubled }),
    z.object({ amount: doubled, bonus }),
    { amount: 5 },
    { amount: 10, bonus: 1 },
  ],
  [
    'a transform may change the type',
    z.object({ amount: length }),
    z.object({ amount: length, bonus }),
    { amount: 'abc' },
    { amount: 3, bonus: 1 },
  ],
  [
    'an old default stands',
    first.extend({ bonus }),
    first.extend({ bonus: z.int().default(9) }),
    { amount: 5 },
    { amount: 5, bonus: 1 },
  ],
])('in every stored payload, %s', async (_, before, after, given, expected) => {
  expect(await (await stored(before, given)).play(after)).toEqual(everywhere(expected));
});

test('a migration mends every stored payload, once', async () => {
  const step = (list) => list.map(({ name, payload }) => ({ name, payload: { grams: payload.amount * 1000 } }));
  const migrations = {
    2: ({ pending, tasks }) => ({ pending: step(pending), tasks: step(tasks) }),
    3: (stored) => ({ ...stored, state: {} }),
  };
  const world = await stored(first, { amount: 5 });
  expect(await world.play(z.object({ grams: z.int() }), { version: 3, migrations })).toEqual(
    everywhere({ grams: 5000 }),
  );
});

test.each([
  ['a field that is gone', z.object({}), /crop's payload\.amount, which is 5, is not in the schema/],
  ['a new field with no default', first.extend({ bonus: z.int() }), /crop's payload\.bonus: /],
  ['a field that would be coerced', z.object({ amount: z.coerce.string() }), /would be changed by the schema to "5"/],
])('%s is refused with the cause, and nothing is lost', async (_, schema, message) => {
  const world = await stored(first, { amount: 5 });
  await expect(world.open(game(schema, []))).rejects.toThrow(message);
  await world.forget();
  const changed = await world.open(game(schema, []));
  await expect(changed.ask('container/farm', 'sys.entities')).rejects.toThrow(message);
  await expect(changed.connect({ identity: 'ann' })).rejects.toThrow(/could not make or load the pawn/);
  await changed.stop();
  changed.takeProblems();
  expect(await world.play(first)).toEqual(everywhere({ amount: 5 }));
});

test('a payload of format 2, which does not say what was given, gets defaults and no second transform', () => {
  const fit = (amount, payload) => refit(z.object({ amount, bonus }), { name: 'crop', payload }).payload;
  expect(fit(z.int(), { amount: 5 })).toEqual({ amount: 5, bonus: 1 });
  expect(fit(doubled, { amount: 10 })).toEqual({ amount: 10, bonus: 1 });
  expect(fit(length, { amount: 3, bonus: 2 })).toEqual({ amount: 3, bonus: 2 });
});
