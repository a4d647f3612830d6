import { expect, test, vi } from 'vitest';
import { formerShardKeys, isShardKey, shardIdOf, shardKeyOf } from '../../runtime/base/actor-key.ts';
import { subjects } from '../../transport/bus/subjects.ts';
import { Journal } from '../../transport/store/journal.ts';
import { listJournals } from '../../transport/store/store.ts';
import { guilds } from '../durability/guilds.ts';
import { storedWorld } from '../sim/census.ts';
import { onBus } from '../support/faults.ts';
import { meshOf } from '../support/mesh.ts';

const game = guilds(async () => 'audited');
const ids = (count) => Array.from({ length: count }, (_, index) => `guild:${index}`);
const noteAll = async (mesh, all) => {
  for (const id of all) await mesh.ask(`entity/${id}`, 'note', 'hello');
};
const loaded = async (mesh) => (await mesh.status()).containers.filter(({ id }) => id.startsWith('#'));
const leasesOn = ({ node }) => [...node.context.placement.leases.keys()].filter(isShardKey);
const storedTable = async (mesh, table) =>
  (await storedWorld(mesh.virtual.store)).journals.find(({ name }) => name === 'mesh').image.get(table);

test('a key stays in the shard that stored worlds have it in', () => {
  expect(['guild:owls', 'name:猫'].map(shardKeyOf)).toEqual(['k3172', 'k15345']);
});

test('shards spread over the hosts, unload when idle, and then have no row anywhere', async () => {
  const mesh = await meshOf(game, { hosts: 3 });
  await noteAll(mesh, ids(60));
  const shards = await loaded(mesh);
  expect(mesh.hosts.map((name) => shards.filter(({ host }) => host === name).length)).toEqual([20, 20, 20]);
  await mesh.run(40);
  expect(await loaded(mesh)).toEqual([]);
  expect(mesh.virtual.serving.flatMap(leasesOn)).toEqual([]);
  const rows = [...(await storedTable(mesh, 'leases')).keys(), ...(await storedTable(mesh, 'places')).keys()];
  expect(rows.filter((key) => isShardKey(key) || formerShardKeys.includes(key))).toEqual([]);
  expect(await mesh.ask('entity/guild:7', 'note', 'again')).toBe(3);
  const listed = await mesh.ask(`container/${shardIdOf(shardKeyOf('guild:8'))}`, 'sys.entities');
  expect(listed).toMatchObject([{ id: 'guild:8', state: { log: ['born', 'hello'] } }]);
});

test('a host that joins is given its share of the shards that are in use', async () => {
  const mesh = await meshOf(game, { hosts: 1 });
  await noteAll(mesh, ids(40));
  const name = await mesh.addHost();
  await mesh.run(10);
  expect((await loaded(mesh)).filter(({ host }) => host === name).length).toBeGreaterThanOrEqual(18);
});

test('a timer wakes its unloaded shard on time, under a new coordinator too', async () => {
  const mesh = await meshOf(game);
  await mesh.ask('entity/guild:0', 'begin');
  const dueAt = mesh.now() + 100;
  await mesh.run(50);
  expect(await loaded(mesh)).toEqual([]);
  mesh.killHost((await mesh.status()).coordinator);
  const log = async () => (await storedWorld(mesh.virtual.store)).ofKind('guild')[0].state.log;
  await mesh.run(dueAt - 0.2 - mesh.now());
  expect(await log()).not.toContain('later');
  await mesh.run(1.3);
  expect(await log()).toEqual(['born', 'audited', 'soon', 'later']);
});

test('a new coordinator gives out no epoch that a deleted lease had', async () => {
  const mesh = await meshOf(game);
  await mesh.run(20);
  await noteAll(mesh, ids(9));
  const highest = Math.max(...(await loaded(mesh)).map(({ epoch }) => epoch));
  await mesh.run(40);
  mesh.killHost((await mesh.status()).coordinator);
  await noteAll(mesh, ['guild:new']);
  expect((await loaded(mesh))[0].epoch).toBeGreaterThan(highest);
});

test('a host that missed the deletion of a lease learns of it when it can hear again', async () => {
  let deaf;
  const wrap = onBus((bus, { host }) => ({
    subscribe: (subject, receive) =>
      bus.subscribe(subject, (bytes) => (host === deaf && subject.startsWith(subjects.host(''))) || receive(bytes)),
  }));
  const mesh = await meshOf(game, { wrap });
  await noteAll(mesh, ids(4));
  const { coordinator } = await mesh.status();
  deaf = mesh.hosts.find((name) => name !== coordinator);
  await mesh.run(40);
  deaf = undefined;
  await mesh.run(2);
  expect(mesh.virtual.serving.flatMap(leasesOn)).toEqual([]);
});

test("hosts hear of a deletion that the coordinator's journal holds only as a snapshot", async () => {
  const mesh = await meshOf(game);
  await noteAll(mesh, ids(4));
  const always = vi.spyOn(Journal.prototype, 'wantsSnapshot', 'get').mockReturnValue(true);
  await mesh.run(40);
  always.mockRestore();
  expect(mesh.virtual.serving.flatMap(leasesOn)).toEqual([]);
});

test('reading makes no entity, and writes nothing for a shard that was never used', async () => {
  const mesh = await meshOf(game);
  expect(await mesh.describe('guild:0')).toMatchObject({ state: { log: [] }, host: null });
  expect(await mesh.ask('container/#shard-16383', 'sys.entities')).toEqual([]);
  await expect(mesh.ask('container/#shard-16384', 'sys.entities')).rejects.toMatchObject({ code: 'NotFound' });
  expect((await listJournals(mesh.virtual.store)).filter(isShardKey)).toEqual([]);

  await noteAll(mesh, ['guild:0']);
  const neighbour = 'guild:20155';
  expect(shardKeyOf(neighbour)).toBe(shardKeyOf('guild:0'));
  expect(await mesh.describe(neighbour)).toMatchObject({ state: { log: [] }, host: null });
  await expect(mesh.ask(`entity/${neighbour}`, 'nonsense')).rejects.toMatchObject({ code: 'UnknownName' });
  await expect(mesh.ask(`entity/${neighbour}`, 'note', 7)).rejects.toThrow("note's payload");
  await mesh.run(40);
  expect((await storedWorld(mesh.virtual.store)).entities.map(({ id }) => id)).toEqual(['guild:0']);
  expect((await mesh.describe('guild:0')).state.log).toEqual(['born', 'hello']);
});
