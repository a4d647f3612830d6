import { expect, test } from 'vitest';
import { containerKey, sessionKey } from '../../runtime/base/actor-key.ts';
import { instanceContainerId } from '../../runtime/base/ids.ts';
import { MemoryStore } from '../../transport/store/memory-store.ts';
import { listJournals } from '../../transport/store/store.ts';
import { claimJournal, writeJournal } from '../durability/journals.ts';
import { storedWorld } from '../sim/census.ts';
import { as, door, hall, linkOf, lob, note, open } from '../support/hall.ts';
import { meshOf } from '../support/mesh.ts';

const scope = 'scope/vault/a';
const room = instanceContainerId('vault/a', 'room');
const key = containerKey(room);
const populate = (container) => {
  if (container.template) container.spawn('crate', { state: { label: 'chest' } });
};
const quick = (rules = {}) => hall({ world: { unloadSeconds: 1 }, rules: { populate, ...rules } });
const contents = (mesh) => mesh.ask(`container/${room}`, 'sys.entities');
const journals = async (mesh) =>
  (await listJournals(mesh.virtual.store)).filter((name) => /^[cip][0-9a-v]{16}$/.test(name));

/** Every table of the coordinator, of a host, or of counters, that knows of the instance. */
async function traces(mesh) {
  const stored = (await storedWorld(mesh.virtual.store)).journals.flatMap(({ name, image }) =>
    [...image]
      .filter(([table]) => (name === 'mesh' ? table !== 'meta' : table === 'peers'))
      .filter(([, rows]) => [...rows.keys()].some((row) => row === key || `${row}`.includes('vault/a')))
      .map(([table]) => `${name} ${table}`),
  );
  const held = mesh.virtual.serving.filter(({ node }) => {
    const { places, instances, doors, leases } = node.context.placement;
    return places.listed(key) || instances.size + doors.size > 0 || [...leases.keys()].includes(key);
  });
  return [...stored, ...held.map(({ node }) => node.name)];
}

async function visited(game = quick()) {
  const mesh = await meshOf(game, { hosts: 3 });
  await open(mesh, 'a');
  const crate = await lob(mesh);
  const [chest] = await contents(mesh);
  const pet = await as(mesh, chest.id, (self) => self.spawn('crate', { position: [0, 0, 1], velocity: [0, 0, -4] }));
  await mesh.run(1);
  await as(mesh, pet, (self) => (self.velocity = [0, 0, 0]));
  await mesh.ask(door, 'sys.close', { party: 'a' });
  return { mesh, crate, chest, pet, outsider: await mesh.spawn('container/square', 'crate') };
}

test('a retired instance has no row anywhere, and mail finds it under a new coordinator', async () => {
  const { mesh, chest, crate, outsider } = await visited();
  expect(await traces(mesh)).not.toEqual([]);
  await mesh.run(15);
  expect(await traces(mesh)).toEqual([]);

  mesh.killHost((await mesh.status()).coordinator);
  await as(mesh, outsider, (self) => self.send(chest.id, 'steer', [0.001, 0, 0]));
  await mesh.until(async () => (await mesh.status()).instances.length > 0);
  await mesh.run(1);
  expect((await mesh.describe(chest.id)).velocity).toEqual([0.001, 0, 0]);
  expect((await contents(mesh)).map(({ id }) => id).sort()).toEqual([chest.id, crate.id].sort());
});

test('a location in a retired instance resolves without waking it, and a teleport there wakes it', async () => {
  const { mesh, crate, outsider } = await visited();
  const { location } = await mesh.describe(crate.id);
  await mesh.run(15);
  expect(await as(mesh, outsider, (self) => self.resolve(location)?.id)).toBe(room);
  expect((await mesh.status()).instances).toEqual([]);
  await mesh.run(10);
  await as(mesh, outsider, (self) => self.teleport(location));
  await mesh.run(1);
  expect((await mesh.describe(outsider)).location.containerId).toBe(room);
});

test('a discarded instance leaves no row and no journal, and still asks for afresh', async () => {
  const { mesh, pet, chest, crate } = await visited();
  await mesh.run(15);
  await mesh.ask(scope, 'sys.discard');
  await mesh.run(15);
  expect(await traces(mesh)).toEqual([]);
  expect((await journals(mesh)).sort()).toEqual(['yard', 'square', ''].map(containerKey).sort());
  for (const { id } of [chest, crate]) await expect(mesh.describe(id)).rejects.toMatchObject({ code: 'NotFound' });
  expect(await mesh.ask(scope, 'sys.describe')).toEqual({
    scopeKey: 'vault/a',
    state: 'Retired',
    discarded: true,
    containers: [],
  });

  const to = { scopeKey: 'vault/a', part: 'room', position: [0, 0, 0] };
  await expect(mesh.ask(`entity/${pet}`, 'sys.teleport', to)).rejects.toThrow('was discarded');
  mesh.takeProblems();
  await mesh.ask(`entity/${pet}`, 'sys.teleport', { ...to, afresh: true });
  await mesh.run(2);
  expect((await contents(mesh)).map(({ state }) => state.label)).toEqual(['chest', '']);
  await as(mesh, pet, (self) => self.teleport('yard', [9, 0, 0]));
  await mesh.run(2);
  expect((await mesh.describe(pet)).location.containerId).toBe('yard');
});

