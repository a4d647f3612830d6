// Each scene is played in one container and on cut-up worlds, and must come out the same.

import { describe, expect, test } from 'vitest';
import { as } from '../support/hall.ts';
import { layouts, whole } from './layouts.ts';
import { stage, together } from './stage.ts';

const near = (value, tolerance) =>
  typeof value === 'number'
    ? expect.closeTo(value, -Math.log10(2 * tolerance))
    : Array.isArray(value)
      ? value.map((part) => near(part, tolerance))
      : value;

/** `check` is for the one container's result, so that a scene in which nothing happens does not pass. */
function scene(name, tolerance, play, check, setting = {}) {
  describe(name, () => {
    let expected;
    test('one container', async () =>
      check((expected = await play(await stage({ containers: whole, hosts: 1 }, setting)))));
    test.each(Object.entries(layouts))('%s', async (_, layout) => {
      expected ??= await play(await stage({ containers: whole, hosts: 1 }, setting));
      expect(await play(await stage(layout, setting))).toEqual(near(expected, tolerance));
    });
  });
}

for (const side of [1, -1]) {
  scene(
    `a heavy ball from ${side > 0 ? 'the west' : 'the east'} wakes a light one, and both go on`,
    0.05,
    async ({ mesh, put, see, logOf }) => {
      const light = await put('light', [0.6 * side, 0.5, 10]);
      await mesh.run(4);
      const heavy = await put('heavy', [-6 * side, 0.5, 10], { velocity: [6 * side, 0, 0] });
      await mesh.run(2);
      return [see(heavy).velocity, see(light).velocity, (await logOf(light))[0]];
    },
    ([heavy, , first]) => expect([heavy[0] * side, first]).toEqual([expect.closeTo(5.85, 1), '+heavy']),
  );

  scene(
    `a ball that is kicked ${side > 0 ? 'east' : 'west'} with no warning passes on all of its speed`,
    0.3,
    async ({ mesh, put, see }) => {
      const [a, b] = [await put('ball', [-0.9 * side, 0.5, 10]), await put('ball', [0.9 * side, 0.5, 10])];
      await mesh.run(4);
      await as(mesh, a, (self) => void (self.velocity = [12 * side, 0, 0]));
      await mesh.run(1);
      return [see(a).velocity, see(b).velocity];
    },
    ([a, b]) => expect([a[0], b[0] * side]).toEqual(near([0, 12], 0.3)),
  );
}

scene(
  'four balls meet at a corner, and each is handed over only a few times',
  0.1,
  async (set) => {
    const corners = [
      [1, 1],
      [1, -1],
      [-1, 1],
      [-1, -1],
    ];
    const ids = await together(
      set,
      corners.map(([x, z]) => ['ball', [6 * x, 0.5, 6 * z], [-4 * x, 0, -4 * z]]),
    );
    await set.mesh.run(2.5);
    expect(set.handovers.length).toBeLessThanOrEqual(4 * corners.length);
    return ids.map((id) => set.see(id).velocity);
  },
  (velocities) => expect(velocities[0]).toEqual(near([4, 0, 4], 0.3)),
);

const pyramid = [0, 1, 2, 3].flatMap((row) =>
  Array.from({ length: 4 - row }, (_, index) => [(index - (3 - row) / 2) * 1.05 + 0.1, 0.5 + row, 0.2]),
);
const standing = async ({ mesh, bodies, handovers, simulations }) => {
  await mesh.run(6);
  const found = bodies();
  expect(new Set(found.map((body) => body.in)).size).toBe(1);
  expect(handovers.length).toBeLessThanOrEqual(2 * found.length);
  await mesh.run(30);
  expect(simulations().map(({ place }) => place.id)).toEqual([]);
  const order = ({ position: [x, y] }) => 100 * Math.round(y - 0.5) + x;
  return found.sort((a, b) => order(a) - order(b)).map(({ position }) => position);
};
const stands = (positions) => expect(positions).toEqual(near(pyramid, 0.03));

scene(
  'a stack that one handler spawns across a corner stands, sleeps and unloads',
  0.02,
  async (set) => (
    await together(
      set,
      pyramid.map((at) => ['crate', at]),
    ),
    standing(set)
  ),
  stands,
  { friction: 0.6 },
);

scene('a stack that each container populates its part of stands, sleeps and unloads', 0.02, standing, stands, {
  friction: 0.6,
  populate: (spawn) => pyramid.forEach((at) => spawn('crate', at)),
});

