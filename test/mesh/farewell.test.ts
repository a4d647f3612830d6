import { expect, test } from 'vitest';
import { Activator } from '../../actors/shared/activator.ts';
import { containerKey, sessionKey } from '../../runtime/base/actor-key.ts';
import { seededRandom } from '../../runtime/base/random.ts';
import { Ledger } from '../../runtime/durable/ledger.ts';
import { ReliableChannel } from '../../runtime/messaging/reliable-channel.ts';

/** Two actors on a bus that loses packets, and may repeat any that it ever carried, as a fenced owner would. */
function pair(seed: number) {
  const random = seededRandom(seed);
  const carried: [string, any][] = [];
  let flying: [string, any][] = [];
  let now = 1;
  const actor = (key) => {
    const ledger = new Ledger(new Map());
    const opened: number[] = [];
    const send = (to, signal) => flying.push([to, signal]);
    const ports = { now: () => now, tick: () => 0, send, activate() {}, exists: () => true };
    const open = ({ count }) => opened.push(count);
    const channel = new ReliableChannel<any>(key, ledger, ports, { open, returned() {}, isHurried: () => true });
    return { ledger, channel, opened, sent: 0 };
  };
  const actors = { a: actor('a'), b: actor('b') };
  const step = (loss: number) => {
    now += 50;
    const packets = flying.filter(() => random() >= loss);
    carried.push(...flying);
    flying = [];
    if (loss > 0 && carried.length > 0) packets.push(carried[Math.floor(random() * carried.length)]);
    for (const [to, signal] of packets) actors[to].channel[signal.type === 'mail' ? 'receive' : 'acknowledge'](signal);
    for (const { ledger, channel } of Object.values(actors)) {
      channel.retransmit(now);
      if (!ledger.hasWork) continue;
      ledger.committedAt = now;
      for (const release of ledger.take('rows').gated) release();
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
        if (random() < 0.04) one.channel.write(to, { count: one.sent++ });
        if (random() < 0.2) one.channel.part();
      }
      step(0.2);
    }
    for (let round = 0; round < 200; round++) {
      for (const { channel } of [a, b]) channel.part();
      step(0);
    }
    const upTo = (length) => Array.from({ length }, (_, count) => count);
    expect([a.opened, b.opened], `seed ${seed}`).toEqual([upTo(b.sent), upTo(a.sent)]);
    expect([a.channel.isParted, b.channel.isParted], `seed ${seed}`).toEqual([true, true]);
  }
});

test('an actor whose farewell was crossed by mail keeps no row for one that has forgotten it', () => {
  for (let seed = 1; seed <= 400; seed++) {
    const { a, b, step, random } = pair(seed);
    for (let round = 0; round < 20; round++) {
      if (random() < 0.3) a.channel.write('b', { count: a.sent++ });
      for (const { channel } of [a, b]) if (random() < 0.3) channel.part();
      step(0.2);
    }
    for (let round = 0; round < 200; round++) {
      a.channel.part();
      step(0);
    }
    expect([b.opened.length, a.channel.isParted, b.channel.isParted], `seed ${seed}`).toEqual([a.sent, true, true]);
  }
});

/** One actor, whose packets go nowhere. */
function alone(key: string, exists: (key: string, since: number) => any = () => true) {
  const ledger = new Ledger(new Map());
  const [sent, returned]: any[][] = [[], []];
  const ports = {
    now: () => 1,
    tick: () => 0,
    send: (to, signal) => sent.push({ to, ...signal }),
    activate() {},
    exists,
  };
  const recipient = { open() {}, returned: (envelope) => void returned.push(envelope), isHurried: () => true };
  const channel = new ReliableChannel<any>(key, ledger, ports, recipient);
  const commit = () => ledger.take('rows').gated.forEach((release) => release());
  return { channel, sent, returned, commit };
}

test('a session with mail to deliver says no farewell to the container whose resends would restart it', () => {
  const { channel, sent, commit } = alone(sessionKey('ann'));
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
  const { channel, sent, returned, commit } = alone('a', (to, since) => activator.exists(to, since));
  channel.write(key, { type: 'handover' });
  commit();
  await activator.mayExist(key);
  channel.resend(key);
  expect([sent, returned]).toEqual([[], []]);
  hasAnswered = true;
  channel.resend(key);
  expect([sent.length, returned.length]).toEqual(isListed ? [1, 0] : [0, 1]);
});
