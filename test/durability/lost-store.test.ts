import { expect, test } from 'vitest';
import { sleep } from '../../transport/clock/clock.ts';
import { onBus, onStore } from '../support/faults.ts';
import { meadow, west } from '../support/meadow.ts';
import { meshOf } from '../support/mesh.ts';

const outages = {
  'times out': ['append', 'last', 'read'],
  hangs: ['append', 'last', 'read'],
  'takes no writes': ['append'],
};

/** The hosts in `cut` suffer the outage. */
async function meshWith(outage, hosts) {
  const cut = new Set<string>();
  const fail = (clock) =>
    outage === 'hangs' ? new Promise(() => {}) : sleep(clock, 1000).then(() => Promise.reject(new Error('timed out')));
  const wrap = onStore((store, { host, clock }) =>
    Object.fromEntries(
      outages[outage].map((method) => [method, (...args) => (cut.has(host) ? fail(clock) : store[method](...args))]),
    ),
  );
  const mesh = await meshOf(meadow({ unloadSeconds: 1e6 }), { hosts, wrap });
  await mesh.move('field-0-0', 'host-1');
  const id = await mesh.spawn(west, 'walker', { velocity: [0, 0, 0.1] });
  return { mesh, cut, id, node: mesh.virtual.host('host-1').node };
}

test.each(Object.keys(outages))('a host whose store %s hands over everything, and comes back', async (outage) => {
  const { mesh, cut, id, node } = await meshWith(outage, 2);
  const client = await mesh.connect({ host: 'host-1' });
  cut.add('host-1');
  const note = client.command('note', 'once');
  await mesh.run(9);
  expect(node.unreadiness).toBe('Cut off from the store');
  expect((await mesh.status()).hosts).toMatchObject([
    { name: 'host-1', state: 'Withdrawn', leading: false, containers: 0, clients: 0 },
    { name: 'host-2', state: 'Serving', leading: true, clients: 1 },
  ]);
  expect([await mesh.settle(note), await mesh.ask(`entity/${id}`, 'add', 1)]).toEqual([1, 1]);
  expect(mesh.takeProblems()).toContainEqual(expect.stringContaining('This host has lost the store'));

  cut.clear();
  await mesh.run(5);
  const next = await mesh.connect({ host: 'host-1' });
  expect([node.unreadiness, await mesh.settle(next.command('note', 'back'))]).toEqual([undefined, 1]);
  expect((await mesh.status()).hosts[0]).toMatchObject({ state: 'Serving', containers: 1, clients: 1 });
  expect(mesh.takeProblems()).toContainEqual(expect.stringContaining('has the store again'));
});

test.each([
  ['times out', 1],
  ['times out', 3],
  ['takes no writes', 3],
])('when the store %s for every one of %d hosts, nothing moves', async (outage, hosts) => {
  const { mesh, cut, node } = await meshWith(outage, hosts);
  const { client, lines } = await mesh.wire({ url: 'host-1' });
  await mesh.run(3);
  const layout = async () => {
    const { coordinator, containers } = await mesh.status();
    return [coordinator, containers.map(({ host, epoch }) => [host, epoch])];
  };
  const before = await layout();
  for (const host of mesh.hosts) cut.add(host);
  const note = client.command('note', 'once');
  await mesh.run(15);
  expect(node.unreadiness).toBe('Cut off from the store');
  for (const host of mesh.hosts.toReversed()) {
    cut.delete(host);
    await mesh.run(0.5);
  }
  await mesh.run(5);
  expect([await layout(), lines.length, await mesh.settle(note)]).toEqual([before, 1, 1]);
  expect(node.unreadiness).toBeUndefined();
  expect(mesh.takeProblems().filter((message) => !message.startsWith('The store is not answering'))).toEqual([]);
});

test('a login does not wait on a gateway that has lost the store and has never heard another host', async () => {
  const { mesh, cut } = await meshWith('times out', 1);
  cut.add('host-1');
  const joining = mesh.wire({ url: 'host-1', identity: 'ann', timeoutSeconds: 8 });
  await expect(joining).rejects.toThrow('This gateway has lost the store');
  cut.clear();
  const { client } = await mesh.wire({ url: 'host-1', identity: 'ann' });
  expect(await mesh.settle(client.command('note', 'once'))).toBe(1);
  expect(mesh.takeProblems().filter((message) => !message.startsWith('The store is not answering'))).toEqual([]);
});

test('an idle host finds out that it has lost the store', async () => {
  const { mesh, cut } = await meshWith('times out', 1);
  await mesh.addHost({ name: 'door', roles: ['gateway'] });
  cut.add('door');
  await mesh.run(3.5);
  expect(mesh.virtual.host('door').node.unreadiness).toBe('Cut off from the store');
});

test('the only worker keeps its containers, though a gateway has the store', async () => {
  const { mesh, cut, id } = await meshWith('times out', 1);
  await mesh.addHost({ name: 'door', roles: ['gateway'] });
  const { containers } = await mesh.status();
  cut.add('host-1');
  await mesh.run(10);
  expect(await mesh.status()).toMatchObject({
    coordinator: 'door',
    containers: containers.map(({ epoch }) => ({ epoch })),
  });
  cut.clear();
  expect(await mesh.ask(`entity/${id}`, 'add', 1)).toBe(1);
  mesh.takeProblems();
});

test('when the bus is down with the store, no host takes the others’ last heartbeats for news', async () => {
  let isDown = false;
  const store = onStore((real, { clock }) => ({
    async append(...args) {
      if (!isDown) return real.append(...args);
      await sleep(clock, 1000);
      throw new Error('timed out');
    },
  }));
  const bus = onBus((real) => ({ publish: (subject, bytes) => isDown || real.publish(subject, bytes) }));
  const mesh = await meshOf(meadow(), { hosts: 3, wrap: (adapters, host) => bus(store(adapters, host), host) });
  const id = await mesh.spawn(west, 'walker', { velocity: [0, 0, 0.1] });
  await mesh.run(2);
  isDown = true;
  await mesh.run(20);
  isDown = false;
  await mesh.run(5);
  expect((await mesh.describe(id)).position[2]).toBeCloseTo(2.7, 1);
  expect(mesh.takeProblems().filter((message) => message.includes('others have not'))).toEqual([]);
});

test('coordinators that take the lead from each other across a partition make no container a suspect', async () => {
  let isParted = false;
  const wrap = onBus((real, { host }) => ({
    publish: (subject, bytes) => real.publish(isParted ? `${host}.${subject}` : subject, bytes),
    subscribe(subject, receive) {
      const stops = [subject, `${host}.${subject}`].map((each) => real.subscribe(each, receive));
      return () => stops.forEach((stop) => stop());
    },
  }));
  const mesh = await meshOf(meadow({ unloadSeconds: 1e6 }), { hosts: 2, wrap });
  await mesh.spawn(west, 'walker', { velocity: [0, 0, 0.1] });
  isParted = true;
  let most = 0;
  for (let step = 0; step < 80; step++) {
    await mesh.run(0.1);
    for (const { node } of mesh.virtual.hosts.values())
      for (const { strikes = 0 } of node.work.coordinator.tables?.owned.values() ?? []) most = Math.max(most, strikes);
  }
  isParted = false;
  await mesh.run(3);
  expect(most).toBe(1);
  mesh.takeProblems();
});
