import { defineEntity, defineWorld, yaw } from 'seamline';
import { expect, test } from 'vitest';
import { z } from 'zod';
import { Predictor } from '../../client/prediction/predictor.ts';
import { loadRapier, StaticColliders } from '../../client/prediction/static-colliders.ts';
import { Stepper } from '../../client/prediction/stepper.ts';
import { loadedGeometryBytes } from '../../runtime/systems/physics/chunk-colliders.ts';
import { as, handlers, log, messages } from '../support/hall.ts';
import { meshOf } from '../support/mesh.ts';
import { heightAt, hills, hillsOf, outAndBack } from './hills.ts';

test.each([
  ['at the origin', 0],
  ['5,000 km out', 78_125],
])('%s, a predicted player runs over hills on two hosts, and finds its work when it returns', async (_, column) => {
  const mesh = await meshOf(hills({ column, size: 64 }), { hosts: 2 });
  const { worstCorrection, lowest, containers, hostChanges, isAsLeft } = await outAndBack(mesh, 260, 32);
  expect(worstCorrection).toBeLessThan(0.1);
  expect(lowest).toBeGreaterThan(0.7);
  expect(containers.size).toBeGreaterThanOrEqual(8);
  expect(hostChanges).toBeGreaterThanOrEqual(3);
  expect(isAsLeft).toEqual([true, true, true]);
});

const flat = (cell) => [hillsOf(cell, 4, () => 0)];
const steering = {
  input: z.object({ x: z.number().default(0) }),
  move: (body, { x }) => void (body.velocity = [x, 0, 0]),
};
const wilds = (geometry, more = {}) =>
  defineWorld({
    pawn: 'player',
    endless: { id: 'wild', size: [64, 99, 64], geometry },
    interest: { viewRadius: 40, exitMargin: 0 },
    unloadSeconds: 2,
    entities: {
      player: defineEntity({
        body: { radius: 0.4, height: 1.8 },
        ...steering,
        serverState: log,
        messages,
      }),
      cart: defineEntity({ body: { box: [2, 1, 3] }, interior: { size: [2, 2, 2] }, ...steering }),
      crate: defineEntity({ body: { box: [1, 1, 1] } }),
    },
    ...more,
  } as any).implement({
    firstJoin: () => ({ container: 'wild-0-0', position: [0, 30, 0] }),
    entities: { player: { messages: handlers } },
  } as any);

test('bodies that come down fast on land that nobody has seen are stopped by it, and it is freed after them', async () => {
  const before = loadedGeometryBytes();
  const mesh = await meshOf(wilds((cell) => [hillsOf(cell)]));
  const client = await mesh.connect();
  const crate = await as(mesh, client.me.id, (self) => {
    self.teleport([9000, heightAt(9000, -32) + 0.95, -32]);
    return self.spawn('crate', { position: [32, 40, 32], velocity: [0, -290, 0] });
  });
  await mesh.run(2);
  const { position } = await mesh.describe(crate);
  expect(position[1]).toBeGreaterThan(heightAt(position[0], position[2]));
  expect(client.me.position[1] - heightAt(9000, -32)).toBeCloseTo(0.92, 1);
  const drop = await as(mesh, client.me.id, (self) => self.clearance([0, -1, 0], 99, { from: [-7040, 50, 7040] }));
  expect(drop).toBeCloseTo(50 - heightAt(-7040, 7040));
  expect(loadedGeometryBytes()).toBeGreaterThan(before);
  await client.logout();
  await mesh.until(() => loadedGeometryBytes() === before, 30);
});

test.each([
  [
    'throws',
    () => JSON.parse('{').hills,
    /"wild-1-0", which therefore has no geometry and is closed to bodies: .*JSON/,
    0,
  ],
  ['gives no list', () => ({ box: [1, 1, 1] }), /"wild-1-0", which .*: Its result must be an array/, 0],
  ['gives a bad piece', (cell) => [...flat(cell), { radius: NaN }], /left out: wild-1-0\[1\]\.radius/, 1],
  ['forgets the centre', (cell) => [{ box: [99, 9, 9] }, ...flat(cell)], /"wild-1-0\[0\]" reaches beyond.*center/, 1],
])('a geometry that %s is reported, and costs no more than that', async (_, broken, message, kept) => {
  const mesh = await meshOf(
    wilds((cell) => (cell.id === 'wild-1-0' ? broken : flat)(cell)),
    { hosts: 1 },
  );
  const client = await mesh.connect({ predict: true });
  const [errors, drawn] = [[] as string[], new Map()];
  client.onError(({ message: text }) => errors.push(text));
  client.onCell(({ id, geometry }) => void drawn.set(id, geometry.length));
  client.input({});
  await mesh.run(3);
  expect(client.me.position[1]).toBeCloseTo(0.92);
  expect([drawn.get('wild-0-0'), drawn.get('wild-1-0')]).toEqual([1, kept]);
  expect([errors, mesh.takeProblems()]).toEqual([[expect.stringMatching(message)], [expect.stringMatching(message)]]);
});

