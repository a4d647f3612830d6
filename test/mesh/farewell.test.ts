import { expect, test } from 'vitest';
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
