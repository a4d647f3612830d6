import { expect, onTestFinished, test } from 'vitest';
import { type Store, StoreFailure } from '../../transport/store/store.ts';
import type { NatsNode } from '../support/nats.ts';
import { until } from '../support/until.ts';
import { busForTest, natsForTest, storeForTest } from './nats-fixtures.ts';
import { bytesOf, listen, readAll, settle, textOf } from './talk.ts';

async function subjectsByConnection(node: NatsNode) {
  const report = await node.monitor<{ connections: { name: string; subscriptions_list?: string[] }[] }>('connz?subs=1');
  return Object.fromEntries(report.connections.map(({ name, subscriptions_list }) => [name, subscriptions_list]));
}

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

  const entries = await readAll(stores[nats.nodes.indexOf(leader)], 'a');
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
  await store.append('kept', 0, bytesOf('x'));
  let end = 0;
  // A server writes down its deletions only now and then, and these must reach its disk.
  for (const start = performance.now(); performance.now() - start < 1500; ) {
    await Promise.allSettled([0, 1, 2].map((rival) => store.append('a', end, bytesOf(`${rival}`))));
    end = (await store.last('a'))!.sequence;
    await store.trim('a', end);
  }
  const states = async () => {
    const streams = await Promise.all(nats.nodes.map((node) => node.stream()));
    return streams.map((stream) => [stream?.state.last_seq, stream?.state.messages]);
  };
  await expect.poll(states).toEqual(nats.nodes.map(() => [end, 2]));

  const leader = await nats.streamLeader();
  await nats.nodes.find((node) => node !== leader)!.restart();
  await until('an append', () => store.append('b', 0, bytesOf('x')).then(() => store.last('b')));
  await expect.poll(states, { timeout: 20_000 }).toEqual(nats.nodes.map(() => [end + 1, 3]));
});

test('more replicas than the cluster has servers are refused', async () => {
  const { servers } = await natsForTest({ nodes: 3 });
  await expect(storeForTest({ servers, replicas: 5 })).rejects.toThrow('too few servers for 5 replicas');
});

test('an append that timed out may have landed, and trying it again does not double it', async () => {
  const { servers, nodes } = await natsForTest();
  const store = await storeForTest({ servers });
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
