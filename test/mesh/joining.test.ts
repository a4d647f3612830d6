import { expect, test } from 'vitest';
import { onBus } from '../support/faults.ts';
import { meadow } from '../support/meadow.ts';
import { meshOf } from '../support/mesh.ts';

/** The virtual mesh refuses a name that it knows, so the holder is filed under another. */
function addNamesake({ virtual }, name) {
  const holder = virtual.hosts.get(name);
  virtual.hosts.delete(name);
  virtual.hosts.set(`first ${name}`, holder);
  return virtual.addHost(name).node.ready;
}

test.each(['host-1', 'host-2'])('a second %s is refused, and nothing moves', async (name) => {
  const mesh = await meshOf(meadow());
  // Until the hosts have reported their load, the status is still changing.
  await mesh.run(3);
  const before = await mesh.status();
  await expect(mesh.settle(addNamesake(mesh, name))).rejects.toThrow(`Another host in the mesh has the name "${name}"`);
  await mesh.run(2);
  expect(await mesh.status()).toEqual(before);
});

test.each([
  ['running', 1],
  ['running', 2],
  ['stopped', 3],
])('of two hosts that join a %s mesh together under one name, one gets in (seed %d)', async (state, seed) => {
  const mesh = await meshOf(meadow(), { hosts: 1, seed });
  if (state === 'stopped') await mesh.stop();
  const starts = [mesh.virtual.addHost('twin').node.ready, addNamesake(mesh, 'twin')];
  const results = await mesh.settle(Promise.allSettled(starts));
  expect(results.map(({ status }) => status).sort()).toEqual(['fulfilled', 'rejected']);
});

test.each(['host-1', 'host-2'])('%s gets in again straight after a crash', async (name) => {
  const mesh = await meshOf(meadow());
  const killedAt = mesh.now();
  mesh.killHost(name);
  await mesh.addHost({ name });
  expect(mesh.now() - killedAt).toBeLessThan(2);
  await mesh.run(2);
  expect((await mesh.status()).hosts.map((host) => host.name)).toEqual(['host-1', 'host-2']);
});

test('a host that was frozen while another took its name is reported', async () => {
  const mesh = await meshOf(meadow());
  mesh.pauseHost('host-2');
  await mesh.settle(addNamesake(mesh, 'host-2'));
  mesh.resumeHost('first host-2');
  await mesh.run(5);
  const clash = expect.stringContaining('has the name "host-2". One was out of reach');
  expect(mesh.takeProblems()).toEqual([clash, clash]);
});

test('a host with another protocol is refused with the reason', async () => {
  const speaksNext = onBus((bus, { host }) => ({
    subscribe: (subject, receive) =>
      bus.subscribe(subject, (bytes) => {
        const copy = Buffer.from(bytes);
        if (host === 'newer' && subject === 'ownership.heartbeat') copy[copy.indexOf('protocol') + 8]++;
        receive(copy);
      }),
  }));
  const mesh = await meshOf(meadow(), { hosts: 1, wrap: speaksNext });
  const join = (name, game) => mesh.settle(mesh.virtual.addHost(name, undefined, game['~model']).node.ready);
  await expect(join('newer', meadow())).rejects.toThrow(/speaks protocol 4, and this one 3/);
  await mesh.run(2);
  expect((await mesh.status()).hosts.map(({ name }) => name)).toEqual(['host-1']);
});
