import { maxEntryBytes, StoreFailure } from './store.ts';

/** Fits an LMDB key (1,978 bytes) and a NATS protocol line (4 KiB) with room to spare. */
const maxJournalNameLength = 1024;

/** A page of `read` ends with the entry that reaches this size, whatever limit was asked for. */
export const maxPageBytes = 8 * 1024 * 1024;

export const isJournalName = (name: unknown): boolean =>
  typeof name === 'string' && name.length <= maxJournalNameLength && /^[\w-]+$/.test(name);

export function checkJournalName(journal: string): void {
  if (!isJournalName(journal)) {
    throw new StoreFailure(
      `${JSON.stringify(journal.slice(0, 80))} is not a journal name. ` +
        `Use 1 to ${maxJournalNameLength} letters, digits, "_" and "-", and encode any other text.`,
    );
  }
}

export function checkEntry(journal: string, bytes: Uint8Array): void {
  checkJournalName(journal);
  if (bytes.length > maxEntryBytes) {
    throw new StoreFailure(
      `An entry for journal ${journal} is ${bytes.length} bytes, and the limit is ${maxEntryBytes}. Append it in parts.`,
    );
  }
}
