import { portalId, yaw } from 'seamline';
import { expect, test } from 'vitest';
import { as, door, hall, yard } from '../support/hall.ts';
import { meshOf } from '../support/mesh.ts';
import { near } from './helpers.ts';

test('game code reads and drives a portal through its handle', async () => {
  const mesh = await meshOf(hall({ portal: { position: [0.00049, 0, 1.2346], rotation: [0, 2, 0, 2] } }));
  const client = await mesh.connect();
  const id = await mesh.spawn(yard, 'crate', { position: [9, 0, 9] });
  const withDoor = (script) => as(mesh, id, (self) => script(self.portal('door')));
  const pawn = client.me.id;

  expect(
    await withDoor((portal) => [
      portal.stateOf('a'),
      portal.link('a') ?? null,
      portal.close('a'),
      portal.addMember('a', pawn),
    ]),
  ).toEqual(['Closed', null, false, false]);
  await withDoor((portal) => portal.open('a'));
  expect(await withDoor((portal) => [portal.addMember('a', pawn), portal.removeObserver('a', pawn)])).toEqual([
    true,
    false,
  ]);
  await mesh.run(0.5);
  expect(await withDoor((portal) => portal.link('a'))).toMatchObject({ state: 'Open', members: [pawn], observers: [] });
  expect(await withDoor((portal) => [portal.addObserver('a', pawn), portal.removeMember('a', pawn)])).toEqual([
    true,
    true,
  ]);
  const fields = 'id address nearScope nearFace poseRotation hasFixedFarSide fixedFarScopeKey linkCount settings';
  const read = (portal) => ({
    ...Object.fromEntries(fields.split(' ').map((field) => [field, portal[field]])),
    portalId: String(portal.portalId),
    container: portal.nearContainer.id,
    members: portal.links[0].members,
  });
  expect(await withDoor(read)).toMatchObject({
    id: 'door',
    address: door,
    portalId: String(portalId('yard', 'door')),
    container: 'yard',
    nearScope: '',
    nearFace: { origin: [0, 0, 1.235], rotation: near(yaw(Math.PI / 2)) },
    poseRotation: near(yaw(Math.PI / 2)),
    hasFixedFarSide: false,
    fixedFarScopeKey: '',
    linkCount: 1,
    members: [],
    settings: {
      aperture: { halfWidth: 1, halfHeight: 2 },
      turnWithFace: true,
      bandMargin: 0.5,
      windowMargin: 8,
      windowDepth: 48,
      closeHoldSeconds: 0,
    },
  });
  await withDoor((portal) => portal.setFixedFarSide({ scope: 'plaza', origin: [1000, 0, 0] }));
  expect(await withDoor((portal) => [portal.hasFixedFarSide, portal.fixedFarScopeKey, portal.close('a')])).toEqual([
    true,
    'plaza',
    true,
  ]);
  await expect(as(mesh, id, (self) => self.portal('dor'))).rejects.toThrow(
    /"dor" is not a portal.*"portal\/yard\/door"/,
  );
  expect(mesh.takeProblems()).toHaveLength(1);
});

test('open gives the link, as the order leaves it', async () => {
  const mesh = await meshOf(hall());
  const { me } = await mesh.connect();
  const opening = (members) => as(mesh, me.id, (self) => self.portal('door').open('a', members));
  const link = { portal: 'door', address: door, party: 'a', far: { scopeKey: 'vault/a' } };
  expect(await opening([])).toMatchObject({ ...link, state: 'Preparing', wait: 'FarScopeActivating', members: [] });
  await mesh.run(1);
  expect(await opening([me.id])).toMatchObject({ ...link, state: 'Open', members: [me.id] });
});
