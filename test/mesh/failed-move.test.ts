import { expect, test } from 'vitest';
import { FailureDetector } from '../../runtime/placement/failure-detector.ts';
import { Planner } from '../../runtime/placement/planner.ts';

test.each([
  ['goes back to an old host that is heard', { old: 'Serving', new: 'Stopped' }, 'revert'],
  ['is released if the old host stopped before this one started', { new: 'Stopped' }, 'release'],
])('a container whose new host stops in mid-move %s', (_, states, change) => {
  const detector = new FailureDetector('self', 6);
  for (const [id, state] of Object.entries(states)) detector.hear({ id, name: id, state, roles: [] } as any);
  const changes: string[] = [];
  const tables: any = {
    owned: new Map(),
    unsettled: new Map(),
    heldBy: new Map(),
    onLease: [],
    alarms: { dueBy: () => [] },
    changeLease: (_key, { type }) => changes.push(type),
  };
  const planner = new Planner(tables, detector, {} as any, { review() {} } as any, () => true);
  for (const leases of [tables.owned, tables.unsettled]) leases.set('a', { state: 'Moving', host: 'new', from: 'old' });
  planner.review(0);
  expect(changes).toEqual([change]);
});
