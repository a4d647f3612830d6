// What is loaded of geometry, and that the cuts between its parts cannot be felt.

import { defineEntity, defineWorld, distance, yaw } from 'seamline';
import { beforeAll, expect, onTestFinished, test } from 'vitest';
import { limits } from '../../runtime/base/limits.ts';
import { seededRandom } from '../../runtime/base/random.ts';
import { cubeAround } from '../../runtime/math/box.ts';
import { Landscape } from '../../runtime/systems/physics/landscape.ts';
import { loadedGeometryBytes } from '../../runtime/systems/physics/chunk-colliders.ts';
import { Group, groups, loadRapier, rapier } from '../../runtime/systems/physics/rapier.ts';
import { Terrain } from '../../runtime/systems/physics/terrain.ts';
import { trianglesIn } from '../../runtime/systems/physics/triangles.ts';
import { CellGeometry } from '../../runtime/topology/cell-geometry.ts';
import { hillsOf } from './hills.ts';

beforeAll(loadRapier);

const down = [0, -1, 0] as const;
const dynamic = groups(Group.pushable, Group.terrain | Group.underside);
const slope = (x, z) => 0.2 * x - 0.1 * z;
const rolling = (x, z) => 0.5 * Math.sin(x / 9) + 0.3 * Math.cos(z / 7) - 0.1 * x;
const square = (size, center = [0, 0, 0]): any => ({ center, size: [size, 99, size] });

function asMesh({ heights, size, position }) {
  const [vertices, indices, side] = [[] as number[], [] as number[], heights.length];
  heights.forEach((row, z) =>
    row.forEach((y, x) => {
      vertices.push((x / (side - 1) - 0.5) * size[0], y, (z / (side - 1) - 0.5) * size[1]);
      const at = z * side + x;
      if (x > 0 && z > 0) indices.push(at - side - 1, at - 1, at - side, at - 1, at, at - side);
    }),
  );
  return { mesh: { vertices, indices }, position };
}

function terrainOf(settings, origin: any = [0, 0, 0]) {
  const world = defineWorld({
    entities: { ball: defineEntity({ body: { radius: 1 } }) },
    containers: [{ id: 'box', center: [0, 0, 0], size: [9, 9, 9] }],
    ...settings,
  })['~model'];
  const cells = new CellGeometry(world);
  const landscape = new Landscape(world.physics!, cells);
  const terrain = new Terrain(landscape, '', origin, 800, { hasUndersides: true });
  onTestFinished(() => terrain.free());
  return { terrain, cells, landscape };
}
const endless = (size, geometry) => ({ endless: { id: 'wild', size: [size, 99, size], geometry } });
const forms = [
  ['height fields', (field) => field],
  ['meshes', asMesh],
] as const;

test.each(forms)('no ray gets between the %s of two cells, or between the parts of a large piece', (_, form) => {
  const random = seededRandom('cracks');
  const size = 50.3;
  for (const settings of [
    endless(size, (cell) => [form(hillsOf(cell, 30, slope))]),
    { geometry: [form(hillsOf(square(5 * size), 150, slope))] },
  ]) {
    const { terrain } = terrainOf(settings, [201.7, 0, -130.1]);
    for (let count = 0; count < 1500; count++) {
      const onLine = () => (Math.floor(random() * 16) - 8) * (size / 6) + (random() - 0.5) * 10 ** (-3 - 4 * random());
      const [x, z] = [count % 3 ? onLine() : random() * 50, count % 3 === 1 ? random() * 50 : onLine()];
      expect(terrain.clearance([x, slope(x, z) + 5, z], down, 0, 9), `${x}, ${z}`).toBeCloseTo(5, 2);
    }
  }
});

