import { distance } from 'seamline';
import { expect, test } from 'vitest';
import { arena, put } from '../support/arena.ts';
import { as } from '../support/hall.ts';
import { meshOf } from '../support/mesh.ts';

/** A floor of 1 m squares, 5 m up in the west. `wind` gives the triangles that stand for each one. */
function floor(wind: (corners: number[], index: number) => number[]) {
  const vertices = Array.from({ length: 21 * 21 }, (_, at) => [Math.floor(at / 21) - 10, 0, (at % 21) - 10]).flat();
  const squares = Array.from({ length: 400 }, (_, at) => at + Math.floor(at / 20));
  const triangles = squares.flatMap((a) => [
    [a, a + 1, a + 21],
    [a + 1, a + 22, a + 21],
  ]);
  return { mesh: { vertices, indices: triangles.flatMap(wind) } };
}
const flat = { heights: Array.from({ length: 21 }, () => Array.from({ length: 11 }, () => 0)), size: [20, 20] };

test.each([
  ['a mesh wound upwards', floor((corners) => corners)],
  ['a mesh wound downwards', floor((corners) => corners.toReversed())],
  ['a mesh wound both ways', floor((corners, index) => ((index * 7) % 5 < 2 ? corners.toReversed() : corners))],
  ['a mesh with each triangle twice', floor((corners) => [...corners, ...corners.toReversed()])],
  ['a height field', flat],
  ['a height field upside down', { ...flat, rotation: [1, 0, 0, 0] }],
])('%s is solid from both sides, and smooth', async (_, piece) => {
  const mesh = await meshOf(arena({ geometry: [{ ...piece, position: [-20, 5, 0], friction: 0 }] }), { hosts: 1 });
  const dropped = await put(mesh, 'crate', [-20, 7, -5]);
  const thrown = await put(mesh, 'ball', [-20, 3, -8], { velocity: [0, 9, 0] });
  const slid = await put(mesh, 'crate', [-28, 5.5, 1.3], { velocity: [9, 0, 0] });
  const client = await mesh.connect({ predict: true, latencyMs: 30 });
  await mesh.ask(`entity/${client.me.id}`, 'sys.teleport', { position: [-25, 7, 6] });
  client.input({ x: 1 });
  await mesh.run(0.6);
  expect((await mesh.describe(thrown)).position[1]).toBeLessThan(4.75);
  await mesh.run(4);
  expect((await mesh.describe(dropped)).position[1]).toBeCloseTo(5.5, 1);
  // Friction is the mean of the crate's and the floor's, so it stops after 9² / (2 × 0.3 × 9.81) m, or a little less.
  expect(distance((await mesh.describe(slid)).position, [-28 + 13.76, 5.5, 1.3])).toBeLessThan(1);
  expect([client.me.position[1], client.me.latestPosition[1]]).toEqual([expect.closeTo(5.92), expect.closeTo(5.92)]);
  const clearance = (from, direction) => as(mesh, dropped, (self) => self.clearance(direction, 9, { from }));
  expect(await clearance([-15.3, 7, 8.4], [0, -1, 0])).toBeCloseTo(2);
  expect(await clearance([-15.3, 2, 8.4], [0, 1, 0])).toBeCloseTo(3);
});

test('the underside of a height field is the same surface as its top', async () => {
  const heights = [
    [0, 1, 3, 2],
    [2, 0, 1, 4],
    [1, 3, 0, 0],
  ];
  const geometry = [{ heights, size: [24, 16], position: [-20, 8, 0] }];
  const mesh = await meshOf(arena({ geometry, world: { gravity: 0 } }), { hosts: 1 });
  for (const [x, z] of [
    [-29, -6],
    [-22, 2.5],
    [-10, -2],
  ]) {
    const id = await put(mesh, 'ball', [x, 5, z]);
    const gap = await as(mesh, id, (self) => self.clearance([0, 1, 0], 20));
    await as(mesh, id, (self) => void (self.velocity = [0, 2, 0]));
    await mesh.until(async () => (await mesh.describe(id)).velocity[1] < 1.99);
    expect(Math.abs((await mesh.describe(id)).position[1] - (5 + gap - 0.32))).toBeLessThan(0.1);
  }
});

test.each([
  ['a mesh', floor((corners) => corners)],
  ['a height field', flat],
  ['a thin box', { box: [20, 0.05, 20] }],
])('a small body at speed does not pass through %s', async (_, piece) => {
  const mesh = await meshOf(arena({ geometry: [{ ...piece, position: [-20, 5, 0] }] }), { hosts: 1 });
  const ids: string[] = [];
  for (const [index, speed] of [20, 35, 60, 130, 300].entries())
    for (const [kind, z] of [
      ['ball', 0.3],
      ['crate', 4.3],
    ] as const)
      ids.push(await put(mesh, kind, [-26.2 + 3 * index, 18, z], { velocity: [0, -speed, 0] }));
  await mesh.run(1.5);
  for (const id of ids) expect((await mesh.describe(id)).position[1]).toBeGreaterThan(5.2);
});

test.each(['boulder', 'crate', 'runner'])('a small body at speed does not pass through a %s', async (kind) => {
  const mesh = await meshOf(arena(), { hosts: 1 });
  for (const [index, speed] of [60, 95, 140, 290].entries()) {
    const z = -30 + 10 * index;
    const target = await put(mesh, kind, [-20, 1, z]);
    await mesh.run(1);
    const ball = await put(mesh, 'ball', [-33.1, 0.8, z], { velocity: [speed, 0, 0] });
    await mesh.step(Math.ceil((30 * 14) / speed) + 1);
    expect((await mesh.describe(ball)).velocity[0], `${target} at ${speed} m/s`).toBeLessThan(0.75 * speed);
  }
});
