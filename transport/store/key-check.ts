import type { RootDatabase } from 'lmdb';
import { attempt, quote } from '../../runtime/base/error.ts';
import { decodeRecord, type JournalRecord } from '../wire/journal-record.ts';
import { Damage } from './lmdb-file.ts';
import { isJournalName } from './store.ts';

const isKey = (key: unknown): key is [string, number] =>
  Array.isArray(key) && key.length === 2 && isJournalName(key[0]) && Number.isSafeInteger(key[1]);

/**
 * What can be told of keys that have no stamp. The embedded store numbers a journal's entries with no gaps, and a
 * journal is only ever trimmed up to a snapshot, so an entry that has strayed from its own nearly always shows.
 */
export function checkKeys(database: RootDatabase<Uint8Array, [string, number]>): void {
  let [lastJournal, lastSequence] = ['', 0];
  for (const key of database.getKeys()) {
    if (!isKey(key)) throw new Damage(`it has the key ${quote(key)}, which is not that of a journal's entry`);
    const [journal, sequence] = key;
    const isInPlace =
      journal === lastJournal ? sequence === lastSequence + 1 : canStart(database.getBinary(key)!, sequence);
    if (!isInPlace) throw new Damage(`entry ${sequence} of the journal ${journal} follows one that is missing`);
    [lastJournal, lastSequence] = key;
  }
}

/** A record that cannot be read is reported when its journal is loaded, and stops only that actor. */
function canStart(bytes: Uint8Array, sequence: number): boolean {
  const record = attempt(() => decodeRecord(bytes, () => '')).value as JournalRecord | undefined;
  return !record || sequence === 1 || record.previous === 0 || record.type === 'snapshot';
}
