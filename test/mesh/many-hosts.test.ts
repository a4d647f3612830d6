import { defineEntity, defineWorld } from 'seamline';
import { expect, test } from 'vitest';
import { onBus } from '../support/faults.ts';
import { meshOf } from '../support/mesh.ts';

const game = defineWorld({
  tickRate: 10,
  unloadSeconds: 600,
  entities: { rock: defineEntity({}) },
  containers: [{ id: 'town', center: [0, 0, 0], size: [9, 9, 9] }],
  templates: { den: { containers: [{ id: 'room', center: [0, 0, 0], size: [9, 9, 9] }] } },
}).implement({});

/** A mesh with five instances for each host, and the bytes that its last host has received. */
async function crowd(hosts: number) {
  const heard = { bytes: 0 };
  const wrap = onBus((bus, { host }) => ({
    subscribe: (subject, receive) =>
      bus.subscribe(subject, (bytes) => {
        if (host === 'host-5') heard.bytes += bytes.length;
        receive(bytes);
      }),
  }));
  const mesh = await meshOf(game, { hosts, wrap });
  for (let index = 0; index < 5 * hosts; index++) await mesh.ask(`scope/den/${index}`, 'sys.activate');
  await mesh.run(5);
  const bytesOver = async (seconds) => {
    const before = heard.bytes;
    await mesh.run(seconds);
    return heard.bytes - before;
  };
  const aliveOn = (name) => mesh.virtual.host(name).node.context.detector.alive.map((beat) => beat.name);
  const running = async () => (await mesh.status()).containers.filter(({ state }) => state === 'Running').length;
  return { mesh, bytesOver, aliveOn, running };
}

test('what a host hears and holds does not grow with the mesh', async () => {
  const [small, large] = [await crowd(5), await crowd(20)];
  expect((await large.bytesOver(5)) / (await small.bytesOver(5))).toBeLessThan(1.1);
  expect(large.mesh.virtual.host('host-5').node.context.placement.instances.size).toBeLessThanOrEqual(6);
  expect((await large.mesh.status()).hosts.filter(({ containers }) => containers < 5)).toEqual([]);
  expect(large.aliveOn('host-5')).toHaveLength(20);
});

test('the death of a quiet host is known to every host, and mended, as soon as any other', async () => {
  const { mesh, aliveOn, running } = await crowd(8);
  mesh.killHost('host-7');
  await mesh.run(1.6);
  for (const name of mesh.hosts) expect(aliveOn(name)).toEqual(mesh.hosts);
  expect(await running()).toBe(41);
});

test.each([1, 2, 3])('when the coordinator dies with %d in line, no quiet host is given up', async (count) => {
  const { mesh, aliveOn, running } = await crowd(8);
  const { coordinator, containers } = await mesh.status();
  const dead = [coordinator, ...mesh.hosts.filter((name) => name !== coordinator)].slice(0, count);
  for (const name of dead) mesh.killHost(name);
  await mesh.run(count === 1 ? 1.8 : 4);
  for (const name of mesh.hosts) expect(aliveOn(name)).toEqual(mesh.hosts);
  expect(await running()).toBe(41);
  const epochs = (list) =>
    list.filter(({ id }) => !dead.includes(containers.find((one) => one.id === id).host)).map(({ epoch }) => epoch);
  expect(epochs((await mesh.status()).containers)).toEqual(epochs(containers));
});

test('a newcomer with the name of a quiet host is refused', async () => {
  const { mesh } = await crowd(6);
  const host = mesh.virtual.host('host-6');
  mesh.virtual.hosts.delete('host-6');
  await expect(mesh.settle(mesh.virtual.addHost('host-6').node.ready)).rejects.toThrow('has the name "host-6"');
  expect(host.node.work.state).toBe('Serving');
});
