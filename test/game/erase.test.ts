import { expect, test } from 'vitest';
import { storedWorld } from '../sim/census.ts';
import { deafToOrders, onClock } from '../support/faults.ts';
import { as } from '../support/hall.ts';
import { meshOf } from '../support/mesh.ts';
import { journalsWith } from '../support/traces.ts';
import { bank, bequeath, daysLater, game, sessions } from './estate.ts';

const erase = (mesh, identity = 'annabel', payload?) => mesh.ask(`session/${identity}`, 'sys.erase', payload);
const gone = (mesh, id) => expect(mesh.describe(id)).rejects.toMatchObject({ code: 'NotFound' });

/** A player with a secret and a pet, who has been in every field. */
async function played(theGame, hosts = 2) {
  const mesh = await meshOf(theGame, { hosts });
  const client = await mesh.connect({ identity: 'annabel' });
  const pawn = client.me.id;
  const pet = await as(mesh, pawn, (self) => {
    self.state.secret = 'hush-hush';
    const id = self.spawn('pet', { state: { secret: 'hush-hush' } });
    self.companions = [id];
    return id;
  });
  for (const field of ['f-1-0', 'f-2-0']) {
    await as(mesh, pawn, (self) => self.teleport(field, [0, 0, 0]));
    await mesh.run(1);
  }
  return { mesh, client, pawn, pet };
}

test.each([
  ['online', bequeath],
  ['offline', bequeath],
  ['online', undefined],
  ['offline', undefined],
])('a player who is %s leaves no trace, with the hook %o', async (presence, hook) => {
  const { mesh, client, pawn, pet } = await played(game(hook));
  const { store } = mesh.virtual;
  if (presence === 'offline') await client.logout();
  await mesh.run(presence === 'offline' ? 8 : 0);
  expect(await journalsWith(store, 'hush-hush')).not.toEqual([]);
  await erase(mesh);
  expect(await sessions(mesh)).toEqual([]);
  expect((await client.closed).reason).toBe(presence === 'online' ? 'Erased' : 'LoggedOut');
  for (const id of [pawn, pet]) await gone(mesh, id);
  await mesh.run(12);
  for (const text of ['hush-hush', 'annabel']) expect(await journalsWith(store, text)).toEqual([]);
  expect((await storedWorld(store)).all('away')).toEqual([]);

  await as(mesh, 'bank:town', (self) => self.send(pawn, 'gift', 'late'));
  await mesh.run(2);
  const { state, serverState } = await bank(mesh);
  expect([state.coins, serverState.log]).toEqual(hook ? [20, ['asked', 'returned late']] : [10, ['returned late']]);
  expect(await sessions(mesh)).toEqual([]);
  await expect(erase(mesh)).rejects.toThrow('"annabel" has never logged in, or has been erased');

  const again = await mesh.connect({ identity: 'annabel' });
  expect([again.me.id === pawn, again.me.state.secret]).toEqual([false, '']);
  await again.logout();
});

test.each([bequeath, undefined])(
  'mail that waits, or keeps coming, is returned once, with the hook %o',
  async (hook) => {
    const { mesh, client, pawn } = await played(game(hook));
    await client.logout();
    let [isErased, sent] = [false, 0];
    const send = () => as(mesh, 'bank:town', (self) => self.send(pawn, 'gift', `${sent++}`));
    await send();
    await mesh.run(1);
    void mesh.virtual.serving[0].node.context.asker.ask('session/annabel', 'sys.erase').then(() => (isErased = true));
    await mesh.until(async () => (await send(), isErased));
    await mesh.run(3);
    const returned = (await bank(mesh)).serverState.log.filter((line) => line !== 'asked');
    expect(returned.sort()).toEqual(Array.from({ length: sent }, (_, index) => `returned ${index}`).sort());
  },
);

test('a hook that throws erases nothing, and force leaves it out', async () => {
  const { mesh, pawn, pet } = await played(
    game((self, erasure) => {
      bequeath(self, erasure);
      throw new Error('the stall is open.');
    }),
  );
  await expect(erase(mesh)).rejects.toThrow('The player was not erased: the stall is open.');
  expect(mesh.takeProblems()).toEqual([expect.stringContaining('player.erase failed')]);
  expect((await bank(mesh)).state.coins).toBe(10);
  const client = await mesh.connect({ identity: 'annabel' });
  expect([client.me.id, client.me.state.secret]).toEqual([pawn, 'hush-hush']);
  await expect(erase(mesh, 'annabel', { force: 'yes' })).rejects.toThrow('force must be true or false');
  await erase(mesh, 'annabel', { force: true });
  for (const id of [pawn, pet]) await gone(mesh, id);
});

test('the hook can set a companion free, and a watcher is told that the pawn has gone', async () => {
  const { mesh, pawn, pet } = await played(game((self) => void (self.companions = [])));
  const bob = await mesh.connect({ identity: 'bob' });
  await as(mesh, bob.me.id, (self) => self.watch(pawn));
  await mesh.until(() => bob.get(pawn));
  await erase(mesh);
  await mesh.until(async () => !bob.get(pawn) && (await as(mesh, bob.me.id, (self) => self.watching.length === 0)));
  expect((await mesh.describe(pet)).location.containerId).toBe('f-2-0');
});