test.each(forms)('a body slides over the borders between %s as it does over one piece', (_, form) => {
  const slide = (settings, shape, speed) => {
    const { terrain } = terrainOf(settings);
    terrain.plotAt([16, 0, 16], 8);
    terrain.world.timestep = 1 / 30;
    const start = rapier.RigidBodyDesc.dynamic().setTranslation(11, rolling(11, 14.3) + 0.55, 14.3);
    const body = terrain.world.createRigidBody(start.setLinvel(speed, 0, speed / 3));
    terrain.world.createCollider(shape.setFriction(0).setCollisionGroups(dynamic), body);
    for (let step = 0; step < 240 / speed; step++) terrain.step();
    return Object.values(body.translation()) as any;
  };
  const ground = (cell) => ({ ...form(hillsOf(cell, cell.size[0] / 2, rolling)), friction: 0 });
  for (const shape of [rapier.ColliderDesc.cuboid(0.5, 0.5, 0.5), rapier.ColliderDesc.ball(0.5)]) {
    for (const speed of [4, 4.5, 6, 7, 9.5, 11, 16]) {
      const whole = slide({ geometry: [ground(square(28, [16, 0, 16]))] }, shape, speed);
      expect(whole[0]).toBeGreaterThan(17);
      for (const cut of [endless(32, (cell) => [ground(cell)]), { geometry: [ground(square(132, [16, 0, 16]))] }])
        expect(distance(slide(cut, shape, speed), whole), `at ${speed} m/s`).toBeLessThan(0.06);
    }
  }
});

test('making a new collider known does not hide the others, in a world where something moves', () => {
  const { terrain } = terrainOf({ geometry: [{ box: [99, 2, 99] }] });
  const { world } = terrain;
  const walker = world.createRigidBody(rapier.RigidBodyDesc.kinematicPositionBased());
  world.createCollider(rapier.ColliderDesc.ball(0.5).setCollisionGroups(dynamic), walker);
  for (let count = 0; count < 60; count++) {
    for (let step = 0; step < count % 4; step++) {
      walker.setNextKinematicTranslation({ x: count + step / 3, y: 3, z: 9 });
      terrain.step();
    }
    world.createCollider(rapier.ColliderDesc.ball(1).setTranslation(2 * count, 0, 70));
    terrain.reveal();
    expect(terrain.clearance([0, 5, 0], down, 0, 9)).toBeCloseTo(4);
  }
});

test('a piece that overhangs its cell is found from the next, and a long ray generates only as far as it gets', () => {
  const made: string[] = [];
  const rock = ({ center }) => ({ box: [100, 4, 4], position: [center[0] - 40, 0, 0] });
  const { terrain } = terrainOf(
    endless(64, (cell) => (made.push(cell.id), cell.id === 'wild-3-0' ? [rock(cell)] : [])),
  );
  expect(terrain.clearance([0, 0, 0], [1, 0, 0], 0, 500)).toBeCloseTo(102);
  expect(made).not.toContain('wild-5-0');
  expect(terrain.clearance([0, 0, 2.5], [1, 0, 0], 1, 500)).toBeCloseTo(102 - Math.sqrt(0.75), 1);
  expect(terrain.clearance([600, 0, 0], [-1, 0, 0], 0, 500)).toBeCloseTo(398);
  expect(new Set(made).size).toBe(made.length);
});

test('cells are generated ahead, one in a tick, and let go of when they are left behind', () => {
  let made = 0;
  const { terrain, cells } = terrainOf(endless(128, (cell) => (made++, [hillsOf(cell, 4)])));
  const before = loadedGeometryBytes();
  terrain.plotAt([0, 0, 0], 2);
  let [most, late] = [0, 0];
  for (let tick = 1; tick < 20_000; tick++) {
    const then = made;
    terrain.plotAt([tick / 2, 0, 0], 2);
    late += made - then;
    cells.buildAhead(tick);
    cells.buildAhead(tick);
    most = Math.max(most, made - then);
    if (tick % 10 === 0) terrain.prune(tick * 33);
  }
  expect([late, most, made]).toEqual([0, 1, 5 * 83]);
  expect(cells.size).toBeLessThanOrEqual(256 + 7 * 5);
  expect(terrain.world.colliders.len()).toBeLessThanOrEqual(3 * 3);
  for (const now of [1e6, 2e6]) terrain.prune(now);
  expect([terrain.isEmpty, terrain.world.colliders.len(), cells.size]).toEqual([true, 0, 256]);
  expect(loadedGeometryBytes()).toBe(before);
});

