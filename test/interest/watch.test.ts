import { expect, test, vi } from 'vitest';
import { instanceContainerId } from '../../runtime/base/ids.ts';
import { limits } from '../../runtime/base/limits.ts';
import { homeOf } from '../../runtime/schema/entity-id.ts';
import { meshOf } from '../support/mesh.ts';
import { game, logOf, tell } from './watch-world.ts';

const owls = 'guild:owls';
const homeOfOwls = homeOf(game['~model'].world, owls);
const guildsIn = async (mesh) => (await mesh.census()).filter(({ kind }) => kind === 'guild').map(({ id }) => id);

function neighbourOf(id) {
  const { world } = game['~model'];
  for (let number = 0; ; number++)
    if (homeOf(world, `guild:n${number}`) === homeOf(world, id)) return `guild:n${number}`;
}

/** The bytes that `work` appends to journals whose keys `isCounted` picks. */
async function journaled(mesh, work, isCounted) {
  const append = vi.spyOn(mesh.virtual.store, 'append');
  await work();
  const calls: any[][] = [...append.mock.calls];
  append.mockRestore();
  return calls
    .filter(([key]) => isCounted(key))
    .flat()
    .reduce((sum, part) => sum + (part?.byteLength ?? 0), 0);
}

test('a watched keyed entity shows its default, its changes and its events, and nothing else of its shard', async () => {
  const mesh = await meshOf(game);
  const [{ client: ada, bytes }, bob] = [await mesh.wire(), await mesh.connect()];
  const log = logOf(ada, 'guild');
  await tell(mesh, neighbourOf(owls), ['join', 'stranger']);
  await mesh.settle(ada.command('do', [['watch', owls]]));
  expect((await mesh.until(() => ada.get(owls))).state).toEqual({ members: [] });
  expect(await guildsIn(mesh)).toEqual([neighbourOf(owls)]);

  await tell(mesh, owls, ['join', 'ada'], ['emit', 'said', 'hoot'], ['emit', 'said', 'owner-secret', 'owner']);
  await tell(mesh, neighbourOf(owls), ['join', 'stranger'], ['emit', 'said', 'stranger']);
  await mesh.run(1);
  expect(ada.all('guild').map(({ id, state }) => [id, state])).toEqual([[owls, { members: ['ada'] }]]);
  expect(bob.all('guild')).toEqual([]);
  const sent = Buffer.concat(bytes).toString('latin1');
  // Its own pawn's ownerState is the one mention.
  expect([/stranger|server-secret/.test(sent), sent.match(/owner-secret/g)!.length]).toEqual([false, 1]);

  await tell(mesh, owls, ['emit', 'said', 'bye'], ['despawn']);
  await mesh.run(1);
  expect(ada.get(owls).state).toEqual({ members: [] });
  await tell(mesh, ada.me.id, ['unwatch', owls]);
  await mesh.run(4);
  expect(log).toEqual(['enter', 'change', 'hoot', 'bye', 'leave', 'enter', 'leave']);
  for (const { node } of mesh.virtual.serving) {
    const { replicas } = node.context;
    expect([replicas.streams.has(homeOfOwls), replicas.find(owls), replicas.watched.size]).toEqual([
      false,
      undefined,
      0,
    ]);
  }
});

test('a watch is undone with its handler, is checked, and has a limit that despawned entities do not use up', async () => {
  const mesh = await meshOf(game);
  const ada = await mesh.connect();
  const { id } = ada.me;
  const crate = await mesh.spawn('container/c5', 'crate');
  await expect(tell(mesh, id, ['watch', owls], ['refuse'])).rejects.toThrow('No.');
  expect(await tell(mesh, id, ['watching'])).toEqual([]);
  await expect(tell(mesh, id, ['watch', 'owls'])).rejects.toThrow("must be an entity's id");
  await expect(tell(mesh, crate, ['watch', owls])).rejects.toThrow("Only a player's pawn");

  const guilds = Array.from({ length: limits.watches - 1 }, (_, number) => ['watch', `guild:${number}`]);
  await tell(mesh, id, ...guilds, ['watch', crate], ['watch', crate]);
  await mesh.until(() => ada.get(crate) && ada.all('guild').length === guilds.length);
  await expect(tell(mesh, id, ['watch', owls])).rejects.toThrow('256 entities, which is the limit');
  expect(mesh.takeProblems()).toHaveLength(3);

  await tell(mesh, crate, ['despawn']);
  await mesh.run(2);
  expect(ada.get(crate)).toBeUndefined();
  await tell(mesh, id, ['watch', owls]);
  await mesh.until(() => ada.get(owls));
});

