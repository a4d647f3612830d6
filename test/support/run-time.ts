import { systemClock } from '../../transport/clock/system-clock.ts';
import { Journal } from '../../transport/store/journal.ts';
import type { Store } from '../../transport/store/store.ts';

/** Makes a stopped world as it would be after running for that many more days. */
export async function addRunTime(store: Store, days: number): Promise<void> {
  const journal = new Journal({ store, clock: systemClock, name: 'mesh', activation: 'days', onRetry() {} });
  await journal.claim();
  const before = (await journal.replay()).get('flags')!.get('runTime') as number;
  await journal.write('commit', { rows: [['flags', 'runTime', before + days * 86_400_000]] });
}
