// Journals written by a test, with no host.

import { systemClock } from '../../transport/clock/system-clock.ts';
import { Journal } from '../../transport/store/journal.ts';

export async function claimJournal(store, name: string, epoch?: number): Promise<Journal> {
  const journal = new Journal({ store, clock: systemClock, name, activation: 'earlier', onRetry() {} });
  await journal.claim(epoch);
  return journal;
}

/** Starts a journal with a snapshot of these rows. */
export async function writeJournal(store, name: string, rows, epoch = 0): Promise<Journal> {
  const journal = await claimJournal(store, name, epoch);
  await journal.write('snapshot', { rows });
  return journal;
}
