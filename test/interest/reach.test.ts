import { defineEntity, defineWorld } from 'seamline';
import { expect, test } from 'vitest';
import { meshOf } from '../support/mesh.ts';
import { game, logOf, tell } from './watch-world.ts';

const at = (mesh, kind, x) => mesh.spawn('container/c0', kind, { position: [x, 0, 0] });
const xsOf = (client, kind) =>
  client
    .all(kind)
    .map(({ latestPosition }) => latestPosition[0])
    .sort((a, b) => a - b);

test('a kind is seen from its own viewRadius, larger or smaller than the world’s', async () => {
  const mesh = await meshOf(game);
  for (const kind of ['coin', 'crate', 'tower']) for (const x of [9, 40, 590, 640]) await at(mesh, kind, x);
  const ada = await mesh.connect();
  const held = () => ['coin', 'crate', 'tower'].map((kind) => xsOf(ada, kind));
  await mesh.run(1);
  expect(held()).toEqual([[9], [9, 40], [9, 40, 590]]);
  await tell(mesh, ada.me.id, ['teleport', [45, 0, 0]]);
  await mesh.run(1);
  expect(held()).toEqual([[40], [9, 40], [9, 40, 590, 640]]);
  await tell(mesh, ada.me.id, ['teleport', [-50, 0, 0]]);
  await mesh.run(1);
  expect(held()).toEqual([[], [9, 40], [9, 40]]);
});

test.each([
  [{ viewRadius: 0 }, 'viewRadius must be'],
  [{ viewRadius: 5, keyed: true }, 'is keyed, so a viewRadius'],
  [{ viewRadius: 5, alwaysRelevant: true }, 'is always relevant, so a viewRadius'],
])('%o is refused', (spec, words) => {
  const containers = [{ id: 'a', center: [0, 0, 0], size: [9, 9, 9] }];
  expect(() => defineWorld({ entities: { thing: defineEntity(spec) }, containers } as any)).toThrow(words);
});

test('an event with a radius reaches only the clients within it', async () => {
  const mesh = await meshOf(game);
  const [crate, tower] = [await at(mesh, 'crate', 0), await at(mesh, 'tower', 0)];
  const logs: string[][][] = [];
  for (const x of [19, 21, 400]) {
    const client = await mesh.connect();
    await tell(mesh, client.me.id, ['teleport', [x, 0, 0]], ['watch', crate]);
    await mesh.run(1);
    logs.push([logOf(client, 'crate'), logOf(client, 'tower')]);
  }
  await tell(mesh, crate, ['emit', 'said', 'psst', { radius: 20 }], ['emit', 'said', 'hey']);
  await tell(mesh, tower, ['emit', 'said', 'dong', { radius: 500 }], ['emit', 'said', 'ding', { radius: 300 }]);
  await mesh.run(1);
  expect(logs.map((pair) => pair.flatMap((log) => log.slice(1)).join(' '))).toEqual([
    'psst hey dong ding',
    'hey dong ding',
    'hey dong',
  ]);
  await expect(tell(mesh, crate, ['emit', 'said', '', { radius: 500 }])).rejects.toThrow('a viewRadius of 500');
  await expect(tell(mesh, crate, ['emit', 'said', '', { radius: -1 }])).rejects.toThrow('radius must be');
  await expect(tell(mesh, 'guild:owls', ['emit', 'said', '', { radius: 5 }])).rejects.toThrow('no radius');
  expect(mesh.takeProblems()).toHaveLength(3);
});

test('a spectator sees from a point or an entity in any scope, across logins, until that ends', async () => {
  const mesh = await meshOf(game);
  for (const x of [1, 1000]) await at(mesh, 'crate', x);
  await mesh.spawn('container/cellar', 'crate', { position: [7, 0, 0] });
  await mesh.spawn('container/cellar', 'chest');
  const hero = await at(mesh, 'coin', 600);
  let ada = await mesh.connect({ identity: 'ada' });
  const { id } = ada.me;
  const after = async (entity, ...steps) => {
    await tell(mesh, entity, ...steps);
    await mesh.run(2);
    return xsOf(ada, 'crate');
  };
  expect(await after(id, ['spectate', [990, 0, 0]])).toEqual([1000]);
  expect(await after(id, ['spectate', { scopeKey: 'below', position: [0, 0, 0] }])).toEqual([7]);
  expect([ada.all('chest'), ada.get(id)]).toEqual([[], ada.me]);
  expect(await after(id, ['spectate', null])).toEqual([1]);
  expect(await after(id, ['spectate', hero])).toEqual([]);
  expect(await after(hero, ['velocity', [160, 0, 0]])).toEqual([1000]);
  await ada.logout();
  ada = await mesh.connect({ identity: 'ada' });
  expect(await after(hero, ['velocity', [0, 0, 0]], ['teleport', 'cellar', [0, 0, 0]])).toEqual([7]);
  expect(await after(hero, ['despawn'])).toEqual([1]);

  await expect(tell(mesh, id, ['spectate', 'guild:owls'])).rejects.toThrow('no place to see from');
  await expect(tell(mesh, id, ['spectate', { scopeKey: 'x', position: [0, 0, 0] }])).rejects.toThrow('no scope "x"');
  expect(mesh.takeProblems()).toHaveLength(2);
});
