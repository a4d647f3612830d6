import { SeamlineError } from '../../runtime/base/error.ts';
import { type Clock, sleep } from '../clock/clock.ts';
import { keptRemovals, type Log, nameDigest, readRemovalNotice, removalsName } from './log.ts';
import { type Moment, type NamedEntry, tell, type Watch } from './moment.ts';
import { isJournalName, StoreFailure } from './store.ts';

/** Where entries wait to be read by journal. Closing the moment closes it. */
export interface Spool extends Moment {
  add(entries: readonly NamedEntry[]): void;
}

/** Outlasts an election, and a restart of the servers. */
const patienceMs = 60_000;
const retryMs = 250;
/** A copy that is this many entries behind, and has not gained for this many rounds, will never catch up. */
const hopeless = { entries: 20_000, rounds: 5 };

async function patiently<T>(clock: Clock, { signal }: Watch, work: () => Promise<T>): Promise<T> {
  for (const start = clock.now(); ; await sleep(clock, retryMs)) {
    signal?.throwIfAborted();
    try {
      return await work();
    } catch (error) {
      if (error instanceof StoreFailure || clock.now() - start > patienceMs) throw error;
    }
  }
}

const tooFast = (what: string): Error =>
  new SeamlineError('LimitReached', `The world ${what}. Export from a machine nearer to NATS, or at a quieter time.`);

/**
 * Finds one moment of a log that is being written, trimmed and removed from, and holds nothing back in it.
 *
 * Every prefix of the log is a moment. An entry that is missing was deleted for a snapshot or a removal that is further
 * on, but before the log's present end. So after any gap, the copy goes on to that end.
 */
export async function copyLog(log: Log, spool: Spool, clock: Clock, watch: Watch): Promise<Moment> {
  const removedUpTo = new Map<string, number>();
  const start = await patiently(clock, watch, () => log.end());
  const removalsSinceStart = new Set<number>();
  let [reached, end, leastBehind, vainRounds] = [0, start, Infinity, 0];
  for (let hasGap = true; hasGap && reached < end; ) {
    hasGap = false;
    while (reached < end) {
      const page = await patiently(clock, watch, () => log.scan(reached, end));
      hasGap ||= page.entries.length < page.reached - reached;
      reached = page.reached;
      spool.add(page.entries.filter(({ journal }) => isJournalName(journal)));
      for (const { journal, bytes, sequence } of page.entries) {
        if (journal !== removalsName) continue;
        const { digest, last } = readRemovalNotice(bytes);
        removedUpTo.set(digest, Math.max(last, removedUpTo.get(digest) ?? 0));
        if (sequence > start) removalsSinceStart.add(sequence);
      }
      // A notice is dropped only once there are that many later ones.
      if (removalsSinceStart.size >= keptRemovals) throw tooFast(`removed ${keptRemovals} journals during the export`);
      tell(watch, 'copying', Math.min(1, reached / start));
    }
    if (hasGap) end = await patiently(clock, watch, () => log.end());
    vainRounds = end - reached >= Math.max(leastBehind, hopeless.entries) ? vainRounds + 1 : 0;
    if (vainRounds === hopeless.rounds) throw tooFast('is written faster than it can be read');
    leastBehind = Math.min(leastBehind, end - reached);
  }
  return {
    entryCount: spool.entryCount,
    *entries() {
      let [journal, last] = ['', 0];
      for (const entry of spool.entries()) {
        if (entry.journal !== journal)
          [journal, last] = [entry.journal, removedUpTo.get(nameDigest(entry.journal)) ?? 0];
        if (entry.sequence > last) yield entry;
      }
    },
    close: () => spool.close(),
  };
}