test('a pet that outlives its instance wakes nothing as it moves, and gets its mail', async () => {
  const { mesh, pet, outsider } = await visited();
  await mesh.ask(scope, 'sys.discard');
  const seen: string[] = [];
  for (let move = 0; move < 40; move++) {
    await as(mesh, pet, (self) => self.teleport(move % 2 ? 'yard' : 'square', [9, 0, 0]));
    await mesh.run(0.4);
    if (move >= 20) seen.push(...(await mesh.status()).containers.map(({ scopeKey }) => scopeKey));
  }
  expect(seen).not.toContain('vault/a');
  expect(await journals(mesh)).not.toContain(key);
  await as(mesh, outsider, (self) => self.send(pet, 'steer', [0.001, 0, 0]));
  await mesh.run(2);
  expect((await mesh.describe(pet)).velocity).toEqual([0.001, 0, 0]);

  await as(mesh, pet, (self) => self.despawn());
  await mesh.run(3);
  expect((await storedWorld(mesh.virtual.store)).all('away')).toEqual([]);
});

test('a player who logged out in a life that is forgotten does not log in to the next, and its door opens again', async () => {
  const mesh = await meshOf(quick());
  const client = await mesh.connect({ identity: 'a' });
  await open(mesh, 'a', [client.me.id]);
  client.input({ z: 4 });
  await mesh.run(2);
  await as(mesh, client.me.id, (self) => note(self, 'inside'));
  await client.logout();
  await mesh.ask(door, 'sys.removeMember', { party: 'a', pawn: client.me.id });
  await mesh.ask(scope, 'sys.discard');
  await mesh.run(15);
  expect(await journals(mesh)).not.toContain(key);
  await mesh.ask(scope, 'sys.activate');
  await mesh.until(async () => (await linkOf(mesh, 'a')).state === 'Open');
  expect((await mesh.connect({ identity: 'a' })).me.scopeKey).toBe('');
});

test('firstJoin may name a container of an instance that has retired', async () => {
  const mesh = await meshOf(quick({ firstJoin: () => ({ container: room }) }));
  await mesh.ask(scope, 'sys.activate');
  await mesh.run(15);
  expect((await mesh.connect()).me.scopeKey).toBe('vault/a');
});

test('the instances that release 0.4.0 kept in its tables are put away, and the discarded ones removed', async () => {
  const store = new MemoryStore();
  const rows: any[] = [];
  for (let index = 0; index < 300; index++) {
    const [scopeKey, life] = [`vault/${index}`, index > 0 ? 1 : 0];
    const id = instanceContainerId(scopeKey, 'room');
    rows.push(
      ['scopes', scopeKey, { template: 'vault', life, ...(life && { discarded: true }) }],
      [
        'places',
        containerKey(id),
        { id, scopeKey, center: [0, 0, 50], size: [40, 40, 100], template: 'vault', part: 'room' },
      ],
      ['leases', containerKey(id), { host: null, epoch: index + 1 }],
    );
    await writeJournal(store, containerKey(id), [life ? ['meta', 'life', life] : ['meta', 'populated', true]]);
  }
  await writeJournal(store, 'mesh', rows);
  const mesh = await meshOf(quick(), { store });
  await mesh.run(10);
  expect([mesh.virtual.tables.scopes.rows.size, mesh.virtual.tables.places.rows.size]).toEqual([0, 3]);
  // The yard, the square, and the retired instance's container, record and pointer.
  expect(await journals(mesh)).toHaveLength(5);
  expect(await mesh.ask(`container/${instanceContainerId('vault/0', 'room')}`, 'sys.entities')).toEqual([]);
  expect(await mesh.ask('scope/vault/7', 'sys.describe')).toMatchObject({ discarded: true });
});

test('a first claim that lands after its journal was removed is swept away, and no other journal is', async () => {
  const { mesh } = await visited();
  const { store } = mesh.virtual;
  const claim = (name) => claimJournal(store, name);
  const before = await journals(mesh);
  await mesh.ask(scope, 'sys.discard');
  await mesh.until(async () => !(await journals(mesh)).includes(key));
  const strays = [key, `p${key.slice(1)}`, `i${'0'.repeat(16)}`, sessionKey('erased')];
  for (const name of strays) await claim(name);

  // One has data under a later claim. The other gets data just as it is being removed.
  const [written, slow] = [containerKey('written'), containerKey('slow')];
  await (await claim(written)).write('commit', { rows: [['meta', 'x', 1]] });
  await claim(written);
  const owner = await claim(slow);
  const remove = store.remove.bind(store);
  store.remove = async (name, last) => {
    if (name === slow) await owner.write('commit', { rows: [['meta', 'x', 1]] });
    return remove(name, last);
  };
  await mesh.run(30);
  const names = await listJournals(store);
  expect(names.filter((name) => strays.includes(name))).toEqual([]);
  expect(names).toEqual(expect.arrayContaining([written, slow, ...before.filter((name) => name !== key)]));
  expect((await owner.read()).get('meta')?.get('x')).toBe(1);
});
