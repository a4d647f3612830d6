// What happens to bodies at a seam when they cannot be gathered, and what they cost when nothing happens.

import { grid } from 'seamline';
import { expect, test } from 'vitest';
import { maxGathered } from '../../runtime/systems/physics/gathering.ts';
import { onStore } from '../support/faults.ts';
import { as } from '../support/hall.ts';
import { cells } from './layouts.ts';
import { stage } from './stage.ts';

const energyOf = (bodies) =>
  bodies.reduce((sum, { entity, velocity }) => sum + (entity.kind.body.mass * Math.hypot(...velocity) ** 2) / 2, 0);

test('balls that are pinned on two sides of a seam never gain energy from each other', async () => {
  for (const [kind, speed] of [
    ['ball', 4],
    ['heavy', 9],
  ] as const) {
    const { mesh, put, bodies, see } = await stage({ containers: cells, hosts: 3 });
    const ids = [await put(kind, [-3, 0.5, 10]), await put('ball', [3, 0.5, 10])];
    for (const id of ids) await as(mesh, id, (self) => void (self.pinned = true));
    await as(mesh, ids[0], (self) => void (self.velocity = [speed, 0, 0]));
    await as(mesh, ids[1], (self) => void (self.velocity = [-4, 0, 0]));
    const before = energyOf(bodies());
    for (let tick = 0; tick < 60; tick++) {
      await mesh.step(1);
      expect(energyOf(bodies())).toBeLessThan(before * 1.001);
      expect(see(ids[0]).position[0]).toBeLessThan(see(ids[1]).position[0]);
    }
  }
});

test.each([
  [maxGathered - 1, 1],
  [maxGathered + 64, 2],
])('a pile of %d that a ball hits is in %d containers, and gains no energy', async (count, containers) => {
  const halves = grid({ id: 'c', cells: [2, 1], size: [100, 60, 200], center: [0, 0, 0] });
  const populate = (spawn) => {
    for (let index = 0; index < count; index++)
      spawn('light', [1.1 * ((index % 24) - 11.5), 0.5, 1.1 * Math.floor(index / 24)]);
  };
  const { mesh, put, bodies, handovers } = await stage({ containers: halves, hosts: 2 }, { populate });
  await mesh.run(2);
  expect(new Set(bodies().map((body) => body.in)).size).toBe(containers);
  await put('heavy', [-15, 0.5, 11], { velocity: [12, 0, 0] });
  for (let tick = 0; tick < 60; tick++) {
    await mesh.step(1);
    expect(energyOf(bodies())).toBeLessThan((200 * 12 ** 2 * 1.001) / 2);
  }
  expect(bodies().some(({ position, velocity }) => position[0] > 1 && velocity[0] > 0.1)).toBe(true);
  expect(handovers.length).toBeLessThan(1.2 * count);
});

test('a ball waits for one whose host has died, and they meet after the failover', async () => {
  const { mesh, put, see } = await stage({ containers: cells, hosts: 3 });
  const [a, b] = [await put('ball', [-2, 0.5, 10]), await put('ball', [2, 0.5, 10])];
  const [west, east] = [see(a).in, see(b).in];
  await mesh.move(west, 'host-2');
  await mesh.move(east, 'host-3');
  await mesh.run(3);
  mesh.killHost('host-3');
  await as(mesh, a, (self) => void (self.velocity = [4, 0, 0]));
  await mesh.run(5);
  expect([see(a).velocity[0], see(b).velocity[0]]).toEqual([expect.closeTo(0, 1), expect.closeTo(4, 1)]);
});

test('a ball waits 2 s for one that cannot be handed over, and then meets it as an obstacle', async () => {
  let stall: Promise<never> | undefined;
  const wrap = onStore((store) => ({ append: (...args) => stall ?? store.append(...args) }));
  const { mesh, put, see } = await stage({ containers: cells, hosts: 3, wrap });
  const a = await put('ball', [-6, 0.5, 10]);
  await put('ball', [1, 0.5, 10]);
  await as(mesh, a, (self) => void (self.pinned = true));
  await mesh.run(3);
  await as(mesh, a, (self) => void (self.velocity = [4, 0, 0]));
  stall = new Promise(() => {});
  const track: { x: number; speed: number }[] = [];
  for (let tick = 0; tick < 150; tick++) {
    await mesh.step(1);
    track.push({ x: see(a).position[0], speed: see(a).velocity[0] });
  }
  const stillAt = track.findIndex(({ x }, tick) => x === track[tick + 1]?.x);
  const movesAt = track.findIndex(({ x }, tick) => tick > stillAt && x !== track[stillAt].x);
  expect(movesAt - stillAt - 1).toBe(60);
  expect(track[movesAt - 1].speed).toBeCloseTo(4);
  expect(Math.max(...track.map(({ x }) => x))).toBeLessThan(0.15);
  expect(track.at(-1)!.speed).toBeCloseTo(-4, 1);
});

test('loading a container whose bodies sleep loads no other, and moves none of them', async () => {
  const populate = (spawn) => {
    for (const { center } of cells) {
      for (const y of [0.5, 1.5]) spawn('crate', [center[0] + 8, y, center[2] + 8]);
      spawn('runner', [center[0] - 8, 0.92, center[2]]);
    }
  };
  const kinds = { wall: { box: [1, 4, 30], type: 'kinematic' } };
  const { mesh, bodies, simulations } = await stage(
    { containers: cells, hosts: 2 },
    { populate, kinds, friction: 0.6 },
  );
  await mesh.run(4);
  const before = bodies().filter((body) => body.in === cells[8].id);
  await mesh.run(30);
  expect(simulations()).toEqual([]);
  await mesh.describe(before[0].id);
  await mesh.run(5);
  expect(simulations().map(({ place }) => place.id)).toEqual([cells[8].id]);
  expect(bodies().map(({ position }) => position)).toEqual(before.map(({ position }) => position));
});