test.each([bequeath, undefined])(
  'a watch on an offline pawn ends when that is erased, with the hook %o',
  async (hook) => {
    const { mesh, client, pawn } = await played(game(hook));
    const bob = await mesh.connect({ identity: 'bob' });
    await as(mesh, bob.me.id, (self) => self.watch(pawn));
    await client.logout();
    await mesh.run(20);
    await erase(mesh);
    await mesh.until(() => as(mesh, bob.me.id, (self) => self.watching.length === 0), 20);
  },
);

test('a login during an erasure starts afresh, and a repeat of the ask spares it', async () => {
  const { mesh, client, pawn } = await played(game(bequeath));
  const { asker } = mesh.virtual.serving[0].node.context;
  const erasing = asker.ask('session/annabel', 'sys.erase', undefined, { key: 'request-7' });
  await mesh.settle(client.closed);
  const again = await mesh.connect({ identity: 'annabel' });
  await mesh.settle(erasing);
  await mesh.ask('session/annabel', 'sys.erase', undefined, { key: 'request-7' });
  await mesh.run(2);
  expect([again.status, again.me.id === pawn, (await bank(mesh)).state.coins]).toEqual(['playing', false, 20]);
});

test('a client that was cut off when its player was erased does not bring it back', async () => {
  const mesh = await meshOf(game());
  const { client, lines } = await mesh.wire({ identity: 'annabel', latencyMs: 900 });
  lines[0].close();
  await erase(mesh);
  expect((await mesh.settle(client.closed)).reason).toBe('Erased');
  await mesh.run(7);
  expect(await sessions(mesh)).toEqual([]);
});

test('nor does it through a host that has not heard of the erasure', async () => {
  const deaf = new Set<string>();
  const mesh = await meshOf(game(), { wrap: deafToOrders((host) => deaf.has(host)) });
  const { client, lines } = await mesh.wire({ identity: 'annabel', url: 'host-2', latencyMs: 900 });
  await mesh.move('f-0-0', 'host-1');
  deaf.add('host-2');
  lines[0].close();
  await erase(mesh);
  await mesh.run(5);
  deaf.clear();
  await mesh.run(15);
  expect([client.status, await sessions(mesh)]).toEqual(['closed', []]);
  expect((await client.closed).reason).toBe('Erased');
});

test.each([1, 3, 5, 12])('an erasure ends, unasked and once, though every host dies after %i ticks', async (ticks) => {
  const { mesh } = await played(game(bequeath), 1);
  mesh.virtual.serving[0].node.context.asker.ask('session/annabel', 'sys.erase').catch(() => {});
  await mesh.step(ticks);
  mesh.killHost('host-1');
  await mesh.addHost();
  await mesh.run(15);
  expect(await sessions(mesh)).toEqual([]);
  expect(await bank(mesh)).toMatchObject({ state: { coins: 20 }, serverState: { log: ['asked'] } });
});

test('dead letters from the pawn and to it go, wherever they are', async () => {
  const { mesh, client, pawn, pet } = await played(game());
  await as(mesh, pet, (self) => self.despawn());
  await as(mesh, pawn, (self) => self.send(pet, 'gift', 'last words'));
  await mesh.run(2);
  await as(mesh, pawn, (self) => self.teleport('f-0-0', [0, 0, 0]));
  await mesh.run(1);
  await client.logout();
  await mesh.run(20);
  expect(await mesh.ask('container/f-2-0', 'sys.deadLetters')).toHaveLength(1);
  expect(mesh.takeProblems()).toHaveLength(1);
  await erase(mesh);
  await mesh.run(12);
  expect(await journalsWith(mesh.virtual.store, 'last words')).toEqual([]);
});

test('a repeat of an erasure spares the player’s new pawn, though the clock has jumped', async () => {
  const theGame = game();
  let mesh = await meshOf(theGame, { hosts: 1 });
  const eraseOnce = () => mesh.ask('session/annabel', 'sys.erase', undefined, { key: 'once' });
  await mesh.connect({ identity: 'annabel' });
  await eraseOnce();
  await (await mesh.connect({ identity: 'annabel' })).logout();
  mesh = await daysLater(mesh, 400, theGame, 0);
  await eraseOnce();
  expect(await sessions(mesh)).toHaveLength(1);
});

test('a player is erased who has only just come, through a gateway whose clock is ahead', async () => {
  const skew = { host: '', ms: 0 };
  const wrap = onClock((clock, host) => ({ now: () => clock.now() + (host === skew.host ? skew.ms : 0) }));
  const mesh = await meshOf(game(bequeath), { wrap });
  const gateway = mesh.virtual.serving.find(({ node }) => !node.work.coordinator.leading).node.name;
  Object.assign(skew, { host: gateway, ms: 900 });
  await mesh.step(2);
  const { client } = await mesh.wire({ identity: 'annabel', url: gateway });
  await erase(mesh);
  await gone(mesh, client.me.id);
  expect(await sessions(mesh)).toEqual([]);
});
