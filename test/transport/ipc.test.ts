import { expect, test } from 'vitest';
import { MemoryBroker } from '../../transport/bus/memory-bus.ts';
import { systemClock } from '../../transport/clock/system-clock.ts';
import { serveBus } from '../../transport/process/ipc-bus.ts';
import { maxUnsentBytes } from '../../transport/process/ipc-channel.ts';
import { ipcLimits, serveLimits } from '../../transport/process/ipc-limits.ts';
import { ipcStore, serveStore } from '../../transport/process/ipc-store.ts';
import { AddressLimits } from '../../transport/socket/address-limits.ts';
import { MemoryStore } from '../../transport/store/memory-store.ts';
import { maxEntryBytes } from '../../transport/store/store.ts';
import { until } from '../support/until.ts';
import { bytesOf, settle } from './helpers.ts';
import { busOverIpc, channelPair } from './ipc.ts';

test('a process that has stopped reading costs a bounded queue, and the others miss nothing', async () => {
  const broker = new MemoryBroker(systemClock);
  const stuck = await channelPair();
  serveBus(stuck.supervisor, broker.connect());
  stuck.supervisor.on('ping', () => {});
  stuck.host.tell('subscribe', [1, 'entity.x']);
  await stuck.host.call('ping');
  stuck.hostPipe.pause();
  const [sender, other] = [broker.connect(), await busOverIpc(broker)];
  let heard = 0;
  other.subscribe('entity.x', () => heard++);
  await settle(other, sender);

  const bytes = new Uint8Array(8 * 1024 * 1024);
  for (let sent = 1; sent <= 20; sent++) {
    sender.publish('entity.x', bytes);
    await until('the other to hear it', () => heard === sent);
  }
  expect(stuck.supervisorPipe.writableLength).toBeGreaterThan(maxUnsentBytes - 2 * bytes.length);
  expect(stuck.supervisorPipe.writableLength).toBeLessThanOrEqual(maxUnsentBytes);
});

test('an append that a death cuts short is not made, and its place is free for another process', async () => {
  const store = new MemoryStore();
  const [dying, other] = [await channelPair(), await channelPair()];
  for (const { supervisor } of [dying, other]) serveStore(supervisor, store);
  const write = dying.hostPipe.write.bind(dying.hostPipe);
  dying.hostPipe.write = (bytes: Uint8Array) => write(bytes.subarray(0, -1), () => dying.hostPipe.end());

  await expect(ipcStore(dying.host).append('a', 0, new Uint8Array(maxEntryBytes))).rejects.toThrow('has ended');
  expect(await store.last('a')).toBeUndefined();
  expect(await ipcStore(other.host).append('a', 0, bytesOf('x'))).toBeGreaterThan(0);
});

test('of appends from several processes to one place, one wins', async () => {
  const store = new MemoryStore();
  const pairs = await Promise.all([1, 2, 3].map(channelPair));
  for (const { supervisor } of pairs) serveStore(supervisor, store);
  const outcomes = await Promise.all(pairs.map(({ host }) => ipcStore(host).append('a', 0, bytesOf('x'))));
  expect(outcomes.filter((sequence) => sequence !== undefined)).toHaveLength(1);
});

test("limits by address count all processes together, and a dead one's connections no longer", async () => {
  let now = 0;
  const limits = new AddressLimits({ connectionsPerAddress: 2, guestsPerAddress: 1 }, () => now);
  const pairs = [await channelPair(), await channelPair()];
  for (const { supervisor } of pairs) serveLimits(supervisor, limits);
  const [a, b] = pairs.map(({ host }) => ipcLimits(host));
  expect([await a.admitGuest('x'), await b.admitGuest('x')]).toEqual([true, false]);

  const [, disconnect] = [await a.connect('x'), await b.connect('x')];
  now += 10_000;
  expect(await b.connect('x')).toBeUndefined();
  disconnect!();
  expect(await b.connect('x')).toBeDefined();
  expect(await b.connect('x')).toBeUndefined();
  pairs[0].hostPipe.destroy();
  await pairs[0].supervisor.closed;
  expect(await b.connect('x')).toBeDefined();
});
