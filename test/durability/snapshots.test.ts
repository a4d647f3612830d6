import { expect, test } from 'vitest';
import { containerKey, sessionKey } from '../../runtime/base/actor-key.ts';
import { rowsOf } from '../../runtime/durable/ledger.ts';
import { systemClock } from '../../transport/clock/system-clock.ts';
import { replayOf } from '../../transport/store/archive.ts';
import { Journal } from '../../transport/store/journal.ts';
import { MemoryStore } from '../../transport/store/memory-store.ts';
import { Replay } from '../../transport/store/replay.ts';
import { listJournals } from '../../transport/store/store.ts';
import { storedWorld } from '../sim/census.ts';
import { as, hall, yard } from '../support/hall.ts';
import { meshOf } from '../support/mesh.ts';

const key = containerKey('yard');
const journalOn = (store, name) =>
  new Journal({ store, clock: systemClock, name, activation: 'earlier', onRetry() {} });
const peersOf = async (store, name) => [...((await replayOf(store, name)).image.get('peers')?.keys() ?? [])];

async function write(store, name, rows) {
  const journal = journalOn(store, name);
  await journal.claim(0);
  await journal.write('snapshot', { rows });
  return journal;
}

test('a large journal takes more entries before its next snapshot', async () => {
  const entriesUntilSnapshot = async (bytes) => {
    const journal = await write(new MemoryStore(), key, [['meta', 'big', 'x'.repeat(bytes)]]);
    let entries = 0;
    for (; !journal.wantsSnapshot; entries++) await journal.write('commit', { rows: [] });
    return entries;
  };
  expect([await entriesUntilSnapshot(100_000), await entriesUntilSnapshot(4096 * 2000)]).toEqual([513, 2001]);
});

test.each(['its owner', 'the next owner'])('a trim that fails is made by %s', async (by) => {
  const store = new MemoryStore();
  const trim = store.trim.bind(store);
  store.trim = () => Promise.reject(new Error('The store timed out.'));
  let journal = await write(store, key, [['meta', 'name', 'yard']]);
  const [, snapshot] = await store.read(key, 0, 2);
  store.trim = trim;
  if (by === 'the next owner') {
    journal.close();
    journal = journalOn(store, key);
    await journal.claim();
    await journal.replay();
  }
  await journal.trimmed;
  expect(await store.read(key, 0, 1)).toEqual([snapshot]);
});

test('a large snapshot goes out in slices, and what is left after the trim replays to the same state', async () => {
  const store = new MemoryStore();
  const whole = new Replay(key);
  const sizes: number[] = [];
  const append = store.append.bind(store);
  store.append = async (name, after, bytes) => {
    const sequence = await append(name, after, bytes);
    if (name === key && sequence !== undefined) whole.feed({ sequence, bytes });
    if (name === key) sizes.push(bytes.length);
    return sequence;
  };
  const mesh = await meshOf(hall(), { store, hosts: 1 });
  const keeper = await mesh.spawn(yard, 'crate');
  const crates = await as(mesh, keeper, (self) =>
    Array.from({ length: 300 }, (_, index) =>
      self.spawn('crate', { velocity: [0.1, 0, 0], state: { label: `${index}`.padEnd(5000) } }),
    ),
  );
  // The last to be written again has a long list of timers, of which commits hold only the edits.
  await as(mesh, crates.at(-1), (self) => {
    for (let timer = 0; timer < 400; timer++) self.after(timer / 20, 'steer', [timer / 1000, 0, 0]);
  });
  await mesh.run(2);
  const firstEntry = async () => (await store.read(key, 0, 1))[0].sequence;
  const before = await firstEntry();
  sizes.length = 0;
  for (let round = 0; (await firstEntry()) === before; round++) {
    await as(mesh, crates.at(-1), (self) => {
      self.state.label = `${round}`.padEnd(200_000);
      self.after(round / 20, 'steer', [0, 0, 0.1]);
    });
    await mesh.step(1);
  }
  await mesh.run(1);
  expect(Math.max(...sizes)).toBeLessThan(900_000);
  const sorted = ({ image }) => rowsOf(image).sort((a, b) => `${a[0]} ${a[1]}`.localeCompare(`${b[0]} ${b[1]}`));
  expect(sorted(await replayOf(store, key))).toEqual(sorted(whole));
  mesh.killHost('host-1');
  await mesh.addHost();
  expect(await mesh.ask(yard, 'sys.describe')).toMatchObject({ entities: 301 });
});

test('no container keeps a row for a player who has logged out, and the next login finds them', async () => {
  const mesh = await meshOf(hall());
  const client = await mesh.connect({ identity: 'ann' });
  await as(mesh, client.me.id, (self) => self.teleport('square', [0, 0, 0]));
  await mesh.run(1);
  await client.logout();
  await mesh.run(8);
  const { store } = mesh.virtual;
  for (const name of await listJournals(store)) expect(await peersOf(store, name)).not.toContain(sessionKey('ann'));
  expect(await peersOf(store, sessionKey('ann'))).toEqual([]);
  expect((await mesh.connect({ identity: 'ann' })).me.scopeKey).toBe('plaza');
});

test('peers that have been silent for ten minutes forget each other', async () => {
  const mesh = await meshOf(hall({ world: { tickRate: 10 } }), { hosts: 1 });
  const [crate, mover] = [await mesh.spawn('container/square', 'crate'), await mesh.spawn(yard, 'crate')];
  await as(mesh, mover, (self) => {
    self.send(crate, 'steer', [0, 0, 0]);
    self.velocity = [0.001, 0, 0];
  });
  const { store } = mesh.virtual;
  await mesh.run(590);
  expect(await peersOf(store, key)).toEqual([containerKey('square')]);
  await mesh.run(80);
  expect((await storedWorld(store)).all('peers')).toEqual([]);
});

test('the rows that release 0.4.0 kept for past players are shed, a few at a time', async () => {
  const store = new MemoryStore();
  const sessions = Array.from({ length: 200 }, (_, index) => sessionKey(`past ${index}`));
  await write(
    store,
    key,
    sessions.map((session) => ['peers', session, [1, 1]]),
  );
  for (const session of sessions) {
    await write(store, session, [
      ['peers', key, [1, 1]],
      ['meta', 'account', { identity: 'past', pawn: '' }],
    ]);
  }
  const mesh = await meshOf(hall(), { store, hosts: 1 });
  await mesh.connect({ identity: 'ann' });
  await mesh.until(async () => (await peersOf(store, key)).length < 100);
  expect(await peersOf(store, key)).toHaveLength(200 - 128 + 1);
  await mesh.run(6);
  expect(await peersOf(store, key)).toEqual([sessionKey('ann')]);
  expect(await peersOf(store, sessions[0])).toEqual([]);
});
