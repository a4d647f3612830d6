import { containerKind, defineEntity, defineWorld } from 'seamline';
import { expect, test } from 'vitest';
import { sessionKey } from '../../runtime/base/actor-key.ts';
import { cellAt, cellsNear, parseCellId } from '../../runtime/schema/land.ts';
import { replayOf } from '../../transport/store/archive.ts';
import { meshOf } from '../support/mesh.ts';
import { entitiesIn, loaded, walkTo, wilds, wolfIn } from './wilds.ts';

const teleport = (mesh, id, payload) => mesh.ask(`entity/${id}`, 'sys.teleport', payload);

test('wolves that look over every border make no land, and with no player nothing runs', async () => {
  const { game, log } = wilds();
  const mesh = await meshOf(game);
  await mesh.run(5);
  expect([log.populated, await loaded(mesh)]).toEqual([[], []]);

  const client = await mesh.connect();
  await mesh.run(30);
  expect(log.populated).toEqual(['wild-0-0']);
  expect(new Set(log.thoughts)).toEqual(new Set(['wild-0-0']));
  expect(log.thoughts.length).toBeGreaterThan(55);
  expect(await loaded(mesh)).toHaveLength(9);

  await walkTo(mesh, client, 500);
  await client.logout();
  await mesh.run(15);
  log.thoughts.length = 0;
  const populated = [...log.populated];
  await mesh.run(60);
  expect([log.thoughts, log.populated, await loaded(mesh)]).toEqual([[], populated, []]);
  expect(populated).toEqual([0, 1, 2, 3, 4, 5, 6].map((column) => `wild-${column}-0`));
  expect(mesh.virtual.serving[0].node.context.placement.leases.size).toBeLessThanOrEqual(1);
});

test('land is kept as it was left, through a restart, and its timers fire when it thaws', async () => {
  const { game, log } = wilds();
  const mesh = await meshOf(game, { hosts: 1 });
  let client = await mesh.connect({ identity: 'ann' });
  await teleport(mesh, client.me.id, { container: 'wild--40000-7', position: [0, 0, 0] });
  await mesh.run(1);
  const wolf = await wolfIn(mesh, 'wild--40000-7');
  await mesh.ask(`entity/${wolf}`, 'poke');
  await client.logout();
  await mesh.drainHost('host-1');
  await mesh.addHost();
  await mesh.run(20);
  log.thoughts.length = 0;
  client = await mesh.connect({ identity: 'ann' });
  await mesh.run(0.4);
  expect(client.me.position).toEqual([-4_000_000, 0, 700]);
  expect(client.all('wolf').map(({ id, state }) => [id, state.pokes])).toEqual([[wolf, 1]]);
  expect(log.thoughts.length).toBeGreaterThan(0);
  expect(log.thoughts.length).toBeLessThan(3);
  expect(log.populated).toEqual(['wild-0-0', 'wild--40000-7']);
  expect(client.resolve(client.me.location)).toMatchObject({ center: [-4_000_000, 0, 700], size: [100, 50, 100] });
});

test('an entity that leaves the running land stops where it is seen, and goes on when a player comes', async () => {
  const { game, log } = wilds();
  const mesh = await meshOf(game);
  const client = await mesh.connect();
  const stone = await mesh.spawn('container/wild-0-0', 'stone', { velocity: [-10, 0, 0], position: [0, 900, 0] });
  await mesh.run(20);
  const { position, velocity, location } = await mesh.describe(stone);
  expect([location.containerId, velocity, log.populated]).toEqual(['wild--1-0', [-10, 0, 0], ['wild-0-0']]);
  expect(position[0]).toBeGreaterThan(-53);
  expect(await mesh.ask(`entity/${await wolfIn(mesh, 'wild-0-0')}`, 'look', 1000)).toEqual([position]);
  expect(await mesh.ask('container/wild--1-0', 'sys.describe')).toMatchObject({ frozen: true, size: [100, 50, 100] });

  await teleport(mesh, client.me.id, { position: [-40, 0, 0] });
  await mesh.run(2);
  expect((await mesh.describe(stone)).position[0]).toBeLessThan(position[0] - 15);
  expect(log.populated).toEqual(['wild-0-0', 'wild--1-0']);
});

