import { crossDepth } from 'seamline';
import { expect, test } from 'vitest';
import { as, hall, lob, open, yard } from '../support/hall.ts';
import { meshOf } from '../support/mesh.ts';
import { near, steer } from './helpers.ts';

test('companions cross on their leader’s tick, each at its own pose, and not on their own', async () => {
  const crossedAt: any[] = [];
  const mesh = await meshOf(hall(), {
    meter: { event: (event) => event.type === 'crossed' && crossedAt.push(mesh.now()) },
  });
  await open(mesh, 'a');
  const behind = await mesh.spawn(yard, 'crate', { position: [3, 0, -4] });
  const ahead = await mesh.spawn(yard, 'crate', { position: [0.5, 0, -0.5] });
  const leader = await mesh.spawn(yard, 'crate', { position: [0, 0, -3] });
  await as(mesh, leader, (self) => void (self.companions = [behind, ahead]));
  await steer(mesh, ahead, [0, 0, 4]);
  await mesh.run(1);
  expect(await mesh.describe(ahead)).toMatchObject({ location: { scopeKey: '' }, serverState: { log: [] } });

  await steer(mesh, leader, [0, 0, 4]);
  await mesh.run(1);
  expect(await mesh.describe(behind)).toMatchObject({
    location: { scopeKey: 'vault/a' },
    position: near([3, 0, -4]),
  });
  expect(await mesh.describe(ahead)).toMatchObject({
    location: { scopeKey: 'vault/a' },
    position: near([0.5, 0, -crossDepth]),
  });
  expect(crossedAt).toEqual([crossedAt[0], crossedAt[0], crossedAt[0]]);
});

test('a companion that cannot cross is left behind, with the reason', async () => {
  let companions: string[] = [];
  const hooks = {
    resolveCompanions: ({ state }) => (state.label === 'leader' ? companions : []),
    canEnter: ({ state }) => state.label !== 'banned',
  };
  const mesh = await meshOf(hall({ hooks }));
  await open(mesh, 'a');
  const pinned = await mesh.spawn(yard, 'crate', { position: [2, 0, -2] });
  await as(mesh, pinned, (self) => void (self.pinned = true));
  const outside = await mesh.spawn(yard, 'crate', { position: [102, 0, 0] });
  const inside = (await lob(mesh)).id;
  const banned = await mesh.spawn(yard, 'crate', { position: [-2, 0, -2], state: { label: 'banned' } });
  companions = [pinned, outside, inside, banned];

  const reasons = ['Pinned', 'NotSimulated', 'OtherScope', 'NotAdmitted'].map((reason) => `left behind: ${reason}`);
  expect((await lob(mesh, { state: { label: 'leader' } })).serverState.log).toEqual([...reasons, 'crossed >vault/a']);
  expect((await mesh.describe(banned)).position).toEqual([-2, 0, -2]);
});

/** A wide door, a hatch beside it, and a seam that runs `seamAt` before them. */
function gatehouse(seamAt, resolveCompanions) {
  const at = (x) => [x, 0, -50 - seamAt];
  const portals = [
    { id: 'door', position: at(0), aperture: { halfWidth: 6, halfHeight: 3 }, far: { template: 'vault' } },
    { id: 'hatch', position: at(8), far: { template: 'vault' } },
  ];
  const containers = [
    { id: 'south', center: [0, 0, seamAt - 50], size: [100, 20, 100] },
    { id: 'yard', center: [0, 0, seamAt + 50], size: [100, 20, 100], portals },
  ];
  return hall({ hooks: { resolveCompanions }, world: { containers } });
}

test.each([
  ['nearer to another portal', -40, 5, false],
  ['just past a seam', -1, 0, false],
  ['just before a seam', 0.01, 0, false],
  ['just past a seam, when each names the other', -1, 0, true],
])('companions that the crossed portal names go with their leader, %s', async (_, seamAt, x, isMutual) => {
  const ids: string[] = [];
  const mesh = await meshOf(gatehouse(seamAt, ({ id }) => (isMutual || id === ids[0] ? ids : [])));
  await open(mesh, 'a');
  for (const z of [-5, -7])
    ids.push(await mesh.spawn(yard, 'crate', { position: [x, 0, z - 50 - seamAt], velocity: [0, 0, 3] }));
  await mesh.run(3);
  for (const id of ids) {
    const { serverState, epoch } = await mesh.describe(id);
    expect(serverState.log).toEqual(['crossed >vault/a']);
    expect(epoch).toBeLessThanOrEqual(3);
  }
});
