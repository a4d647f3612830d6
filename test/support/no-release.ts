import { coordinatorKey } from '../../runtime/base/actor-key.ts';
import { releaseTable } from '../../runtime/placement/release.ts';
import { Journal } from '../../transport/store/journal.ts';

/** Leaves a stopped world with no record of its release, as 0.4.0 did. Any code then starts, and meets misfits one by one. */
export async function forgetRelease({ store, clock }) {
  const journal = new Journal({ store, clock, name: coordinatorKey, activation: 'test/1', onRetry() {} });
  await journal.claim();
  await journal.write('commit', { rows: [[releaseTable, 'current']] });
}
