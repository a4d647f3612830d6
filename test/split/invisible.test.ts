import { limits } from 'seamline';
import { expect, test } from 'vitest';
import { caves, mouth, walkInto, walkOut } from '../land/caves.ts';
import { wilds } from '../land/wilds.ts';
import { as as inHall, hall, lob, open } from '../support/hall.ts';
import { meshOf } from '../support/mesh.ts';
import { as, idsOf, middle, town, townBox, townOf, withSplits } from './town.ts';

const holderOf = (mesh, id) => Object.entries<string[]>(mesh.holdings()).find(([, ids]) => ids.includes(id))?.[0];

test('a split and a merge change no location, populate nothing, and show a client no leave and no event', async () => {
  const events: any[] = [];
  const mesh = await townOf({ meter: { event: (event) => event.type === 'handover' && events.push(event) } });
  const client = await mesh.connect();
  const ids = await mesh.crowd({ kind: 'stone' });
  await mesh.run(1);
  const left: string[] = [];
  client.onLeave('stone', ({ id }) => left.push(id));
  const seen = async () => ({
    rules: await Promise.all(ids.map((id) => as(mesh, id, (self) => [self.location, self.resolve(self.location)]))),
    client: ids.map((id) => [client.get(id).location, client.resolve(client.get(id).location)]),
    near: await as(mesh, ids[0], (self) => self.near('stone', 200).length),
    scripts: idsOf(await mesh.entitiesIn()),
  });
  const before = await seen();
  events.length = 0;

  await mesh.split();
  await mesh.split('town#3');
  const pieces = ['town#0', 'town#1', 'town#2', 'town#30', 'town#31', 'town#32', 'town#33'];
  expect(Object.keys(mesh.holdings()).sort()).toEqual(pieces);
  expect(await seen()).toEqual(before);
  expect(await mesh.ask(town, 'sys.describe')).toMatchObject({ ...townBox, entities: 17, players: 1 });
  const corner = { center: [middle[0] + 48, 0, middle[2] + 48], size: [32, 40, 32] };
  expect(await mesh.pieces()).toContainEqual(expect.objectContaining({ id: 'town#33', ...corner, state: 'Running' }));
  expect(new Set((await mesh.pieces()).map(({ host }) => host)).size).toBe(2);

  await mesh.merge();
  expect(Object.keys(mesh.holdings())).toEqual(['town']);
  expect(await seen()).toEqual(before);
  expect([left, events, mesh.log.populated]).toEqual([[], [], ['town']]);
  await mesh.run(10);
  const { splits, overhangs } = mesh.virtual.tables;
  expect([...splits.rows.keys(), ...overhangs.rows.keys(), ...mesh.virtual.tables.leased()].join()).not.toContain('_p');
});

test('scripts are told of each entity once, while a crowd runs between pieces', async () => {
  const mesh = await townOf();
  const ids = await mesh.crowd({ side: 6, metres: 40, at: [-25, -25], velocity: [8, 0, 7] });
  await mesh.ask('mesh', 'sys.split', { container: 'town' });
  for (let tick = 0; tick < 70; tick++) {
    if (tick === 45) await mesh.ask('mesh', 'sys.merge', { container: 'town' });
    // Begun between the two halves of a handover.
    const asked = Promise.all([mesh.entitiesIn(), mesh.ask(town, 'sys.describe')]);
    const [entities, { entities: count }] = await asked;
    expect([idsOf(entities), count]).toEqual([ids, ids.length]);
    await mesh.step(1);
  }
  expect(new Set(ids.map((id) => mesh.log.ticks.get(id))).size).toBe(1);
});

test('spawns, teleports and saved locations lead to the same places in a container that is split', async () => {
  const mesh = await townOf();
  await mesh.split();
  const client = await mesh.connect({ identity: 'ann' });
  const stone = await mesh.spawn(town, 'stone', { position: [-30, 0, 30] });
  const child = await as(mesh, stone, (self) => self.spawn('stone', { position: [middle[0] + 9, 0, middle[2] - 9] }));
  const saved = await as(mesh, stone, (self) => self.location);
  await as(mesh, stone, (self) => self.teleport('town', [-40, 0, -40]));
  await as(mesh, client.me.id, (self) => self.teleport(saved));
  await mesh.run(1);
  await client.logout();
  const again = await mesh.connect({ identity: 'ann' });
  await mesh.run(1);
  const where = async (id) => [holderOf(mesh, id), (await mesh.describe(id)).location.localPosition];
  expect(await Promise.all([stone, child, again.me.id].map(where))).toEqual([
    ['town#0', [-40, 0, -40]],
    ['town#1', [9, 0, -9]],
    ['town#2', [-30, 0, 30]],
  ]);
  await expect(as(mesh, stone, (self) => self.teleport('town#0', [0, 0, 0]))).rejects.toThrow('There is no container');
  expect(mesh.takeProblems()).toHaveLength(1);

  // One that was born in a piece is still reached when the piece has merged and unloaded.
  await mesh.merge();
  await mesh.run(10);
  await mesh.ask(`entity/${child}`, 'poke');
  expect((await mesh.describe(child)).state.pokes).toBe(1);
});

