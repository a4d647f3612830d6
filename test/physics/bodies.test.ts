import { execFileSync } from 'node:child_process';
import { defineEntity, defineWorld } from 'seamline';
import { expect, test } from 'vitest';
import { arena, put } from '../support/arena.ts';
import { as } from '../support/hall.ts';
import { meshOf } from '../support/mesh.ts';

const near = (expected, digits = 1) => expected.map((part) => expect.closeTo(part, digits));
const logOf = async (mesh, id) => (await mesh.describe(id)).serverState.log;

test('a world with no bodies never loads Rapier', () => {
  const script = `
    const instantiate = WebAssembly.instantiate;
    let loads = 0;
    WebAssembly.instantiate = (...args) => (loads++, instantiate(...args));
    const { defineEntity, defineWorld } = await import('seamline');
    const { createTestMesh } = await import('seamline/testing');
    for (const body of [undefined, { radius: 1 }]) {
      const world = defineWorld({ entities: { p: defineEntity({ body }) }, pawn: 'p', containers: [{ id: 'a', center: [0, 0, 0], size: [9, 9, 9] }] });
      await (await createTestMesh(world.implement({ firstJoin: () => ({ container: 'a' }) }))).connect({ predict: true });
      console.log(loads > 0);
    }`;
  expect(execFileSync(process.execPath, ['--input-type=module', '-e', script]).toString().split('\n')).toEqual([
    'false',
    'true',
    '',
  ]);
});

test.each([
  [{ body: { box: [1, 1, 1], radius: 1 } }, [], /needs one shape/],
  [{ body: { radius: 1, height: 1 } }, [], /height must be a number from 2/],
  [{}, [{ box: [1, 1, 1] }], /no kind has a body/],
  [
    { body: { radius: 1 } },
    [{ mesh: { vertices: [0, 0, 0, 1, 0, 0, 0, 0, 1], indices: [0, 1, 3] } }],
    /geometry\[0\]\.mesh\.indices\[2\]/,
  ],
  [{ body: { radius: 1 } }, [{ heights: [[0, 0], [0]], size: [1, 1] }], /all of one length/],
])('a mistake in a body or in geometry is refused (%#)', (kind, geometry, message) => {
  const containers = [{ id: 'a', center: [0, 0, 0], size: [1, 1, 1] }];
  expect(() => defineWorld({ entities: { thing: defineEntity(kind as any) }, containers, geometry } as any)).toThrow(
    message,
  );
});

test.each([
  ['box', { box: [4, 2, 4], position: [-10, 1, -10] }, 2],
  ['sphere', { radius: 50, position: [-10, -47, -10] }, 3],
  ['capsule', { radius: 5, height: 14, position: [-10, -3, -10] }, 4],
  ['mesh', { mesh: { vertices: [-9, 0, -9, -9, 0, 9, 9, 0, 0], indices: [0, 1, 2] }, position: [-10, 5, -10] }, 5],
  [
    'height field',
    {
      heights: [
        [6, 6, 0],
        [6, 6, 0],
        [0, 0, 0],
      ],
      size: [16, 16],
      position: [-6, 0, -6],
    },
    6,
  ],
])('a crate falls onto a %s, and sleeps there', async (_, piece, top) => {
  const mesh = await meshOf(arena({ geometry: [piece] }), { hosts: 1 });
  const id = await put(mesh, 'crate', [-10, top + 1, -10]);
  await mesh.run(5);
  expect(await mesh.describe(id)).toMatchObject({
    position: near([-10, top + 0.5, -10]),
    velocity: [0, 0, 0],
    asleep: true,
  });
});

test('a height field’s rows run along z, and its columns along x', async () => {
  const mesh = await meshOf(
    arena({
      geometry: [
        {
          heights: [
            [1, 2, 3],
            [4, 5, 6],
          ],
          size: [20, 10],
          position: [-20, 0, -20],
        },
      ],
    }),
    { hosts: 1 },
  );
  const id = await put(mesh, 'wagon', [-20, 10, -20]);
  const heightAt = (x, z) => as(mesh, id, (self) => 10 - self.clearance([0, -1, 0], 20, { from: [x, 10, z] }));
  expect([await heightAt(-29.99, -24.99), await heightAt(-10.01, -24.99), await heightAt(-29.99, -15.01)]).toEqual(
    near([1, 3, 4]),
  );
});

test('a body slides over the seam with no bump, and keeps its velocity and spin through that and a crash', async () => {
  const mesh = await meshOf(arena({ world: { gravity: 9.81 } }), { hosts: 3 });
  const id = await put(mesh, 'ball', [-3, 0.25, 0], { velocity: [3, 0, 0] });
  await as(mesh, id, (self) => void (self.spin = [0, 2, 0]));
  const flying = await put(mesh, 'crate', [-3, 15, 10], { velocity: [6, 10, 0] });
  await as(mesh, flying, (self) => void (self.spin = [1, 0, 0]));
  for (let tick = 0; tick < 45; tick++) {
    await mesh.step(1);
    expect((await mesh.describe(id)).position[1]).toBeCloseTo(0.25, 1.7);
  }
  mesh.killHost(await mesh.hostOf('east'));
  expect(await as(mesh, flying, (self) => [self.location.containerId, self.velocity[0], ...self.spin])).toEqual([
    'east',
    ...near([6, 1, 0, 0], 3),
  ]);
  expect((await mesh.describe(id)).location.containerId).toBe('east');
});

