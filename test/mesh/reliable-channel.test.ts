import { expect, test } from 'vitest';
import { Activator } from '../../actors/shared/activator.ts';
import { containerKey, sessionKey } from '../../runtime/base/actor-key.ts';
import { seededRandom } from '../../runtime/base/random.ts';
import { Ledger } from '../../runtime/durable/ledger.ts';
import { ReliableChannel } from '../../runtime/messaging/reliable-channel.ts';
import { pack, unpack } from '../../transport/wire/pack.ts';
import { numbers, parcel } from '../support/depot.ts';

/** One actor's end of a channel. `ports` replaces any of its surroundings, and `image` is what its journal held. */
function endOf(key: string, ports = {}, image = new Map()) {
  const ledger = new Ledger(image);
  const [sent, opened, returned]: any[][] = [[], [], []];
  const send = (to, signal) => void sent.push({ to, ...signal });
  const channel = new ReliableChannel<any>(
    key,
    ledger,
    { now: () => 1, tick: () => 0, send, activate() {}, exists: () => true, ...ports },
    {
      open: (envelope) => opened.push(envelope),
      returned: (envelope) => void returned.push(envelope),
      isHurried: () => true,
    },
  );
  const commit = () => ledger.take('rows').gated.forEach((release) => release());
  return { ledger, channel, sent, opened, returned, commit };
}

/** Two actors on a bus that loses packets, and may repeat any that it ever carried, as a fenced owner would. */
function pair(seed: number) {
  const random = seededRandom(seed);
  const carried: [string, any][] = [];
  let flying: [string, any][] = [];
  let now = 1;
  const actor = (key) => ({
    ...endOf(key, { now: () => now, send: (to, signal) => flying.push([to, signal]) }),
    written: 0,
  });
  const actors = { a: actor('a'), b: actor('b') };
  const step = (loss: number) => {
    now += 50;
    const packets = flying.filter(() => random() >= loss);
    carried.push(...flying);
    flying = [];
    if (loss > 0 && carried.length > 0) packets.push(carried[Math.floor(random() * carried.length)]);
    for (const [to, signal] of packets) actors[to].channel[signal.type === 'mail' ? 'receive' : 'acknowledge'](signal);
    for (const { ledger, channel, commit } of Object.values(actors)) {
      channel.retransmit(now);
      if (!ledger.hasWork) continue;
      ledger.committedAt = now;
      commit();
    }
  };
  return { ...actors, step, random };
}

test('actors that keep parting and meeting again get each envelope once and in order, and end with no rows', () => {
  for (let seed = 1; seed <= 400; seed++) {
    const { a, b, step, random } = pair(seed);
    for (let round = 0; round < 400; round++) {
      for (const [one, to] of [
        [a, 'b'],
        [b, 'a'],
      ] as const) {
        if (random() < 0.04) one.channel.write(to, { count: one.written++ });
        if (random() < 0.2) one.channel.part();
      }
      step(0.2);
    }
    for (let round = 0; round < 200; round++) {
      for (const { channel } of [a, b]) channel.part();
      step(0);
    }
    const upTo = (length) => Array.from({ length }, (_, count) => ({ count }));
    expect([a.opened, b.opened], `seed ${seed}`).toEqual([upTo(b.written), upTo(a.written)]);
    expect([a.channel.isParted, b.channel.isParted], `seed ${seed}`).toEqual([true, true]);
  }
});

test('an actor whose farewell was crossed by mail keeps no row for one that has forgotten it', () => {
  for (let seed = 1; seed <= 400; seed++) {
    const { a, b, step, random } = pair(seed);
    for (let round = 0; round < 20; round++) {
      if (random() < 0.3) a.channel.write('b', { count: a.written++ });
      for (const { channel } of [a, b]) if (random() < 0.3) channel.part();
      step(0.2);
    }
    for (let round = 0; round < 200; round++) {
      a.channel.part();
      step(0);
    }
    expect([b.opened.length, a.channel.isParted, b.channel.isParted], `seed ${seed}`).toEqual([a.written, true, true]);
  }
});

