import { expect, test } from 'vitest';
import { instanceContainerId } from '../../runtime/base/ids.ts';
import { arena, gate, put } from '../support/arena.ts';
import { as, open } from '../support/hall.ts';
import { meshOf } from '../support/mesh.ts';

const room = instanceContainerId('vault/a', 'room');
const found = (hit) => hit && [hit.id, Number(hit.distance.toFixed(2))];

test('rays, sweeps and overlaps go on over a seam, and geometry stops the first two', async () => {
  const mesh = await meshOf(arena({ geometry: [{ box: [1, 4, 1], position: [5, 2, 10] }] }));
  const eye = await put(mesh, 'wagon', [-5, 0.5, 0]);
  const [crate, hidden] = [await put(mesh, 'crate', [25, 0.5, 0]), await put(mesh, 'crate', [7, 0.5, 10])];
  await mesh.run(1);
  const look = (query) => as(mesh, eye, (self) => query(self) ?? null);
  expect(await look((self) => found(self.raycast('crate', [2, 0, 0], 40)))).toEqual([crate, 29.5]);
  expect(await look((self) => self.raycast('crate', [1, 0, 0], 29))).toBeNull();
  expect(await look((self) => self.raycast('crate', [1, 0, 0], 40, { from: [-5, 0.5, 0.7] }))).toBeNull();
  expect(
    await look((self) => found(self.sweep(['crate', 'ball'], 0.3, [1, 0, 0], 40, { from: [-5, 0.5, 0.7] }))),
  ).toEqual([crate, 29.28]);
  expect(await look((self) => self.raycast('crate', [1, 0, 0], 40, { from: [-5, 0.5, 10] }))).toBeNull();
  expect(await look((self) => self.clearance([1, 0, 0], 40, { from: [-5, 0.5, 10] }))).toBeCloseTo(9.5);
  expect(await look((self) => self.overlap('crate', 29.6).map(({ id }) => id))).toEqual([hidden, crate]);
  await expect(look((self) => self.raycast('boat', [1, 0, 0], 5))).rejects.toThrow(/boat has none/);
  expect(mesh.takeProblems()).toEqual([expect.stringMatching(/boat has none/)]);
});

test('queries go through an open portal, both ways, and stop at a shut one', async () => {
  const mesh = await meshOf(arena());
  const [eye, behind] = [await put(mesh, 'wagon', [-20, 0.5, 19]), await put(mesh, 'crate', [-20, 0.5, 23])];
  const front = await put(mesh, 'crate', [-20, 0.5, 12]);
  const ahead = (self) => [
    found(self.raycast('crate', [0, 0, 1], 40)) ?? self.clearance([0, 0, 1], 40),
    self.overlap('crate', 6).map(({ id }) => id),
  ];
  await mesh.step(2);
  expect(await as(mesh, eye, ahead)).toEqual([1, [behind]]);

  await open(mesh, 'a', [], gate);
  const inside = await mesh.spawn(`container/${room}`, 'crate', { position: [0, -1.5, 5 - 30] });
  await mesh.run(1);
  expect(await as(mesh, eye, ahead)).toEqual([
    [inside, 5.5],
    [behind, inside],
  ]);
  expect(await as(mesh, inside, (self) => found(self.raycast('crate', [0, 0, -1], 40)))).toEqual([front, 12.5]);
});

/** Aims where the client draws the runner, as a player would. */
function shoot(mesh, client, id, rewind) {
  const runner = client.get(id);
  const { origin } = client.scopePose(runner.scopeKey);
  const aim = runner.position.map((part, axis) => part + origin[axis] - client.me.latestPosition[axis]);
  return mesh.settle(client.command('shoot', { aim, rewind }));
}

async function shootingRange(latencyMs = 50, position = [-10, 0.92, 0]) {
  const mesh = await meshOf(arena());
  await mesh.move('west', 'host-1');
  await mesh.move('east', 'host-2');
  const client = await mesh.connect({ identity: 'a', latencyMs });
  await mesh.ask(`entity/${client.me.id}`, 'sys.teleport', { position });
  await mesh.run(1);
  return { mesh, client };
}

test('a rewound shot hits a runner on another host, which a plain one misses', async () => {
  const { mesh, client } = await shootingRange();
  const id = await put(mesh, 'runner', [10, 0.92, -8], { velocity: [0, 0, 8] });
  await mesh.run(0.6);
  expect([await shoot(mesh, client, id, false), await shoot(mesh, client, id, true)]).toEqual(['missed', id]);
});

test('a rewound shot hits a runner that has changed container since it was seen', async () => {
  const { mesh, client } = await shootingRange(50, [-0.5, 0.92, -15]);
  const id = await put(mesh, 'runner', [-6, 0.92, 0], { velocity: [8, 0, 0] });
  await mesh.until(async () => (await mesh.describe(id)).location.containerId === 'east');
  expect(client.get(id).position[0]).toBeLessThan(0);
  expect(await shoot(mesh, client, id, true)).toBe(id);
});

test('a rewound shot hits a runner through a door, and one that has gone through it since', async () => {
  const { mesh, client } = await shootingRange(50, [-20, 0.92, 17]);
  await open(mesh, 'a', [client.me.id], gate);
  await mesh.move(room, 'host-2');
  const inside = await mesh.spawn(`container/${room}`, 'runner', {
    position: [-5.5, -1.08, 6 - 30],
    velocity: [8, 0, 0],
  });
  await mesh.run(0.6);
  expect([await shoot(mesh, client, inside, false), await shoot(mesh, client, inside, true)]).toEqual([
    'missed',
    inside,
  ]);

  const fleeing = await put(mesh, 'runner', [-25, 0.92, 16], { velocity: [7.5, 0, 5] });
  await mesh.until(async () => (await mesh.describe(fleeing)).location.scopeKey !== '');
  expect(client.get(fleeing).scopeKey).toBe('');
  expect(await shoot(mesh, client, fleeing, true)).toBe(fleeing);
});

test('the rewind is bounded', async () => {
  const { mesh, client } = await shootingRange(400);
  const id = await put(mesh, 'runner', [10, 0.92, -16], { velocity: [0, 0, 8] });
  await mesh.run(1.5);
  expect(await shoot(mesh, client, id, true)).toBe('missed');
  const seenAt = (rewind) => (self) =>
    self.overlap('runner', 50, { rewind })[0].position[2] - self.overlap('runner', 50)[0].position[2];
  expect([await as(mesh, client.me.id, seenAt(0.2)), await as(mesh, client.me.id, seenAt(9))]).toEqual([
    expect.closeTo(-1.6, 1),
    expect.closeTo(-4, 1),
  ]);
});
