import { createHash } from 'node:crypto';
import type { NamedEntry } from './moment.ts';

/** A store whose entries are all in one order. What it keeps beside the journals has names that no journal can have. */
export interface Log {
  /** The sequence of the latest entry. */
  end(): Promise<number>;
  /** What is left of the entries above `after`, as far as `reached`, which is at most `end`. */
  scan(after: number, end: number): Promise<{ entries: NamedEntry[]; reached: number }>;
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

export function readRemovalNotice(bytes: Uint8Array): { digest: string; last: number } {
  const [digest, last] = Buffer.from(bytes).toString().split(' ');
  return { digest, last: Number(last) };
}
