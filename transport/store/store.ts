export interface Entry {
  /** Rises within a journal, with gaps. The first is above 0. */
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
  /** The names of all journals that have an entry. */
  list(): Promise<string[]>;
  close(): Promise<void>;
}

/** What a store is opened for. One that is unsafe to write to can still be exported. */
export type Access = 'read' | 'write';
