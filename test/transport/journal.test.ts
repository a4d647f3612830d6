import { expect, test } from 'vitest';
import { systemClock } from '../../transport/clock/system-clock.ts';
import { Journal } from '../../transport/store/journal.ts';
import { MemoryStore } from '../../transport/store/memory-store.ts';
import { listJournals } from '../../transport/store/store.ts';

test('a journal that has not been claimed can be neither replayed nor written', async () => {
  const store = new MemoryStore();
  const journal = new Journal({ store, clock: systemClock, name: 'a', activation: 'one', onRetry() {} });
  await expect(journal.replay()).rejects.toThrow(/is a bug: a journal is claimed before it is replayed/);
  await expect(journal.write('commit', { rows: [] })).rejects.toThrow(
    /is a bug: a journal is claimed before it is written/,
  );
  expect(await listJournals(store)).toEqual([]);
});
