import { expect, test } from 'vitest';
import { RecentSenders } from '../../actors/shared/recent-senders.ts';

test('a sender is remembered for its receiver alone, until it has been silent from one sweep to the next', () => {
  const senders = new RecentSenders();
  senders.add('to', 'a');
  senders.add('to', 'b');
  senders.add('other', 'c');
  senders.sweep();
  senders.add('to', 'b');
  expect([...senders.to('to')]).toEqual(['a', 'b']);
  senders.sweep();
  expect([...senders.to('to')]).toEqual(['b']);
  senders.sweep();
  expect(senders.to('to').size).toBe(0);
});