test('a session with mail to deliver says no farewell to the container whose resends would restart it', () => {
  const { channel, sent, commit } = endOf(sessionKey('ann'));
  const farewells = () => {
    channel.part();
    commit();
    return sent.filter(({ letters }) => letters?.[0].type === 'farewell').map(({ to }) => to);
  };
  channel.receive({ type: 'mail', from: 'a', tick: 0, floor: 0, stamp: 1, first: 1, letters: [{ count: 1 }] });
  channel.write('b', { count: 1 });
  expect(farewells()).toEqual([]);
  channel.acknowledge({ type: 'receipt', from: 'b', applied: 1, committed: 1, stamp: 1 });
  expect(farewells()).toEqual(['a', 'b']);
});

test('a session that had to hold back its last farewell says it once its mail is delivered', () => {
  const { channel, sent, commit } = endOf(sessionKey('ann'));
  const ack = (from, number, more = {}) => {
    channel.acknowledge({ type: 'receipt', from, applied: number, committed: number, stamp: 1, ...more });
    commit();
    commit();
  };
  const farewells = () => sent.filter(({ letters }) => letters?.[0].type === 'farewell').map(({ to }) => to);
  const hear = (first) =>
    channel.receive({ type: 'mail', from: 'a', tick: 0, floor: 0, stamp: 1, first, letters: [{ count: first }] });
  hear(1);
  channel.part();
  hear(2);
  channel.write('b', { count: 1 });
  commit();
  ack('a', 1, { hasForgotten: true });
  expect(farewells()).toEqual(['a']);
  ack('b', 1);
  expect(farewells()).toEqual(['a', 'a']);
});

test.each([
  ['is sent if the coordinator lists it', true],
  ['comes back if the coordinator does not', false],
])('mail for a container with no journal, which this host has not heard of, %s', async (_, isListed) => {
  let hasAnswered = false;
  const activator = new Activator({
    clock: { now: () => 1 },
    store: { last: async () => undefined },
    releases: { incumbents: [] },
    placement: { places: { has: () => hasAnswered && isListed }, knowsKey: () => hasAnswered },
  } as any);
  const key = containerKey('rt_1');
  const { channel, sent, returned, commit } = endOf('a', { exists: (to, since) => activator.exists(to, since) });
  channel.write(key, { type: 'handover' });
  commit();
  await activator.mayExist(key);
  channel.resend(key);
  expect([sent, returned]).toEqual([[], []]);
  hasAnswered = true;
  channel.resend(key);
  expect([sent.length, returned.length]).toEqual(isListed ? [1, 0] : [0, 1]);
});

test.each([1, 2, 3])(
  'envelopes of any size arrive once and in order, in small batches, through faults (seed %d)',
  (seed) => {
    const random = seededRandom(String(seed));
    const flying: any[] = [];
    const beforeCrash: any[] = [];
    let now = 0;
    const ports = { now: () => now, send: (to, signal) => void flying.push([to, pack(signal)]) };
    const ends = { a: endOf('a', ports), b: endOf('b', ports) };
    const group = (count) => ({
      type: 'handover',
      entities: numbers(count).map((id) => ({ id, pending: [parcel(id)] })),
    });
    const envelopes = [1, 22, 0, 3, 3, 3, 3, 3, 3, 3, 9, 1].map(group);
    for (const envelope of envelopes) ends.a.channel.write('b', envelope);
    let hasCrashed = false;
    for (; ends.a.channel.unacknowledged > 0 && now < 300_000; now += 50) {
      for (const { commit } of Object.values(ends)) commit();
      ends.a.channel.retransmit(now);
      for (const [to, bytes] of flying.splice(0)) {
        expect(bytes.length).toBeLessThan(3e6);
        const signal: any = unpack(bytes);
        if (signal.part?.offset > 0 && !hasCrashed) {
          hasCrashed = true;
          beforeCrash.push(...ends.b.opened);
          ends.b = endOf('b', ports, new Map([['peers', new Map([['a', [0, beforeCrash.length]]])]]));
        }
        if (random() < 0.15) flying.push([to, bytes]);
        if (random() < 0.15) continue;
        if (signal.type === 'mail') ends[to].channel.receive(signal);
        else ends[to].channel.acknowledge(signal);
      }
    }
    expect([hasCrashed, ends.a.channel.unacknowledged]).toEqual([true, 0]);
    expect([...beforeCrash, ...ends.b.opened]).toEqual(envelopes);
  },
);

test('a channel stops its actor if commits finish out of order', () => {
  const { ledger, channel } = endOf('a');
  const [first, second] = [1, 2].map((number) => {
    channel.write('b', { number });
    return ledger.take('rows').gated[0];
  });
  second();
  expect(first).toThrow('commits finish in order');
});