test('a nested container, a pinned entity and a rider keep their locations', async () => {
  const hut = { id: 'hut', center: [middle[0] + 30, 0, middle[2]], size: [10, 10, 10] };
  const mesh = await townOf({ world: { containers: [townBox, hut] } });
  await mesh.split();
  const walker = await mesh.spawn(town, 'walker', { position: [15, 0, 2] });
  const pinned = await mesh.spawn(town, 'walker', { position: [50, 0, 20] });
  const cart = await mesh.spawn(town, 'cart', { position: [-10, 0, -20], velocity: [5, 0, 0] });
  const rider = await mesh.spawn(town, 'stone', { position: [-10, 0, -20] });
  await as(mesh, rider, (self) => self.ride(cart, [1, 0, 0]));
  await as(mesh, walker, (self) => void (self.velocity = [5, 0, 0]));
  await as(mesh, pinned, (self) => void Object.assign(self, { pinned: true, velocity: [5, 0, 0] }));
  const trail: string[] = [];
  for (let second = 0; second < 6; second++, await mesh.run(1))
    trail.push((await mesh.describe(walker)).location.containerId);
  expect(trail).toEqual(['town', 'town', 'town', 'hut', 'hut', 'town']);
  expect([holderOf(mesh, pinned), (await mesh.describe(pinned)).location.containerId]).toEqual(['town', 'town']);
  expect([holderOf(mesh, cart), holderOf(mesh, rider), (await mesh.describe(rider)).carrier]).toEqual([
    'town#1',
    'town#1',
    cart,
  ]);
});

test('a companion in a far piece goes with its leader, even if it is named in the same handler', async () => {
  const mesh = await townOf();
  const leader = await mesh.spawn(town, 'stone', { position: [-30, 0, -30] });
  const pet = await mesh.spawn(town, 'stone', { position: [30, 0, 30] });
  await mesh.split();
  await as(mesh, leader, (self) => {
    self.companions = [pet];
    self.teleport('town', [-40, 0, -30]);
  });
  await mesh.run(2);
  expect((await mesh.describe(pet)).location.localPosition).toEqual([20, 0, 30]);
  expect(
    await as(mesh, await mesh.spawn(town, 'stone', { position: [21, 0, 30] }), (self) => self.near('stone', 2).length),
  ).toBe(1);
  await mesh.merge();
  expect(holderOf(mesh, pet)).toBe('town');
});

test("a piece's dead letters are its container's", async () => {
  const mesh = await townOf();
  await mesh.split();
  const [sender, gone] = await mesh.crowd({ kind: 'stone', side: 2, metres: 8, at: [30, 30] });
  await mesh.ask(`entity/${gone}`, 'sys.despawn');
  await as(mesh, sender, (self) => self.send(gone, 'poke'));
  await mesh.run(1);
  expect(await mesh.ask(town, 'sys.deadLetters')).toMatchObject([{ message: 'stone.poke', to: gone }]);
  expect(mesh.takeProblems()).toHaveLength(1);
});

test('a portal works between split containers, and its policy is given a member from any piece', async () => {
  const hooks = { canObserve: (_pawn, _link, { entity }) => entity !== undefined };
  const mesh = withSplits(await meshOf(hall({ hooks })));
  const client = await mesh.connect();
  await inHall(mesh, client.me.id, (self) => self.teleport([70, 0, 70]));
  await mesh.split('yard');
  await open(mesh, 'red', [client.me.id]);
  const link = () => mesh.ask('portal/yard/door', 'sys.describe', { party: 'red' });
  await mesh.until(async () => (await link()).observers.length === 1);
  const [{ id: room }] = (await mesh.ask('scope/vault%2Fred', 'sys.describe')).containers;

  await mesh.ask('mesh', 'sys.split', { container: room });
  for (let tick = 0; tick < 10; tick++, await mesh.step(1)) expect((await link()).state).toBe('Open');
  const crate = await lob(mesh, { position: [0.4, 0, -1] });
  expect(crate).toMatchObject({ location: { containerId: room }, serverState: { log: ['crossed >vault/red'] } });
  expect([holderOf(mesh, crate.id), holderOf(mesh, client.me.id)]).toEqual([`${room}#1`, 'yard#3']);
  await mesh.ask(`entity/${crate.id}`, 'steer', [0, 0, -4]);
  await mesh.run(1.5);
  expect((await mesh.describe(crate.id)).location.containerId).toBe('yard');
});

