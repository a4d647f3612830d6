import { containerKind, yaw } from 'seamline';
import { expect, test } from 'vitest';
import { arena, gate, put } from '../support/arena.ts';
import { as, open } from '../support/hall.ts';
import { meshOf } from '../support/mesh.ts';

const near = (expected, digits = 3) => expected.map((part) => expect.closeTo(part, digits));
const steer = (mesh, id, velocity) => mesh.ask(`entity/${id}`, 'steer', velocity);

async function board(mesh, rider, carrier, seat?) {
  await as(mesh, rider, (self) => self.ride(carrier, seat));
  await mesh.step(3);
}

/** A player in a boat on a wagon, just east of the seam. */
async function convoy(settings = {}) {
  const mesh = await meshOf(arena(settings), { hosts: 3 });
  const client = await mesh.connect({ identity: 'a' });
  const [wagon, boat] = [await put(mesh, 'wagon', [2, 0.5, 0]), await put(mesh, 'boat', [3, 0.5, 0])];
  await mesh.ask(`entity/${client.me.id}`, 'sys.teleport', { position: [-1, 0.92, 0] });
  await mesh.run(0.5);
  await board(mesh, boat, wagon, [0, 0.5, 1]);
  await board(mesh, client.me.id, boat, [0.5, 1, 0]);
  return { mesh, client, wagon, boat, pawn: client.me.id };
}

test('a rider in a boat on a wagon goes over a seam and through a portal: they move as one, and input keeps working', async () => {
  const { mesh, client, wagon, boat, pawn } = await convoy();
  await open(mesh, 'a', [pawn], gate);
  let leaves = 0;
  for (const kind of ['wagon', 'boat', 'player']) client.onLeave(kind, () => leaves++);
  const seats = async () => [(await mesh.describe(boat)).location, (await mesh.describe(pawn)).location];

  for (const [velocity, seconds, scopeKey] of [
    [[-11, 0, 0], 2, ''],
    [[0, 0, 10], 3, 'vault/a'],
  ] as const) {
    await steer(mesh, wagon, velocity);
    for (let tick = 0; tick < seconds * 30; tick++) {
      await mesh.step(1);
      const [below, above] = [await mesh.describe(wagon), await mesh.describe(pawn)];
      expect(above.position.map((part, axis) => part - below.position[axis])).toEqual(near([0.5, 1.5, 1]));
    }
    expect(await seats()).toMatchObject([
      { scopeKey, containerId: `wagon#${wagon}`, localPosition: [0, 0.5, 1] },
      { scopeKey, containerId: `boat#${boat}`, localPosition: [0.5, 1, 0] },
    ]);
  }
  client.input({ z: 1 });
  await mesh.run(1);
  expect((await seats())[1].localPosition[2]).toBeCloseTo(1, 1);
  await mesh.run(2);
  expect((await seats())[1].localPosition).toEqual([0.5, 1, 2]);
  expect(client.me).toMatchObject({
    carrier: boat,
    location: { containerId: `boat#${boat}`, localPosition: near([0.5, 1, 2], 1) },
  });
  expect([containerKind(client.me.location.containerId), client.resolve(client.me.location).size, leaves]).toEqual([
    'Dynamic',
    [2, 2, 4],
    0,
  ]);
});

test('riders turn with their carrier, are restored with it, and leave where they stand', async () => {
  const { mesh, client, wagon, boat, pawn } = await convoy();
  await as(mesh, wagon, (self) => void (self.rotation = yaw(Math.PI / 2)));
  await mesh.step(2);
  mesh.killHost(await mesh.hostOf('east'));
  await mesh.run(4);
  expect(await mesh.describe(pawn)).toMatchObject({ carrier: boat, position: near([3, 2, -0.5]) });
  expect(await as(mesh, wagon, (self) => self.riders)).toEqual([boat]);

  const saved = await as(mesh, pawn, (self) => self.location);
  await board(mesh, pawn, null);
  await mesh.run(1);
  expect(client.me).toMatchObject({ carrier: null, latestPosition: near([3, 0.92, -0.5], 1) });
  await as(mesh, pawn, (self) => self.teleport(saved));
  await mesh.step(3);
  expect((await mesh.describe(pawn)).location).toEqual(saved);
});

test('a cycle is refused, also when both halves of it are asked for in one tick', async () => {
  const { mesh, wagon, boat } = await convoy();
  for (const carrier of [wagon, boat])
    await expect(as(mesh, wagon, (self) => self.ride(carrier))).rejects.toThrow(/which it carries or is/);
  const [one, two] = [await put(mesh, 'boat', [9, 0, 9]), await put(mesh, 'boat', [9, 0, 9])];
  await as(mesh, one, (self) => self.ride(two));
  await board(mesh, two, one);
  expect([(await mesh.describe(one)).carrier, (await mesh.describe(two)).carrier].filter(Boolean)).toHaveLength(1);
  expect(mesh.takeProblems().at(-1)).toMatch(/did not board/);
});

test('a rider that is refused holds back its whole carrier', async () => {
  const { mesh, wagon, pawn } = await convoy();
  await open(mesh, 'a', [], gate);
  await mesh.ask(`entity/${wagon}`, 'sys.teleport', { position: [-20, 0.5, 15] });
  await steer(mesh, wagon, [0, 0, 5]);
  await mesh.run(2);
  expect(await mesh.describe(wagon)).toMatchObject({
    position: near([-20, 0.5, 19.95]),
    serverState: { log: ['NotAdmitted'] },
  });
  expect((await mesh.describe(pawn)).position).toEqual(near([-19.5, 2, 20.95]));
});

test('riders get off when their carrier despawns, and a pawn when it logs out', async () => {
  const { mesh, client, wagon, boat, pawn } = await convoy();
  await mesh.ask(`entity/${wagon}`, 'sys.despawn');
  await client.logout();
  expect(await mesh.census()).toMatchObject([{ id: boat, carrier: null, position: near([2, 1, 1]) }]);
  expect((await mesh.describe(pawn)).location.containerId).toBe('east');
});