test.each([
  ['throws', () => JSON.parse('{')],
  ['gives bad heights', (cell) => [hillsOf(cell, 4, () => NaN), { radius: 1, position: cell.center }]],
])('bodies are kept out of a cell whose geometry %s, and nothing in it falls', async (_, broken) => {
  const raised = (cell) => [hillsOf(cell, 4, () => (cell.column > 1 ? 9 : 0))];
  const mesh = await meshOf(wilds((cell) => (cell.id === 'wild-1-0' ? broken : raised)(cell)));
  const client = await mesh.connect({ predict: true });
  client.onError(() => {});
  const put = (position, velocity) => as(mesh, client.me.id, (self) => self.spawn('crate', { position, velocity }));
  const [thrown, within] = [await put([28, 1, 9], [20, 0, 0]), await put([64, 5, 0], [0, 0, 0])];
  client.input({ x: 12 });
  await mesh.run(4);
  expect(client.me.position).toEqual([expect.closeTo(31.58), expect.closeTo(0.92), expect.closeTo(0)]);
  expect((await mesh.describe(thrown)).position[1]).toBeCloseTo(0.5, 1);
  expect((await mesh.describe(within)).position).toEqual([64, 5, 0]);

  await as(mesh, client.me.id, (self) => self.teleport([70, 2, 0]));
  await mesh.run(1);
  expect(client.me.position[1]).toBeCloseTo(2);
  await mesh.run(2);
  expect([client.me.position[0] > 100, client.me.position[1]]).toEqual([true, expect.closeTo(9.92)]);
  expect(mesh.takeProblems()).toContainEqual(expect.stringContaining('closed to bodies'));
});

test('a body that is put under the ground is lifted onto it, unless it has a floor there', async () => {
  const cellar = (cell) => (cell.id === 'wild-0-1' ? [{ box: [9, 1, 9], position: [0, -0.5, 64] }] : []);
  const mesh = await meshOf(wilds((cell) => [hillsOf(cell, 4, () => 40), ...cellar(cell)]));
  const client = await mesh.connect({ predict: true });
  client.input({});
  const crate = await as(mesh, client.me.id, (self) => self.spawn('crate', { position: [70, 0, 0] }));
  const heights: number[] = [];
  for (const position of [undefined, [9, 0, 9], [-500, 39, 0], [0, 3, 64]]) {
    if (position) await as(mesh, client.me.id, (self) => self.teleport(position));
    await mesh.run(1.5);
    heights.push(client.me.position[1]);
  }
  expect(heights).toEqual([40.92, 40.92, 40.92, 0.92].map((y) => expect.closeTo(y)));
  expect((await mesh.describe(crate)).position[1]).toBeCloseTo(40.5, 1);
});

test.each([
  ['runs uphill', 0, 4.5, true],
  ['runs downhill', 0, -4.5, true],
  ['has jumped', 0.15, 4.5, false],
  ['is about to land', 0.15, -4.5, false],
])('a prediction that starts from a pawn that %s has its footing', async (_, height, rise, grounded) => {
  await loadRapier();
  const { world } = wilds((cell) => [hillsOf(cell, 4, (x) => x / 2)])['~model'];
  const stepper = new Stepper(world, new StaticColliders(world));
  const predictor = new Predictor(world, stepper, {} as never, () => 7, {} as never);
  const pose = { rotation: [0, 0, 0, 1], velocity: [2 * rise, rise, 0], positionAt: () => [6, 3.92 + height, 1] };
  predictor.reconcile({ kind: world.pawn, scopeKey: '', tick: 7, ...pose } as never, 7, 0, undefined);
  expect(predictor.latest.footing).toEqual({ grounded, rise: grounded ? 0 : rise });
  predictor.free();
});

