import type { Image } from '../../runtime/durable/ledger.ts';
import { deadAfterBeats, heartbeatMs } from '../../runtime/placement/failure-detector.ts';
import type { LeaseRow } from '../../runtime/topology/rows.ts';
import { sleep } from '../../transport/clock/clock.ts';
import { Fenced, type Journal } from '../../transport/store/journal.ts';
import { misfit } from '../release/standby.ts';
import { releaseRowIn, Trial, type TrialContext } from '../release/trial.ts';
import type { HostContext } from '../shared/host-context.ts';

export type SuccessionContext = TrialContext & Pick<HostContext, 'exclusive' | 'news'>;

/** A newcomer is answered at once, so a host that is alive has had three chances to be heard by then. */
const hearingBeats = 2;

/**
 * For a host that has claimed the mesh's journal, and may have found another release in it. It takes over only if that
 * release has no host left, and its own game fits.
 */
export async function checkSuccession(context: SuccessionContext, journal: Journal, image: Image): Promise<void> {
  const { releases, exclusive, clock, news } = context;
  const row = releaseRowIn(image);
  releases.note(row?.reign);
  if (releases.isSuperseded) {
    news.tell();
    throw new Fenced();
  }
  if (!row || row.release.id === releases.own.id) return;
  const leases = [...(image.get('leases')?.values() ?? [])] as LeaseRow[];
  const beats = leases.some(({ host }) => host !== null) ? deadAfterBeats : hearingBeats;
  if (!exclusive) await sleep(clock, Math.max(0, beats - releases.others.listened + 1) * heartbeatMs);
  if (journal.isClosed || releases.mustWait) throw new Fenced();
  await new Trial(context).examine('doubted').catch((error: unknown) => {
    throw misfit(error, 'it does not start');
  });
}
