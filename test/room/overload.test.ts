import { expect, test } from 'vitest';
import { Capacity } from '../../runtime/placement/capacity.ts';
import { millsOf } from './fixtures.ts';

test('an overloaded world slows, says so once, holds new logins, and lets them in gradually afterwards', async () => {
  const mesh = await millsOf();
  const client = await mesh.connect();
  const speeds: number[] = [];
  client.onSpeed((speed) => speeds.push(speed));
  await mesh.run(12);
  mesh.costOf = () => 1800;
  await mesh.run(20);
  expect(mesh.takeProblems().sort()).toEqual([
    expect.stringMatching(/^The world is full/),
    expect.stringMatching(/^This host is overloaded, so its part of the world runs at 50%/),
    expect.stringMatching(/^This host is overloaded/),
  ]);
  const visitors = ['a', 'b', 'c', 'd', 'e', 'f'].map((name) => mesh.visit(name, { url: 'host-1', timeoutSeconds: 3 }));
  await mesh.run(40);
  expect(visitors.map(({ positions, client: joined, error }) => joined ?? error ?? positions)).toEqual(
    [1, 2, 3, 4, 5, 6].map((position) => [position]),
  );
  expect(await mesh.status()).toMatchObject({
    isFull: true,
    wantedHosts: 7,
    hosts: [{ speed: 0.5, load: 2, queued: 6 }, { queued: 0 }],
  });
  expect([speeds, mesh.takeProblems()]).toEqual([[0.5], []]);

  mesh.costOf = () => 300;
  await mesh.run(15);
  const gaps = visitors.slice(1).map(({ at }, index) => at - visitors[index].at);
  for (const gap of gaps) expect(gap).toBeGreaterThan(0.35);
  expect([client.speed, speeds.at(-1), (await mesh.status()).isFull]).toEqual([1, 1, false]);
  expect(mesh.takeProblems().sort()).toEqual([
    expect.stringMatching(/^The world has room again/),
    ...Array(2).fill(expect.stringMatching(/no longer overloaded/)),
  ]);
});

test.each([3000, 13_000])('at %i ms of work a second, nothing fails over or is dropped', async (cost) => {
  const mesh = await millsOf({ fields: 3, hosts: 3, settings: { split: false } });
  await mesh.run(3);
  const host = await mesh.hostOf('f-0-0');
  const { client, lines } = await mesh.wire({ url: host });
  const before = { ...mesh.leading() };
  // The first long tick of a real host is announced by its watchdog, which a virtual one lacks.
  const since = mesh.now();
  mesh.costOf = (field) => (field === 'f-0-0' ? Math.min(cost, 4000 * (1 + mesh.now() - since)) : 0);
  const { loop } = mesh.virtual.host(host).node.context;
  for (let count = 1; count <= 14; count++) {
    const sentAt = mesh.now();
    expect(await mesh.settle(client.command('count'))).toBe(count);
    expect(mesh.now() - sentAt).toBeLessThan(0.5 + (4 * cost) / 10_000);
    await mesh.run(1.5);
    expect(mesh.now() - loop.time / 1000).toBeLessThan(1.6 + cost / 10_000);
  }
  expect([lines.length, mesh.leading()]).toEqual([1, before]);
  // The other hosts have room.
  expect(mesh.takeProblems()).toEqual([expect.stringMatching(/^This host is overloaded/)]);
  expect((await mesh.status()).isFull).toBe(false);
});

test('a host whose tick outlasts the failure timeout keeps its containers', async () => {
  const mesh = await millsOf({ settings: { split: false } });
  await mesh.run(3);
  const before = { ...mesh.leading() };
  for (const cost of [5000, 25_000]) {
    mesh.costOf = (field) => (field === 'f-1-0' ? cost : 0);
    await mesh.run(15);
  }
  expect(mesh.leading()).toEqual(before);
  expect(mesh.takeProblems()).toEqual([expect.stringMatching(/^This host is overloaded/)]);
});

test('a host that is too busy to hear itself for long does not take itself for cut off', async () => {
  const mesh = await millsOf({ hosts: 1, fields: 1 });
  const { lines } = await mesh.wire();
  mesh.costOf = () => 7000;
  await mesh.run(50);
  expect([lines.length, mesh.takeProblems().length]).toEqual([1, 2]);
});

