import { distance, rotate, yaw } from 'seamline';
import { expect, test } from 'vitest';
import { inverse, subtract } from '../../runtime/math/vector.ts';
import { open } from '../support/hall.ts';
import { whole } from './layouts.ts';
import { site } from './site.ts';

/** Follows how far something is drawn to move in one frame. */
function stride(read) {
  let last = read();
  const watch = {
    longest: 0,
    frame: () => {
      const now = read();
      watch.longest = Math.max(watch.longest, distance(last, now));
      last = now;
    },
  };
  return watch;
}

const seatOf = (rider, carrier) => rotate(inverse(carrier.rotation), subtract(rider.position, carrier.position));

test('a passenger answers its input at once, and stays on a deck that turns and crosses hosts', async () => {
  const tick = (self, dt) => void (self.rotation = yaw(2 * Math.atan2(self.rotation[1], self.rotation[3]) + 0.3 * dt));
  const { mesh, put, act, join, draw } = await site({ rules: { barge: { tick } } });
  const barge = await put('barge', [-9, 0, 12]);
  const { client, corrections } = await join();
  await act(client.me.id, (self) => self.ride(barge, [0, 0, 0]));
  await act(barge, (self) => void (self.velocity = [7, 0, 0]));
  await mesh.run(1);
  const seat = () => seatOf(client.me, client.get(barge));
  client.input({ z: 3 });
  await mesh.step(3);
  expect(seat()[2]).toBeGreaterThan(0.09);
  expect((await mesh.describe(client.me.id)).location.localPosition[2]).toBeLessThan(seat()[2]);

  const aboard = stride(seat);
  for (const input of [{ z: 3 }, { x: 3 }, { z: -3 }, { x: -2, z: -2 }, { x: 1, z: 2 }, {}]) {
    client.input(input);
    await draw(1, aboard.frame);
  }
  expect(client.me.epoch).toBeGreaterThan(2);
  expect(aboard.longest).toBeLessThan(0.06);
  expect(distance(seat(), (await mesh.describe(client.me.id)).location.localPosition)).toBeLessThan(0.001);
  expect(corrections).toEqual([]);
});

test.each([
  ['with no body', 'raft', 0],
  ['that is a character', 'cart', 0.52],
])('a carrier %s is predicted for its driver across hosts, with its passengers in their seats', async (_, kind, y) => {
  const { mesh, put, act, join, draw, at } = await site();
  const id = await put(kind, [-9, y, 12]);
  const { client, corrections } = await join();
  const other = (await join('b')).client;
  await act(client.me.id, (self) => self.drive(id, [0, 0, 2]));
  await mesh.run(0.5);
  await act(other.me.id, (self) => self.drive(id, [1, 0, -2]));
  await mesh.run(1);
  expect([client.me.driving, other.me.driving, other.me.carrier]).toEqual([true, false, id]);
  expect(await act(id, (self) => self.driver)).toBe(client.me.id);

  const carrier = client.get(id);
  client.input({ z: 10, turn: 1 });
  await mesh.step(3);
  expect(carrier.position[2]).toBeGreaterThan(12.02);
  expect(carrier.latestPosition[2]).toBe(12);

  const view = stride(() => client.me.position);
  for (const turn of [1, 0.7, 1, 0, 1, -0.3, 1]) {
    client.input({ z: 10, turn });
    await draw(1, () => {
      view.frame();
      expect(distance(seatOf(client.me, carrier), [0, 1.395, 2])).toBeLessThan(0.001);
      expect(distance(seatOf(client.get(other.me.id), carrier), [1, 1.395, -2])).toBeLessThan(0.1);
    });
    expect(view.longest).toBeLessThan(0.2);
    if (turn !== 0) continue;
    // No frame is drawn during the ask, so the stride across it does not count.
    await mesh.ask('mesh', 'sys.move', { container: carrier.location.containerId, host: mesh.hosts[0] });
    view.frame();
    view.longest = 0;
  }
  expect(carrier.epoch).toBeGreaterThan(2);
  expect(corrections).toEqual([]);

  await act(client.me.id, (self) => self.ride(null));
  await mesh.run(0.5);
  const parked = await at(id);
  await mesh.run(1);
  expect([await at(id), await act(id, (self) => self.driver), client.me.driving]).toEqual([parked, null, false]);
});

test('a driven carrier is predicted to stop at a built wall, and stops when its driver disconnects', async () => {
  const { mesh, put, block, act, join, draw, at } = await site();
  const cart = await put('cart', [-9, 0.52, 12]);
  await block([-9, 2, 25], [30, 4, 0.2]);
  const { client, corrections } = await join();
  await act(client.me.id, (self) => self.drive(cart));
  await mesh.run(1);
  client.input({ z: 10 });
  let furthest = 0;
  await draw(3, () => (furthest = Math.max(furthest, client.get(cart).position[2])));
  expect([furthest, corrections]).toEqual([expect.closeTo(23.88, 2), []]);
  client.input({ z: 3, turn: 2 });
  await mesh.run(1.5);
  client.close();
  await mesh.run(3);
  const stopped = await at(cart);
  await mesh.run(1);
  expect(await at(cart)).toEqual(stopped);
});