scene(
  'a character pushes two crates over a seam',
  0.25,
  async ({ mesh, put, see }) => {
    const crates = [await put('crate', [-2, 0.5, 10]), await put('crate', [0.7, 0.5, 10])];
    const runner = await put('runner', [-4, 0.92, 10], { velocity: [2, 0, 0] });
    await mesh.run(5);
    return crates.map((id) => see(id).position[0] - see(runner).position[0]);
  },
  (ahead) => expect(ahead).toEqual(near([0.9, 1.9], 0.1)),
  { friction: 0.6 },
);

scene(
  'a wall whose middle is two containers away, and unloaded, stops a player and a ball',
  0.05,
  async ({ mesh, put, see, logOf }) => {
    const wall = await put('wall', [2, 2, -14]);
    await mesh.run(30);
    const client = await mesh.connect();
    client.input({ x: 5 });
    const ball = await put('ball', [1, 0.5, 13], { velocity: [4, 0, 0] });
    await mesh.run(4);
    return [client.me.latestPosition[0], see(ball).velocity[0] < 0, await logOf(wall)];
  },
  ([x, hasBounced]) => expect([x, hasBounced]).toEqual([expect.closeTo(1.38, 1), true]),
  { kinds: { wall: { box: [0.4, 4, 60], type: 'kinematic' } } },
);

scene(
  'a long trigger in quiet land tells once of each body that passes through',
  0,
  async ({ mesh, put, logOf }) => {
    const zone = await put('zone', [0.2, 2, -14]);
    await mesh.run(30);
    await put('runner', [-6, 0.92, 12], { velocity: [5, 0, 0] });
    await mesh.run(3);
    await put('light', [10, 0.5, 8], { velocity: [-15, 0, 0] });
    await mesh.run(2);
    return logOf(zone);
  },
  (log) => expect(log).toEqual(['+runner', '-runner', '+light', '-light']),
  { kinds: { zone: { box: [2, 4, 60], type: 'trigger' } } },
);

scene(
  'a crate on a platform of another container stays on it through an unload, and falls when that despawns',
  0.02,
  async ({ mesh, put, see, logOf }) => {
    const platform = await put('platform', [-10, 2, 10]);
    const crate = await put('crate', [4, 3, 10]);
    await mesh.run(40);
    const log = await logOf(crate);
    await mesh.run(3);
    const before = see(crate).position[1];
    await as(mesh, platform, (self) => self.despawn());
    await mesh.run(3);
    return [log, before, see(crate).position[1]];
  },
  (result) => expect(result).toEqual(near([['+platform'], 3, 0.5], 0.02)),
  { kinds: { platform: { box: [30, 1, 4], type: 'kinematic' } } },
);

scene(
  'a thrown ball that crosses seams late is where it would have been',
  0.02,
  async (set) => {
    const [thrown, clock] = await together(set, [
      ['ball', [-15, 3, -1], [14, 4, 3]],
      ['runner', [-18, 0.92, -10], [1, 0, 0]],
    ]);
    await set.mesh.until(() => set.see(clock)?.position[0] > -15.01);
    return [set.see(thrown).position, set.see(thrown).velocity];
  },
  ([[x]]) => expect(x).toBeGreaterThan(25),
);

for (const side of [1, -1]) {
  scene(
    `a ball goes to one that is pinned in the ${side > 0 ? 'east' : 'west'}`,
    0.1,
    async ({ mesh, put, see }) => {
      const pinned = await put('ball', [0.6 * side, 0.5, 10]);
      await as(mesh, pinned, (self) => void (self.pinned = true));
      const other = await put('ball', [-5 * side, 0.5, 10], { velocity: [4 * side, 0, 0] });
      await mesh.run(2.5);
      return [see(other).velocity[0], see(pinned).velocity[0] * side];
    },
    (speeds) => expect(speeds).toEqual(near([0, 4], 0.1)),
  );
}

scene(
  'a shot at 150 m/s hits a ball that sleeps in unloaded land',
  1,
  async ({ mesh, put, logOf }) => {
    const target = await put('heavy', [0.3, 0.5, 10]);
    await mesh.run(30);
    const shot = await put('light', [-50, 0.5, 10], { velocity: [150, 0, 0] });
    await mesh.run(2);
    const speeds = [(await mesh.describe(shot)).velocity[0], (await mesh.describe(target)).velocity[0]];
    return [speeds, (await logOf(target))[0]];
  },
  (result) => expect(result).toEqual(near([[3.66, 3.66], '+light'], 1)),
);

