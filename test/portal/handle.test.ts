import { portalId, yaw } from 'seamline';
import { expect, test } from 'vitest';
import { as, door, hall, linkOf, open, yard } from '../support/hall.ts';
import { meshOf } from '../support/mesh.ts';
import { near, steer } from './terms.ts';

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

test('open gives the link, as the order leaves it', async () => {
  const mesh = await meshOf(hall());
  const { me } = await mesh.connect();
  const opening = (members) => as(mesh, me.id, (self) => self.portal('door').open('a', members));
  const link = { portal: 'door', address: door, party: 'a', far: { scopeKey: 'vault/a' } };
  expect(await opening([])).toMatchObject({ ...link, state: 'Preparing', wait: 'FarScopeActivating', members: [] });
  await mesh.run(1);
  expect(await opening([me.id])).toMatchObject({ ...link, state: 'Open', members: [me.id] });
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

test('a late member’s wait is ClientWarming, on a link that stays open', async () => {
  const changes: unknown[] = [];
  const mesh = await meshOf(hall({ hooks: { linkChanged: (_, { state, wait }) => void changes.push([state, wait]) } }));
  let loaded;
  const content = new Promise((resolve) => (loaded = resolve));
  const { me } = await mesh.connect({ loadContent: () => content });
  await open(mesh, 'a');
  await mesh.ask(door, 'sys.addMember', { party: 'a', pawn: me.id });
  await mesh.run(1);
  expect(changes.at(-1)).toEqual(['Open', 'ClientWarming']);
  loaded();
  await mesh.run(1);
  expect(changes.at(-1)).toEqual(['Open', null]);
});

test('canObserve is given the pawn and the door’s address, and asked again of one who was elsewhere', async () => {
  const portals = [{ id: 'door', position: [0, 0, 0], far: { template: 'vault' } }];
  const containers = ['yard', 'keep'].map((id, index) => ({
    id,
    center: [300 * index, 0, 0],
    size: [200, 40, 200],
    portals,
  }));
  const keep = 'portal/keep/door';
  const asked: unknown[] = [];
  const canObserve = (_, { address }, { entity }) => {
    asked.push([address, entity?.identity]);
    return entity?.identity === 'ann';
  };
  const mesh = await meshOf(hall({ hooks: { canObserve }, world: { containers } }));
  const { me } = await mesh.connect({ identity: 'ann' });
  expect((await open(mesh, 'a', [me.id])).observers).toEqual([me.id]);
  expect((await open(mesh, 'a', [me.id], keep)).observers).toEqual([]);
  await mesh.ask(`entity/${me.id}`, 'sys.teleport', { position: [300, 0, -5] });
  await mesh.run(1);
  expect((await linkOf(mesh, 'a', keep)).observers).toEqual([me.id]);
  expect(asked).toEqual([
    [door, 'ann'],
    [keep, undefined],
    [keep, 'ann'],
  ]);
});
