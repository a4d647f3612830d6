import { distance, rotate, yaw } from 'seamline';
import { expect, test } from 'vitest';
import { seededRandom } from '../../runtime/base/random.ts';
import { inverse, subtract } from '../../runtime/math/vector.ts';
import { arena, gate, put } from '../support/arena.ts';
import { as, hall, open } from '../support/hall.ts';
import { meadow } from '../support/meadow.ts';
import { meshOf } from '../support/mesh.ts';

/** A predicting client at 100 ms round trip. */
async function playing(game = arena(), position?) {
  const mesh = await meshOf(game, { hosts: 3 });
  const client = await mesh.connect({ identity: 'a', predict: true, latencyMs: 50 });
  if (position) await mesh.ask(`entity/${client.me.id}`, 'sys.teleport', { position });
  client.input({ x: 0, z: 0 });
  await mesh.run(1.5);
  const corrections: number[] = [];
  client.onCorrection((metres) => corrections.push(metres));
  /** Draws at 120 Hz. */
  const draw = async (seconds, frame) => {
    for (let count = 0; count < seconds * 120; count++) {
      await mesh.virtual.clock.runUntil(mesh.virtual.clock.now() + 1000 / 120);
      frame();
    }
  };
  return { mesh, client, corrections, draw };
}

test.each([
  ['a character', arena],
  ['a pawn with no body', meadow],
])('%s answers its input within two ticks, and the server agrees', async (_, game) => {
  const { mesh, client, corrections, draw } = await playing(game());
  const start = client.me.position;
  client.input({ x: 5 });
  await mesh.step(3);
  expect(client.me.position[0] - start[0]).toBeGreaterThan(0.15);
  expect(client.me.latestPosition).toEqual(start);
  await draw(3, () => {});
  client.input({ x: 0 });
  await mesh.run(1);
  expect(client.me.location.containerId).toMatch(/east|field-1/);
  expect(distance(client.me.position, (await mesh.describe(client.me.id)).position)).toBeLessThan(0.015);
  expect(corrections).toEqual([]);
});

test('walls, steps, jumps, a seam and a container’s move need no correction to speak of', async () => {
  const geometry = [
    { box: [20, 4, 1], position: [0, 2, 4] },
    { box: [3, 0.3, 3], position: [-3, 0.15, 0] },
  ];
  const { mesh, client, corrections } = await playing(arena({ geometry }), [-1, 0.92, 2]);
  const random = seededRandom('keys');
  for (let turn = 0; turn < 60; turn++) {
    const [x, , z] = client.me.position;
    client.input({
      x: Math.abs(x) > 1 ? -Math.sign(x) * 7 : random() * 14 - 7,
      z: z < 0 ? 5 : random() * 10 - 4,
      jump: random() < 0.2,
    });
    if (turn % 15 === 7)
      await mesh.ask('mesh', 'sys.move', { container: client.me.location.containerId, host: mesh.hosts[turn % 2] });
    await mesh.step(4 + Math.floor(random() * 8));
  }
  expect(client.me.epoch).toBeGreaterThan(6);
  expect(Math.max(0, ...corrections)).toBeLessThan(0.1);
});

test('a pawn goes through a turned door ahead of the server, both ways, with one crossing each and no hitch', async () => {
  const { mesh, client, corrections, draw } = await playing(
    arena({ portal: { rotation: yaw(Math.PI / 2) } }),
    [-23, 0.92, 20],
  );
  await open(mesh, 'a', [client.me.id], gate);
  await mesh.run(0.5);
  const crossings: string[] = [];
  let heading: any = [4, 0, 0];
  client.onCrossed((_, { to, turn }) => {
    heading = rotate(turn, heading);
    crossings.push(
      `${to} ${client.me.location.scopeKey === to ? 'late' : 'ahead'} ${client.windows.map(({ scopeKey }) => `sees "${scopeKey}"`).join()}`,
    );
  });
  client.input(() => ({ x: heading[0], z: heading[2] }));
  const inTown = () => {
    const { position } = client.me;
    const { origin, rotation } = client.scopePose('');
    return rotate(inverse(rotation), subtract(position, origin));
  };
  for (const direction of [1, -1]) {
    await draw(0.2, () => {});
    let before = inTown();
    await draw(1.2, () => {
      expect((inTown()[0] - before[0]) * direction).toBeCloseTo(4 / 120, 2);
      before = inTown();
    });
    heading = heading.map((part) => -part);
  }
  expect(crossings).toEqual(['vault/a ahead sees ""', ' ahead sees "vault/a"']);
  expect(Math.max(0, ...corrections)).toBeLessThan(0.02);
});

test('a shut door is predicted, and a refusal that was not is taken back smoothly', async () => {
  const { mesh, client, corrections } = await playing(arena({ hooks: { canEnter: () => false } }), [-20, 0.92, 18]);
  const crossings: string[] = [];
  client.onCrossed((_, { to }) => crossings.push(to));
  client.input({ z: 4 });
  await mesh.run(1.5);
  expect([client.me.position[2], corrections]).toEqual([expect.closeTo(19.58, 1), []]);

  await open(mesh, 'a', [client.me.id], gate);
  await mesh.run(1);
  client.input({ z: 0 });
  await mesh.run(1);
  expect([client.me.scopeKey, client.me.position[2]]).toEqual(['', expect.closeTo(19.58, 1)]);
  expect(crossings.length % 2).toBe(0);
});

