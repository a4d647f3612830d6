import { expect, test } from 'vitest';
import { Handovers } from '../../runtime/simulation/handovers.ts';
import { StepClock } from '../../runtime/simulation/step-clock.ts';
import { Transactions } from '../../runtime/simulation/transactions.ts';

test('transactions need no simulation, and each handler starts with an empty tally', () => {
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

test('an entity that has left is not handed over again', () => {
  const handovers = new Handovers({ clock: new StepClock({ tick: () => 7 }, 20) } as any);
  const traveller: any = { entity: { status: 'leaving', behind: 0 } };
  expect(() => handovers.send('elsewhere', [traveller])).toThrow('only an entity that is here is handed over');
});
