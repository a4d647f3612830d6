import { rotate, yaw } from 'seamline';
import { expect, test } from 'vitest';
import { as, hall, lob, note, open, yard } from '../support/hall.ts';
import { meshOf } from '../support/mesh.ts';
import { near, scopeOf, steer } from './helpers.ts';

test('examples/first-door.ts runs as written', async () => {
  await expect(import('../../examples/first-door.ts')).resolves.toBeDefined();
});

test('a slow entity crosses 5 cm past the face, and comes back 5 cm short of it', async () => {
  const mesh = await meshOf(hall());
  await open(mesh, 'a');
  const id = await mesh.spawn(yard, 'crate', { position: [0, 0, -0.02], velocity: [0, 0, 0.4] });
  const trail: string[] = [];
  const follow = async (ticks) => {
    for (let tick = 0; tick < ticks; tick++) {
      await mesh.step(1);
      const seen = await mesh.describe(id);
      trail.push(`${Math.round(seen.position[2] * 100) + 0}${scopeOf(seen) ? ' in' : ''}`);
    }
  };
  await follow(4);
  await steer(mesh, id, [0, 0, -0.4]);
  await follow(6);
  expect(trail).toEqual(['0', '2', '4', '6 in', '4 in', '2 in', '0 in', '-2 in', '-4 in', '-6']);
});

test('a fast entity crosses on the tick before the step that would take it through, and back if it stops short', async () => {
  const mesh = await meshOf(hall());
  await open(mesh, 'a');
  const id = await mesh.spawn(yard, 'crate', { position: [0, 0, -1.5], velocity: [0, 0, 20] });
  await mesh.step(1);
  expect(await mesh.describe(id)).toMatchObject({ location: { scopeKey: 'vault/a' }, position: near([0, 0, -0.5]) });
  await steer(mesh, id, [0, 0, 0]);
  await mesh.step(2);
  expect(await mesh.describe(id)).toMatchObject({ location: { scopeKey: '' }, position: near([0, 0, -0.5]) });
});

test.each([
  [[1, 2, -1], 'vault/a'],
  [[-1, -2, -1], 'vault/a'],
  [[1.001, 0, -1], ''],
  [[0, 2.001, -1], ''],
])('from %j, the aperture’s edges included, it ends in %j', async (position, scopeKey) => {
  const mesh = await meshOf(hall());
  await open(mesh, 'a');
  expect(scopeOf(await lob(mesh, { position }))).toBe(scopeKey);
});

test('an entity keeps its id, state and timers, and its pose and velocity turn with the link', async () => {
  const mesh = await meshOf(hall({ portal: { position: [10, 0, 0], rotation: yaw(Math.PI / 2) } }));
  await open(mesh, 'a');
  const init = {
    position: [9, 0.5, 0.25],
    velocity: [4, 0, 0],
    rotation: yaw(Math.PI / 2),
    state: { label: 'mine' },
  };
  const id = await mesh.spawn(yard, 'crate', init);
  await as(mesh, id, (self) => self.after(1.5, 'steer', [0, 0, 0]));
  await mesh.run(1);
  expect(await mesh.describe(id)).toMatchObject({
    position: near([-0.25, 0.5, 3], 4),
    velocity: near([0, 0, 4], 4),
    rotation: near([0, 0, 0, 1], 5),
    state: { label: 'mine' },
    serverState: { log: ['crossed >vault/a'] },
  });
  await mesh.run(1);
  expect((await mesh.describe(id)).velocity).toEqual([0, 0, 0]);
});

test('crossed gives the turn, and sees the entity on the far side', async () => {
  const crossed = (self, { turn, party }) =>
    note(self, `${party} ${self.location.scopeKey} ${rotate(turn, [1, 0, 0]).map(Math.round).join()}`);
  const mesh = await meshOf(hall({ portal: { rotation: yaw(Math.PI / 2) }, hooks: { crossed } }));
  await open(mesh, 'a');
  expect((await lob(mesh, { position: [-1, 0, 0], velocity: [4, 0, 0] })).serverState.log).toEqual(['a vault/a 0,0,1']);
});

test('with turnWithFace off, the instance keeps the near scope’s axes', async () => {
  const mesh = await meshOf(hall({ portal: { rotation: yaw(Math.PI / 2), turnWithFace: false } }));
  await open(mesh, 'a');
  const inside = await lob(mesh, { position: [-1, 0, 0.5], velocity: [4, 0, 0] });
  expect(inside).toMatchObject({
    location: { scopeKey: 'vault/a' },
    position: near([3, 0, 0.5], 4),
    velocity: near([4, 0, 0], 4),
  });
  await steer(mesh, inside.id, [-4, 0, 0]);
  await mesh.run(1);
  expect(scopeOf(await mesh.describe(inside.id))).toBe('');
});

test('a face on a seam takes entities from the container next door, on another host', async () => {
  const portals = [{ id: 'door', position: [0, 0, -10], far: { template: 'vault' } }];
  const containers = [
    { id: 'yard', center: [0, 0, -10], size: [40, 40, 20] },
    { id: 'porch', center: [0, 0, 10], size: [40, 40, 20], portals },
  ];
  const mesh = await meshOf(hall({ world: { containers } }));
  await mesh.move('yard', 'host-1');
  await mesh.move('porch', 'host-2');
  expect((await lob(mesh, { position: [0, 0, 9] })).serverState.log).toEqual(['LinkNotOpen']);
  await open(mesh, 'a', [], 'portal/porch/door');
  expect(scopeOf(await lob(mesh, { position: [0, 0, 9] }))).toBe('vault/a');
});

test('an entity reads its epoch, which rises with each handover', async () => {
  const mesh = await meshOf(hall());
  await open(mesh, 'a');
  const id = await mesh.spawn(yard, 'crate', { position: [0, 0, -1] });
  const epoch = () => as(mesh, id, (self) => self.epoch);
  expect(await epoch()).toBe(0);
  await steer(mesh, id, [0, 0, 4]);
  await mesh.run(1);
  expect([await epoch(), (await mesh.describe(id)).epoch]).toEqual([1, 1]);
});
