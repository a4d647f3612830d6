import { expect, test } from 'vitest';
import { Ledger } from '../../runtime/durable/ledger.ts';
import { ReliableChannel } from '../../runtime/messaging/reliable-channel.ts';

test('a channel stops its actor if commits finish out of order', () => {
  const ledger = new Ledger(new Map());
  const ports = { now: () => 0, tick: () => 0, send() {}, activate() {}, exists: () => true };
  const channel = new ReliableChannel('a', ledger, ports, { open() {}, returned() {}, isHurried: () => true });
  const [first, second] = [1, 2].map((number) => {
    channel.write('b', { number });
    return ledger.take('rows').gated[0];
  });
  second();
  expect(first).toThrow('commits finish in order');
});