test('only the pages whose pawn or gateway is on the slow host are told', async () => {
  const mesh = await millsOf({ settings: { split: false } });
  await mesh.move('f-0-0', 'host-1');
  await mesh.move('f-1-0', 'host-2');
  const [near, far] = [await mesh.connect({ host: 'host-1' }), await mesh.connect({ host: 'host-2' })];
  for (const [slow, expected] of [
    ['f-0-0', [0.5, 0.5]],
    ['f-1-0', [1, 0.5]],
  ]) {
    mesh.costOf = (field) => (field === slow ? 1800 : 0);
    await mesh.run(20);
    expect([near.speed, far.speed]).toEqual(expected);
  }
  expect(mesh.takeProblems()).toHaveLength(3);
});

test('neither the load of a start, nor a spike, nor a pause holds up a login', async () => {
  const mesh = await millsOf({ hosts: 1, costOf: () => 1000 });
  const visitors: any[] = [];
  for (const [cost, seconds] of [
    [1000, 11],
    [0, 6],
    [1500, 3.5],
    [0, 1],
  ]) {
    mesh.costOf = () => cost;
    await mesh.run(seconds);
    visitors.push(mesh.visit(`v${visitors.length}`));
  }
  await mesh.run(1);
  mesh.pauseHost('host-1');
  await mesh.run(20);
  mesh.resumeHost('host-1');
  await mesh.run(2);
  visitors.push(mesh.visit('last'));
  await mesh.run(2);
  expect(visitors.map(({ positions, client }) => [positions, client.status])).toEqual(Array(5).fill([[], 'playing']));
});

test('the next coordinator goes on from what the last said', async () => {
  const mesh = await millsOf({ fields: 3, hosts: 3, costOf: () => 1500 });
  await mesh.run(30);
  const { coordinator, wantedHosts } = await mesh.status();
  const visitor = mesh.visit('ann', { url: 'host-3' });
  mesh.killHost(coordinator);
  await mesh.run(6);
  expect(await mesh.status()).toMatchObject({ isFull: true, wantedHosts });
  expect([wantedHosts, visitor.positions, visitor.client]).toEqual([9, [1], undefined]);
  expect(mesh.takeProblems().filter((message) => message.startsWith('The world'))).toHaveLength(1);
});

test('the hosts that are wanted rise in 10 s, fall after 5 minutes, and do not follow noise', () => {
  const capacity = new Capacity();
  let now = 0;
  const wantedOver = (seconds: number, loadOf: () => number, clients = 0) => {
    const seen = new Set<number>();
    for (const end = now + seconds * 1000; now < end; now += 200) {
      const usage = { load: loadOf(), speed: 1, isStarting: false, queued: 0, maxClients: 100 };
      capacity.review([{ id: 'a', roles: ['worker', 'gateway'], state: 'Serving', clients, usage }], now);
      seen.add(capacity.room.wantedHosts);
    }
    return [...seen];
  };
  wantedOver(11, () => 0.1);
  expect([...wantedOver(9, () => 5), ...wantedOver(1, () => 0.1)]).toEqual([1, 1]);
  expect(wantedOver(3600, () => 0.6 + 0.1 * Math.sin(now / 20_000))).toEqual([1, 2]);
  wantedOver(11, () => 2.3);
  expect(wantedOver(299, () => 0.1)).toEqual([4]);
  expect(wantedOver(2, () => 0.1)).toEqual([4, 1]);
  expect(wantedOver(11, () => 0.1, 200)).toEqual([1, 3]);
});

test('an idle mesh clears its queue ever faster, though nobody who is let in stays', async () => {
  const mesh = await millsOf({ hosts: 1 });
  await mesh.run(12);
  mesh.costOf = () => 1800;
  await mesh.run(20);
  const visitors = Array.from({ length: 150 }, (_, index) => mesh.visit(`visitor ${index}`));
  await mesh.run(1);
  mesh.costOf = () => 0;
  for (let step = 0; step < 200; step++) {
    await mesh.run(0.2);
    for (const { client } of visitors) client?.close();
  }
  expect(visitors.filter(({ client }) => !client)).toHaveLength(0);
  expect(mesh.takeProblems()).toContainEqual(expect.stringMatching(/^The world is full/));
});
