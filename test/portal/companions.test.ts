import { crossDepth } from 'seamline';
import { expect, test } from 'vitest';
import { as, hall, lob, open, yard } from '../support/hall.ts';
import { meshOf } from '../support/mesh.ts';
import { near, steer } from './terms.ts';

test('they cross on their leader’s tick, each at its own pose, and not on their own', async () => {
  const handovers: any[] = [];
  const mesh = await meshOf(hall(), {
    meter: { event: (event) => event.type === 'crossed' && handovers.push(mesh.now()) },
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
  expect(handovers).toEqual([handovers[0], handovers[0], handovers[0]]);
});

test('one that cannot cross is left behind, with the reason', async () => {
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
