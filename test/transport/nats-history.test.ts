import { expect, test, vi } from 'vitest';
import type { JetStreamStore } from '../../transport/nats/jetstream-store.ts';
import { type Store, StoreFailure } from '../../transport/store/store.ts';
import { until } from '../support/until.ts';
import { bytesOf, listen, readTexts, settle, textOf } from './helpers.ts';
import { busForTest, linkForTest, natsForTest, reporting, storeForTest } from './nats-fixtures.ts';

/** What a host has of NATS. */
async function processOn(url: string, storeUrl = url) {
  const setup = reporting();
  const store = await storeForTest({ servers: storeUrl }, setup);
  const bus = await busForTest({ servers: url }, { ...setup, stamps: store.history });
  const rolledBack = (store.history.onRollback = vi.fn());
  return { store, bus, rolledBack, messages: setup.messages };
}

/** Appends as a journal does: again after any failure that may pass. */
async function add(store: JetStreamStore, journal: string, text: string): Promise<number> {
  const { session } = store.history;
  for (;;) {
    if (store.history.session !== session) throw new Error('It has gone back in time, and a host would be dropped.');
    try {
      const last = await store.last(journal);
      if (last && textOf(last.bytes) === text) return last.sequence;
      await store.append(journal, last?.sequence ?? 0, bytesOf(text));
    } catch (error) {
      if (error instanceof StoreFailure) throw error;
      await new Promise((resolve) => setTimeout(resolve, 20));
    }
  }
}

const texts = (store: Store, journal: string) => until('a read', () => readTexts(store, journal));

test('a process whose own entries are all kept writes nothing that it heard from one whose entries are lost', async () => {
  const { servers, nodes } = await natsForTest();
  const [giver, taker] = [await processOn(servers[0]), await processOn(servers[0])];
  await add(taker.store, 'taker', 'poor');
  const restore = await nodes[0].backUp();
  await add(giver.store, 'giver', 'gave a coin');
  await settle(giver.bus, taker.bus);
  await Promise.all([giver.bus.close(), giver.store.close()]);

  await restore();
  await expect(add(taker.store, 'taker', 'got a coin')).rejects.toThrow('gone back in time');
  expect(taker.rolledBack).toHaveBeenCalledOnce();
  expect(await texts(taker.store, 'taker')).toEqual(['poor']);
  expect(taker.messages).toEqual([expect.stringContaining('The store has gone back in time')]);
});

test.each(['kept', 'trimmed'])('a lost entry is not taken for the %s one that got its sequence', async (fate) => {
  const { servers, nodes } = await natsForTest();
  const link = await linkForTest(servers[0]);
  const old = await processOn(link.url);
  await add(old.store, 'a', 'first');
  const restore = await nodes[0].backUp();
  for (const n of [1, 2, 3]) await add(old.store, 'a', `lost ${n}`);
  const lost = old.store.history.reached;
  const lostAt = Date.now();
  link.cut();
  await restore();
  if (fate === 'trimmed') await until("more time than servers' clocks may differ by", () => Date.now() > lostAt + 2500);

  const fresh = await storeForTest({ servers });
  let end = 0;
  while (end <= lost) end = await add(fresh, 'b', `after ${end}`);
  if (fate === 'trimmed') await fresh.trim('b', end);
  link.mend();
  await expect(add(old.store, 'c', 'stale')).rejects.toThrow('gone back in time');
  expect(old.rolledBack).toHaveBeenCalledOnce();
  expect(await texts(fresh, 'c')).toEqual([]);
});

test('an entry that another process trimmed during an outage is no rollback', async () => {
  const { servers } = await natsForTest();
  const link = await linkForTest(servers[0]);
  const away = await processOn(link.url);
  await add(away.store, 'a', 'first');
  link.cut();
  const heir = await storeForTest({ servers });
  await heir.trim('a', await add(heir, 'a', 'snapshot'));
  link.mend();
  await add(away.store, 'b', 'back');
  expect(away.rolledBack).not.toHaveBeenCalled();
});

test('a process that remembers lost entries, and cannot find that out, is not listened to', async () => {
  const { servers, nodes } = await natsForTest();
  const link = await linkForTest(servers[0]);
  const stale = await processOn(servers[0], link.url);
  await add(stale.store, 'a', 'first');
  const restore = await nodes[0].backUp();
  await add(stale.store, 'a', 'lost');
  link.cut();
  await restore();

  const fresh = await processOn(servers[0]);
  await settle(stale.bus, fresh.bus);
  await until('the rollback', () => fresh.rolledBack.mock.calls.length > 0);
  const bystander = await busForTest({ servers });
  const [heard, overheard] = [listen(fresh.bus, 'entity.x'), listen(bystander, 'entity.x')];
  await Promise.all([settle(fresh.bus, fresh.bus), settle(bystander, bystander)]);
  stale.bus.publish('entity.x', bytesOf('a coin'));
  await settle(stale.bus, bystander);
  await settle(bystander, fresh.bus);
  expect([heard, overheard]).toEqual([[], ['a coin']]);
  await add(fresh.store, 'a', 'new');
  expect(fresh.rolledBack).toHaveBeenCalledOnce();
});

test('with no onRollback, a store that has gone back in time fails for good', async () => {
  const { servers, nodes } = await natsForTest();
  const store = await storeForTest({ servers });
  await add(store, 'a', 'first');
  const restore = await nodes[0].backUp();
  await add(store, 'a', 'lost');
  await restore();
  for (const journal of ['a', 'b']) await expect(add(store, journal, 'x')).rejects.toThrow('gone back in time');
});
