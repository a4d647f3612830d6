import { connect } from 'nats';
import { expect, onTestFinished, test } from 'vitest';
import { systemClock as clock } from '../../transport/clock/system-clock.ts';
import { Journal } from '../../transport/store/journal.ts';
import { type Store, StoreFailure } from '../../transport/store/store.ts';
import type { NatsNode } from '../support/nats.ts';
import { until } from '../support/until.ts';
import { bytesOf, listen, readAll, settle, textOf } from './helpers.ts';
import { busForTest, natsForTest, storeForTest, streamsForTest } from './nats-fixtures.ts';

async function subjectsByConnection(node: NatsNode) {
  const report = await node.monitor<{ connections: { name: string; subscriptions_list?: string[] }[] }>('connz?subs=1');
  return Object.fromEntries(report.connections.map(({ name, subscriptions_list }) => [name, subscriptions_list]));
}

/** Starts the journal if it is empty, and gives its last entry. On a busy machine, any one request can time out. */
const lastEntry = (store: Store, journal: string, first: Uint8Array) =>
  until('an entry', () => store.append(journal, 0, first).then(() => store.last(journal)));

test('racing writers never fork a journal, though the leader of a new three-node cluster is killed', async () => {
  const nats = await natsForTest({ nodes: 3 });
  const stores = await Promise.all([0, 1, 2, 3, 4, 5].map((n) => storeForTest({ servers: nats.servers[n % 3] })));
  const acknowledged = new Map<number, string>();
  const failures: unknown[] = [];
  let wins = 0;
  let refusals = 0;
  const race = new AbortController();
  onTestFinished(() => race.abort());

  async function write(store: Store, writer: number) {
    for (let attempt = 0; !race.signal.aborted; attempt++) {
      const { after } = await until('a read', async () => ({ after: (await store.last('a'))?.sequence ?? 0 }));
      const text = `${after} by ${writer}.${attempt}`;
      const sequence = await store.append('a', after, bytesOf(text)).catch((error) => void failures.push(error));
      if (sequence === undefined) {
        refusals++;
      } else {
        wins++;
        acknowledged.set(sequence, text);
      }
    }
  }

  const writers = Promise.all(stores.map(write));
  await until('appends before the kill', () => wins > 300);
  const leader = await nats.streamLeader();
  await leader.kill();
  const winsAtKill = wins;
  await until('appends after the kill', () => wins > winsAtKill + 300);
  expect(await nats.streamLeader()).not.toBe(leader);
  race.abort();
  await writers;

  const entries = await until('the journal', () => readAll(stores[nats.nodes.indexOf(leader)], 'a'));
  const predecessors = entries.map(({ bytes }) => Number.parseInt(textOf(bytes), 10));
  expect(predecessors).toEqual([0, ...entries.slice(0, -1).map(({ sequence }) => sequence)]);
  const stored = new Map(entries.map(({ sequence, bytes }) => [sequence, textOf(bytes)]));
  expect([...acknowledged].filter(([sequence, text]) => stored.get(sequence) !== text)).toEqual([]);
  expect(acknowledged.size).toBe(wins);
  expect(refusals).toBeGreaterThan(300);
  expect(failures.filter((error) => error instanceof StoreFailure)).toEqual([]);
});

test('a server that is killed after refused appends and trims comes back with the same entries', async () => {
  const nats = await natsForTest({ nodes: 3 });
  const store = await storeForTest({ servers: nats.servers });
  await lastEntry(store, 'kept', bytesOf('x'));
  const leader = await nats.streamLeader();
  const follower = nats.nodes.find((node) => node !== leader)!;
  let end = 0;
  // The server that is killed must have trims on its disk, and not only in its memory.
  while (end < 200 || ((await follower.stream())?.state.num_deleted ?? 0) < 100) {
    await Promise.allSettled([0, 1, 2].map((rival) => store.append('a', end, bytesOf(`${rival}`))));
    end = (await lastEntry(store, 'a', bytesOf('x'))).sequence;
    await until('a trim', () => store.trim('a', end).then(() => true));
  }
  const states = async () => {
    const streams = await Promise.all(nats.nodes.map((node) => node.stream()));
    return streams.map((stream) => [stream?.state.last_seq, stream?.state.messages]);
  };
  // Besides the two journals' entries, the stream has barriers, and those by which replicas are compared.
  const streams = await streamsForTest(nats.servers);
  const expectEntries = (entries: Record<string, number>) =>
    expect
      .poll(
        async () => {
          const { state } = await streams.info('seamline-default', { subjects_filter: '>' });
          const journals = Object.entries(state.subjects!).filter(([subject]) => !subject.includes('~'));
          const behind = (await states()).filter(
            ([last, count]) => last !== state.last_seq || count !== state.messages,
          );
          return {
            counts: Object.fromEntries(journals.map(([key, n]) => [key.split('.')[3], n])),
            behind,
          };
        },
        { timeout: 20_000 },
      )
      .toEqual({ counts: entries, behind: [] });
  await expectEntries({ kept: 1, a: 1 });

  await follower.restart();
  await lastEntry(store, 'b', bytesOf('x'));
  await expectEntries({ kept: 1, a: 1, b: 1 });
  expect((await until('the journal', () => store.last('a'))).sequence).toBe(end);
});

