import { crc32 } from 'node:zlib';
import type { Entry } from '../store/store.ts';

/** Names the latest entry of the stream that a process's memory may depend on. */
export interface Mark {
  readonly sequence: number;
  /** Tells the entry from another that was given the same sequence after a rollback. */
  readonly digest: number;
  /** When it was seen, by the server's clock. */
  readonly time: number;
}

export const noMark: Mark = { sequence: 0, digest: 0, time: 0 };

/** A record starts with the checksum of all of it. */
export const digestOf = ({ bytes }: Entry): number => crc32(bytes.subarray(0, 32));

/** A stamp is one token of a subject: the sender's session, and its mark. */
export const stampOf = (session: string, { sequence, digest, time }: Mark): string =>
  `${session}-${sequence.toString(36)}-${digest.toString(36)}-${time.toString(36)}`;

export const sessionOf = (stamp: string): string => stamp.slice(0, stamp.indexOf('-'));

export function markOf(stamp: string): Mark {
  const numbers = stamp
    .split('-')
    .slice(1)
    .map((part) => Number.parseInt(part, 36));
  const [sequence, digest, time] = numbers;
  return numbers.length === 3 && numbers.every(Number.isSafeInteger) ? { sequence, digest, time } : noMark;
}
