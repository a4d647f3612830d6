import { expect, test } from 'vitest';
import { Transactions } from '../../runtime/simulation/transactions.ts';

test('a handler that throws has no effect, and the next starts with an empty tally', () => {
  const reports: string[] = [];
  const done: string[] = [];
  const transactions = new Transactions({
    waits: {},
    borrowing: {},
    ports: { profiler: {}, report: ({ message }) => reports.push(message) },
  } as any);
  const run = (name: string, then = () => {}) =>
    transactions.run('self', undefined, name, (self) => {
      transactions.effect(self, () => done.push(name));
      const tasks = ++transactions.tally.tasks;
      then();
      return tasks;
    });
  run('first', () => expect.fail('no'));
  expect(run('second')).toEqual({ value: 1 });
  expect(done).toEqual(['second']);
  expect(reports).toEqual(['first failed, and what it did was undone: no']);
});
