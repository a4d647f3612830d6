// Costs are made up by the rules, and counted by the virtual clock's stopwatch.

import { defineWorld } from 'seamline';
import { expect, test } from 'vitest';
import { as, idsOf, town, townBox, townOf } from './town.ts';

async function loadsOf(mesh): Promise<number[]> {
  const all = (await mesh.status()).containers.flatMap((container) => [container, ...container.pieces]);
  return mesh.hosts.map((name) => all.filter(({ host }) => host === name).reduce((sum, { cost }) => sum + cost, 0));
}

function spread(loads: number[]): number {
  const mean = loads.reduce((sum, load) => sum + load, 0) / loads.length;
  return Math.max(...loads.map((load) => Math.abs(load - mean))) / mean;
}

/** The seconds in which the set of pieces changed. */
async function changes(mesh, seconds: number): Promise<number[]> {
  const names = async () => (await mesh.pieces()).map(({ id }) => id).join();
  const changed: number[] = [];
  for (let second = 1; second <= seconds; second++) {
    const before = await names();
    await mesh.run(1);
    if (before !== (await names())) changed.push(second);
  }
  return changed;
}

test.each([
  ['all over it', { metres: 120 }],
  ['in one corner', { metres: 24, at: [-41, 37] }],
  ['astride its middle', { metres: 30, at: [4, -6] }],
])('a crowd %s is shared by two hosts in 10 s, stays so, and is merged when it has gone', async (_, where) => {
  const mesh = await townOf();
  const ids = await mesh.crowd({ side: 8, cost: 1400, ...where });
  await mesh.run(10);
  expect(spread(await loadsOf(mesh))).toBeLessThan(0.2);
  expect(await changes(mesh, 40)).toEqual([]);
  expect(idsOf(await mesh.entitiesIn())).toEqual(ids);
  for (const id of ids.slice(2)) await mesh.ask(`entity/${id}`, 'sys.despawn');
  await mesh.run(30);
  expect([await mesh.pieces(), mesh.holdings()]).toEqual([[], { town: ids.slice(0, 2) }]);
});

test('the cut follows the cost, and not the number of entities', async () => {
  const mesh = await townOf();
  await mesh.crowd({ side: 8, metres: 60, at: [-32, -32], cost: 20 });
  await mesh.crowd({ side: 2, metres: 50, at: [32, 32], cost: 1000 });
  await mesh.run(10);
  expect(spread(await loadsOf(mesh))).toBeLessThan(0.2);
});

test('pieces are cut again for as long as hosts have room', async () => {
  const mesh = await townOf({ hosts: 4 });
  await mesh.crowd({ side: 8, metres: 120, cost: 2800 });
  await mesh.run(20);
  expect(spread(await loadsOf(mesh))).toBeLessThan(0.2);
  expect(await changes(mesh, 30)).toEqual([]);
});

const field = { id: 'field', center: [0, 0, 0], size: [128, 40, 128] };

test.each<[string, any, (mesh) => Promise<unknown>]>([
  ['one host', { hosts: 1 }, (mesh) => mesh.crowd({ cost: 1400 })],
  ['a host that keeps up', {}, (mesh) => mesh.crowd({ cost: 400 })],
  ['one costly entity', {}, (mesh) => Promise.all([mesh.crowd({ side: 1, cost: 900 }), mesh.crowd({ cost: 50 })])],
  ['a crowd in one spot', {}, (mesh) => mesh.crowd({ metres: 6, cost: 1400 })],
  ['a world that forbids it', { world: { split: false } }, (mesh) => mesh.crowd({ cost: 1400 })],
  [
    'no room elsewhere',
    { world: { containers: [townBox, field] } },
    (mesh) => Promise.all([mesh.crowd({ cost: 1400 }), mesh.crowd({ container: 'field', cost: 900 })]),
  ],
  [
    'pinned entities',
    {},
    async (mesh) => {
      for (const id of await mesh.crowd({ cost: 1400 })) await as(mesh, id, (self) => void (self.pinned = true));
    },
  ],
  [
    'a cost that is not from entities',
    {},
    async (mesh) => {
      await mesh.crowd({});
      const [sim] = mesh.virtual.serving.flatMap(({ node }) => node.work.simulations).filter(({ place }) => place.id);
      sim.systems.push({ endStep: () => mesh.log.spend(90) });
    },
  ],
  [
    'a burst of a second',
    {},
    async (mesh) => {
      const ids = await mesh.crowd({ cost: 3000 });
      await mesh.run(1);
      for (const id of ids) await as(mesh, id, (self) => void (self.state.cost = 0));
    },
  ],
])('nothing is split for %s', async (_, options, load) => {
  const mesh = await townOf(options);
  await load(mesh);
  expect(await changes(mesh, 12)).toEqual([]);
});

