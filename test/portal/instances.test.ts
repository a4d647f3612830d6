import { sameLocation } from 'seamline';
import { expect, test } from 'vitest';
import { containerKey } from '../../runtime/base/actor-key.ts';
import { instanceContainerId } from '../../runtime/base/ids.ts';
import { decodeRecord, hostOf } from '../../transport/wire/journal-record.ts';
import { as, door, hall, linkOf, lob, note, open } from '../support/hall.ts';
import { meshOf } from '../support/mesh.ts';

const scope = 'scope/vault/a';
const room = instanceContainerId('vault/a', 'room');
const populate = (container) => {
  if (container.template) container.spawn('crate', { state: { label: 'chest' } });
};
const quick = () => hall({ world: { unloadSeconds: 2 }, rules: { populate } });
const stateOf = async (mesh) => (await mesh.ask(scope, 'sys.describe')).state;
const contents = (mesh) => mesh.ask(`container/${room}`, 'sys.entities');

test('activating twice makes one instance, populated once', async () => {
  const mesh = await meshOf(quick());
  expect(await stateOf(mesh)).toBe('Retired');
  const activations = [1, 2].map(() => mesh.virtual.serving[1].node.asker.ask(scope, 'sys.activate'));
  const [first] = await Promise.all<any>(activations.map(mesh.settle));
  expect(first.state).toBe('Activating');
  await open(mesh, 'a');
  expect(await mesh.ask(scope, 'sys.describe')).toMatchObject({
    state: 'Active',
    containers: [{ id: room, part: 'room', state: 'Running' }],
  });
  expect(await contents(mesh)).toHaveLength(1);
  await expect(mesh.ask('scope/cellar/a', 'sys.activate')).rejects.toThrow(
    /not the key of an instance.*"vault\/<party>"/,
  );
});

test('an instance is placed with its door, whichever host that is on', async () => {
  const mesh = await meshOf(quick(), { hosts: 3 });
  for (const host of ['host-3', 'host-2']) {
    await mesh.move('yard', host);
    await open(mesh, host);
    expect(await mesh.hostOf(instanceContainerId(`vault/${host}`, 'room'))).toBe(host);
  }
});

test('a live link keeps an instance active; idle, it retires, and it comes back as it was', async () => {
  const mesh = await meshOf(quick());
  await open(mesh, 'a');
  const { id } = await lob(mesh);
  await as(mesh, id, (self) => {
    self.velocity = [0.01, 0, 0];
    self.after(30, 'steer', [0, 0, 0]);
  });
  await mesh.run(10);
  expect(await stateOf(mesh)).toBe('Active');

  await mesh.ask(door, 'sys.close', { party: 'a' });
  await mesh.until(async () => (await stateOf(mesh)) === 'Retiring');
  await mesh.step(1);
  const before = await mesh.describe(id);
  await mesh.until(async () => (await stateOf(mesh)) === 'Retired');
  await mesh.run(60);
  expect(await stateOf(mesh)).toBe('Retired');

  await open(mesh, 'a');
  const after = await mesh.describe(id);
  expect(after.position[0] - before.position[0]).toBeLessThan(0.002);
  expect((await contents(mesh)).map(({ state }) => state.label)).toEqual(['chest', '']);
  await mesh.run(12);
  expect((await mesh.describe(id)).velocity).toEqual([0.01, 0, 0]);
  await mesh.run(8);
  expect((await mesh.describe(id)).velocity).toEqual([0, 0, 0]);
});

test('opening a link while its instance retires brings the instance straight back', async () => {
  const mesh = await meshOf(quick());
  await mesh.ask(scope, 'sys.activate');
  await mesh.until(async () => (await stateOf(mesh)) === 'Retiring');
  await open(mesh, 'a');
  expect((await lob(mesh)).position[2]).toBeCloseTo(3);
  await mesh.run(5);
  expect(await stateOf(mesh)).toBe('Active');
});

