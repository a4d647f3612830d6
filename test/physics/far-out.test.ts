import { defineEntity, defineWorld, distance } from 'seamline';
import { expect, test } from 'vitest';
import { subtract } from '../../runtime/math/vector.ts';
import { arena, west } from '../support/arena.ts';
import { as } from '../support/hall.ts';
import { meshOf } from '../support/mesh.ts';

const side = 1e6;
const vast = [
  {
    id: 'west',
    center: [0, 0, 0],
    size: [side, 400, side],
    portals: [{ id: 'gate', position: [0, 50, 0], far: { template: 'vault' } }],
  },
];
const small = [{ ...vast[0], size: [100, 400, 100] }];
const corners = [-1, 1].flatMap((x) => [-1, 1].flatMap((z) => [(x * side) / 2, 0, (z * side) / 2]));
const field = (count) => ({
  heights: Array.from({ length: count }, () => new Float32Array(count)),
  size: [side, side],
});
const slab = { box: [side, 2, side], position: [0, -1, 0] };
const worldOf = (containers, ground, more = {}) => arena({ world: { containers, geometry: [ground], ...more } });

/** The same few bodies at each of the places, all at once. Gives where each ends, from its place. */
async function play(game, places) {
  const mesh = await meshOf(game, { hosts: 1 });
  const cast = [
    ['ball', [0, 0.25, 0], [0.6, 0, 0]],
    ['crate', [-3, 0.5, 4], [8, 0, 0]],
    ['crate', [2, 0.5, 8], [0, 0, 0]],
    ['crate', [2, 1.5, 8], [0, 0, 0]],
    ['runner', [0, 0.92, -4], [0.6, 0, 0]],
    ['ball', [-2, 0.25, -8], [3, 0, 0]],
    ['ball', [2, 0.25, -8], [-1, 0, 0]],
  ] as const;
  const ids: string[][] = [];
  for (const [x, z] of places) {
    ids.push([]);
    for (const [kind, at, velocity] of cast)
      ids.at(-1)!.push(await mesh.spawn(west, kind, { position: [x + at[0], at[1], z + at[2]], velocity }));
  }
  await mesh.run(4);
  return Promise.all(
    places.map(([x, z], index) =>
      Promise.all(ids[index].map(async (id) => subtract((await mesh.describe(id)).position, [x, 0, z]))),
    ),
  );
}

test.each([
  ['a box', vast, slab],
  ['a mesh', vast, { mesh: { vertices: corners, indices: [0, 1, 2, 1, 3, 2] } }],
  ['a coarse height field', vast, field(2)],
  ['a fine height field', vast, field(1001)],
])(
  'on %s, bodies far apart in one container, or at a tile’s border, move as they do at its centre',
  async (_, containers, ground) => {
    const places = [
      [0, 0],
      [5000, 0],
      [-499_000, 499_000],
      [256, 768],
      [256 + 512 * 100 + 16, -20],
    ];
    const [centre, ...others] = await play(worldOf(containers, { ...ground, friction: 0 }), places);
    expect(centre[4]).toEqual([expect.closeTo(2.4, 1), expect.closeTo(0.92), expect.closeTo(-4)]);
    for (const ends of others)
      ends.forEach((end, index) => expect(distance(end, centre[index]), `body ${index}`).toBeLessThan(0.03));
  },
);

test('outside every container, a body and a predicted player keep their speed through tile after tile', async () => {
  const mesh = await meshOf(worldOf(small, { ...slab, friction: 0 }), { hosts: 1 });
  const start = 512 * 900 + 250;
  const client = await mesh.connect({ predict: true, latencyMs: 50 });
  await mesh.ask(`entity/${client.me.id}`, 'sys.teleport', { position: [start, 0.92, 9] });
  client.input({ x: 0 });
  const id = await mesh.spawn(west, 'ball', { position: [start, 0.25, 0] });
  await mesh.run(2);
  const corrections: number[] = [];
  client.onCorrection((metres) => corrections.push(metres));
  client.input({ x: 6 });
  await as(mesh, id, (self) => void (self.velocity = [200, 0, 0]));
  await mesh.run(6);
  client.input({ x: 0 });
  expect(await mesh.describe(id)).toMatchObject({
    location: { containerId: '' },
    position: [expect.closeTo(start + 1200, 0), expect.closeTo(0.25), expect.closeTo(0)],
  });
  await mesh.run(1);
  expect(distance(client.me.position, [start + 36, 0.92, 9])).toBeLessThan(0.21);
  expect(distance(client.me.position, (await mesh.describe(client.me.id)).position)).toBeLessThan(0.015);
  expect(corrections).toEqual([]);
});

test('a row of bodies that touch, longer than a tile’s geometry reaches, stays on the ground', async () => {
  const mesh = await meshOf(worldOf(vast, slab), { hosts: 1 });
  const ids: string[] = [];
  for (let x = 200; x < 900; x += 4) ids.push(await mesh.spawn(west, 'boulder', { position: [x, 1, 0] }));
  await mesh.run(2);
  for (const id of ids) expect((await mesh.describe(id)).position[1]).toBeCloseTo(1, 1);
});

test('a body that plays on far beyond its container still has the ground', async () => {
  const geometry = [{ box: [60, 2, 10], position: [200, -1, 0] }];
  const mesh = await meshOf(arena({ world: { geometry } }), { hosts: 1 });
  const id = await mesh.spawn(west, 'crate', { position: [0, 5, 0] });
  await as(mesh, id, (self) => {
    self.pinned = true;
    self.velocity = [110, 9, 0];
  });
  await mesh.until(async () => (await mesh.describe(id)).position[0] > 190);
  await as(mesh, id, (self) => void (self.velocity = [0, 0, 0]));
  await mesh.run(2);
  expect(await mesh.describe(id)).toMatchObject({
    location: { containerId: 'west' },
    position: [expect.any(Number), expect.closeTo(0.5, 1), expect.closeTo(0, 1)],
  });
});

test.each([
  [{ radius: 1 }, [{ radius: 50_000 }], /geometry\[0\] reaches more than 16000 m.*Use a mesh/],
  [{ box: [9000, 1, 9000], type: 'trigger' }, [], /thing\.body reaches more than 1024 m.*"west" is over 2048 m/],
])('a shape that f32 cannot keep right is refused (%#)', (body, geometry, message) => {
  const containers = [{ id: 'west', center: [0, 0, 0], size: [9000, 9, 9] }];
  expect(() =>
    defineWorld({ entities: { thing: defineEntity({ body } as any) }, containers, geometry } as any),
  ).toThrow(message);
});
