import { expect, test } from 'vitest';
import { Tail } from '../../actors/search/tail.ts';
import { systemClock } from '../../transport/clock/system-clock.ts';
import { Journal } from '../../transport/store/journal.ts';
import { MemoryStore } from '../../transport/store/memory-store.ts';

/** A tail that has read a handover in the outbox of `a`. */
async function shipping() {
  const store = new MemoryStore();
  const journal = new Journal({ store, clock: systemClock, name: 'a', activation: 'first', onRetry() {} });
  await journal.claim();
  await journal.write('commit', { rows: [['outbox', 'b/1', { type: 'handover', entities: [{ id: 'crate:1' }] }]] });
  const tail = new Tail('a');
  await tail.refresh(store);
  return { store, journal, tail };
}

test('a journal that is removed while it is being read holds nothing', async () => {
  const { store, journal, tail } = await shipping();
  await journal.write('commit', { rows: [['outbox', 'b/1']] });
  const read = store.read.bind(store);
  store.read = (...args) => journal.remove().then(() => read(...args));
  await tail.refresh(store);
  expect([tail.mark, tail.shipments]).toEqual([undefined, []]);
});

test('a tail tells whether an envelope has been acknowledged since it was read', async () => {
  const { store, journal, tail } = await shipping();
  const [shipment] = tail.shipments;
  await journal.write('commit', { rows: [] });
  expect(await tail.stillShips(store, shipment)).toBe(true);
  await journal.write('commit', { rows: [['outbox', 'b/1']] });
  expect(await tail.stillShips(store, shipment)).toBe(false);
});