test('a useless split is undone, and tried again ever later, also by the next coordinator', async () => {
  // The work is done once a tick on each host, by whichever entity comes first there, and is shared out by chance.
  const counts = (host) =>
    mesh.virtual.host(host).node.work.simulations.reduce((n, sim) => n + sim.entities.byId.size, 0);
  const mesh = await townOf({ hosts: 3, costOf: (self) => 900 / counts(self.host) });
  await mesh.crowd({ side: 2 });
  const [cut, undone, again] = await changes(mesh, 90);
  expect(undone - cut).toBeLessThan(20);
  expect(again - undone).toBeGreaterThan(50);
  await mesh.until(async () => (await mesh.pieces()).length === 0, 20);
  await mesh.drainHost((await mesh.status()).coordinator);
  expect(await changes(mesh, 90)).toEqual([]);
});

test('a script forbids splitting, allows what the world forbids, and gives the say back', async () => {
  const asked: unknown[] = [];
  const mesh = await townOf({ world: { split: (container) => asked.push(container) < 0 } });
  const allow = (value) => mesh.ask('mesh', 'sys.allowSplit', { container: 'town', allow: value });
  const split = () => mesh.ask('mesh', 'sys.split', { container: 'town' });
  await mesh.crowd({ cost: 1400 });
  await expect(split()).rejects.toThrow(`"town" cannot be split: the world's split option forbids it.`);
  expect(asked[0]).toEqual({ ...townBox, scopeKey: '', template: null, part: null });
  await allow(true);
  await mesh.until(async () => (await mesh.ask(town, 'sys.describe')).pieces.length > 0);
  await allow(false);
  await mesh.until(async () => (await mesh.pieces()).length === 0);
  await expect(split()).rejects.toThrow('sys.allowSplit has forbidden it');
  await allow(null);
  await expect(split()).rejects.toThrow("the world's split option");
  await expect(allow('yes')).rejects.toThrow('allow must be true, false or null, but it is "yes".');
  expect(() => defineWorld({ entities: {}, containers: [townBox], split: 1 } as never)).toThrow('split must be true');
});

test("an operator's merge stands against the load, and an operator's split against the quiet", async () => {
  const mesh = await townOf();
  const ids = await mesh.crowd({ side: 2, cost: 1400 });
  await mesh.run(8);
  await mesh.merge();
  expect(await changes(mesh, 15)).toEqual([]);
  expect(await mesh.ask('mesh', 'sys.merge', { container: 'town' })).toBe(false);
  for (const id of ids) await mesh.ask(`entity/${id}`, 'sys.despawn');
  await mesh.split();
  await mesh.run(590);
  expect(await mesh.pieces()).toHaveLength(4);
  await mesh.run(40);
  expect(await mesh.pieces()).toEqual([]);
});

test("a world's split that throws is reported once, and splits nothing", async () => {
  const mesh = await townOf({ world: { split: () => JSON.parse('{') } });
  await mesh.crowd({ cost: 1400 });
  expect(await changes(mesh, 8)).toEqual([]);
  expect(mesh.takeProblems()).toEqual([expect.stringContaining(`The world's split threw for "town"`)]);
});
