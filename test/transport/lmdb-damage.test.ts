import { readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { open } from 'lmdb';
import { expect, test } from 'vitest';
import { openLmdbStore } from '../../transport/store/lmdb-store.ts';
import { breakSeal } from '../../transport/store/seal.ts';
import { surveyStore, thisWriter } from '../../transport/store/stamp.ts';
import { listJournals } from '../../transport/store/store.ts';
import { encodeRecord } from '../../transport/wire/journal-record.ts';
import { tempFolder } from '../support/temp-folder.ts';
import { readAll } from './helpers.ts';

const fileIn = (folder) => join(folder, 'journals.mdb');

const record = (type, previous, size = 20) =>
  encodeRecord({ type, epoch: 1, activation: 'h/1', previous, part: 0, parts: 1, body: new Uint8Array(size) });

/** It has branches, values with pages of their own, free pages, and journals of one entry. */
async function filledFolder() {
  const folder = tempFolder();
  const store = await openLmdbStore(folder);
  const names = Array.from({ length: 12 }, (_, index) => `journal-${2 * index}`);
  for (let end = 0; end < 12; end++) {
    await Promise.all(
      names.map((name, index) => store.append(name, end, record('snapshot', end, index === end ? 5000 : 20))),
    );
  }
  await Promise.all([3, 12, 7, 12].map((sequence) => store.trim(names[2], sequence)));
  await store.close();
  return folder;
}

/** Reads everything, and then writes enough to use the free pages. */
async function contentsOf(folder) {
  const store = await openLmdbStore(folder);
  try {
    const keys: string[] = [];
    for (const name of await listJournals(store)) {
      for (const { sequence } of await readAll(store, name)) keys.push(`${name} ${sequence}`);
    }
    for (let end = 0; end < 3; end++) await store.append('later', end, new Uint8Array(4000 * end));
    return keys;
  } finally {
    await store.close();
  }
}

/** Writes as Seamline 0.4.0 did, with no stamp. */
async function writeUnstamped(folder, entries) {
  const database = open({ path: fileIn(folder), noSubdir: true, encoding: 'binary', overlappingSync: false });
  await Promise.all(entries.map(([key, bytes]) => database.put(key, bytes)));
  const keys = [...database.getKeys()];
  await database.close();
  return keys;
}

test('a file that is cut short is refused by name, and left as it is', async () => {
  const folder = await filledFolder();
  const whole = readFileSync(fileIn(folder));
  for (const length of [0, 100, 4096, 8192, whole.length / 2]) {
    writeFileSync(fileIn(folder), whole.subarray(0, length));
    await expect(openLmdbStore(folder)).rejects.toThrow(
      /journals\.mdb is damaged: it (is cut short|has been cut to nothing)/,
    );
    expect(statSync(fileIn(folder)).size).toBe(length);
  }
});

test('a flipped bit is refused, or leaves every entry in its place', async () => {
  const folder = await filledFolder();
  const whole = readFileSync(fileIn(folder));
  const keys = await contentsOf(folder);
  const pageBytes = whole.readUInt32LE(48);
  const inKeys = [...whole.toString('latin1').matchAll(/journal-/g)].map(({ index }) => index);
  const place = fc.oneof(
    fc.tuple(fc.nat(1), fc.nat(159)).map(([page, at]) => page * pageBytes + at),
    fc.tuple(fc.nat(whole.length / pageBytes - 1), fc.nat(40)).map(([page, at]) => page * pageBytes + at),
    fc.tuple(fc.constantFrom(...inKeys), fc.nat(24)).map(([key, at]) => key - 8 + at),
    fc.nat(whole.length - 1),
  );
  const numRuns = 150 * Number(process.env.FUZZ_SEEDS ?? 1);
  let refused = 0;
  for (const [at, bit] of fc.sample(fc.tuple(place, fc.nat(7)), { seed: 1, numRuns, unbiased: true })) {
    const bytes = Buffer.from(whole);
    bytes[at] ^= 1 << bit;
    writeFileSync(fileIn(folder), bytes);
    const outcome = await contentsOf(folder).catch(({ message }) => message);
    if (typeof outcome === 'string') refused++;
    expect(outcome, `bit ${bit} at ${at}`).toEqual(
      typeof outcome === 'string' ? expect.stringContaining('is damaged') : keys,
    );
  }
  expect(refused).toBeGreaterThan(numRuns / 10);
});

test('a journal of one snapshot cannot change its name unnoticed, even if the keys stay in order', async () => {
  const folder = await filledFolder();
  writeFileSync(fileIn(folder), readFileSync(fileIn(folder), 'latin1').replaceAll('journal-4', 'journal-5'), 'latin1');
  await expect(openLmdbStore(folder)).rejects.toThrow('is damaged');
});

test('a release that writes no stamp can use the store in between, and sees only journals', async () => {
  const folder = await filledFolder();
  expect(surveyStore(fileIn(folder)).writer).toBe(thisWriter);
  const keys = await writeUnstamped(folder, [[['older', 1], record('claim', 0)]]);
  expect(surveyStore(fileIn(folder)).writer).toBeUndefined();
  expect(await contentsOf(folder)).toEqual(keys.map((key: any) => key.join(' ')));
  expect(surveyStore(fileIn(folder)).writer).toBe(thisWriter);
});

test.each([
  [['b', 2], 'entry 2 of the journal b follows one that is missing'],
  [['a', 3], 'entry 3 of the journal a follows one that is missing'],
  ['a!2', 'it has the key "a!2"'],
])('with no stamp, an entry that has strayed to %j is still noticed', async (key, message) => {
  const folder = tempFolder();
  await writeUnstamped(folder, [
    [['a', 1], record('claim', 0)],
    [key, record('commit', 1)],
  ]);
  await expect(openLmdbStore(folder)).rejects.toThrow(message);
});

test('what a crash or damage leaves of the files that hold no data is no obstacle', async () => {
  const folder = await filledFolder();
  for (const name of ['owner.mdb', 'owner.mdb-lock', 'journals.mdb-lock'])
    writeFileSync(join(folder, name), 'x'.repeat(100));
  expect(await contentsOf(folder)).toHaveLength(11 * 12 + 1);
  rmSync(fileIn(folder));
  writeFileSync(`${fileIn(folder)}.partial`, 'half made');
  expect(await contentsOf(folder)).toEqual([]);
});

test('a clean stop spares the next start its check, until something else writes to the file', async () => {
  const folder = await filledFolder();
  const survey = surveyStore(fileIn(folder));
  expect([breakSeal(folder), breakSeal(folder)]).toEqual([survey, undefined]);
  await contentsOf(folder);
  const store = await openLmdbStore(folder);
  expect(breakSeal(folder)).toBeUndefined();
  await store.append('last', 0, new Uint8Array(1));
  await store.close();
  expect(surveyStore(fileIn(folder)).writer).toBe(thisWriter);
  writeFileSync(fileIn(folder), readFileSync(fileIn(folder)));
  expect(breakSeal(folder)).toBeUndefined();
});