test('an occupant keeps an instance active behind a closed door, and logs back in to it after it has retired', async () => {
  const mesh = await meshOf(quick());
  const client = await mesh.connect({ identity: 'a' });
  await open(mesh, 'a', [client.me.id]);
  client.input({ z: 4 });
  await mesh.run(2);
  client.input({ z: 0 });
  await mesh.ask(door, 'sys.close', { party: 'a' });
  await mesh.run(15);
  expect(await stateOf(mesh)).toBe('Active');

  await client.logout();
  await mesh.until(async () => (await stateOf(mesh)) === 'Retired', 20);
  const again = await mesh.connect({ identity: 'a' });
  expect(again.me.scopeKey).toBe('vault/a');
  expect(sameLocation(again.me.location, client.me.location)).toBe(true);
});

test('discarding an instance despawns its entities and sends its players to the start, and the next one is fresh', async () => {
  const mesh = await meshOf(quick());
  const [inside, offline] = [await mesh.connect({ identity: 'x' }), await mesh.connect({ identity: 'y' })];
  await open(mesh, 'a', [inside.me.id, offline.me.id]);
  const [chest] = await contents(mesh);
  const escaped = await as(mesh, chest.id, (self) =>
    self.spawn('crate', { position: [0, 0, 1], velocity: [0, 0, -4] }),
  );
  for (const client of [inside, offline]) client.input({ z: 4 });
  await mesh.run(2);
  inside.input({ z: 0 });
  await offline.logout();

  await as(mesh, escaped, (self) => self.discard('vault/a'));
  await mesh.run(2);
  await expect(mesh.describe(chest.id)).rejects.toThrow(/no entity/);
  expect([inside.status, inside.me.latestPosition]).toEqual(['playing', [0, 0, -3]]);
  expect(await linkOf(mesh, 'a')).toMatchObject({ state: 'Preparing', wait: 'FarScopeRetired' });
  await as(mesh, escaped, (self) => note(self, 'one born there is still found'));

  await open(mesh, 'a');
  expect(await contents(mesh)).toMatchObject([{ state: { label: 'chest' } }]);
  expect((await mesh.connect({ identity: 'y' })).me.scopeKey).toBe('');
});

test('two members open one portal while the chosen host is frozen: one instance, and the loser writes nothing', async () => {
  const appends: string[] = [];
  const mesh = await meshOf(quick(), { hosts: 3 });
  const [ann, bob] = [await mesh.connect({ host: 'host-1' }), await mesh.connect({ host: 'host-1' })];
  await mesh.move('yard', 'host-2');
  await mesh.run(1);
  const frozen = mesh.virtual.host('host-2');
  const { store } = mesh.virtual;
  const append = store.append.bind(store);
  store.append = async (journal, after, bytes) => {
    const sequence = await append(journal, after, bytes);
    if (sequence && journal === containerKey(room)) appends.push(hostOf(decodeRecord(bytes, () => '')));
    return sequence;
  };
  // It freezes as the instance's lease reaches it, before it has claimed the journal.
  frozen.node.context.placementChanged.listen(
    () =>
      frozen.node.context.placement.leases.get(containerKey(room))?.host === frozen.node.context.id &&
      mesh.pauseHost('host-2'),
  );

  for (const { me } of [ann, bob]) await mesh.ask(door, 'sys.open', { party: 'a', members: [me.id] });
  expect(frozen.process.state).toBe('paused');
  await mesh.run(40);
  mesh.resumeHost('host-2');
  await mesh.run(5);

  expect(await linkOf(mesh, 'a')).toMatchObject({ state: 'Open', members: [ann.me.id, bob.me.id] });
  expect((await mesh.status()).instances).toEqual([{ scopeKey: 'vault/a', state: 'Active' }]);
  expect(await contents(mesh)).toHaveLength(1);
  expect(appends.length).toBeGreaterThan(1);
  expect(appends).not.toContain(frozen.node.context.id);
});