scene(
  'a row of balls passes a knock along, over a seam',
  0.2,
  async ({ mesh, put, see }) => {
    const row: string[] = [];
    for (const x of [-4, -2.4, -0.8, 0.8, 2.4, 4]) row.push(await put('ball', [x, 0.5, 10]));
    await mesh.run(3);
    await as(mesh, row[0], (self) => void (self.velocity = [8, 0, 0]));
    await mesh.run(1.5);
    return row.map((id) => see(id).velocity[0]);
  },
  (speeds) => expect(speeds).toEqual(near([0, 0, 0, 0, 0, 8], 0.2)),
);

scene(
  'a moving platform carries a crate over two seams, and holds up a character who walks on it',
  0.15,
  async (set) => {
    const [platform, ...riders] = await together(set, [
      ['platform', [-8, 2, 10], [4, 0, 0]],
      ['crate', [-4, 3, 10], [4, 0, 0]],
      ['runner', [-4.5, 3.42, 11.4], [4, 0, 0]],
    ]);
    for (let tick = 0; tick < 270; tick++) {
      await set.mesh.step(1);
      expect(set.see(riders[1])?.position[1] ?? 3.42).toBeCloseTo(3.42, 2);
    }
    const [x] = set.see(platform).position;
    return riders.map((id) => [set.see(id).position[0] - x, set.see(id).position[1]]);
  },
  (offsets) =>
    expect(offsets).toEqual(
      near(
        [
          [4, 3],
          [3.5, 3.42],
        ],
        0.1,
      ),
    ),
  { kinds: { platform: { box: [12, 1, 4], type: 'kinematic' } }, friction: 0.6 },
);

scene(
  'a ball that is kicked through a thin trigger just over a seam sets it off',
  0,
  async ({ mesh, put, logOf }) => {
    const zone = await put('zone', [0.5, 1, 10]);
    const ball = await put('light', [-2, 0.5, 10]);
    await mesh.run(5);
    await as(mesh, ball, (self) => void (self.velocity = [25, 0, 0]));
    await mesh.run(1);
    return logOf(zone);
  },
  (log) => expect(log).toEqual(['+light', '-light']),
  { kinds: { zone: { box: [0.5, 2, 4], type: 'trigger' } } },
);

scene(
  'a player who is predicted walks over seams, in a world with long walls, and is never corrected',
  0,
  async ({ mesh, put }) => {
    await put('wall', [10, 2, 14]);
    await mesh.run(30);
    const { client } = await mesh.wire({ predict: true, latencyMs: 40 });
    const corrections: number[] = [];
    client.onCorrection((metres) => corrections.push(metres));
    client.input({ x: 6 });
    await mesh.run(10);
    return [client.me.latestPosition[0] > 45, corrections];
  },
  (result) => expect(result).toEqual([true, []]),
  { kinds: { wall: { box: [60, 4, 0.4], type: 'kinematic' } } },
);

scene(
  'a wall is told of a ball that bounces off it in another container',
  0,
  async ({ mesh, put, logOf }) => {
    const wall = await put('wall', [10, 2, -8]);
    await mesh.run(3);
    const ball = await put('ball', [4, 0.5, 12], { velocity: [7, 0, 0] });
    await mesh.run(2);
    return [await logOf(wall), await logOf(ball)];
  },
  (logs) =>
    expect(logs).toEqual([
      ['+ball', '-ball'],
      ['+wall', '-wall'],
    ]),
  { kinds: { wall: { box: [0.4, 4, 50], type: 'kinematic' } } },
);

scene(
  'a trigger is told of a character who dashes through it in another container',
  0,
  async ({ mesh, put, logOf }) => {
    const zone = await put('zone', [10, 1, -8]);
    const runner = await put('runner', [8.5, 0.92, 12]);
    await mesh.run(5);
    await as(mesh, runner, (self) => void (self.velocity = [15, 0, 0]));
    await mesh.run(1);
    return logOf(zone);
  },
  (log) => expect(log).toEqual(['+runner', '-runner']),
  { kinds: { zone: { box: [0.5, 2, 50], type: 'trigger' } } },
);
