import { createHash } from 'node:crypto';
import type { Entry } from './store.ts';

export interface LogEntry extends Entry {
  /** Or a name that no journal can have, for what the store keeps beside them. */
  readonly journal: string;
}

/** A store whose entries are all in one order. Its latest entry is never deleted. */
export interface Log {
  /** The sequence of the latest entry. */
  end(): Promise<number>;
  /** What is left of the entries above `after`, as far as `reached`, which is at most `end`. */
  scan(after: number, end: number): Promise<{ entries: LogEntry[]; reached: number }>;
}

/** A removed journal leaves a notice under this name, so that whoever is copying the log can drop it too. */
export const removalsName = '~removed';
export const keptRemovals = 50_000;

/** A journal's name may be a player's, and must not outlast it. */
export const nameDigest = (journal: string): string =>
  createHash('sha256').update(journal).digest('base64url').slice(0, 22);

/** Says that the journal's entries up to `last` are gone. */
export const removalNotice = (journal: string, last: number): Uint8Array =>
  Buffer.from(`${nameDigest(journal)} ${last}`);