test('a watch overrides visibleTo, and an entity that is in view anyway is held once and stays', async () => {
  const mesh = await meshOf(game);
  const [ada, bob] = [await mesh.connect(), await mesh.connect()];
  const [chest, crate] = [await mesh.spawn('container/c0', 'chest'), await mesh.spawn('container/c0', 'crate')];
  const logs = [logOf(ada, 'chest'), logOf(ada, 'crate'), logOf(bob, 'chest')];
  await tell(mesh, ada.me.id, ['watch', chest], ['watch', crate]);
  await mesh.run(1);
  await tell(mesh, chest, ['text', 'gold']);
  await mesh.run(1);
  await tell(mesh, ada.me.id, ['unwatch', chest], ['unwatch', crate]);
  await tell(mesh, chest, ['text', 'gems'], ['emit', 'said', 'creak']);
  await mesh.run(1);
  expect(logs).toEqual([['enter', 'change', 'leave'], ['enter'], []]);
});

test('a watched entity is followed over seams and into another scope, and never leaves', async () => {
  const mesh = await meshOf(game, { hosts: 3 });
  const ada = await mesh.connect();
  const crate = await mesh.spawn('container/c2', 'crate');
  const log = logOf(ada, 'crate');
  await tell(mesh, ada.me.id, ['watch', crate]);
  await mesh.until(() => ada.get(crate));
  await tell(mesh, crate, ['priority', 'Background'], ['velocity', [100, 0, 0]]);
  await mesh.run(5);
  expect(Math.abs(ada.get(crate).latestPosition[0] - (await mesh.describe(crate)).position[0])).toBeLessThan(10);
  await tell(mesh, crate, ['velocity', [0, 0, 0]], ['teleport', 'cellar', [3, 0, 4]]);
  await tell(mesh, ada.me.id, ['teleport', 'c5', [0, 0, 0]]);
  await mesh.run(8);
  await tell(mesh, crate, ['emit', 'said', 'thud']);
  await mesh.run(1);
  const { scopeKey, position } = ada.get(crate);
  expect([scopeKey, position, ada.scopePose('below'), log]).toEqual(['below', [3, 0, 4], undefined, ['enter', 'thud']]);
});

test('watches last through the death of each host, and are in the first frame of the next login', async () => {
  const mesh = await meshOf(game, { hosts: 2 });
  const ada = await mesh.connect({ identity: 'ada' });
  const crate = await mesh.spawn('container/c5', 'crate');
  await tell(mesh, ada.me.id, ['watch', owls], ['watch', crate]);
  await mesh.until(() => ada.get(owls) && ada.get(crate));
  const logs = [logOf(ada, 'guild'), logOf(ada, 'crate')];
  for (const host of mesh.hosts) {
    await mesh.addHost();
    mesh.killHost(host);
    await mesh.run(8);
    await tell(mesh, owls, ['join', host]);
    await tell(mesh, crate, ['text', host]);
    await mesh.run(1);
  }
  expect(logs).toEqual([0, 1].map(() => ['enter', 'change', 'change']));
  await ada.logout();
  await mesh.run(15);
  const again = await mesh.connect({ identity: 'ada' });
  expect([again.get(owls).state.members, again.get(crate).state.text]).toEqual([['host-1', 'host-2'], 'host-2']);
  mesh.takeProblems();
});