test.each(forms)('of large %s only what is near is loaded, up to a limit', (_, form) => {
  const { terrain } = terrainOf({ geometry: [{ ...form(hillsOf(square(700), 350, slope)), rotation: yaw(Math.PI) }] });
  const before = loadedGeometryBytes();
  expect(terrain.clearance([-100, 23, 0], down, 0, 9)).toBeCloseTo(3);
  const loaded = loadedGeometryBytes();
  expect(loaded - before).toBeLessThan(form === asMesh ? 1e6 : 2e5);

  const { loadedGeometryBytes: limit } = limits;
  onTestFinished(() => void Object.assign(limits, { loadedGeometryBytes: limit }));
  Object.assign(limits, { loadedGeometryBytes: loaded + 30_000 });
  expect(() => terrain.plotAt([200, -40, 0], 99)).toThrow(/geometry at \[.*\] cannot be loaded.* MiB.*add hosts/);
  expect(loadedGeometryBytes()).toBe(loaded);
  Object.assign(limits, { loadedGeometryBytes: limit });
  expect(terrain.clearance([200, -37, 0], down, 0, 9)).toBeCloseTo(3);
});

test('a mesh whose triangles all cross each other is still cut, and whole', () => {
  const vertices = Array.from({ length: 2000 }, (_, at) => [
    -50,
    at / 100,
    -50,
    50,
    at / 100,
    -50,
    0,
    at / 100,
    50,
  ]).flat();
  const indices = Array.from({ length: 6000 }, (_, at) => at);
  const { terrain, landscape } = terrainOf({ geometry: [{ mesh: { vertices, indices } }] });
  const counts = landscape.piecesIn('', cubeAround([0, 0, 0], 99)).map(({ form }: any) => form.indices.length / 3);
  expect(counts).toEqual([500, 500, 500, 500]);
  expect(terrain.clearance([0, 25, 0], down, 0, 9)).toBeCloseTo(5.01);
});

test('a cell’s mesh may be written in the scope’s own coordinates, 5,000 km out', () => {
  const geometry = ({ center: [x, , z] }) => {
    const vertices = [-32, 32].flatMap((east) => [-32, 32].flatMap((north) => [x + east, east / 8, z + north]));
    return [{ mesh: { vertices, indices: [0, 1, 2, 1, 3, 2] } }];
  };
  const { terrain, cells } = terrainOf(endless(64, geometry), [5e6, 0, 0]);
  expect(terrain.clearance([5e6 + 8.08, 5, 3], down, 0, 9)).toBeCloseTo(3.99, 3);
  expect(cells.takeErrors()).toEqual([]);
});

test('the triangles in a box are clipped to it, and face outwards', () => {
  const { landscape } = terrainOf({
    ...endless(64, (cell) => [hillsOf(cell, 8, () => 1)]),
    geometry: [
      { box: [2, 4, 6], position: [30, 10, 0], rotation: yaw(1) },
      { radius: 2, height: 6, position: [36, 20, 0] },
    ],
  });
  /** By the divergence theorem, closed surfaces give their volume, and a level one its area times its height. */
  const volumeIn = (box) => {
    const points = trianglesIn(landscape.piecesIn('', box), box);
    let volume = 0;
    for (let at = 0; at < points.length; at += 9) {
      const [ax, ay, az, bx, by, bz, cx, cy, cz] = points.subarray(at, at + 9);
      volume += (((bz - az) * (cx - ax) - (bx - ax) * (cz - az)) * (ay + by + cy)) / 6;
    }
    return volume;
  };
  expect(volumeIn({ center: [32, 0, 0], size: [20, 4, 10] })).toBeCloseTo(200);
  expect(volumeIn(cubeAround([30, 10, 0], 5))).toBeCloseTo(48);
  expect(volumeIn(cubeAround([36, 20, 0], 4)) / (Math.PI * 4 * (2 + 8 / 3))).toBeCloseTo(0.96, 1);
});
