import { edit } from 'seamline';
import { expect, test } from 'vitest';
import { meshOf } from '../support/mesh.ts';
import { guildhall } from './guildhall.ts';

const row = (number) => ({ name: `item number ${number}`, count: number });
const rows = Array.from({ length: 1000 }, (_, number) => row(number));
const full = { list: rows, map: Object.fromEntries(rows.map(({ name }) => [name, name])) };

const changes = {
  'a push': ['list', (list) => list.push(row(1000))],
  'an unshift': ['list', (list) => list.unshift(row(-1))],
  'a removal from the middle': ['list', (list) => list.splice(500, 1)],
  'a write into one item': ['list', (list) => list[500].count++],
  'writes into the first item and the last': ['list', (list) => list[0].count++ + list[999].count++],
  'a log that drops its oldest line': ['list', (list) => list.push(row(1000)) && list.shift()],
  'two removals far apart': ['list', (list) => list.splice(900, 1) && list.splice(100, 1)],
  'a move up a ranking': ['list', (list) => list.splice(100, 0, ...list.splice(900, 1))],
  'a new key': ['map', (map) => (map.new = 'value')],
  'a changed key': ['map', (map) => (map['item number 500'] = 'value')],
  'a deleted key': ['map', (map) => delete map['item number 500']],
} as const;

async function watchOneChange(change) {
  const mesh = await meshOf(guildhall({ acts: { fill: (self) => void Object.assign(self.state, full), change } }));
  const ada = await mesh.connect();
  const { client, bytes } = await mesh.wire();
  const cost = async (act?) => {
    bytes.length = 0;
    if (act) void ada.command('act', act).catch(() => {});
    await mesh.step(10);
    return bytes.reduce((sum, { length }) => sum + length, 0);
  };
  await cost();
  const idle = await cost();
  const whole = (await cost('fill')) - idle;
  return { mesh, whole, changed: (await cost('change')) - idle, state: client.get(ada.me.id).state };
}

test.each(Object.keys(changes))('%s, among 1,000, costs an observer under 100 bytes', async (name) => {
  const [field, change] = changes[name];
  const { whole, changed, state } = await watchOneChange((self) => edit(self.state, field, change));
  const expected = structuredClone(full);
  change(expected[field]);

  expect(state).toEqual(expected);
  expect(whole).toBeGreaterThan(50_000);
  expect(changed).toBeGreaterThan(0);
  expect(changed).toBeLessThan(100);
});

test('assigning a filtered list costs as little as editing it', async () => {
  const { changed, state } = await watchOneChange((self) => {
    self.state.list = self.state.list.filter(({ count }) => count !== 500);
  });
  expect(state.list).toHaveLength(999);
  expect(changed).toBeLessThan(100);
});

test.each([
  ['a write into a nested value', (self) => void self.state.list.push(row(0)), /not extensible/],
  ['an edit that breaks the schema', (self) => edit(self.state, 'list', (list: any) => list.push(1)), /list\[1000\]/],
  ['an edit that returns a new list', (self) => edit(self.state, 'list', (list: any) => list.slice(1)), /edit ignores/],
])('%s fails in plain JavaScript, and changes nothing', async (_, change, words) => {
  const { mesh, state } = await watchOneChange(change);
  expect(state).toEqual(full);
  expect(mesh.takeProblems()).toEqual([expect.stringMatching(words)]);
});
