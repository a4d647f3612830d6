import { yaw } from 'seamline';
import { expect, test } from 'vitest';
import { as, door, hall, lob, open, yard } from '../support/hall.ts';
import { meshOf } from '../support/mesh.ts';
import { near, room, scopeOf, steer } from './helpers.ts';

test('each party has its own instance, and an entity takes its party’s link', async () => {
  const mesh = await meshOf(hall());
  for (const party of ['a', 'b/c .*>%']) await open(mesh, party);
  expect(scopeOf(await lob(mesh, { party: 'a' }))).toBe('vault/a');
  expect((await lob(mesh, { party: 'b/c .*>%' })).location).toMatchObject({
    scopeKey: 'vault/b/c .*>%',
    containerId: room('b/c .*>%'),
  });
});

test.each([
  ['plaza', [1000, 0, 0], 'square'],
  ['', [60, 0, 0], 'yard'],
])('a fixed far side in the scope %j carries an offset and a turn, both ways', async (scope, origin, containerId) => {
  const mesh = await meshOf(hall({ portal: { far: { scope, origin, rotation: yaw(Math.PI) } } }));
  await open(mesh, 'all');
  const there = await lob(mesh, { position: [0.5, 0, -1] });
  expect(there).toMatchObject({
    location: { scopeKey: scope, containerId },
    position: near([origin[0] - 0.5, 0, -3]),
    velocity: near([0, 0, -4]),
  });
  await steer(mesh, there.id, [0, 0, 4]);
  await mesh.run(1);
  expect(await mesh.describe(there.id)).toMatchObject({
    location: { containerId: 'yard' },
    position: near([0.5, 0, -1]),
  });
});

test('setFixedFarSide redirects the links opened after it', async () => {
  const mesh = await meshOf(hall());
  await open(mesh, 'before');
  await mesh.ask(door, 'sys.setFixedFarSide', { scope: 'plaza', origin: [1000, 0, 0] });
  await open(mesh, 'after');
  expect([scopeOf(await lob(mesh, { party: 'before' })), scopeOf(await lob(mesh, { party: 'after' }))]).toEqual([
    'vault/before',
    'plaza',
  ]);
  await expect(mesh.ask(door, 'sys.setFixedFarSide', { scope: 'moon', origin: [0, 0, 0] })).rejects.toThrow(
    /"moon", which is no scope.*"plaza"/,
  );
});

test('of two doors into one instance, an entity leaves by the one that it came in by', async () => {
  const portals = [-20, 20].map((x, index) => ({
    id: ['door', 'other'][index],
    position: [x, 0, 0],
    far: { template: 'vault' },
  }));
  const mesh = await meshOf(
    hall({ world: { containers: [{ id: 'yard', center: [0, 0, 0], size: [200, 40, 200], portals }] } }),
  );
  await open(mesh, 'a');
  await open(mesh, 'a', [], 'portal/yard/other');
  for (const x of [-20, 20]) {
    const { id } = await lob(mesh, { position: [x, 0, -1] });
    await steer(mesh, id, [0, 0, -4]);
    await mesh.run(1);
    expect((await mesh.describe(id)).position).toEqual(near([x, 0, -1]));
  }
});

test('a second portal with the same id is ignored and logged', async () => {
  const portals = [0, 20].map((x) => ({ id: 'door', position: [x, 0, 0], far: { template: 'vault' } }));
  const mesh = await meshOf(
    hall({ world: { containers: [{ id: 'yard', center: [0, 0, 0], size: [200, 40, 200], portals }] } }),
  );
  expect(mesh.takeProblems()).toEqual([expect.stringMatching(/second portal with the id "door", which is ignored/)]);
  expect(await mesh.ask(yard, 'sys.describe')).toMatchObject({ portals: ['door'], ignoredPortals: ['door'] });
  expect(await lob(mesh, { position: [20, 0, -1] })).toMatchObject({
    position: near([20, 0, 3]),
    serverState: { log: [] },
  });
});

test('a redirected portal keeps its old far face for as long as a link through it is live', async () => {
  const mesh = await meshOf(hall({ portal: { far: { scope: 'plaza', origin: [1000, 0, 0] } } }));
  await open(mesh, 'a');
  const old = await lob(mesh, { party: 'a' });
  await steer(mesh, old.id, [0, 0, 0]);
  await mesh.ask(door, 'sys.setFixedFarSide', { scope: 'plaza', origin: [1020, 0, 0] });
  await open(mesh, 'b');
  const fresh = await lob(mesh, { party: 'b' });
  await steer(mesh, fresh.id, [0, 0, 0]);
  expect([old.position, fresh.position]).toEqual([near([1000, 0, 3]), near([1020, 0, 3])]);
  for (const { id } of [old, fresh]) {
    await steer(mesh, id, [0, 0, -4]);
    await mesh.run(1);
    expect((await mesh.describe(id)).location.containerId).toBe('yard');
  }

  const walkThrough = async (x) => {
    const id = await mesh.spawn('container/square', 'crate', { position: [x, 0, 3], velocity: [0, 0, -4] });
    await mesh.run(2);
    const { position, serverState } = await mesh.describe(id);
    return [position[2], serverState.log];
  };
  for (const party of ['a', 'b']) await mesh.ask(door, 'sys.close', { party });
  await mesh.run(1);
  expect(await walkThrough(0)).toEqual([expect.closeTo(-5), []]);
  expect(await walkThrough(20)).toEqual([expect.closeTo(0.05), ['LinkNotOpen']]);
  await mesh.ask(door, 'sys.setFixedFarSide', { scope: '', origin: [60, 0, 0] });
  await mesh.run(1);
  expect(await walkThrough(20)).toEqual([expect.closeTo(-5), []]);
});

test('every container reads the far side that was set last, before any link opens and after a crash', async () => {
  const mesh = await meshOf(hall());
  const id = await mesh.spawn('container/square', 'crate', { position: [9, 0, 9] });
  const read = () => as(mesh, id, (self) => [self.portal(door).hasFixedFarSide, self.portal(door).fixedFarScopeKey]);
  expect(await read()).toEqual([false, '']);
  for (const scopes of [['plaza'], ['', 'plaza', ''], ['plaza', '', 'plaza']]) {
    await as(mesh, id, (self) => {
      for (const scope of scopes) self.portal(door).setFixedFarSide({ scope, origin: [1000, 0, 0] });
    });
    await mesh.run(1);
    expect(await read()).toEqual([true, scopes.at(-1)]);
  }
  await mesh.move('yard', 'host-2');
  mesh.killHost('host-2');
  await mesh.run(5);
  expect(await read()).toEqual([true, 'plaza']);
});