test('what the client could not know is corrected smoothly, and a teleport at once', async () => {
  const { mesh, client, corrections, draw } = await playing();
  await put(mesh, 'boulder', [-6, 1, 0]);
  client.input({ x: 4 });
  let before = client.me.position;
  await draw(1.5, () => {
    expect(distance(client.me.position, before)).toBeLessThan(0.1);
    before = client.me.position;
  });
  client.input({ x: 0 });
  await mesh.run(1);
  expect(Math.max(...corrections)).toBeGreaterThan(0.1);
  expect(client.me.position[0]).toBeCloseTo(-7.42, 1);

  await mesh.ask(`entity/${client.me.id}`, 'sys.teleport', { position: [20, 0.92, 0] });
  await mesh.until(() => client.me.latestPosition[0] === 20);
  await mesh.step(1);
  expect(client.me.position[0]).toBeCloseTo(20, 2);
});

test('a rider is drawn with its carrier, and is predicted again when it gets off', async () => {
  const { mesh, client } = await playing();
  const wagon = await put(mesh, 'wagon', [-9, 0, 0], { velocity: [0, 0, -3] });
  await as(mesh, client.me.id, (self) => self.ride(wagon, [0, 1, 0]));
  await mesh.run(1);
  expect(distance(client.me.position, client.get(wagon).position)).toBeCloseTo(1, 1);
  await as(mesh, client.me.id, (self) => self.ride(null));
  client.input({ x: -4 });
  await mesh.run(1);
  expect(client.me.latestPosition[0] - client.me.position[0]).toBeGreaterThan(0.4);
});

test.each([
  ['a character', arena, gate, [-20, 0.92, 18], 5, 19.58],
  ['a slow character', arena, gate, [-20, 0.92, 19], 1, 19.58],
  ['a pawn with no body', hall, undefined, [0, 0, -2], 5, -0.05],
  ['a slow pawn with no body', hall, undefined, [0, 0, -0.5], 0.7, -0.05],
])(
  '%s whom a policy refuses is shown at the face, until it is let through',
  async (_, game, portal, start, speed, stop) => {
    let isAllowed = false;
    const hooks = { canEnter: () => isAllowed, canLeave: () => isAllowed, refused: undefined };
    const { mesh, client } = await playing(game({ hooks }), start);
    await open(mesh, 'a', [client.me.id], portal);
    await mesh.run(0.5);
    const crossings: string[] = [];
    client.onCrossed((_, { to }) => crossings.push(to));
    const push = async (z, scopeKey) => {
      isAllowed = false;
      client.input({ z });
      let ticksAstray = 0;
      for (let tick = 0; tick < 120; tick++) {
        await mesh.step(1);
        if (client.me.scopeKey !== scopeKey) ticksAstray++;
      }
      expect(ticksAstray).toBeLessThan(10);
    };
    await push(speed, '');
    expect(Math.abs(client.me.position[2] - stop)).toBeLessThan(0.05);
    expect(crossings.length).toBeLessThanOrEqual(2);
    isAllowed = true;
    await mesh.run(1.5);
    expect([client.me.scopeKey, crossings.at(-1), crossings.length % 2]).toEqual(['vault/a', 'vault/a', 1]);
    await push(-speed, 'vault/a');
    expect([client.me.scopeKey, crossings.at(-1), crossings.length % 2]).toEqual(['vault/a', 'vault/a', 1]);
  },
);

test('a member of two links is never shown in the wrong one', async () => {
  const { mesh, client } = await playing(hall());
  await as(mesh, client.me.id, (self) => void (self.party = 'foxes'));
  for (const party of ['owls', 'foxes']) await open(mesh, party, [client.me.id]);
  const crossings: string[] = [];
  client.onCrossed((_, { to }) => crossings.push(to));
  client.input({ z: 4 });
  await mesh.run(2);
  expect([crossings, client.me.scopeKey]).toEqual([['vault/foxes'], 'vault/foxes']);
});

test('a wide door that is open lets a character through beside a hatch that is shut', async () => {
  const far = { template: 'vault' };
  const portals = [
    { id: 'gate', position: [0, 2, 20], aperture: { halfWidth: 6, halfHeight: 2 }, far },
    { id: 'hatch', position: [8, 2, 20], far },
  ];
  const containers = [{ id: 'west', center: [-20, 0, 0], size: [40, 40, 100], portals }];
  const { mesh, client, corrections } = await playing(arena({ world: { containers } }), [-15, 0.92, 17]);
  await open(mesh, 'a', [client.me.id], gate);
  await mesh.run(0.5);
  client.input({ z: 4 });
  await mesh.run(2);
  expect(client.me.location.scopeKey).toBe('vault/a');
  expect(Math.max(0, ...corrections)).toBeLessThan(0.02);
});