test('a wide cart is driven fast over hills, and is predicted', async () => {
  const mesh = await meshOf(wilds((cell) => [hillsOf(cell)]));
  const client = await mesh.connect({ predict: true, latencyMs: 50 });
  client.input({});
  await as(mesh, client.me.id, (self) => self.drive(self.spawn('cart', { position: [0, 2, 0] })));
  await mesh.run(2);
  let worst = 0;
  client.onCorrection((metres) => (worst = Math.max(worst, metres)));
  client.input({ x: 25 });
  await mesh.run(6);
  expect(client.me.position[0]).toBeGreaterThan(140);
  expect(worst).toBeLessThan(0.1);
});

test('a page is told of the cells around its pawn, nearest first, a few in a tick, and does not flap', async () => {
  const mine = { containers: [], endless: { id: 'mine', size: [200, 99, 200], geometry: flat } };
  const mesh = await meshOf(wilds(flat, { scopes: { mine } }));
  const client = await mesh.connect();
  const [drawn, far] = [new Map(), new Set()];
  let changes = 0;
  const off = client.onCell((cell) => {
    drawn.set(cell.id, cell);
    changes++;
    return () => (drawn.delete(cell.id), changes++);
  });
  client.onCell(({ id }) => (far.add(id), () => far.delete(id)), { radius: 200 });
  await mesh.virtual.clock.runUntil(mesh.virtual.clock.now() + 1000 / 30);
  expect([drawn.size, [...drawn.keys()][0]]).toEqual([4, 'wild-0-0']);
  await mesh.run(3);
  expect([drawn.size, far.size]).toEqual([9, 61]);
  const cell = { id: 'wild--1-1', column: -1, row: 1, center: [-64, 0, 64], size: [64, 99, 64] };
  expect(drawn.get(cell.id)).toEqual({ ...cell, scopeKey: '', geometry: flat(cell) });

  const go = async (position, more = {}) => {
    await mesh.ask(`entity/${client.me.id}`, 'sys.teleport', { position, ...more });
    await mesh.run(1);
  };
  await go([32, 1, 0]);
  expect(drawn.has('wild-2-0')).toBe(true);
  const settled = changes;
  for (const x of [20, 34, 16, 32]) await go([x, 1, 0]);
  expect(changes).toBe(settled);
  await go([80, 1, 0]);
  expect(drawn.has('wild--1-0')).toBe(false);
  await go([0, 1, 0], { container: 'mine-0-0' });
  expect([...drawn.values()].map(({ id, scopeKey }) => `${scopeKey} ${id}`)).toEqual(['mine mine-0-0']);
  expect(client.me.position[1]).toBeCloseTo(0.92);
  off();
  expect([drawn.size, far.size]).toEqual([0, 9]);
  expect(() => client.onCell(() => {}, { radius: -1 })).toThrow(/radius/);
});

test('a page that asks is told of the land behind a window, and keeps its cells when it walks through', async () => {
  const mine = { containers: [], endless: { id: 'mine', size: [200, 99, 200], geometry: flat } };
  const door = { id: 'door', position: [5, 2, 0], rotation: yaw(Math.PI / 2) };
  const far = { scope: 'mine', origin: [1000, 2, 0], rotation: door.rotation };
  const yard = { id: 'yard', center: [0, 0, 0], size: [20, 20, 20], portals: [{ ...door, far }] };
  const mesh = await meshOf(wilds(flat, { scopes: { mine }, containers: [yard] }));
  const client = await mesh.connect();
  const [both, own] = [new Set(), new Set()];
  let changes = 0;
  client.onCell(({ id }) => (changes++, both.add(id), () => (changes++, both.delete(id))), { windows: true });
  client.onCell(({ id }) => (own.add(id), () => own.delete(id)));
  await mesh.run(3);
  await mesh.ask('portal/yard/door', 'sys.open', { party: client.identity, members: [client.me.id] });
  await mesh.until(() => client.windows[0]?.passable && both.has('mine-5-0'), 10);
  expect([both.size, own.size]).toEqual([10, 9]);

  const before = changes;
  client.input({ x: 4 });
  await mesh.until(() => client.me.scopeKey === 'mine', 10);
  client.input({});
  await mesh.run(1);
  expect([changes, [...own]]).toEqual([before, ['mine-5-0']]);
  await mesh.ask(`entity/${client.me.id}`, 'sys.teleport', { container: 'mine-0-0', position: [0, 1, 0] });
  await mesh.run(2);
  expect([...both]).toEqual(['mine-0-0']);
});
