import { randomBytes } from 'node:crypto';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import type { Bus } from '../../transport/bus/bus.ts';
import { MemoryBroker } from '../../transport/bus/memory-bus.ts';
import { maxMessageBytes } from '../../transport/bus/subject.ts';
import { systemClock } from '../../transport/clock/system-clock.ts';
import { openNatsBus } from '../../transport/nats/nats-bus.ts';
import { type NatsCluster, startNats } from '../support/nats.ts';
import { until } from '../support/until.ts';
import { bytesOf, listen, settle } from './helpers.ts';
import { busOverIpc } from './ipc.ts';

let nats: NatsCluster;
let meshCount = 0;
beforeAll(async () => {
  nats = await startNats({ jetstream: false });
});
afterAll(() => nats.stop());

const backEnds: Record<string, () => Promise<Bus[]>> = {
  async memory() {
    const broker = new MemoryBroker(systemClock);
    return [broker.connect(), broker.connect()];
  },
  supervised() {
    const broker = new MemoryBroker(systemClock);
    return Promise.all([busOverIpc(broker), busOverIpc(broker)]);
  },
  NATS() {
    const options = { servers: nats.servers, mesh: `mesh-${++meshCount}` };
    return Promise.all([openNatsBus(options), openNatsBus(options)]);
  },
};

describe.each(Object.keys(backEnds))('the %s bus', (name) => {
  async function openPair() {
    const buses = await backEnds[name]();
    for (const bus of buses) onTestFinished(() => bus.close());
    return buses;
  }

  test.each(['ownership', 'entity'])(
    'delivers %s messages in order, to the publisher too, never at once',
    async (family) => {
      const [a, b] = await openPair();
      const [own, other] = [listen(a, `${family}.x`), listen(b, `${family}.x`)];
      await settle(b, a, family);
      const sent = Array.from({ length: 1000 }, (_, index) => String(index));
      for (const text of sent) a.publish(`${family}.x`, bytesOf(text));
      expect([own, other]).toEqual([[], []]);
      await until('every message', () => own.length >= 1000 && other.length >= 1000);
      expect([own, other]).toEqual([sent, sent]);
    },
  );

  test('keeps order across subjects, and delivers only the exact subject', async () => {
    const [a, b] = await openPair();
    const heard: string[] = [];
    for (const subject of ['entity.x', 'handover.x']) b.subscribe(subject, () => heard.push(subject));
    await settle(b, a);
    for (const subject of ['handover.x', 'entity.x.y', 'entity', 'entity.x', 'handover.x']) {
      a.publish(subject, new Uint8Array(0));
    }
    await settle(a, b);
    expect(heard).toEqual(['handover.x', 'entity.x', 'handover.x']);
  });

  test('ends one subscription at once, even with messages on their way, and leaves the others', async () => {
    const [a] = await openPair();
    let count = 0;
    const end = a.subscribe('entity.x', () => {
      count++;
      end();
    });
    const other = listen(a, 'entity.x');
    a.publish('entity.x', bytesOf('one'));
    a.publish('entity.x', bytesOf('two'));
    await settle(a, a);
    end();
    expect([count, other]).toEqual([1, ['one', 'two']]);
  });

  test('does not keep a message for a later subscriber', async () => {
    const [a] = await openPair();
    a.publish('entity.x', bytesOf('early'));
    const heard = listen(a, 'entity.x');
    await settle(a, a);
    expect(heard).toEqual([]);
  });

  test('carries large messages whole and in order, to each subscription', async () => {
    const [a, b] = await openPair();
    const heard: Uint8Array[][] = [[], []];
    for (const list of heard) b.subscribe('entity.x', (bytes) => list.push(bytes));
    await settle(b, a);
    const sent = [2 ** 20, 3, 2 ** 20 + 1, 5_000_000, 0].map((size) => randomBytes(size));
    for (const bytes of sent) a.publish('entity.x', bytes);
    await settle(a, b);
    for (const list of heard) expect(list.map((bytes, index) => sent[index].compare(bytes))).toEqual([0, 0, 0, 0, 0]);
  });

  test('carries 64 MiB and refuses more', async () => {
    const [a] = await openPair();
    const heard: Uint8Array[] = [];
    a.subscribe('entity.x', (bytes) => heard.push(bytes));
    const largest = Buffer.alloc(maxMessageBytes, 'seamline!');
    a.publish('entity.x', largest);
    await until('the message', () => heard.length > 0);
    expect(largest.compare(heard[0])).toBe(0);
    expect(() => a.publish('entity.x', new Uint8Array(maxMessageBytes + 1))).toThrow('Send it in parts');
  });

  test('refuses what is not a subject', async () => {
    const [a] = await openPair();
    for (const subject of ['', 'a b', 'a.*', 'a.>', 'a..b', 'a.', 'journal.a', 'é', 'a\r\n', 'x'.repeat(5000)]) {
      expect(() => a.publish(subject, bytesOf('x'))).toThrow('is not a bus subject');
      expect(() => a.subscribe(subject, () => {})).toThrow('is not a bus subject');
    }
  });

  test('sends what is buffered when it closes, and then neither sends nor hears', async () => {
    const [a, b] = await openPair();
    const [own, other] = [listen(a, 'entity.x'), listen(b, 'entity.x')];
    await settle(b, a);
    a.publish('entity.x', bytesOf('last words'));
    await a.close();
    a.publish('entity.x', bytesOf('too late'));
    b.publish('entity.x', bytesOf('goodbye'));
    await settle(b, b);
    expect([own, other]).toEqual([[], ['last words', 'goodbye']]);
  });
});
