import { defineEntity, defineWorld, grid } from 'seamline';
import { expect, test } from 'vitest';
import { z } from 'zod';
import { sessionKey } from '../../runtime/base/actor-key.ts';
import { rowsOf } from '../../runtime/durable/ledger.ts';
import { systemClock } from '../../transport/clock/system-clock.ts';
import { Journal } from '../../transport/store/journal.ts';
import { listJournals } from '../../transport/store/store.ts';
import { storedWorld } from '../sim/census.ts';
import { onClock } from '../support/faults.ts';
import { as, handlers, log, messages, note } from '../support/hall.ts';
import { meshOf } from '../support/mesh.ts';
import { addRunTime } from '../support/run-time.ts';
import { journalsWith } from '../support/traces.ts';

const state = z.object({ coins: z.int().default(10), secret: z.string().default('') });
const kind = { state, serverState: log, messages: { ...messages, gift: z.string() } };
const world = defineWorld({
  tickRate: 10,
  unloadSeconds: 3,
  pawn: 'player',
  entities: {
    player: defineEntity(kind),
    pet: defineEntity(kind),
    bank: defineEntity({ ...kind, keyed: true }),
  },
  containers: grid({ id: 'f', cells: [3, 1], size: [1000, 10, 1000] }),
}) as any;

function bequeath(self, { reason }) {
  self.borrow('bank:town').state.coins += self.state.coins;
  self.send('bank:town', 'gift', reason);
}

function game(erase?, rules = {}) {
  const messages = { ...handlers, gift: note };
  return world.implement({
    firstJoin: () => ({ container: 'f-0-0' }),
    entities: {
      player: { messages, erase },
      pet: { messages },
      bank: { messages, undeliverable: (self, { payload }) => note(self, `returned ${payload}`) },
    },
    ...rules,
  });
}

const erase = (mesh, identity = 'annabel', payload?) => mesh.ask(`session/${identity}`, 'sys.erase', payload);
const bank = (mesh) => mesh.describe('bank:town');
const sessions = async (mesh) => (await listJournals(mesh.virtual.store)).filter((name) => name.startsWith('s'));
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

test.each([1, 3, 5, 12])('it ends, unasked and once, though every host dies after %i ticks', async (ticks) => {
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

/** Of those days, the world has run for `daysRun`. */
async function daysLater(mesh, days, theGame?, daysRun = days) {
  await mesh.stop();
  const { store, clock } = mesh.virtual;
  await addRunTime(store, daysRun);
  const later = await meshOf(theGame, { store, hosts: 1, startMs: clock.now() + days * 86_400_000 });
  await later.run(5);
  return later;
}

test('a guest goes when their token has expired, but not one who has played since or was adopted', async () => {
  const theGame = game(bequeath);
  let mesh = await meshOf(theGame, { hosts: 1 });
  for (const identity of ['absent', 'regular', 'adopted']) await (await mesh.connect({ identity })).logout();
  await (await mesh.connect({ identity: 'adopted', claims: {} })).logout();
  mesh = await daysLater(mesh, 364, theGame);
  await (await mesh.connect({ identity: 'regular' })).logout();
  expect(await sessions(mesh)).toHaveLength(3);
  mesh = await daysLater(mesh, 2, game(bequeath, { authenticate: () => null }));
  expect(await sessions(mesh)).toHaveLength(3);
  mesh = await daysLater(mesh, 0, theGame);
  await (await mesh.connect({ identity: 'newcomer' })).logout();
  mesh = await daysLater(mesh, 300, theGame);
  await (await mesh.connect({ identity: 'regular' })).logout();
  mesh = await daysLater(mesh, 66, theGame);
  expect((await sessions(mesh)).sort()).toEqual(['regular', 'adopted'].map(sessionKey).sort());
  expect((await bank(mesh)).serverState.log).toEqual(['expired', 'expired']);
  mesh = await daysLater(mesh, 300, theGame);
  expect(await sessions(mesh)).toEqual([sessionKey('adopted')]);
});

test('a clock that is years ahead, or an old export, ends no guest, no token and no earlier key', async () => {
  const theGame = game(bequeath);
  let mesh = await meshOf(theGame, { hosts: 1 });
  const guest = await mesh.connect();
  const pawn = guest.me.id;
  await guest.logout();
  await mesh.ask('mesh', 'sys.rotateKey', { honourDays: 30 });
  mesh = await daysLater(mesh, 3650, theGame, 0);
  await mesh.run(10);
  expect(await sessions(mesh)).toEqual([sessionKey(guest.identity)]);
  expect((await mesh.connect({ token: guest.token })).me.id).toBe(pawn);
});

test('a guest expires in a running world, whose run time keeps pace with the clock', async () => {
  const theGame = game(bequeath);
  let mesh = await meshOf(theGame, { hosts: 1 });
  const guest = await mesh.connect();
  await guest.logout();
  mesh = await daysLater(mesh, 365 - 5 / (24 * 60), theGame);
  await mesh.run(585);
  expect(await sessions(mesh)).toHaveLength(1);
  await mesh.run(20);
  expect(await sessions(mesh)).toEqual([]);
  await expect(mesh.connect({ token: guest.token })).rejects.toThrow('has expired');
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

test('a guest whose token an earlier release did not record gets a whole year, and no other identity is touched', async () => {
  const [theGame, guest] = [game(), `guest-${'a'.repeat(20)}`];
  let mesh = await meshOf(theGame, { hosts: 1 });
  for (const identity of [guest, 'member']) await (await mesh.connect({ identity })).logout();
  await mesh.stop();
  const { store } = mesh.virtual;
  for (const name of [...(await sessions(mesh)), 'mesh']) {
    const journal = new Journal({ store, clock: systemClock, name, activation: 'earlier', onRetry() {} });
    await journal.claim();
    const image = await journal.replay();
    image.delete('sweeps');
    delete (image.get('meta')?.get('account') as any)?.guestUntil;
    await journal.write('snapshot', { rows: rowsOf(image) });
  }
  for (const days of [1000, 364]) mesh = await daysLater(mesh, days, theGame);
  expect(await sessions(mesh)).toHaveLength(2);
  expect(await sessions(await daysLater(mesh, 2, theGame))).toEqual([sessionKey('member')]);
});

test('an earlier key’s tokens are honoured and renewed for the stated time, or revoked', async () => {
  const theGame = game();
  let mesh = await meshOf(theGame);
  const identityOf = async (token) => {
    const client = await mesh.connect({ token });
    await client.logout();
    return client;
  };
  const first = await identityOf(undefined);
  await expect(mesh.ask('mesh', 'sys.rotateKey', { honourDays: -1 })).rejects.toThrow('honourDays');
  await mesh.ask('mesh', 'sys.rotateKey', { honourDays: 7 });
  await mesh.ask('mesh', 'sys.rotateKey');
  mesh = await daysLater(mesh, 6, theGame);
  const second = await identityOf(first.token);
  mesh = await daysLater(mesh, 2, theGame);
  await expect(identityOf(first.token)).rejects.toThrow('has been revoked');
  expect((await identityOf(second.token)).identity).toBe(first.identity);
  await mesh.ask('mesh', 'sys.rotateKey', { honourDays: 0 });
  await mesh.step(1);
  await expect(identityOf(second.token)).rejects.toThrow('has been revoked');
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
