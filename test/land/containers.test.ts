import { defineEntity, defineWorld, grid, limits } from 'seamline';
import { expect, test } from 'vitest';
import { sleep } from '../../transport/clock/clock.ts';
import { onStore } from '../support/faults.ts';
import { meshOf } from '../support/mesh.ts';
import { entitiesIn, loaded, running, wilds, wolfIn } from './wilds.ts';

function forest(cells, populated: string[] = []) {
  const containers = grid({ id: 'land', cells, size: [250, 100, 250] });
  const entities = { player: defineEntity({}), tree: defineEntity({ messages: { clear: {} } }) };
  return defineWorld({ tickRate: 10, pawn: 'player', entities, containers }).implement({
    firstJoin: () => ({ container: containers.at(-1)!.id }),
    populate: (container) => void (populated.push(container.id), container.spawn('tree')),
    entities: { tree: { messages: { clear: (self) => self.removeContainer(self.location.containerId as never) } } },
  });
}

test('a large world is populated a few containers at a time, each once, though its coordinator dies', async () => {
  const populated: string[] = [];
  const mesh = await meshOf(forest([1, 1]), { hosts: 1 });
  await mesh.drainHost('host-1');
  const { virtual } = mesh;
  const model = forest([16, 16], populated)['~model'];
  const add = (name) => virtual.settle(virtual.addHost(name, undefined, model).node.ready);
  await add('second');
  let most = 0;
  const watch = async (count) => {
    most = Math.max(most, (await running(mesh)).length);
    return populated.length >= count;
  };
  await mesh.until(() => watch(100));
  await mesh.run(0.1);
  expect((await mesh.status()).unpopulated).toBeGreaterThan(0);
  mesh.killHost('second');
  await add('third');
  await mesh.until(() => watch(255), 60);
  expect([populated.length, new Set(populated).size]).toEqual([255, 255]);
  expect(most).toBeLessThanOrEqual(2 * limits.populatedAtOnce + 2);
});

test('containers that are created far away keep no other loaded', async () => {
  const mesh = await meshOf(forest([2, 2]));
  for (let index = 1; index <= 5; index++) {
    await mesh.ask('mesh', 'sys.createContainer', {
      name: `new${index}`,
      center: [index * 1e4, 0, 0],
      size: [9, 9, 9],
    });
    await mesh.run(10);
  }
  expect((await running(mesh)).filter((id) => id.startsWith('land'))).toEqual([]);
});

test('a handler removes a created container, whose entities pass on, and it no longer counts', async () => {
  const mesh = await meshOf(forest([1, 1]));
  const { tables } = mesh.virtual;
  const before = tables.standing;
  const spec = { name: 'hut', center: [50, 0, 0], size: [9, 9, 9] };
  const { id } = await mesh.ask('mesh', 'sys.createContainer', spec);
  const [tree] = await entitiesIn(mesh, id);
  await mesh.ask(`entity/${tree.id}`, 'clear');
  await mesh.run(60);
  expect([await running(mesh), tables.standing]).toEqual([[], before]);
  expect(await mesh.describe(tree.id)).toMatchObject({ position: [50, 0, 0], location: { containerId: 'land-0-0' } });
  await expect(mesh.ask(`entity/${tree.id}`, 'clear')).rejects.toThrow('"land-0-0" was not made by createContainer');
  expect(mesh.takeProblems()).toHaveLength(1);

  expect(await mesh.ask('mesh', 'sys.createContainer', spec)).toEqual({ id });
  await mesh.run(2);
  expect((await entitiesIn(mesh, id)).map((entity) => entity.id)).toEqual([tree.id]);
});

