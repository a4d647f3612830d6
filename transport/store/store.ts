export interface Entry {
  /** Rises within a journal, with gaps, and above those of a removed journal of that name. The first is above 0. */
  readonly sequence: number;
  readonly bytes: Uint8Array;
}

/** Under the broker's default payload limit of 1 MiB, with room for headers. */
export const maxEntryBytes = 960 * 1024;

/** A refusal that no retry will mend, such as a full disk. Any other rejection leaves the outcome unknown. */
export class StoreFailure extends Error {
  override readonly name = 'StoreFailure';
}

/** Append-only journals, named with letters, digits, `_` and `-`. Reads are never stale. */
export interface Store {
  /**
   * Appends if the journal still ends at `after` (0 when empty), and gives the new sequence.
   * Gives `undefined` if that place is taken, perhaps by an earlier try of this same append.
   */
  append(journal: string, after: number, bytes: Uint8Array): Promise<number | undefined>;
  last(journal: string): Promise<Entry | undefined>;
  /** The oldest entries above `after`, in order: at most `limit`, perhaps fewer, and none only at the end. */
  read(journal: string, after: number, limit: number): Promise<Entry[]>;
  /** Forgets the entries below `sequence`, which must be that of an entry in this journal. */
  trim(journal: string, sequence: number): Promise<void>;
  /**
   * Removes a journal if it still ends at `last`, and gives whether it is gone. No append after one of its entries can
   * succeed again. After a rejection, call it again: the journal may be closed to its writer, but not yet deleted.
   */
  remove(journal: string, last: number): Promise<boolean>;
  /** Starts with no cursor. A journal that exists from the first page to the last is in at least one. */
  list(cursor?: string): Promise<NamePage>;
  close(): Promise<void>;
}

export interface NamePage {
  readonly names: readonly string[];
  /** The cursor of the next page, if there is one. */
  readonly next?: string;
}

export const maxPageNames = 1000;

/** Each journal's name once, in no order. It remembers the names that it has given. */
export async function* journalNames(store: Pick<Store, 'list'>): AsyncGenerator<string> {
  const seen = new Set<string>();
  let cursor: string | undefined;
  do {
    const { names, next } = await store.list(cursor);
    for (const name of names) if (seen.size < seen.add(name).size) yield name;
    cursor = next;
  } while (cursor !== undefined);
}

export async function listJournals(store: Pick<Store, 'list'>): Promise<string[]> {
  const names: string[] = [];
  for await (const name of journalNames(store)) names.push(name);
  return names;
}

/** What a store is opened for. One that is unsafe to write to can still be exported. */
export type Access = 'read' | 'write';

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
