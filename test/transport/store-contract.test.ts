import { randomBytes } from 'node:crypto';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { systemClock } from '../../transport/clock/system-clock.ts';
import { openJetStreamStore } from '../../transport/nats/jetstream-store.ts';
import { Fenced, Journal } from '../../transport/store/journal.ts';
import { openLmdbStore } from '../../transport/store/lmdb-store.ts';
import { MemoryStore } from '../../transport/store/memory-store.ts';
import { listJournals, maxEntryBytes, type Store, StoreFailure } from '../../transport/store/store.ts';
import { type NatsCluster, startNats } from '../support/nats.ts';
import { tempFolder } from '../support/temp-folder.ts';
import { bytesOf, readAll, readTexts, textOf } from './helpers.ts';
import { storeOverIpc } from './ipc.ts';

let nats: NatsCluster;
let meshCount = 0;
beforeAll(async () => {
  nats = await startNats();
});
afterAll(() => nats.stop());

/** Each makes an empty place for journals, and gives the function that opens it. */
const backEnds: Record<string, () => () => Promise<Store>> = {
  memory() {
    const store = new MemoryStore();
    return async () => store;
  },
  LMDB() {
    const folder = tempFolder();
    return () => openLmdbStore(folder);
  },
  supervised() {
    const folder = tempFolder();
    return async () => storeOverIpc(await openLmdbStore(folder));
  },
  JetStream() {
    const mesh = `mesh-${++meshCount}`;
    return () => openJetStreamStore({ servers: nats.servers, mesh });
  },
};

async function fill(store: Store, journal: string, texts: string[]): Promise<number[]> {
  const sequences: number[] = [];
  for (const text of texts) sequences.push((await store.append(journal, sequences.at(-1) ?? 0, bytesOf(text)))!);
  return sequences;
}

