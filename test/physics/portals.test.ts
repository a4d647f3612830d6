// Bodies at a portal: shut doors, proxies in the doorway, and geometry that blocks it.

import { expect, test } from 'vitest';
import { instanceContainerId } from '../../runtime/base/ids.ts';
import { arena, gate, put } from '../support/arena.ts';
import { as, linkOf, open } from '../support/hall.ts';
import { meshOf } from '../support/mesh.ts';

const near = (expected, digits = 1) => expected.map((part) => expect.closeTo(part, digits));
const room = instanceContainerId('vault/a', 'room');
const logOf = async (mesh, id) => (await mesh.describe(id)).serverState.log;

test.each([8, 200])('a shut door stops a crate thrown at %d m/s, and says why', async (speed) => {
  const mesh = await meshOf(arena());
  const id = await put(mesh, 'crate', [-20, 1.5, 17], { velocity: [0, 0, speed] });
  await mesh.run(4);
  const { position, serverState } = await mesh.describe(id);
  expect(position[2]).toBeLessThan(19.51);
  expect(new Set(serverState.log)).toEqual(new Set(['LinkNotOpen']));
});

test('an open door lets a thrown crate through, turning, and is solid for a player who is not admitted', async () => {
  const mesh = await meshOf(arena());
  const client = await mesh.connect({ identity: 'a' });
  await open(mesh, 'a', [], gate);
  const id = await put(mesh, 'crate', [-20, 1.5, 17], { velocity: [0, 0, 10] });
  await mesh.ask(`entity/${client.me.id}`, 'sys.teleport', { position: [-20, 0.92, 15] });
  client.input({ z: 3 });
  await mesh.run(5);
  expect(await mesh.describe(id)).toMatchObject({
    location: { scopeKey: 'vault/a' },
    position: [expect.any(Number), expect.closeTo(-1.5, 1), expect.any(Number)],
    asleep: true,
  });
  expect(client.me.latestPosition[2]).toBeCloseTo(19.58, 1);
  expect((await logOf(mesh, client.me.id))[0]).toBe('NotAdmitted');
});

test('a crate rests across an open doorway, on one that is on the far side, and closing waits for them', async () => {
  const mesh = await meshOf(arena());
  await open(mesh, 'a', [], gate);
  await mesh.move('west', 'host-1');
  await mesh.move(room, 'host-2');
  const far = await mesh.spawn(`container/${room}`, 'crate', { position: [0, -1.5, 0.2 - 30] });
  await mesh.run(0.5);
  const top = await put(mesh, 'crate', [-20, 1.52, 19.95]);
  await mesh.run(6);
  expect(await mesh.describe(top)).toMatchObject({
    location: { scopeKey: '' },
    position: near([-20, 1.5, 19.95]),
    asleep: true,
  });
  expect(await mesh.describe(far)).toMatchObject({
    location: { scopeKey: 'vault/a' },
    position: near([0, -1.5, 0.2]),
    asleep: true,
  });
  expect(await as(mesh, top, (self) => self.portal('gate').proxyCount)).toBe(1);
  expect(await as(mesh, far, (self) => self.portal('gate').proxyCount)).toBe(1);

  await mesh.ask(gate, 'sys.close', { party: 'a' });
  await mesh.run(4);
  expect((await linkOf(mesh, 'a', gate)).wait).toBe('BandOccupied');
  await mesh.run(5);
  expect([(await mesh.ask(gate, 'sys.describe')).proxyCount, (await mesh.describe(top)).position[1]]).toEqual([
    0,
    expect.closeTo(0.5, 1),
  ]);
});

test('past maxProxiesPerPortal a body gets no proxy and is counted, and another party’s never gets one', async () => {
  const mesh = await meshOf(arena({ portal: { maxProxiesPerPortal: 2 } }));
  for (const party of ['a', 'b']) await open(mesh, party, [], gate);
  await put(mesh, 'crate', [-20, 0.5, 18.5], { party: 'b' });
  const inside: string[] = [];
  for (const x of [-1.2, 0, 1.2])
    inside.push(await mesh.spawn(`container/${room}`, 'crate', { position: [x, -1.5, 1 - 30] }));
  await mesh.run(1);
  expect(await mesh.ask(gate, 'sys.describe')).toMatchObject({ proxyCount: 0, proxiesDropped: 0 });
  expect(await as(mesh, inside[0], (self) => self.portal('gate').proxyCount)).toBe(0);
  await put(mesh, 'crate', [-21.5, 0.5, 18.5], { party: 'a' });
  await mesh.run(1);
  expect(await mesh.ask(gate, 'sys.describe')).toMatchObject({ proxyCount: 2, proxiesDropped: 1 });
});

test('a link that prepares checks both sides for geometry in the doorway', async () => {
  const geometry = [{ id: 'cliff', box: [10, 10, 1], position: [-20, 5, 21.5] }];
  const vault = [
    { id: 'back wall', box: [10, 10, 1], position: [0, 0, -1] },
    { id: 'jamb', box: [1, 4, 4], position: [2.5, 0, 0] },
  ];
  const mesh = await meshOf(arena({ geometry, vault }));
  expect(await mesh.ask(gate, 'sys.validate')).toEqual(['cliff']);
  await open(mesh, 'a', [], gate);
  expect(mesh.takeProblems()).toEqual([
    expect.stringContaining('"cliff", "back wall" stands within 2 m behind the aperture'),
  ]);
  expect(await as(mesh, await put(mesh, 'wagon', [-5, 0, 0]), (self) => self.portal('gate').validate())).toEqual([
    'cliff',
    'back wall',
  ]);
});