test('a crate rests across a seam, on crates that are on both sides of it', async () => {
  const mesh = await meshOf(arena());
  expect(await mesh.hostOf('west')).not.toBe(await mesh.hostOf('east'));
  const below = [await put(mesh, 'crate', [-0.51, 0.5, 0]), await put(mesh, 'crate', [0.51, 0.5, 0])];
  await mesh.run(0.5);
  const top = await put(mesh, 'crate', [0.05, 1.52, 0]);
  await mesh.run(8);
  expect(await mesh.describe(top)).toMatchObject({ position: near([0.05, 1.5, 0]), asleep: true });
  for (const id of below)
    expect(await mesh.describe(id)).toMatchObject({ position: [expect.any(Number), ...near([0.5, 0])], asleep: true });
});

test('a character climbs a step, slides along a wall, jumps, and is stopped by what is not pushable', async () => {
  const geometry = [
    { box: [4, 0.3, 4], position: [-10, 0.15, 4] },
    { box: [1, 4, 40], position: [-13, 2, 0] },
  ];
  const mesh = await meshOf(arena({ geometry }));
  const client = await mesh.connect();
  const after = async (input, seconds) => {
    client.input(input);
    await mesh.run(seconds);
    return client.me.latestPosition;
  };
  expect(await after({ z: 4 }, 1.1)).toEqual([expect.closeTo(-10, 2), expect.closeTo(1.22, 1), expect.closeTo(4, 0)]);
  const [x, y, z] = await after({ x: -4, z: -4 }, 2);
  expect([x, y, z < -2]).toEqual([...near([-12.08, 0.92]), true]);
  expect((await after({ jump: true }, 0.5))[1]).toBeGreaterThan(2);
  expect((await after({}, 1))[1]).toBeCloseTo(0.92, 1);
  await put(mesh, 'boulder', [-8, 1, client.me.latestPosition[2]]);
  expect((await after({ x: 4 }, 2))[0]).toBeCloseTo(-9.42, 1);
});

test('a player pushes a crate over the seam and on', async () => {
  const mesh = await meshOf(arena());
  const client = await mesh.connect();
  const id = await put(mesh, 'crate', [-8, 0.5, 0]);
  client.input({ x: 2 });
  await mesh.run(7);
  const { position, location } = await mesh.describe(id);
  expect([location.containerId, client.me.location.containerId]).toEqual(['east', 'east']);
  expect(position[0]).toBeGreaterThan(client.me.latestPosition[0]);
});

test('a trigger on the seam, and a contact, each tell once when they begin and once when they end', async () => {
  const mesh = await meshOf(arena());
  const zone = await put(mesh, 'zone', [-0.5, 2, 0]);
  const runner = await put(mesh, 'runner', [-6, 0.92, 0], { velocity: [4, 0, 0] });
  const ball = await put(mesh, 'ball', [-3, 1, 10], { velocity: [3, 0, 0] });
  await mesh.run(3);
  expect((await mesh.describe(runner)).location.containerId).toBe('east');
  expect(await logOf(mesh, zone)).toEqual(['+runner', '-runner']);
  await as(mesh, ball, (self) => void (self.velocity = [0, 8, 0]));
  await mesh.run(0.5);
  expect(await logOf(mesh, ball)).toEqual(['+ground', '-ground']);
});

test('a crate that is wedged between two characters comes to rest, and one that only drifts keeps on', async () => {
  const mesh = await meshOf(arena({ world: { tickRate: 10 } }));
  const crate = await put(mesh, 'crate', [10, 0.5, 0], { rotation: [0, 0.1, 0, 1] });
  for (const x of [9.27, 10.73]) await put(mesh, 'runner', [x, 0.92, 0]);
  const ball = await put(mesh, 'ball', [20, 0.25, 0], { velocity: [0, 0, 0.5] });
  await mesh.run(10);
  const [before, rolled] = [await mesh.describe(crate), await mesh.describe(ball)];
  await mesh.run(5);
  expect(await mesh.describe(crate)).toMatchObject({ position: before.position, velocity: [0, 0, 0] });
  expect((await mesh.describe(ball)).position[2]).toBeGreaterThan(rolled.position[2] + 0.5);
});

test('a wedged crate’s neighbour may despawn on the very tick that the crate is to be put to sleep', async () => {
  for (let ticks = 27; ticks < 42; ticks++) {
    const mesh = await meshOf(arena({ world: { tickRate: 10 } }), { hosts: 1 });
    await put(mesh, 'crate', [10, 0.5, 0], { rotation: [0, 0.1, 0, 1] });
    await put(mesh, 'runner', [9.27, 0.92, 0]);
    const runner = await put(mesh, 'runner', [10.73, 0.92, 0]);
    await mesh.step(ticks);
    await as(mesh, runner, (self) => self.despawn());
    await mesh.step(2);
    expect(mesh.takeProblems()).toEqual([]);
  }
});
