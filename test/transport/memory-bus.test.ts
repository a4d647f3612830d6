import { expect, test } from 'vitest';
import { MemoryBroker } from '../../transport/bus/memory-bus.ts';
import { systemClock } from '../../transport/clock/system-clock.ts';
import { bytesOf, listen } from './helpers.ts';

function busByHand() {
  const tasks: (() => void)[] = [];
  return { tasks, bus: new MemoryBroker({ ...systemClock, soon: (run) => tasks.push(run) }).connect() };
}

test('a turn of messages is one task, uncopied, and replies wait for the next', () => {
  const { bus, tasks } = busByHand();
  const sent = bytesOf('x');
  const same: boolean[] = [];
  bus.subscribe('entity.ask', (bytes) => {
    same.push(bytes === sent);
    bus.publish('entity.reply', bytes);
  });
  const replies = listen(bus, 'entity.reply');
  bus.publish('entity.ask', sent);
  bus.publish('entity.ask', sent);
  expect(tasks).toHaveLength(1);
  tasks.pop()!();
  expect([same, replies]).toEqual([[true, true], []]);
  tasks.pop()!();
  expect([replies, tasks]).toEqual([['x', 'x'], []]);
});

test('a receiver that throws is reported, and the others still hear', () => {
  const { bus, tasks } = busByHand();
  bus.subscribe('entity.x', () => {
    throw new Error('faulty receiver');
  });
  const heard = listen(bus, 'entity.x');
  bus.publish('entity.x', bytesOf('x'));
  tasks.pop()!();
  expect(heard).toEqual(['x']);
  expect(tasks.pop()).toThrow('faulty receiver');
});
