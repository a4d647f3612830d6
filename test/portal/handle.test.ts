import { portalId, yaw } from 'seamline';
import { expect, test } from 'vitest';
import { as, door, hall, yard } from '../support/hall.ts';
import { meshOf } from '../support/mesh.ts';
import { near } from './terms.ts';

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
  expect(
    await withDoor(
      ({
        id,
        address,
        portalId,
        nearContainer,
        nearScope,
        nearFace,
        poseRotation,
        hasFixedFarSide,
        fixedFarScopeKey,
        links,
        linkCount,
        settings,
      }) => ({
        id,
        address,
        nearScope,
        nearFace,
        poseRotation,
        hasFixedFarSide,
        fixedFarScopeKey,
        linkCount,
        settings,
        portalId: String(portalId),
        container: nearContainer.id,
        members: links[0].members,
      }),
    ),
  ).toMatchObject({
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