test('mail reaches sleeping land once, and does not spread through it', async () => {
  const { game, log } = wilds();
  const mesh = await meshOf(game);
  const client = await mesh.connect();
  await walkTo(mesh, client, 800);
  const wolf = await wolfIn(mesh, 'wild-2-0');
  await mesh.run(15);
  expect(await loaded(mesh)).not.toContain('wild-2-0');
  log.thoughts.length = 0;
  for (const name of ['poke', 'howl', 'poke']) await mesh.ask(`entity/${client.me.id}`, 'tell', { to: wolf, name });
  await mesh.run(20);
  expect(await loaded(mesh)).not.toContain('wild-2-0');
  expect([(await mesh.describe(wolf)).state.pokes, log.howls]).toEqual([2, ['wild-2-0']]);
  expect(new Set(log.thoughts)).toEqual(new Set(['wild-8-0']));

  await teleport(mesh, client.me.id, { position: [100, 0, 0] });
  await mesh.until(() => log.howls.includes('wild-1-0'));
});

test('an entity keeps land awake, also over a failover, until it stops asking', async () => {
  const { game, log } = wilds();
  const mesh = await meshOf(game);
  const wolf = await mesh.spawn('container/wild-3-3', 'wolf', { position: [45, 0, 0] });
  await mesh.run(5);
  expect([log.populated, log.thoughts]).toEqual([[], []]);
  await mesh.ask(`entity/${wolf}`, 'keep', true);
  await mesh.run(2);
  mesh.killHost(await mesh.hostOf('wild-3-3'));
  await mesh.run(30);
  log.thoughts.length = 0;
  await mesh.run(2);
  expect([log.populated, [...new Set(log.thoughts)].sort()]).toEqual(Array(2).fill(['wild-3-3', 'wild-4-3']));
  await mesh.ask(`entity/${wolf}`, 'keep', false);
  await mesh.run(15);
  expect(await loaded(mesh)).toEqual([]);
});

test('nothing is kept for each cell that a player has crossed', async () => {
  const { game } = wilds({ populate: () => {} });
  const mesh = await meshOf(game, { hosts: 1 });
  const client = await mesh.connect({ identity: 'ann' });
  const { actor } = mesh.virtual.serving[0].node.work;
  const eventTypes = new Set<string>();
  actor.system.inspect(
    ({ type, actorRef, event }) => type === '@xstate.event' && actorRef === actor && eventTypes.add(event.type),
  );
  await mesh.spawn('container/wild-0-0', 'stone', { velocity: [0, 0, 80] });
  await walkTo(mesh, client, 3000);
  await mesh.run(15);
  const sizeOf = async (journal, table) => (await replayOf(mesh.virtual.store, journal)).image.get(table)!.size;
  // The player's cell, and the one before it, which is still loaded.
  expect(await sizeOf(sessionKey(client.identity), 'peers')).toBe(2);
  expect([await sizeOf('mesh', 'places'), await sizeOf('mesh', 'leases')]).toEqual([2, 9]);
  // XState caches each type of event that a machine is sent.
  expect([...eventTypes].filter((type) => type.includes('wild'))).toEqual([]);
  expect(await sizeOf('mesh', 'overhangs')).toBe(1);
  const far = { ...client.me.location, containerId: 'wild-9-900' };
  expect(client.resolve(far)).toEqual({
    id: 'wild-9-900',
    scopeKey: '',
    center: [900, 0, 90_000],
    size: [100, 50, 100],
  });
});

test('a host refuses land whose cells have changed size', async () => {
  const mesh = await meshOf(wilds().game, { hosts: 1 });
  await mesh.drainHost('host-1');
  const { game } = wilds({ endless: { id: 'wild', size: [64, 50, 64] } });
  const { ready } = mesh.virtual.addHost('next', undefined, game['~model']).node;
  await expect(mesh.settle(ready)).rejects.toThrow('"wild" is stored in cells of 100 by 100 m');
  mesh.takeProblems();
});

test('land runs ahead of a fast player', async () => {
  const { game, log } = wilds();
  const mesh = await meshOf(game);
  const client = await mesh.connect();
  client.input({ x: 200 });
  await mesh.run(5);
  const column = Math.round(client.me.position[0] / 100);
  expect(column).toBeGreaterThanOrEqual(9);
  expect(log.thoughts).toContain(`wild-${column + 2}-0`);
});

test('an authored container nests in the land, whatever its size, and freezes with it', async () => {
  const { game, log } = wilds({ containers: [{ id: 'town', center: [1000, 0, 0], size: [1200, 600, 1200] }] });
  const mesh = await meshOf(game);
  await mesh.run(10);
  expect([log.populated, log.thoughts]).toEqual([['town'], []]);
  const client = await mesh.connect();
  await walkTo(mesh, client, 450);
  expect([client.me.location.containerId, log.thoughts.includes('town')]).toEqual(['town', true]);
  await teleport(mesh, client.me.id, { position: [1000, 400, 0] });
  await mesh.until(() => client.me.location.containerId === 'wild-10-0');
});

