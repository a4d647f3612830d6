import { join } from 'node:path';
import { expect, test } from 'vitest';
import { exportWorld, importWorld } from '../../transport/store/archive.ts';
import { MemoryStore } from '../../transport/store/memory-store.ts';
import { listJournals } from '../../transport/store/store.ts';
import { tempFolder } from '../support/temp-folder.ts';
import { as, idsOf, middle, townBox, townOf } from './town.ts';

const piecesStored = async (mesh) => (await listJournals(mesh.virtual.store)).filter((name) => name.includes('_p'));
const vault = 'scope/vault%2Fred';

async function roomIn(mesh): Promise<string> {
  return (await mesh.ask(vault, 'sys.activate')).containers[0].id;
}

test.each([0, 2, 3, 4, 6])('a split and a merge are finished though a host dies %i ticks into each', async (ticks) => {
  const mesh = await townOf({ hosts: 3 });
  const ids = await mesh.crowd({});
  for (const [order, holders] of [
    ['sys.split', 4],
    ['sys.merge', 1],
  ] as const) {
    await mesh.ask('mesh', order, { container: 'town' });
    await mesh.step(ticks);
    const { coordinator } = await mesh.status();
    mesh.killHost(ticks % 3 === 0 ? coordinator : mesh.hosts.find((name) => name !== coordinator));
    await mesh.addHost();
    await mesh.run(10);
    expect([Object.keys(mesh.holdings()).length, idsOf(await mesh.entitiesIn())]).toEqual([holders, ids]);
  }
  expect(await mesh.pieces()).toEqual([]);
  await mesh.split();
  expect(await piecesStored(mesh)).toHaveLength(4);
});

test('a split world is exported, and opens on one host, where it merges', async () => {
  const first = await townOf();
  const ids = await first.crowd({ cost: 800 });
  await first.until(async () => Object.keys(first.holdings()).length > 1);
  await first.stop();
  const [file, store] = [join(tempFolder(), 'world'), new MemoryStore()];
  await exportWorld(first.virtual.store, file);
  await importWorld(store, file);

  const mesh = await townOf({ hosts: 1, store, startMs: first.virtual.clock.now() });
  expect([(await mesh.pieces()).length > 0, idsOf(await mesh.entitiesIn())]).toEqual([true, ids]);
  await mesh.run(30);
  expect([await mesh.pieces(), mesh.holdings()]).toEqual([[], { town: ids }]);
});

test.each([
  ['moved and shrunk', [{ id: 'town', center: [0, 0, 0], size: [60, 40, 60] }]],
  ['replaced', [{ id: 'city', center: middle, size: [300, 40, 300] }]],
])('a container that is %s while it is split ends up as if it had not been', async (_, containers) => {
  const outcome = async (isSplit: boolean) => {
    const first = await townOf();
    const ids = await first.crowd({ kind: 'stone' });
    if (isSplit) await first.split();
    await first.run(10);
    await first.stop();
    const mesh = await townOf({
      store: first.virtual.store,
      startMs: first.virtual.clock.now(),
      world: { containers },
    });
    await mesh.run(8);
    expect([...mesh.virtual.tables.splits.rows]).toEqual([]);
    const entities = await Promise.all(ids.map(mesh.describe));
    return entities.map(({ location }: any) => JSON.stringify(location)).sort();
  };
  expect(await outcome(true)).toEqual(await outcome(false));
});

test('a created container that is removed while it is split passes on all its entities', async () => {
  const mesh = await townOf();
  const { id } = await mesh.ask('mesh', 'sys.createContainer', { name: 'fair', center: middle, size: [64, 20, 64] });
  const ids = await mesh.crowd({ kind: 'stone', container: id, metres: 50 });
  const looker = await mesh.spawn('container/town', 'stone', { position: [60, 0, 60] });
  await mesh.split(id);
  await mesh.ask('mesh', 'sys.removeContainer', { container: id });
  for (let tick = 0; tick < 10; tick++, await mesh.step(1))
    expect(await as(mesh, looker, (self) => self.near('stone', 200).length)).toBe(ids.length);
  await mesh.run(5);
  expect([mesh.holdings(), [...mesh.virtual.tables.splits.rows]]).toEqual([{ town: [...ids, looker].sort() }, []]);
});

test('a costly instance is split, loads its content once a host, and still retires when nobody is in it', async () => {
  const loads: string[] = [];
  const mesh = await townOf({ rules: { loadContent: ({ scopeKey }) => void loads.push(scopeKey) } });
  const room = await roomIn(mesh);
  const client = await mesh.connect();
  await as(mesh, client.me.id, (self) => self.teleport({ scopeKey: 'vault/red', part: 'room' }, [5, 0, 5]));
  const ids = await mesh.crowd({ container: room, metres: 50, cost: 800 });
  await mesh.run(12);
  expect([(await mesh.pieces(room)).length, loads]).toEqual([2, ['vault/red', 'vault/red']]);

  await client.logout();
  await mesh.until(async () => (await mesh.ask(vault, 'sys.describe')).state === 'Retired', 30);
  await mesh.run(10);
  const ticks = [...mesh.log.ticks];
  await mesh.run(5);
  expect([[...mesh.log.ticks], [...mesh.virtual.tables.splits.rows]]).toEqual([ticks, []]);
  expect(idsOf(await mesh.entitiesIn(room))).toEqual(ids);
});

test.each([3, 30])('a discard %i ticks into a split leaves no entity, and no journal of a piece', async (ticks) => {
  const mesh = await townOf();
  const room = await roomIn(mesh);
  const ids = await mesh.crowd({ container: room, metres: 50 });
  await mesh.ask('mesh', 'sys.split', { container: room });
  await mesh.step(ticks);
  await mesh.ask(vault, 'sys.discard');
  await mesh.run(20);
  expect([mesh.holdings(), await piecesStored(mesh)]).toEqual([{}, []]);
  await roomIn(mesh);
  await mesh.split(room);
  expect(await mesh.entitiesIn(room)).toEqual([]);
  await expect(mesh.describe(ids[0])).rejects.toThrow('There is no entity');
});

test('a long, thin container is cut only across', async () => {
  const mesh = await townOf({ world: { containers: [{ ...townBox, size: [10, 40, 32] }] } });
  const split = (container) => mesh.ask('mesh', 'sys.split', { container });
  expect([await split('town'), await split('town#2')]).toEqual([
    ['town#0', 'town#2'],
    ['town#20', 'town#22'],
  ]);
  await expect(split('town#22')).rejects.toThrow('"town#22" cannot be split: no piece is under 8 m along x or z.');
  await expect(split('town#1')).rejects.toThrow('There is no container "town#1"');
  await expect(split('')).rejects.toThrow('cannot be split: it has no box');
});

test('a piece merges while it waits to move to a host whose loader hangs', async () => {
  let hangs = false;
  const scopes = { below: { containers: [{ id: 'cave', center: [0, 0, 0], size: [64, 40, 64] }] } };
  const loadContent = () => (hangs ? new Promise(() => {}) : undefined);
  const mesh = await townOf({ hosts: 1, world: { scopes }, rules: { loadContent } });
  const ids = await mesh.crowd({ container: 'cave', metres: 50 });
  await mesh.split('cave');
  hangs = true;
  await mesh.addHost();
  await mesh.ask('mesh', 'sys.move', { container: 'cave#0', host: mesh.hosts.at(-1) });
  await mesh.merge('cave');
  expect(mesh.holdings()).toEqual({ cave: ids });
});