test('a watched pawn leaves when it logs out, costs its journal nothing, and is back as it logs in', async () => {
  const mesh = await meshOf(game);
  const [ada, bob] = [await mesh.connect({ host: 'host-1' }), await mesh.connect({ identity: 'bob', host: 'host-2' })];
  const { id } = bob.me;
  await tell(mesh, id, ['teleport', 'c5', [0, 0, 0]]);
  await tell(mesh, ada.me.id, ['watch', id]);
  await mesh.run(1);
  expect(ada.get(id).ownerState).toEqual({});
  await bob.logout();
  await mesh.run(1);
  expect(ada.get(id)).toBeUndefined();
  // By then the session has said its farewells.
  await mesh.run(7);
  const session = homeOf(game['~model'].world, id);
  expect(
    await journaled(
      mesh,
      () => mesh.run(30),
      (key) => key === session,
    ),
  ).toBe(0);
  await mesh.connect({ identity: 'bob', host: 'host-2' });
  expect((await mesh.until(() => ada.get(id), 0.5)).latestPosition).toEqual([1000, 0, 0]);
});

test('a change is journaled once, however many watch', async () => {
  const costs: number[] = [];
  for (const count of [1, 100]) {
    const mesh = await meshOf(game);
    const clients: any[] = [];
    while (clients.length < count) clients.push(await mesh.connect());
    await tell(mesh, owls, ['join', ...Array.from({ length: 100 }, (_, number) => `member-${number}`)]);
    for (const { me } of clients) await tell(mesh, me.id, ['watch', owls]);
    await mesh.run(3);
    const join = async () => {
      await tell(mesh, owls, ['join', 'newcomer']);
      await mesh.run(1);
    };
    // The coordinator's reservation of time has nothing to do with it.
    costs.push(await journaled(mesh, join, (key) => key !== 'mesh'));
    expect(clients.filter((client) => client.get(owls).state.members.at(-1) === 'newcomer')).toHaveLength(count);
  }
  expect(costs[0]).toBeGreaterThan(1000);
  expect(costs[1]).toBeLessThan(costs[0] + 100);
});

test('any entity can see a keyed one, which that does not create, and a second look does not wait', async () => {
  const mesh = await meshOf(game);
  const crate = await mesh.spawn('container/c3', 'crate');
  const lookers = [crate, 'guild:larks', neighbourOf(owls)];
  const looks = async () => {
    const seen: any[] = [];
    for (const id of lookers) seen.push(await tell(mesh, id, ['see', owls]));
    return seen;
  };
  expect(await looks()).toEqual(lookers.map(() => ({ id: owls, kind: 'guild', state: { members: [] } })));
  expect(await guildsIn(mesh)).not.toContain(owls);
  await tell(mesh, owls, ['join', 'ada']);
  await mesh.step(3);
  const before = mesh.now();
  expect((await looks()).map(({ state }) => state.members)).toEqual(lookers.map(() => ['ada']));
  expect(mesh.now()).toBe(before);
  await mesh.run(20);
  expect((await looks()).map(({ state }) => state.members)).toEqual(lookers.map(() => ['ada']));
});

test('an entity in a retired instance is shown, holds the instance while watched, and goes when that is discarded', async () => {
  const mesh = await meshOf(game);
  const ada = await mesh.connect();
  const vault = 'scope/vault%2Fa';
  const stateOf = async () => (await mesh.ask(vault, 'sys.describe')).state;
  await mesh.ask(vault, 'sys.activate');
  const chest = await mesh.spawn(`container/${instanceContainerId('vault/a', 'room')}`, 'chest');
  await mesh.until(async () => (await stateOf()) === 'Retired', 60);
  await tell(mesh, ada.me.id, ['watch', chest]);
  expect((await mesh.until(() => ada.get(chest))).scopeKey).toBe('vault/a');
  await mesh.run(20);
  expect([await stateOf(), ada.all('chest').length]).toEqual(['Active', 1]);
  await mesh.ask(vault, 'sys.discard');
  await mesh.run(3);
  expect([ada.all('chest'), await tell(mesh, ada.me.id, ['watching'])]).toEqual([[], []]);
});