test.each(['ride', 'drive'])(
  'to %s from 3 m away, change seats and leave is a glide, for all who see it',
  async (verb) => {
    const { put, join, draw } = await site();
    const raft = await put('raft', [1, 0, 10]);
    const { client, corrections } = await join('a', [-2, 0.92, 10]);
    const watcher = (await join('b')).client;
    const views = [stride(() => client.me.position), stride(() => watcher.get(client.me.id).position)];
    const watch = async (name, payload) => {
      void client.command(name, payload);
      await draw(1.5, () => views.forEach((view) => view.frame()));
    };
    await watch(verb, [raft, [0, 0, 0]]);
    expect(distance(client.me.position, [1, 1.395, 10])).toBeLessThan(0.005);
    await watch(verb, [raft, [0, 0, 3]]);
    expect(distance(client.me.position, [1, 1.395, 13])).toBeLessThan(0.005);
    await watch('ride', [null]);
    expect(distance(client.me.position, [1, 0.92, 13])).toBeLessThan(0.005);
    for (const { longest } of views) expect(longest).toBeLessThan(0.2);
    expect(corrections).toEqual([]);
  },
);

test('leaving a carrier at full speed is drawn with no jump', async () => {
  const { mesh, put, act, join, draw } = await site();
  const raft = await put('raft', [-9, 0, 12], { rotation: yaw(Math.PI / 2) });
  const { client } = await join();
  await act(client.me.id, (self) => self.drive(raft));
  client.input({ z: 10 });
  await mesh.run(2);
  const views = [stride(() => client.me.position), stride(() => client.get(raft).position)];
  void client.command('ride', [null]);
  await draw(1.5, () => views.forEach((view) => view.frame()));
  expect(client.me.carrier).toBe(null);
  for (const { longest } of views) expect(longest).toBeLessThan(0.35);
});

test('a driver still drives after its host has died, and is predicted again', async () => {
  const { mesh, put, act, join, at } = await site();
  const raft = await put('raft', [-9, 0, 12]);
  const { client, corrections } = await join();
  await act(client.me.id, (self) => self.drive(raft));
  client.input({ z: 5, turn: 1.5 });
  await mesh.run(2);
  mesh.killHost(await mesh.hostOf(client.get(raft).location.containerId));
  await mesh.run(7);
  corrections.length = 0;
  client.input({ z: 8 });
  const before = await at(raft);
  await mesh.run(2);
  expect(distance(before, await at(raft))).toBeGreaterThan(12);
  expect([client.me.driving, corrections]).toEqual([true, []]);
});

test('a driver goes through a portal ahead of the server, with one crossing and no correction', async () => {
  const portals = [
    { id: 'gate', position: [-9, 2, 25], aperture: { halfWidth: 4, halfHeight: 2 }, far: { template: 'cave' } },
  ];
  const { mesh, put, act, join, draw } = await site({
    containers: [{ ...whole[0], portals }],
    world: { templates: { cave: { containers: [{ id: 'room', center: [0, 0, 30], size: [40, 40, 60] }] } } },
  });
  const raft = await put('raft', [-9, 0.5, 12]);
  const { client, corrections } = await join();
  await act(client.me.id, (self) => self.drive(raft, [0, 0, -2]));
  await open(mesh, 'a', [client.me.id], 'portal/all/gate');
  await mesh.run(1);
  const crossings: boolean[] = [];
  client.onCrossed((replica, { to }) => replica === client.me && crossings.push(client.me.location.scopeKey !== to));
  client.input({ z: 10 });
  await draw(3, () => expect(distance(seatOf(client.me, client.get(raft)), [0, 1.395, -2])).toBeLessThan(0.001));
  expect([client.me.scopeKey, client.get(raft).scopeKey]).toEqual(['cave/a', 'cave/a']);
  expect([crossings, corrections]).toEqual([[true], []]);
});

test('only a pawn drives, and only a carrier that has move', async () => {
  const { mesh, put, act, join } = await site();
  const [barge, raft, wolf] = [
    await put('barge', [-9, 0, 9]),
    await put('raft', [-9, 0, 9]),
    await put('wolf', [-9, 1, 9]),
  ];
  const { client } = await join();
  await expect(act(client.me.id, (self) => self.drive(barge))).rejects.toThrow(
    'barge cannot be driven: it has no move',
  );
  await expect(act(wolf, (self) => self.drive(raft))).rejects.toThrow("Only a player's pawn has input");
  expect(mesh.takeProblems()).toHaveLength(2);
});
