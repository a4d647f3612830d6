import { crossDepth, portalId, rotate, yaw } from 'seamline';
import { describe, expect, test } from 'vitest';
import { instanceContainerId } from '../../runtime/location/ids.ts';
import { as, door, hall, linkOf, lob, note, open, yard } from '../support/hall.ts';
import { meshOf } from '../support/mesh.ts';

const near = (expected, digits = 6) => expected.map((part) => expect.closeTo(part, digits));
const scopeOf = ({ location }) => location.scopeKey;
const steer = (mesh, id, velocity) => mesh.ask(`entity/${id}`, 'steer', velocity);
const room = (party) => instanceContainerId(`vault/${party}`, 'room');

test('the example runs as written', async () => {
  await expect(import('../../examples/first-door.ts')).resolves.toBeDefined();
});

describe('crossing', () => {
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

  test('a fast one crosses on the tick before the step that would take it through, and back if it stops short', async () => {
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

  test('it keeps its id, state and timers, and its pose and velocity turn with the link', async () => {
    const mesh = await meshOf(hall({ portal: { position: [10, 0, 0], rotation: yaw(Math.PI / 2) } }));
    await open(mesh, 'a');
    const init = {
      position: [9, 0.5, 0.25],
      velocity: [4, 0, 0],
      rotation: yaw(Math.PI / 2),
      state: { label: 'mine' },
    };
    expect(await lob(mesh, init)).toMatchObject({
      position: near([-0.25, 0.5, 3], 4),
      velocity: near([0, 0, 4], 4),
      rotation: near([0, 0, 0, 1], 5),
      state: { label: 'mine' },
      serverState: { log: ['crossed >vault/a'] },
    });
  });

  test('crossed gives the turn, and sees the entity on the far side', async () => {
    const crossed = (self, { turn, party }) =>
      note(self, `${party} ${self.location.scopeKey} ${rotate(turn, [1, 0, 0]).map(Math.round).join()}`);
    const mesh = await meshOf(hall({ portal: { rotation: yaw(Math.PI / 2) }, hooks: { crossed } }));
    await open(mesh, 'a');
    expect((await lob(mesh, { position: [-1, 0, 0], velocity: [4, 0, 0] })).serverState.log).toEqual([
      'a vault/a 0,0,1',
    ]);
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
});

describe('far sides', () => {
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
});

describe('refusal', () => {
  test('a shut door puts the entity 5 cm short, and takes only the part of its velocity that pointed through', async () => {
    const mesh = await meshOf(hall());
    const id = await mesh.spawn(yard, 'crate', { position: [0, 0, -0.1], velocity: [1, 0, 4] });
    await mesh.step(1);
    expect(await mesh.describe(id)).toMatchObject({
      position: near([0.025, 0, -crossDepth]),
      velocity: [1, 0, 0],
      serverState: { log: ['LinkNotOpen'] },
    });
  });

  test('one that keeps pushing is refused on every tick, and the hook can bounce it', async () => {
    const mesh = await meshOf(hall());
    const client = await mesh.connect();
    client.input({ z: 4 });
    const refusals = async () => (await mesh.describe(client.me.id)).serverState.log.length;
    await mesh.until(refusals);
    await mesh.step(5);
    expect(await refusals()).toBe(6);

    const bouncy = await meshOf(hall({ hooks: { refused: (self) => void (self.velocity = [0, 0, -2]) } }));
    expect((await lob(bouncy)).position[2]).toBeLessThan(-1);
  });

  test('with several links open and no party it is ambiguous, and a party’s own link counts even when closed', async () => {
    const links: unknown[] = [];
    const refused = (_, { link, reason }) => void links.push([link?.party ?? null, reason]);
    const mesh = await meshOf(hall({ hooks: { refused } }));
    for (const party of ['a', 'b']) await open(mesh, party);
    await lob(mesh);
    await mesh.ask(door, 'sys.close', { party: 'b' });
    await mesh.run(6);
    await lob(mesh, { party: 'b' });
    expect(links).toEqual([
      [null, 'AmbiguousParty'],
      ['b', 'LinkNotOpen'],
    ]);
    expect(scopeOf(await lob(mesh, { party: 'never opened' }))).toBe('vault/a');
  });

  test('by default a pawn goes by its identity, and is admitted only as a member', async () => {
    const mesh = await meshOf(hall());
    const [ann, eve] = [await mesh.connect({ identity: 'ann' }), await mesh.connect({ identity: 'eve' })];
    await open(mesh, 'ann', [ann.me.id]);
    await open(mesh, 'eve');
    for (const client of [ann, eve]) client.input({ z: 4 });
    await mesh.run(1.5);
    expect([ann.me.scopeKey, eve.me.scopeKey]).toEqual(['vault/ann', '']);
    expect((await mesh.describe(eve.me.id)).serverState.log[0]).toBe('NotAdmitted');
  });

  test('partyOf, canEnter and canLeave are the game’s to decide', async () => {
    const hooks = {
      partyOf: ({ state }) => state.label.split(' ')[0],
      canEnter: ({ state }, link) => !state.label.includes('banned') && link.state === 'Open',
      canLeave: ({ state }) => !state.label.includes('guard'),
    };
    const mesh = await meshOf(hall({ hooks }));
    for (const party of ['a', 'b']) await open(mesh, party);
    expect((await lob(mesh, { state: { label: 'b banned' } })).serverState.log).toEqual(['NotAdmitted']);
    const guard = await lob(mesh, { state: { label: 'b guard' } });
    await steer(mesh, guard.id, [0, 0, -4]);
    await mesh.run(2);
    expect(await mesh.describe(guard.id)).toMatchObject({
      position: near([0, 0, crossDepth]),
      serverState: { log: ['crossed >vault/b', 'NotAdmitted'] },
    });
  });

  test.each(['partyOf', 'canEnter'])('a %s that throws, or that tries to write, has said no', async (hook) => {
    const mesh = await meshOf(hall({ hooks: { [hook]: (self) => (self.state.label = 'meddled') } }));
    await open(mesh, 'a');
    expect(await lob(mesh)).toMatchObject({ state: { label: '' }, serverState: { log: ['NotAdmitted'] } });
    expect(mesh.takeProblems()[0]).toMatch(
      new RegExp(`${hook} failed, which counts as no: .*only in one of its own handlers`),
    );
  });

  test('an observation-only portal opens and is seen through, but admits nothing', async () => {
    const mesh = await meshOf(hall({ portal: { observationOnly: true } }));
    const client = await mesh.connect();
    await open(mesh, 'a', [client.me.id]);
    expect((await lob(mesh)).serverState.log).toEqual(['NotAdmitted']);
    expect(client.windows).toHaveLength(1);
  });

  test('while the far side’s host is down there is no destination, and the link comes back by itself', async () => {
    const mesh = await meshOf(hall());
    await open(mesh, 'a');
    await mesh.move('yard', 'host-1');
    await mesh.move(room('a'), 'host-2');
    mesh.killHost('host-2');
    const id = await mesh.spawn(yard, 'crate', { position: [0, 0, -3.8], velocity: [0, 0, 4] });
    await mesh.run(3);
    expect((await mesh.describe(id)).serverState.log).toEqual(['NoDestination']);
    expect((await linkOf(mesh, 'a')).state).toBe('Open');
    expect(scopeOf(await lob(mesh))).toBe('vault/a');
  });

  test('a closed link is a shut door from inside too, until an occupant has it reopened', async () => {
    const mesh = await meshOf(hall());
    await open(mesh, 'a');
    const { id } = await lob(mesh);
    await mesh.ask(door, 'sys.close', { party: 'a' });
    await steer(mesh, id, [0, 0, -4]);
    await mesh.run(1);
    await as(mesh, id, (self) => self.open('door', { party: 'a' }));
    await mesh.run(0.5);
    await steer(mesh, id, [0, 0, -4]);
    await mesh.run(1);
    expect((await mesh.describe(id)).serverState.log).toEqual(['crossed >vault/a', 'LinkNotOpen', 'crossed vault/a>']);
  });
});

describe('companions', () => {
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
});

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
