import { grid } from 'seamline';
import { expect, test } from 'vitest';
import { subjects } from '../../transport/bus/subjects.ts';
import { unpack } from '../../transport/wire/pack.ts';
import { onBus } from '../support/faults.ts';
import { meadow, west } from '../support/meadow.ts';
import { meshOf } from '../support/mesh.ts';

const wide = (rules = {}) =>
  meadow({ containers: grid({ id: 'field', cells: [6, 2], size: [20, 20, 20] }), unloadSeconds: 1e6 }, rules);
const boxes = async (mesh) => (await mesh.status()).containers.filter(({ id }) => id);
const shares = async (mesh) => {
  const containers = await boxes(mesh);
  return mesh.hosts.map((name) => containers.filter(({ host }) => host === name).length);
};

test('containers spread evenly over the hosts, in strips', async () => {
  const mesh = await meshOf(wide(), { hosts: 3 });
  const containers = await boxes(mesh);
  const hostsOf = (column) =>
    new Set(containers.filter(({ id }) => id.startsWith(`field-${column}`)).map(({ host }) => host));
  expect(await shares(mesh)).toEqual([4, 4, 4]);
  for (let column = 0; column < 6; column++) expect(hostsOf(column).size).toBe(1);
});

test('a new host takes load, and then nothing moves', async () => {
  const mesh = await meshOf(wide(), { hosts: 2 });
  await mesh.addHost();
  await mesh.run(5);
  expect(await shares(mesh)).toEqual([4, 4, 4]);
  const settled = await boxes(mesh);
  await mesh.run(120);
  expect(await boxes(mesh)).toEqual(settled);
});

test('nothing is balanced until every worker has told the coordinator its costs', async () => {
  let isMuted = true;
  const wrap = onBus((bus, { host }) => ({
    publish: (subject, bytes) => {
      const isCosts = subject === subjects.coordinator && (unpack(bytes) as { type: string }).type === 'costs';
      if (!(isCosts && isMuted && host === 'host-2')) bus.publish(subject, bytes);
    },
  }));
  const mesh = await meshOf(wide(), { hosts: 2, wrap });
  await mesh.addHost();
  await mesh.run(5);
  expect(await shares(mesh)).toEqual([6, 6, 0]);
  isMuted = false;
  await mesh.run(5);
  expect(await shares(mesh)).toEqual([4, 4, 4]);
});

test('measured cost decides: a host with an expensive container is left with little else', async () => {
  const game = wide();
  const index = game['~model'].world.kinds.get('walker')!.index;
  (game['~model'].behaviours[index] as any).tick = () => mesh.virtual.clock.spend(5);
  const mesh = await meshOf(game, { hosts: 2 });
  await mesh.spawn(west, 'walker');
  await mesh.run(20);
  const hot = (await boxes(mesh)).find(({ id }) => id === 'field-0-0');
  expect(hot.cost).toBeCloseTo(100, -1);
  expect((await shares(mesh))[mesh.hosts.indexOf(hot.host)]).toBeLessThanOrEqual(2);
});

/** Every container costs 100 ms a second, and `startMs` more on its first tick on a host. */
async function costlyToStart(startMs: (container: string) => number) {
  const game = wide();
  const index = game['~model'].world.kinds.get('walker')!.index;
  const hosts = new Map<string, string>();
  (game['~model'].behaviours[index] as any).tick = ({ id, host, location }) => {
    mesh.virtual.clock.spend(hosts.get(id) === host ? 5 : startMs(location.containerId));
    hosts.set(id, host);
  };
  const mesh = await meshOf(game, { hosts: 2 });
  const placed = async () => Object.fromEntries((await boxes(mesh)).map(({ id, host }) => [id, host]));
  const before = await placed();
  await Promise.all(Object.keys(before).map((id) => mesh.spawn(`container/${id}`, 'walker')));
  return { mesh, placed, before };
}

test('the cost of starting a world moves nothing', async () => {
  const { mesh, placed, before } = await costlyToStart((container) => (container === 'field-0-0' ? 2000 : 5));
  await mesh.run(20);
  expect(await placed()).toEqual(before);
});

test('the cost of one move causes no other', async () => {
  let startMs = 5;
  const { mesh, placed, before } = await costlyToStart((container) => (container === 'field-0-0' ? startMs : 5));
  await mesh.run(10);
  startMs = 3000;
  const swapped = { 'field-0-0': before['field-5-0'], 'field-5-0': before['field-0-0'] };
  await Promise.all(Object.entries(swapped).map(([id, host]) => mesh.move(id, host)));
  await mesh.run(20);
  expect(await placed()).toEqual({ ...before, ...swapped });
});

test('a planned move costs its entities no tick, and its watchers nothing', async () => {
  const mesh = await meshOf(meadow(), { hosts: 2 });
  const client = await mesh.connect();
  const id = await mesh.spawn(west, 'walker', { velocity: [2, 0, 0] });
  const startedAt = Math.floor(mesh.now() * 20) / 20;
  await mesh.run(0.5);
  const replica = client.get(id);
  for (const host of ['host-2', 'host-1', 'host-2']) {
    await mesh.move('field-0-0', host);
    await mesh.step(7);
  }
  expect((await mesh.describe(id)).position[0]).toBeCloseTo(
    -50 + 2 * (Math.floor(mesh.now() * 20) / 20 - startedAt),
    4,
  );
  expect(client.get(id)).toBe(replica);
});

test('a rolling restart drops nobody’s pawn, and nobody sees another leave', async () => {
  const mesh = await meshOf(wide({ firstJoin: () => ({ container: 'field-2-0' }) }), { hosts: 3 });
  const clients = [await mesh.connect(), await mesh.connect(), await mesh.connect()];
  let leaves = 0;
  for (const client of clients) {
    client.onLeave('player', () => leaves++);
    client.input(() => ({ x: client.me.latestPosition[0] > 0 ? -5 : 5 }));
  }
  for (const name of mesh.hosts) {
    const startedAt = mesh.now();
    const notes = clients.map((client) => client.command('note', name));
    await mesh.drainHost(name);
    expect(mesh.now() - startedAt).toBeLessThan(1);
    await mesh.addHost();
    await mesh.settle(Promise.all(notes));
    await mesh.run(2);
  }
  expect(leaves).toBe(0);
  expect(clients.map(({ me }) => me.ownerState.log)).toEqual(clients.map(() => ['host-1', 'host-2', 'host-3']));
});
