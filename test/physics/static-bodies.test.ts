import { defineEntity, defineWorld, yaw } from 'seamline';
import { describe, expect, test } from 'vitest';
import { z } from 'zod';
import { cells, whole } from './layouts.ts';
import { site } from './site.ts';

describe.each([
  ['one container', { containers: whole, hosts: 1 }],
  ['a grid on three hosts', { containers: cells }],
])('in %s', (_, layout) => {
  test('a long wall stops a monster, a crate and a ray, far from its middle, until it is switched off', async () => {
    const { mesh, put, block, act, at } = await site(layout);
    const wall = await block([1, 2, -15], [60, 4, 0.2], yaw(Math.PI / 2));
    const wolf = await put('wolf', [-3, 0.52, 8], { velocity: [4, 0, 0] });
    const crate = await put('crate', [-3, 0.5, 12], { velocity: [40, 0, 0] });
    await mesh.run(2);
    expect((await at(wolf))[0]).toBeCloseTo(0.48, 2);
    expect((await at(crate))[0]).toBeLessThan(0.41);
    expect((await mesh.describe(crate)).serverState.log).toContain(`+${wall}`);

    await put('crate', [5, 0.5, 5]);
    const look = (self) => [
      self.clearance([1, 0, 0], 20, { from: [-4, 0.5, 5] }),
      self.raycast('crate', [1, 0, 0], 20, { from: [-4, 0.5, 5] })?.kind,
      self.raycast(['crate', 'block'], [1, 0, 0], 20, { from: [-4, 0.5, 5] })?.kind,
    ];
    expect(await act(wolf, look)).toEqual([expect.closeTo(4.9, 3), undefined, 'block']);
    await act(wall, (self) => void (self.solid = false));
    await mesh.run(1);
    expect(await act(wolf, look)).toEqual([20, 'crate', 'crate']);
    expect((await at(wolf))[0]).toBeGreaterThan(3);
  });

  test('obstacles lists what a new piece would overlap, and not what it would only meet', async () => {
    const { mesh, put, block, act } = await site(layout);
    const wall = await block([-10, 1, 10], [30, 2, 0.2]);
    const wolf = await put('wolf', [3, 0.52, 13]);
    await mesh.run(0.5);
    const ask = (position, rotation?) =>
      act(wolf, (self) =>
        self.obstacles('block', { position, rotation, state: { size: [8, 2, 0.2] } }).map(({ id }) => id),
      );
    expect(await ask([9, 1, 10])).toEqual([]);
    expect(await ask([8.9, 1, 10])).toEqual([wall]);
    expect(await ask([3, 3, 10])).toEqual([]);
    expect(await ask([3, 1, 12], yaw(Math.PI / 2))).toEqual([wolf, wall]);
  });
});

test.each([
  ['despawns', (self) => self.despawn()],
  ['is switched off', (self) => void (self.solid = false)],
  ['shrinks', (self) => void (self.state.size = [2, 0.2, 2])],
  ['turns', (self) => void (self.rotation = yaw(Math.PI / 2))],
  ['is teleported', (self) => self.teleport([-50, 3, -30])],
])('what sleeps on a floor stays there when it is loaded again, and falls when the floor %s', async (_, change) => {
  const { mesh, put, block, act, at, running } = await site({ hosts: 2, world: { tickRate: 15, unloadSeconds: 2 } });
  const floor = await block([-10, 3, 10], [40, 0.2, 4]);
  const [crate, wolf] = [await put('crate', [6, 3.6, 10]), await put('wolf', [8, 3.62, 10])];
  await mesh.run(15);
  expect(running()).toEqual([]);
  await at(crate);
  await mesh.run(1);
  expect([(await at(crate))[1], (await at(wolf))[1]]).toEqual([expect.closeTo(3.6, 1), expect.closeTo(3.62, 2)]);
  await mesh.run(15);
  await act(floor, change);
  await mesh.run(2);
  const heights = running().flatMap(({ entities }) =>
    [crate, wolf].flatMap((id) => entities.byId.get(id)?.position[1] ?? []),
  );
  expect(heights).toEqual([expect.closeTo(0.5, 1), expect.closeTo(0.52, 2)]);
});

test('a monster that sleeps on a floor in its own container falls when that goes', async () => {
  const { mesh, put, block, act, at } = await site({ containers: whole, hosts: 1 });
  const [floor, wolf] = [await block([0, 3, 0], [4, 0.2, 4]), await put('wolf', [0, 3.62, 0])];
  await block([40, 3, 0], [4, 0.2, 4]);
  await mesh.run(1);
  expect(await mesh.describe(wolf)).toMatchObject({ asleep: true, position: [0, expect.closeTo(3.62, 3), 0] });
  await act(floor, (self) => self.despawn());
  await mesh.run(1);
  expect((await at(wolf))[1]).toBeCloseTo(0.52, 2);
});

