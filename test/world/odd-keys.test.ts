import { unpack } from 'msgpackr';
import { defineEntity, defineWorld, edit } from 'seamline';
import { expect, test } from 'vitest';
import { z } from 'zod';
import { conform } from '../../runtime/schema/validate.ts';
import { encode } from '../../transport/admin/encoding.ts';
import { meshOf } from '../support/mesh.ts';

const inherited = Object.getOwnPropertyNames(Object.prototype).filter((name) => name !== '__proto__');
const names = [...inherited, 'toJSON', 'then', 'length', 'prototype'];
const odd = Object.fromEntries(names.map((name) => [name, name]));
const words = z.record(z.string(), z.any());

const game = defineWorld({
  pawn: 'player',
  entities: {
    player: defineEntity({
      state: z.object({ notes: words.default({}) }),
      ownerState: words,
      commands: { note: z.string(), echo: { payload: words, reply: words } },
    }),
  },
  containers: [{ id: 'hall', center: [0, 0, 0], size: [9, 9, 9] }],
}).implement({
  firstJoin: () => ({ container: 'hall' }),
  entities: {
    player: {
      commands: {
        note(self, key) {
          edit(self.state, 'notes', (notes) => (notes[key] = key));
          self.ownerState[key] = key;
        },
        echo: (_, payload) => payload,
      },
    },
  },
});

test('names that objects inherit are keys like any other, between hosts, on clients and in the store', async () => {
  const mesh = await meshOf(game);
  await mesh.move('hall', 'host-1');
  const client = await mesh.connect({ host: 'host-2' });
  expect(Object.entries(await mesh.settle(client.command('echo', odd)))).toEqual(Object.entries(odd));
  for (const name of names) await mesh.settle(client.command('note', name));
  await mesh.step(3);
  const held = ({ state, ownerState }) => [state.notes, ownerState].map(Object.entries);
  const expected = [odd, odd].map(Object.entries);
  expect(held(client.me)).toEqual(expected);
  mesh.killHost('host-1');
  await mesh.run(5);
  expect(held(await mesh.describe(client.me.id))).toEqual(expected);
  mesh.takeProblems();
});

test("a script's reply keeps such keys, in either format", () => {
  expect(JSON.stringify(unpack(encode({ value: odd }, 'msgpack')))).toBe(JSON.stringify({ value: odd }));
  expect(Object.keys(JSON.parse(Buffer.from(encode({ value: odd })).toString()).value)).toEqual(names);
});

test('such a key is said to be missing from a schema that lacks it', () => {
  expect(() => conform(z.object({}), { valueOf: 1 }, 'x')).toThrow('x.valueOf, which is 1, is not in the schema');
});
