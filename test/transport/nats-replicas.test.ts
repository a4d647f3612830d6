import { cp, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import type { JetStreamStore } from '../../transport/nats/jetstream-store.ts';
import type { NatsCluster, NatsNode } from '../support/nats.ts';
import { until } from '../support/until.ts';
import { bytesOf, readTexts, textOf } from './helpers.ts';
import { natsForTest, reporting, storeForTest, streamsForTest } from './nats-fixtures.ts';

const stream = 'seamline-default';
const numbers = (count: number) => Array.from({ length: count }, (_, index) => String(index));
const texts = (store: JetStreamStore) => until('a read', () => readTexts(store, 'a'));

/** Makes the journal hold the numbers below `count`. */
async function fill(store: JetStreamStore, count: number, journal = 'a') {
  for (const text of numbers(count)) {
    await until('an append', async () => {
      const last = await store.last(journal);
      if (last && Number(textOf(last.bytes)) >= Number(text)) return true;
      return store.append(journal, last?.sequence ?? 0, bytesOf(text));
    });
  }
}

async function processOn(nats: NatsCluster, user?: string) {
  const setup = reporting();
  const store = await storeForTest({ servers: nats.servers, ...(user && { user, password: user }) }, setup);
  const rolledBack = (store.history.onRollback = vi.fn());
  return { store, rolledBack, messages: setup.messages };
}

/** `host` may do all but rebuild a replica, so that a stale one stays for the test to elect. */
const config = `no_auth_user: operator
authorization { users: [
  { user: operator, password: operator }
  { user: host, password: host, permissions: { publish: { deny: ["$JS.API.STREAM.UPDATE.*"] } } }
] }`;

const endOf = async (node: NatsNode) => (await node.stream())?.state.last_seq;

/** Has a server of no cluster delete an entry from the node's message blocks, and leaves its Raft log as it is. */
async function dropEntry(node: NatsNode, sequence: number) {
  const {
    servers,
    nodes: [alone],
  } = await natsForTest();
  const copyBlocks = async (from: NatsNode, to: NatsNode) => {
    const [source, target] = [from, to].map(({ storeFolder }) =>
      join(storeFolder, 'jetstream/$G/streams', stream, 'msgs'),
    );
    await Promise.all([from.stop(), to.stop()]);
    await rm(target, { recursive: true });
    await cp(source, target, { recursive: true });
    await to.restart();
  };
  await (await storeForTest({ servers })).close();
  await copyBlocks(node, alone);
  await (await streamsForTest(servers)).deleteMessage(stream, sequence);
  await copyBlocks(alone, node);
}

/** A follower that has lost the end of a journal refuses every later append to it, and NATS goes on calling it current. */
async function withStaleFollower() {
  const nats = await natsForTest({ nodes: 3, config });
  const host = await processOn(nats, 'host');
  await fill(host.store, 3);
  const leader = await nats.streamLeader();
  const stale = nats.nodes.find((node) => node !== leader)!;
  const { sequence } = await until('the last entry', () => host.store.last('a'));
  await until('the follower to have it', async () => (await endOf(stale))! >= sequence);
  await dropEntry(stale, sequence);
  let probes = 0;
  /** One that is merely behind would be sent a snapshot, which mends it. */
  const untilApplied = async () => {
    const end = await until('its end', () => endOf(stale));
    await fill(host.store, 1, `probe${++probes}`);
    await until('the follower to apply the log', async () => (await endOf(stale))! > end);
  };
  await untilApplied();
  await fill(host.store, 20);
  await untilApplied();
  expect(await endOf(stale)).toBeLessThan((await endOf(leader))! - 10);
  /** On a busy machine any leader may lose its place, so the stale one is elected again until `isSeen`. */
  const whileStaleLeads = (what: string, isSeen: () => Promise<boolean>) =>
    until(what, () => nats.elect(stale).then(isSeen), 60_000);
  return { nats, host, stale, whileStaleLeads };
}

test('neither a running process nor a new one goes on from a stale leader, and its copy is made afresh', async () => {
  const { nats, host, stale, whileStaleLeads } = await withStaleFollower();
  const complaint = new RegExp(`${stale.name} leads the stream .* asked to step down`);
  await whileStaleLeads('the host to depose it', async () => {
    await fill(host.store, 25);
    return host.messages.some((text) => complaint.test(text));
  });
  expect(await texts(host.store)).toEqual(numbers(25));
  expect(host.rolledBack).not.toHaveBeenCalled();
  await host.store.close();

  await nats.elect(stale);
  const reader = await storeForTest({ servers: nats.servers }, { access: 'read', report() {} });
  const answers: unknown[] = [];
  const read = () => reader.last('a').then((entry) => void answers.push(entry && textOf(entry.bytes)));
  await whileStaleLeads('a refusal', () =>
    read().then(Boolean, ({ message }) => message.includes('Have it step down')),
  );
  await read().catch(() => {});
  expect(answers.filter((text) => text !== '24')).toEqual([]);
  await reader.close();
  const fresh = await processOn(nats);
  expect(await texts(fresh.store)).toEqual(numbers(25));

  await until('the repair', () => fresh.messages.some((text) => text.includes(`${stale.name} is out of step`)), 60_000);
  await until('three equal copies', async () => new Set(await Promise.all(nats.nodes.map(endOf))).size === 1, 60_000);
  await fill(fresh.store, 30);
  const reads: string[][] = [];
  await whileStaleLeads('a read under it', async () => {
    reads.push(await texts(fresh.store));
    return (await nats.streamLeader()) === stale;
  });
  for (const read of reads) expect(read).toEqual(numbers(30));
  expect(fresh.rolledBack).not.toHaveBeenCalled();
}, 180_000);

test('entries count as lost only once the last replica is found to lack them', async () => {
  const nats = await natsForTest({ nodes: 3 });
  const host = await processOn(nats);
  await fill(host.store, 3);
  await Promise.all(nats.nodes.map((node) => node.stop()));
  const restores = await Promise.all(nats.nodes.map((node) => node.backUp()));
  await fill(host.store, 10);
  await Promise.all(nats.nodes.map((node) => node.kill()));
  await Promise.all([restores[0](), restores[1]()]);
  await until('the wait', () => host.messages.some((text) => text.includes('may still hold')), 60_000);
  expect(host.rolledBack).not.toHaveBeenCalled();
  await restores[2]();
  await until('the rollback', () => host.rolledBack.mock.calls.length > 0, 60_000);
  expect(await texts(host.store)).toEqual(numbers(3));
}, 180_000);

test('a user with the permissions of 0.4.0 is told what it lacks, and works', async () => {
  const denied = JSON.stringify(['$JS.API.CONSUMER.>', '$JS.API.STREAM.LEADER.>', '$JS.API.STREAM.UPDATE.*']);
  const nats = await natsForTest({ nodes: 3, config: config.replace(/deny: \[.*?\]/, () => `deny: ${denied}`) });
  await fill((await processOn(nats)).store, 2);
  const host = await processOn(nats, 'host');
  await fill(host.store, 4);
  expect(await texts(host.store)).toEqual(numbers(4));
  expect(host.messages).toContainEqual(expect.stringContaining('refused this user a publish to $JS.API.CONSUMER'));
}, 60_000);