test('a predicted player meets walls, stairs, a ramp and a floor over a seam, with a view of 2 m', async () => {
  const { mesh, block, join, at, draw } = await site({ world: { interest: { viewRadius: 2, exitMargin: 1 } } });
  for (let step = 0; step < 8; step++) await block([-5 + step / 2, step / 8 + 0.125, 10], [0.5, step / 4 + 0.25, 3]);
  await block([4.75, 1.9, 30], [12, 0.2, 44]);
  await block([12.7, 2.5, 10], [4.2, 0.2, 3], [0, 0, Math.sin(0.15), Math.cos(0.15)]);
  await block([14.5, 4, -15], [0.2, 8, 60]);
  const { client, corrections } = await join();
  client.input({ x: 6 });
  let furthest = -Infinity;
  await draw(5, () => (furthest = Math.max(furthest, client.me.position[0])));
  const [x, y] = await at(client.me.id);
  expect([x, furthest]).toEqual([expect.closeTo(13.98, 2), expect.closeTo(13.98, 2)]);
  expect(y).toBeGreaterThan(3.8);
  client.input({ x: -6, z: -1 });
  await mesh.run(4);
  expect((await at(client.me.id))[1]).toBeCloseTo(0.92, 2);
  expect(corrections).toEqual([]);
});

test('a player who slides along one long wall, turned or not, never sinks in or is corrected', async () => {
  const { mesh, block, join, at } = await site();
  await block([0, 2, 12], [60, 4, 0.2]);
  await block([0, 2, 0], [60, 4, 0.2], yaw(0.1));
  const { client, corrections } = await join();
  for (let lap = 0; lap < 8; lap++) {
    client.input({ x: lap % 2 ? -7 : 7, z: lap < 4 ? 2 + lap : -1 - lap });
    await mesh.run(3.5);
    const [x, , z] = await at(client.me.id);
    expect(z).toBeCloseTo(lap < 4 ? 11.48 : 0.52 / Math.cos(0.1) - x * Math.tan(0.1), 2);
  }
  expect(corrections).toEqual([]);
});

test('a wall that a player watches in another scope is not in their way', async () => {
  const { mesh, act, join } = await site({
    world: { scopes: { attic: { containers: [{ id: 'loft', center: [0, 0, 0], size: [60, 20, 60] }] } } },
  });
  const door = await mesh.spawn('container/loft', 'door', { position: [-5, 1.5, 10] });
  const { client, corrections } = await join();
  await act(client.me.id, (self) => self.watch(door));
  await mesh.until(() => client.get(door));
  client.input({ x: 6 });
  await mesh.run(1.5);
  expect([client.me.position[0] > -1, corrections]).toEqual([true, []]);
});

test('a ray finds a floor that it meets at half a degree', async () => {
  const { put, block, act } = await site({ containers: whole, hosts: 1 });
  await block([20, 2, 0], [60, 0.2, 4]);
  const eye = await put('director', [0, 2.5, 0]);
  expect(await act(eye, (self) => self.raycast('block', [100, -1, 0], 50)?.distance)).toBeCloseTo(40, 2);
});

test('solid is undone with its handler, reaches pages, and outlasts a crash', async () => {
  const { mesh, put, act, join, at } = await site();
  const door = await put('door', [2, 1.5, 10]);
  const { client, corrections } = await join();
  const seen: boolean[] = [];
  client.onChange('door', ({ solid }) => seen.push(solid));
  const slam = (self) => {
    self.solid = false;
    throw new Error('jammed');
  };
  await expect(act(door, slam)).rejects.toThrow('jammed');
  expect(mesh.takeProblems()).toHaveLength(1);
  expect(await act(door, (self) => self.solid)).toBe(true);
  await act(door, (self) => void (self.solid = false));
  await mesh.run(0.5);
  client.input({ x: 6 });
  await mesh.run(2.5);
  expect((await at(client.me.id))[0]).toBeGreaterThan(4);
  client.input({});
  expect([seen, corrections]).toEqual([[false], []]);

  mesh.killHost(await mesh.hostOf(client.get(door).location.containerId));
  await mesh.run(4);
  expect(await act(door, (self) => self.solid)).toBe(false);
  expect((await join('b')).client.get(door).solid).toBe(false);
  await act(door, (self) => void (self.solid = true));
  await mesh.run(0.5);
  corrections.length = 0;
  client.input({ x: -6 });
  await mesh.run(2);
  expect((await at(client.me.id))[0]).toBeCloseTo(2.52, 2);
  expect(corrections).toEqual([]);
});

