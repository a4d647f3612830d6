import { expect, test } from 'vitest';
import { type Lease, type LeaseEvent, leaseFromRow, leaseToRow, transition } from '../../runtime/topology/lease.ts';

const failures = { strikes: 2, setbacks: 1, failedOn: ['x'] };
const quarantine = { reason: 'it failed', kills: false, retryAt: 100 };
const leases: Record<Lease['state'], Lease> = {
  Unloaded: { state: 'Unloaded', host: null, epoch: 5, wakeAt: 70, ...failures },
  Owned: { state: 'Owned', host: 'a', epoch: 5, ...failures },
  Moving: { state: 'Moving', host: 'b', from: 'a', epoch: 5, ...failures },
  Quarantined: { state: 'Quarantined', host: null, epoch: 5, quarantine, setbacks: 1, failedOn: ['x'] },
};
const waiting = { state: 'Unloaded', host: null, epoch: 9, wakeAt: 0 } as const;

type Row = [from: Lease['state'], event: LeaseEvent, to: Lease];

const whileHeld = (from: 'Owned' | 'Moving', host: string): Row[] => [
  [from, { type: 'grant', host: 'c' }, { state: 'Moving', host: 'c', from: 'a', epoch: 9, ...failures }],
  [from, { type: 'grant', host: 'a' }, { state: 'Owned', host: 'a', epoch: 9, ...failures }],
  [from, { type: 'passProbation' }, { state: 'Owned', host, epoch: 5 }],
  [from, { type: 'outrank', by: 20 }, { state: 'Owned', host, epoch: 21 }],
  [from, { type: 'release' }, { state: 'Unloaded', host: null, epoch: 9 }],
  [from, { type: 'release', wakeAt: 70 }, { ...waiting, wakeAt: 70 }],
  [from, { type: 'crash', strikes: 3, victims: ['a'] }, { ...waiting, ...failures, strikes: 3, victims: ['a'] }],
  [from, { type: 'stall', failedOn: [host] }, { ...waiting, setbacks: 2, failedOn: [host] }],
  [from, { type: 'quarantine', quarantine }, { ...leases.Quarantined, epoch: 9, setbacks: 2 }],
];

const table: Row[] = [
  ['Unloaded', { type: 'wake' }, waiting],
  ['Unloaded', { type: 'grant', host: 'a' }, { state: 'Owned', host: 'a', epoch: 9, ...failures }],
  ...whileHeld('Owned', 'a'),
  ...whileHeld('Moving', 'b'),
  ['Moving', { type: 'arrive' }, { state: 'Owned', host: 'b', epoch: 5, ...failures }],
  ['Moving', { type: 'revert' }, { state: 'Owned', host: 'a', epoch: 9 }],
  ['Quarantined', { type: 'lift' }, { ...waiting, setbacks: 1, failedOn: ['x'] }],
  ['Quarantined', { type: 'unquarantine' }, waiting],
  [
    'Quarantined',
    { type: 'retry', host: 'a', strikes: 7 },
    { state: 'Owned', host: 'a', epoch: 9, strikes: 7, setbacks: 1 },
  ],
  [
    'Quarantined',
    { type: 'reschedule', change: { retryAt: 0 } },
    { ...leases.Quarantined, quarantine: { ...quarantine, retryAt: 0 } } as Lease,
  ],
];

test.each(table)('a lease that is %s takes %j, and is stored whole', (from, event, to) => {
  const next = transition(leases[from], event, 9);
  expect(next).toEqual(to);
  expect(leaseToRow(next)).not.toHaveProperty('state');
  expect(leaseFromRow(leaseToRow(next))).toEqual(to);
});

test('every transition that the table lacks breaks an assertion, as an epoch that does not rise does', () => {
  for (const lease of Object.values(leases)) {
    for (const [, event] of table) {
      if (table.some(([from, { type }]) => from === lease.state && type === event.type)) continue;
      expect(() => transition(lease, event, 9)).toThrow(`${lease.state} has no transition for "${event.type}"`);
    }
  }
  expect(() => transition(leases.Owned, { type: 'crash', strikes: 1 }, 5)).toThrow('epoch never falls');
});