test('a scope and each instance have land of their own', async () => {
  const size = [100, 50, 100];
  const { game, log } = wilds({
    scopes: { moon: { endless: { id: 'dust', size } } },
    templates: { mine: { endless: { id: 'rock', size } } },
    populate: (cell) => cell.spawn('stone', { position: [cell.cell.column, 0, cell.cell.row] }),
  });
  const mesh = await meshOf(game);
  const [ann, bob] = [await mesh.connect(), await mesh.connect()];
  const goTo = async (client, payload, scopeKey) => {
    await teleport(mesh, client.me.id, { ...payload, position: [0, 0, 0] });
    await mesh.until(() => client.me.scopeKey === scopeKey && client.all('stone').length === 1);
    return client.all('stone')[0];
  };
  const stateOf = async (party) => (await mesh.ask(`scope/mine/${party}`, 'sys.describe')).state;
  expect((await goTo(ann, { container: 'dust-1--2' }, 'moon')).position).toEqual([101, 0, -202]);
  const stone = await goTo(ann, { scopeKey: 'mine/ann', part: 'rock-2-0' }, 'mine/ann');
  const { id } = stone;
  expect((await goTo(bob, { scopeKey: 'mine/bob', part: 'rock-2-0' }, 'mine/bob')).id).not.toBe(id);
  expect(containerKind(ann.me.location.containerId)).toBe('Runtime');
  await walkTo(mesh, bob, 400);
  await goTo(ann, { container: 'wild-0-0' }, '');
  await mesh.run(20);
  expect([await stateOf('ann'), await stateOf('bob')]).toEqual(['Retired', 'Active']);
  expect((await goTo(ann, { scopeKey: 'mine/ann', part: 'rock-2-0' }, 'mine/ann')).id).toBe(id);
  expect(new Set(log.populated).size).toBe(log.populated.length);

  await goTo(ann, { container: 'wild-0-0' }, '');
  await mesh.run(20);
  await mesh.ask('scope/mine/ann', 'sys.discard');
  await mesh.run(1);
  expect((await goTo(ann, { scopeKey: 'mine/ann', part: 'rock-2-0', afresh: true }, 'mine/ann')).id).not.toBe(id);
});

test('a body in frozen land hangs where it is, and falls on the thaw', async () => {
  const world = defineWorld({
    tickRate: 10,
    unloadSeconds: 2,
    pawn: 'player',
    endless: { id: 'wild', size: [100, 50, 100] },
    geometry: [{ box: [400, 2, 400], position: [0, -1, 0] }],
    entities: { player: defineEntity({}), crate: defineEntity({ body: { box: [1, 1, 1] } }) },
  });
  const mesh = await meshOf(world.implement({ firstJoin: () => ({ container: 'wild-0-0' }) }));
  const crate = await mesh.spawn('container/wild-0-0', 'crate', { position: [70, 5, 0] });
  await mesh.run(15);
  expect(await loaded(mesh)).toEqual([]);
  expect((await entitiesIn(mesh, 'wild-1-0')).map(({ position }) => position)).toEqual([[70, 5, 0]]);
  await mesh.connect();
  await mesh.run(3);
  expect((await mesh.describe(crate)).position[1]).toBeCloseTo(0.5, 1);
});

test('cells are named and found, on both sides of the origin', () => {
  const land = { id: 'a-1', size: [100, 1, 50] } as const;
  expect(parseCellId('a-1--2-3')).toEqual({ prefix: 'a-1', column: -2, row: 3 });
  expect(['a--0-1', 'a-01-1', 'a-1'].map(parseCellId).map((cell) => cell?.prefix)).toEqual(Array(3).fill(undefined));
  expect(cellAt(land, [-51, 999, -24])).toEqual([-1, 0]);
  expect(cellsNear(land, [40, 0, -20], 11).join(' ')).toBe('0,0 0,-1 1,0');
});

test.each([
  [{ size: [8, 8, 100] }, 'endless.size[0]'],
  [{ id: 'wild-' }, 'no "-" at the end'],
  [{ geometry: [] }, 'endless.geometry must be a function'],
  [{ geometry: () => [] }, 'no kind has a body'],
  [{ activeRadius: 5000 }, 'over 16 cells'],
  [{ id: 'town' }, '"town-0-0" has the id of a cell'],
  [{ id: 'dust' }, 'repeats the id "dust"'],
  [{ radius: 1 }, 'activeRadius'],
])('endless: %o is refused', (change, words) => {
  const size = [100, 50, 100];
  const containers = [{ id: 'town-0-0', center: [0, 0, 0], size }];
  const scopes = { moon: { endless: { id: 'dust', size } } };
  expect(() => wilds({ endless: { id: 'wild', size, ...change }, containers, scopes })).toThrow(words);
});