test('one full server of three is no StoreFailure, and the journal goes on under another leader', async () => {
  const small = 3_000_000;
  const nats = await natsForTest({ nodes: 3, maxStorageBytes: [small, 1e9, 1e9] });
  // The worst case: once it is full, this server's own answer comes before the leader's.
  const [servers] = nats.servers;
  const store = await storeForTest({ servers });
  // A full leader refuses one write and steps down. That must be the journal's, and not that of a routine check.
  store.history.stop();
  const operator = await connect({ servers });
  onTestFinished(() => operator.close());
  await nats.elect(nats.nodes[0]);
  const retried: string[] = [];
  const journal = new Journal({
    store,
    clock,
    name: 'a',
    activation: 'test',
    onRetry: (error) => retried.push(String(error)),
  });
  await journal.claim();
  for (let n = 0; n < 10; n++) await journal.write('commit', { rows: [['meta', 'x', 'x'.repeat(small / 6)]] });
  expect(retried.join()).toContain('One server is out of storage');
  expect(await until('the journal', () => readAll(store, 'a'))).toHaveLength(11);

  await until('the full server to say that there is no leader', async () => {
    const reply = await operator.request('$JS.API.STREAM.MSG.GET.seamline-default', JSON.stringify({ seq: 1 }));
    return reply.json<any>().error?.err_code === 10008;
  });
  await journal.write('snapshot', { rows: [] });
  await journal.trimmed;
  const newcomer = await storeForTest({ servers });
  for (const each of [store, newcomer]) expect(await until('the journal', () => readAll(each, 'a'))).toHaveLength(1);
}, 120_000);

test.each([1, 3])('an append that a full stream refused leaves its place open, with %i replicas', async (nodes) => {
  const { servers } = await natsForTest({ nodes });
  const store = await storeForTest({ servers });
  const streams = await streamsForTest(servers);
  const end = (await lastEntry(store, 'a', new Uint8Array(5000))).sequence;
  await streams.update('seamline-default', { max_bytes: 8000 });
  await expect(store.append('a', end, new Uint8Array(5000))).rejects.toThrow(StoreFailure);
  await streams.update('seamline-default', { max_bytes: -1 });

  const rivals = [await storeForTest({ servers }), store];
  const landed: number[] = [];
  await until('an append in that place', async () => {
    for (const outcome of await Promise.allSettled(rivals.map((rival) => rival.append('a', end, bytesOf('x')))))
      if (outcome.status === 'fulfilled' && outcome.value) landed.push(outcome.value);
    return landed.length > 0;
  });
  for (const rival of rivals) {
    const late = await until('an answer', async () => ({ sequence: await rival.append('a', end, bytesOf('late')) }));
    expect(late.sequence).toBeUndefined();
  }
  expect((await until('the journal', () => readAll(store, 'a'))).map(({ sequence }) => sequence)).toEqual([
    end,
    ...landed,
  ]);
  expect(landed).toHaveLength(1);
});

test('more replicas than the cluster has servers are refused', async () => {
  const { servers } = await natsForTest({ nodes: 3 });
  await expect(storeForTest({ servers, replicas: 5 })).rejects.toThrow('too few servers for 5 replicas');
});

test('an append that timed out may have landed, and trying it again does not double it', async () => {
  const { servers, nodes } = await natsForTest();
  const store = await storeForTest({ servers });
  // With the stream checked, and no more checks to come, it is the append itself that meets the silence.
  await store.last('a');
  store.history.stop();
  nodes[0].pause();
  // The signal leaves the server's threads a moment in which they can still answer.
  await until('the server to fall silent', () =>
    nodes[0].monitor('varz', 500).then(
      () => false,
      () => true,
    ),
  );
  await expect(store.append('a', 0, bytesOf('x'))).rejects.toMatchObject({ name: 'Error' });
  nodes[0].resume();
  expect(await store.append('a', 0, bytesOf('x'))).toBeUndefined();
  expect(await readAll(store, 'a')).toHaveLength(1);
});

test('after a server restart, subscriptions are back on their two connections and journals are whole', async () => {
  const { servers, nodes } = await natsForTest();
  const [bus, store] = await Promise.all([busForTest({ servers }), storeForTest({ servers })]);
  const heard = [listen(bus, 'ownership.x'), listen(bus, 'entity.x')];
  const end = await store.append('a', 0, bytesOf('x'));
  await nodes[0].restart();
  await Promise.all([settle(bus, bus, 'ownership'), settle(bus, bus)]);
  bus.publish('ownership.x', bytesOf('beat'));
  bus.publish('entity.x', bytesOf('mail'));
  await Promise.all([settle(bus, bus, 'ownership'), settle(bus, bus)]);
  expect(heard).toEqual([['beat'], ['mail']]);
  expect((await until('the journal', () => store.last('a'))).sequence).toBe(end);
  await expect
    .poll(() => subjectsByConnection(nodes[0]))
    .toMatchObject({
      'seamline default ownership': ['seamline.default.ownership.x'],
      'seamline default bulk': ['seamline.default.entity.x'],
    });
});

test('a bus whose socket has backed up behind a frozen server moves to another, and can close', async () => {
  const nats = await natsForTest({ nodes: 2, jetstream: false });
  const [frozen] = nats.nodes;
  const open = () => busForTest({ servers: frozen.url });
  const [mover, closer] = [await open(), await open()];
  const other = await busForTest({ servers: nats.servers[1] });
  await settle(other, mover);
  frozen.pause();
  for (const bus of [mover, closer]) bus.publish('entity.x', new Uint8Array(32 * 1024 * 1024));
  await closer.close();

  const heard = listen(other, 'entity.y');
  await settle(mover, other);
  mover.publish('entity.y', bytesOf('moved'));
  await settle(mover, other);
  expect(heard).toEqual(['moved']);
});
