import { expect, test } from 'vitest';
import { containerKey, sessionKey } from '../../runtime/base/actor-key.ts';
import { replayOf } from '../../transport/store/archive.ts';
import { MemoryStore } from '../../transport/store/memory-store.ts';
import { listJournals } from '../../transport/store/store.ts';
import { storedWorld } from '../sim/census.ts';
import { as, hall, yard } from '../support/hall.ts';
import { meshOf } from '../support/mesh.ts';
import { writeJournal } from './journals.ts';

const key = containerKey('yard');

const peersOf = async (store, name) => [...((await replayOf(store, name)).image.get('peers')?.keys() ?? [])];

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
  await writeJournal(
    store,
    key,
    sessions.map((session) => ['peers', session, [1, 1]]),
  );
  for (const session of sessions) {
    await writeJournal(store, session, [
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