test('a script removes an unloaded container from frozen land, and a look never misses its entities', async () => {
  const { game } = wilds({ populate: (cell) => cell.spawn(cell.cell ? 'wolf' : 'stone') });
  const mesh = await meshOf(game);
  const { id } = await mesh.ask('mesh', 'sys.createContainer', { name: 'a', center: [300, 0, 0], size: [9, 9, 9] });
  await mesh.connect();
  await mesh.run(10);
  const wolf = await wolfIn(mesh, 'wild-0-0');
  await mesh.ask('mesh', 'sys.removeContainer', { container: id });
  for (let tick = 0; tick < 10; tick++) {
    expect(await mesh.ask(`entity/${wolf}`, 'look', 305)).toEqual([[300, 0, 0]]);
    await mesh.step(1);
  }
  await mesh.run(20);
  expect(await loaded(mesh)).not.toContain(id);
  expect((await entitiesIn(mesh, 'wild-3-0')).map(({ kind }) => kind)).toEqual(['stone']);
  await expect(mesh.ask('mesh', 'sys.removeContainer', { container: 'rt_1' })).rejects.toThrow('no container "rt_1"');
});

test('removed containers leave the tables, and still serve mail, saved locations and a login', async () => {
  const mesh = await meshOf(wilds().game);
  const { tables } = mesh.virtual;
  const client = await mesh.connect({ identity: 'ann' });
  const sizes = () =>
    [tables, ...[...mesh.virtual.hosts.values()].map(({ node }) => node.context.placement)].map(
      ({ places }) => places.size ?? places.rows.size,
    );
  const before = sizes();
  const ids: string[] = [];
  for (let index = 0; index < 5; index++) {
    const spec = { name: `hut ${index}`, center: [10 * index, 0, 20], size: [9, 9, 9] };
    ids.push((await mesh.ask('mesh', 'sys.createContainer', spec)).id);
  }
  const pawn = client.me.id;
  await mesh.ask(`entity/${pawn}`, 'sys.teleport', { container: ids[1], position: [1, 0, 1] });
  await mesh.run(1);
  const wolf = await wolfIn(mesh, ids[2]);
  await mesh.ask(`entity/${wolf}`, 'pin');
  const { location } = await mesh.describe(await wolfIn(mesh, ids[3]));
  await mesh.settle(client.logout());
  for (const container of ids) await mesh.ask('mesh', 'sys.removeContainer', { container });
  const emptied = () => mesh.until(() => sizes().join() === before.join(), 90);
  await emptied();
  expect([...tables.leased(), ...tables.overhangs.rows.keys()].filter((key) => !tables.placeOf(key))).toEqual([]);

  expect((await mesh.describe(pawn)).position).toEqual([11, 0, 21]);
  await emptied();
  const { me } = await mesh.connect({ identity: 'ann' });
  await mesh.run(1);
  expect([me.position, me.location.containerId]).toEqual([[11, 0, 21], 'wild-0-0']);
  await mesh.ask(`entity/${me.id}`, 'visit', location);
  await mesh.run(1);
  expect(me.position).toEqual([30, 0, 20]);
  await mesh.ask(`entity/${wolf}`, 'poke');
  expect(await mesh.describe(wolf)).toMatchObject({ state: { pokes: 1 }, location: { containerId: 'wild-0-0' } });
  await emptied();
});

test('a large world gets a coordinator, though each host takes 3 s to build its tables', async () => {
  const containers = grid({ id: 'land', cells: [72, 72], size: [250, 100, 250] });
  const wrap = onStore((store, { clock }) => ({ last: (journal) => sleep(clock, 1).then(() => store.last(journal)) }));
  const mesh = await meshOf(defineWorld({ entities: {}, containers }).implement({}), { hosts: 3, wrap });
  const { virtual } = mesh;
  const leaders = () => virtual.serving.filter(({ node }) => node.work.coordinator.leading);
  let builds = 0;
  for (const { node, process } of virtual.serving) {
    const { coordinator } = node.work;
    const lead = coordinator.lead.bind(coordinator);
    coordinator.lead = () => {
      builds++;
      process.pause();
      virtual.clock.setTimeout(() => process.resume(), 3000);
      lead();
    };
  }
  mesh.killHost(leaders()[0].node.name);
  await mesh.run(6);
  expect([builds, leaders().length]).toEqual([1, 1]);
});
