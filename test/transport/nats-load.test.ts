import { randomBytes } from 'node:crypto';
import { expect, test } from 'vitest';
import type { Store } from '../../transport/store/store.ts';
import { until } from '../support/until.ts';
import { linkForTest, natsForTest, storeForTest } from './nats-fixtures.ts';

const namesOf = (count: number): string[] => Array.from({ length: count }, (_, index) => `c${index}`);

/** Tries again as a journal does, so that a busy machine fails nothing. */
const lastOf = (store: Store, name: string) => until(`the end of ${name}`, () => store.last(name));

test('large entries cross a slow link all at once, and hardly any is sent twice', async () => {
  const { servers } = await natsForTest();
  const link = await linkForTest(servers[0], 100e6);
  const store = await storeForTest({ servers: link.url });
  const names = namesOf(20);
  const bytes = randomBytes(900_000);
  await Promise.all(names.map((name) => until('an append', () => store.append(name, 0, bytes).then(() => true))));
  // Small answers open the window wide, which is the worst time for the large ones to come.
  for (const name of namesOf(300)) await until('a read', () => store.last(`no-${name}`).then(() => true));

  const entries = await Promise.all(names.map((name) => lastOf(store, name)));
  expect(entries.map((entry) => bytes.compare(entry.bytes))).toEqual(names.map(() => 0));
  const base64Bytes = (names.length * bytes.length * 4) / 3;
  expect(link.bytesDown).toBeLessThan(1.5 * base64Bytes);
});

test('more large entries than NATS will queue for one connection still load, after many small ones', async () => {
  const { servers } = await natsForTest({ config: 'max_pending: 8MB' });
  const direct = await storeForTest({ servers });
  const names = namesOf(30);
  for (const name of names)
    await until('an append', () => direct.append(name, 0, new Uint8Array(900_000)).then(() => true));
  const store = await storeForTest({ servers: (await linkForTest(servers[0], 200e6)).url });
  for (const name of namesOf(300)) await until('a read', () => store.last(`no-${name}`).then(() => true));
  const entries = await Promise.all(names.map((name) => lastOf(store, name)));
  expect(entries.map(({ bytes }) => bytes.length)).toEqual(names.map(() => 900_000));
});

test('thousands of requests wait their turn on a slow link, and hardly any times out', async () => {
  const { servers } = await natsForTest();
  const store = await storeForTest({ servers: (await linkForTest(servers[0], 2e6)).url });
  const outcomes = await Promise.allSettled(namesOf(4000).map((name) => store.last(name)));
  expect(outcomes.filter(({ status }) => status === 'rejected').length).toBeLessThan(200);
});