test('the pieces of a cell run and freeze with it, and merge while it is frozen', async () => {
  const corners = [-45, 45].map((x) => [x, 0, 45]);
  const { game, log } = wilds({ populate: (cell) => corners.forEach((position) => cell.spawn('wolf', { position })) });
  const mesh = withSplits(await meshOf(game));
  const client = await mesh.connect();
  await mesh.split('wild-0-0');
  await mesh.split('wild-0-0#3');
  const thoughts = async () => {
    log.thoughts.length = 0;
    await mesh.run(2);
    return log.thoughts;
  };
  // The player is further than activeRadius from the piece that has the second wolf.
  await mesh.ask(`entity/${client.me.id}`, 'sys.teleport', { position: [-10, 0, -10] });
  await mesh.run(4);
  expect(await thoughts()).toEqual(Array(8).fill('wild-0-0'));
  expect(log.populated.filter((id) => id === 'wild-0-0')).toHaveLength(1);
  await client.logout();
  await mesh.run(15);
  expect([await thoughts(), mesh.holdings()]).toEqual([[], {}]);
  await mesh.merge('wild-0-0');
  expect([(await mesh.entitiesIn('wild-0-0')).length, await thoughts()]).toEqual([2, []]);
});

test('a large crowd goes to its pieces a share in each tick, and misses no tick', async () => {
  const mesh = await townOf();
  const spawner = await mesh.spawn(town, 'stone');
  const count = 4 * limits.pieceHandoversPerTick;
  await as(mesh, spawner, (self) => {
    for (let index = 0; index < count; index++)
      self.spawn('walker', { position: [middle[0] + 2 + (index % 50), 0, middle[2] - 50 + index / 10] });
  });
  await mesh.ask('mesh', 'sys.split', { container: 'town' });
  const left: number[] = [];
  for (let tick = 0; tick < 15; tick++, await mesh.step(1)) left.push(mesh.holdings().town?.length ?? 0);
  expect(Math.max(...left.slice(1).map((now, tick) => left[tick] - now))).toBe(limits.pieceHandoversPerTick);
  expect(left.at(-1)).toBeLessThan(20);
  expect([...new Set(mesh.log.ticks.values())]).toEqual([15]);
});

test('a portal that an entity in a piece adds stands in the container, and leads there and back', async () => {
  const { game, act } = caves();
  const mesh = withSplits(await meshOf(game));
  const client = await mesh.connect();
  await mesh.split('wild-0-0');
  await act(mesh, client, (self) => void self.addPortal(mouth).open('all'));
  await mesh.run(2);
  expect(await act(mesh, client, (self) => self.portal('cave').address)).toBe('portal/wild-0-0/cave');
  expect((await mesh.ask('container/wild-0-0', 'sys.describe')).portals).toEqual(['cave']);
  await walkInto(mesh, client, 'den/all', [10, 0, 0]);
  await walkOut(mesh, client);
  expect([client.me.location.containerId, holderOf(mesh, client.me.id)]).toEqual([
    'wild-0-0',
    expect.stringMatching(/^wild-0-0#/),
  ]);
});

test('a gateway subscribes to the pieces in sight as soon as it hears of them, so that none of their entities leaves', async () => {
  const mesh = await townOf({ hosts: 3, world: { tickRate: 30 } });
  for (let count = 0; count < 3; count++) await mesh.connect();
  await mesh.run(1);
  const gateways = mesh.virtual.serving.map(({ node }) => node.work).filter(({ gateway }) => gateway.clientCount > 0);
  const subscribed: boolean[] = [];
  for (const { context } of gateways) {
    context.placementChanged.listen(() => {
      const pieces = context.placement.splits.piecesOf(context.placement.byId('town'));
      subscribed.push(...pieces.map(({ place }) => context.replicas.streams.has(place.key)));
    });
  }
  await mesh.split();
  expect(new Set(subscribed)).toEqual(new Set([true]));
});