describe.each(Object.keys(backEnds))('the %s store', (name) => {
  async function openStore(open = backEnds[name]()) {
    const store = await open();
    onTestFinished(() => store.close());
    return store;
  }

  test('starts empty', async () => {
    const store = await openStore();
    expect([await store.last('a'), await store.read('a', 0, 10), await listJournals(store)]).toEqual([
      undefined,
      [],
      [],
    ]);
  });

  test('reads back in order and in pages, with journals of like names apart', async () => {
    const store = await openStore();
    const journals = ['a', 'a-', 'a0', 'A', '1'];
    const [sequences] = await Promise.all(journals.map((j) => fill(store, j, [`${j}:1`, `${j}:2`, `${j}:3`])));
    expect(sequences[0] > 0 && sequences[1] > sequences[0] && sequences[2] > sequences[1]).toBe(true);
    for (const j of journals) expect(await readTexts(store, j)).toEqual([`${j}:1`, `${j}:2`, `${j}:3`]);
    expect((await store.read('a', sequences[0], 1)).map((entry) => entry.sequence)).toEqual([sequences[1]]);
    const last = await store.last('a');
    expect([last?.sequence, textOf(last!.bytes)]).toEqual([sequences[2], 'a:3']);
    expect((await listJournals(store)).sort()).toEqual(journals.toSorted());
  });

  test('appends only where the journal ends, and a refusal does not spoil that place', async () => {
    const store = await openStore();
    expect(await store.append('a', 1, bytesOf('ahead'))).toBeUndefined();
    const [first, second] = await fill(store, 'a', ['1', '2']);
    for (const after of [0, first, second + 1]) expect(await store.append('a', after, bytesOf('2'))).toBeUndefined();
    expect(await readTexts(store, 'a')).toEqual(['1', '2']);
  });

  test('lets one of many racing appends win, and shows it to each loser at once', async () => {
    const store = await openStore();
    const outcomes = await Promise.all(
      Array.from({ length: 20 }, async (_, writer) => {
        const sequence = await store.append('a', 0, bytesOf(String(writer)));
        return { writer, sequence, seen: await readTexts(store, 'a') };
      }),
    );
    const winners = outcomes.filter(({ sequence }) => sequence !== undefined);
    expect(winners).toHaveLength(1);
    for (const { seen } of outcomes) expect(seen).toEqual([String(winners[0].writer)]);
  });

  test('trims below an entry of one journal, and keeps its fence', async () => {
    const store = await openStore();
    const [a] = await Promise.all([fill(store, 'a', ['1', '2', '3']), fill(store, 'b', ['1', '2'])]);
    await store.trim('a', a[0]);
    expect(await readTexts(store, 'a')).toEqual(['1', '2', '3']);
    await store.trim('a', a[2]);
    await store.trim('a', a[2]);
    expect([await readTexts(store, 'a'), await readTexts(store, 'b')]).toEqual([['3'], ['1', '2']]);
    expect(await store.append('a', 0, bytesOf('stale'))).toBeUndefined();
    expect(await store.append('a', a[2], bytesOf('4'))).toBeGreaterThan(a[2]);
  });

  test('removes a journal only at its end, and no old writer gets a place in it again', async () => {
    const open = backEnds[name]();
    const before = await openStore(open);
    const [old] = await Promise.all([fill(before, 'a', ['1', '2', '3']), fill(before, 'b', ['1'])]);
    for (const last of [0, old[1], old[2] + 1]) expect(await before.remove('a', last)).toBe(false);
    expect(await readTexts(before, 'a')).toEqual(['1', '2', '3']);
    expect([await before.remove('a', old[2]), await before.remove('a', old[2])]).toEqual([true, true]);
    expect([await before.last('a'), await readTexts(before, 'a'), await listJournals(before)]).toEqual([
      undefined,
      [],
      ['b'],
    ]);
    await before.close();

    const store = await openStore(open);
    let end = 0;
    for (const text of ['x', 'y', 'z']) {
      for (const after of old) expect(await store.append('a', after, bytesOf('stale'))).toBeUndefined();
      end = (await store.append('a', end, bytesOf(text)))!;
    }
    await store.trim('a', old[2]);
    expect([await store.remove('a', old[2]), await readTexts(store, 'a')]).toEqual([false, ['x', 'y', 'z']]);
  });

  test('lets either a removal or an append win', async () => {
    const store = await openStore();
    const race = async (journal: string, isAppendFirst: boolean) => {
      const [end] = await fill(store, journal, ['1']);
      const early = isAppendFirst ? store.append(journal, end, bytesOf('2')) : undefined;
      const [isGone] = await Promise.all([
        store.remove(journal, end),
        early ?? store.append(journal, end, bytesOf('2')),
      ]);
      return [isGone, await readTexts(store, journal)];
    };
    expect([await race('a', true), await race('b', false)]).toEqual([
      [false, ['1', '2']],
      [true, []],
    ]);
  });

  test("fences a removed journal's earlier owner, and gives a later one nothing of it", async () => {
    const open = backEnds[name]();
    const here = await openStore(open);
    const there = ['LMDB', 'supervised'].includes(name) ? here : await openStore(open);
    const on = (store: Store, activation: string) =>
      new Journal({ store, clock: systemClock, name: 'a', activation, onRetry() {} });
    const [stale, remover, later] = [on(here, 'stale'), on(there, 'remover'), on(here, 'later')];
    await stale.claim();
    await stale.write('commit', { rows: [['meta', 'coins', 1]] });
    await later.preload();
    await remover.claim();
    await remover.remove();
    await expect(stale.write('commit', { rows: [] })).rejects.toThrow(Fenced);
    expect(await listJournals(here)).toEqual([]);
    await later.claim();
    expect((await later.replay()).size).toBe(0);
  });

  test('lists more journals than fit a page', async () => {
    const store = await openStore();
    const names = Array.from({ length: 1100 }, (_, index) => `j${index}`);
    await Promise.all(names.map((journal) => fill(store, journal, ['1'])));
    expect((await store.list()).next).toBeDefined();
    expect((await listJournals(store)).sort()).toEqual(names.sort());
  });

  test('holds entries from empty to the limit, and trims among them', async () => {
    const store = await openStore();
    const sent = [0, ...Array<number>(20).fill(maxEntryBytes), 1].map((size) => randomBytes(size));
    const sequences = [0];
    for (const bytes of sent) sequences.push((await store.append('a', sequences.at(-1)!, bytes))!);
    expect((await readAll(store, 'a')).map(({ bytes }, index) => sent[index].compare(bytes))).toEqual(
      sent.map(() => 0),
    );
    await store.trim('a', sequences[12]);
    expect((await readAll(store, 'a')).map(({ sequence }) => sequence)).toEqual(sequences.slice(12));
  });

  test('refuses for good an entry that is too large, or a bad name', async () => {
    const store = await openStore();
    await expect(store.append('a', 0, new Uint8Array(maxEntryBytes + 1))).rejects.toThrow(StoreFailure);
    for (const journal of ['', 'a.b', '*', '>', 'a b', 'x'.repeat(1025)]) {
      await expect(store.append(journal, 0, bytesOf('x'))).rejects.toThrow(StoreFailure);
      await expect(store.read(journal, 0, 1)).rejects.toThrow('is not a journal name');
      await expect(store.last(journal)).rejects.toThrow('is not a journal name');
      await expect(store.trim(journal, 2)).rejects.toThrow('is not a journal name');
    }
    expect(await store.append('x'.repeat(1024), 0, bytesOf('x'))).toBeGreaterThan(0);
  });

  test('is as it was after a close', async () => {
    const open = backEnds[name]();
    const before = await openStore(open);
    const [, end] = await fill(before, 'a', ['1', '2']);
    await before.close();
    const after = await openStore(open);
    expect(await after.append('a', 0, bytesOf('stale'))).toBeUndefined();
    await after.append('a', end, bytesOf('3'));
    expect(await readTexts(after, 'a')).toEqual(['1', '2', '3']);
  });
});