test.each([
  ['a wall', [-9, 2, 10], [0.3, 4, 8], 0.92],
  ['a wall that grazes', [-8.6, 2, 10], [0.3, 4, 8], 0.92, -9.17],
  ['a block', [-9, 2, 10], [9, 4, 9], 0.92],
  ['a knee-high floor', [-9, 0.3, 10], [4, 0.6, 4], 1.52],
])('%s that is built on a player neither traps nor flings them', async (_, position, size, height, x = -9) => {
  const { mesh, block, join, at } = await site({ containers: whole, hosts: 1 });
  const { client, corrections } = await join();
  await block(position, size);
  await mesh.run(1);
  expect(await at(client.me.id)).toEqual([x, height, 10].map((metres) => expect.closeTo(metres, 2)));
  corrections.length = 0;
  client.input({ x: -4 });
  await mesh.run(1.5);
  expect((await at(client.me.id))[0]).toBeLessThan(-14);
  client.input({ x: 4 });
  await mesh.run(3);
  expect((await at(client.me.id))[0]).toBeCloseTo(position[0] - size[0] / 2 - 0.42, 1);
  expect(corrections).toEqual([]);
});

test('a floor that is built over a seam holds from its first tick, through its handover', async () => {
  const { mesh, put, act, running } = await site();
  const director = await put('director', [-3, 0, 10]);
  const wolf = await act(director, (self) => {
    self.spawn('block', { position: [5, 3, 10], state: { size: [20, 0.2, 4] } });
    return self.spawn('wolf', { position: [-3, 3.62, 10] });
  });
  for (let tick = 0; tick < 90; tick++) {
    await mesh.step(1);
    expect(running().flatMap(({ entities }) => entities.byId.get(wolf)?.position[1] ?? [])[0]).toBeCloseTo(3.62, 2);
  }
});

test('a base of 2,000 pieces takes no step at rest, and gives a player in it no correction', async () => {
  const { mesh, put, act, join, running, at } = await site({ world: { unloadSeconds: 60 } });
  await act(await put('director', [-1, 0, 1]), (self) => {
    for (let piece = 0; piece < 2000; piece++) {
      const [x, z] = [2 * (piece % 40) - 40, 2 * Math.floor((piece % 1000) / 40) - 24];
      const isWall = piece >= 1000 && z % 8 === 4;
      const [y, size] = isWall ? [1.7, [2, 3, 0.2]] : [piece < 1000 ? 0.1 : 3.3, [2, 0.2, 2]];
      self.spawn('block', { position: [x, y, z], state: { size } });
    }
  });
  await mesh.run(8);
  expect(running().reduce((sum, { entities }) => sum + entities.byId.size, 0)).toBe(2001);
  const isAtWork = ({ entities, systems }) =>
    entities.awakeCount > 0 || systems.some((it) => it.isBusy || it.hasChores);
  expect(running().filter(isAtWork)).toEqual([]);
  expect(running().filter(({ entities }) => entities.physics)).toEqual([]);

  const { client, corrections } = await join();
  for (const input of [{ x: 6, z: 2 }, { x: 6, z: -3 }, { x: -7 }]) {
    client.input(input);
    await mesh.run(3);
  }
  expect(await at(client.me.id)).toEqual([expect.closeTo(6, -1), expect.closeTo(1.12, 2), expect.closeTo(4.52, 1)]);
  expect(corrections).toEqual([]);
});

test('a state that gives no valid shape is refused, wherever it is written', async () => {
  const { mesh, block, put, act } = await site({ containers: whole, hosts: 1 });
  await expect(block([0, 0, 0], [70, 1, 1])).rejects.toThrow('70.01 m from corner to corner, and body.maxSize is 64');
  const wall = await block([0, 0, 0], [4, 1, 1]);
  await expect(act(wall, (self) => void (self.state.size = [-1, 1, 1]))).rejects.toThrow('block.body.shape(state).box');
  const director = await put('director', [0, 0, 0]);
  await expect(act(director, (self) => void (self.borrow(wall).state.size = [99, 1, 1]))).rejects.toThrow('maxSize');
  await expect(act(wall, (self) => void (self.velocity = [1, 0, 0]))).rejects.toThrow('static, so it cannot move');
  await expect(put('door', [0, 0, 0], { velocity: [1, 0, 0] })).rejects.toThrow('static, so it cannot move');
  await expect(act(director, (self) => void (self.solid = false))).rejects.toThrow('Only a static body');
  expect((await mesh.describe(wall)).state.size).toEqual([4, 1, 1]);
  expect(mesh.takeProblems()).toHaveLength(4);
});

test('a declaration that cannot work is refused', () => {
  const worldOf = (kind) => defineWorld({ entities: { wall: defineEntity(kind) }, containers: whole } as any);
  const shape = () => ({ radius: 1 });
  expect(() => worldOf({ state: z.object({}), body: { shape } })).toThrow("only as { type: 'static', shape");
  expect(() => worldOf({ body: { type: 'static', shape } })).toThrow('entities.wall.state must be declared');
  expect(() =>
    worldOf({ body: { type: 'static', radius: 1 } }).implement({ entities: { wall: { touched() {} } } } as any),
  ).toThrow('is static, so it has no touched hook');
});
