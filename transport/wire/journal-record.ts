// One entry of a journal:
//   u8   the format's version
//   u32  the CRC-32 of the rest, little-endian
//   MessagePack: [type, epoch, activation, previous, part, parts, body]
// The bodies of a record's parts, joined, are its `Changes` in MessagePack. docs/storage.md says what each
// format added. Every earlier one is a subset of this.

import { crc32 } from 'node:zlib';
import { attempt, SeamlineError } from '../../runtime/base/error.ts';
import type { Changes } from '../../runtime/durable/ledger.ts';
import { packBriefly, unpack } from './pack.ts';
import { checkRows, isCount } from './shape.ts';

export const journalFormat = 3;

const types = ['claim', 'commit', 'snapshot'] as const;
const headBytes = 5;

export interface JournalRecord {
  readonly type: (typeof types)[number];
  readonly epoch: number;
  /** `<host id>/<count>`: one spell of one host's ownership. */
  readonly activation: string;
  /** The sequence of the entry before it. */
  readonly previous: number;
  readonly part: number;
  readonly parts: number;
  readonly body: Uint8Array;
}

export function encodeRecord({ type, epoch, activation, previous, part, parts, body }: JournalRecord): Uint8Array {
  const content = packBriefly([types.indexOf(type), epoch, activation, previous, part, parts, body]);
  const bytes = Buffer.allocUnsafe(headBytes + content.length);
  bytes[0] = journalFormat;
  bytes.writeUInt32LE(crc32(content), 1);
  bytes.set(content, headBytes);
  return bytes;
}

export const needsBackup = (fault: string): SeamlineError =>
  new SeamlineError('StoredData', `${fault}. Restore the store from a backup.`);

/** `where` names the entry, for the error if it cannot be read. */
export function decodeRecord(bytes: Uint8Array, where: () => string): JournalRecord {
  const content = bytes.subarray(headBytes);
  const isWhole =
    content.length > 0 && new DataView(bytes.buffer, bytes.byteOffset).getUint32(1, true) === crc32(content);
  if (!isWhole || bytes[0] === 0) throw needsBackup(`${where()} is damaged: its checksum is wrong`);
  if (bytes[0] > journalFormat) {
    const message = `${where()} has format ${bytes[0]}, and this Seamline reads up to ${journalFormat}. Upgrade Seamline.`;
    throw new SeamlineError('StoredData', message);
  }
  const fields = attempt(() => unpack(content)).value;
  const [type, epoch, activation, previous, part, parts, body] = Array.isArray(fields) ? (fields as unknown[]) : [];
  const isPlaced = isCount(epoch) && isCount(previous) && isCount(part) && isCount(parts);
  const isKnown = isCount(type) && type < types.length;
  if (!isPlaced || !isKnown || typeof activation !== 'string' || !(body instanceof Uint8Array))
    throw needsBackup(`${where()} is not a journal's record`);
  return { type: types[type], epoch, activation, previous, part, parts, body };
}

/** Reads the joined bodies of a record's parts. */
export function decodeChanges(body: Uint8Array): Changes {
  const changes = unpack(body) as Changes;
  const { rows, pending = [], poses, glides } = changes;
  checkRows(rows);
  let at = 0;
  while (Array.isArray(pending) && isCount(pending[at + 1])) at += 2 + 4 * (pending[at + 1] as number);
  if (!Array.isArray(pending) || at !== pending.length) throw new RangeError('Its timers are miscounted.');
  if ((poses && !(poses instanceof Uint8Array)) || (glides && !(glides[1] instanceof Uint8Array)))
    throw new RangeError('Its motion is not bytes.');
  return changes;
}

export const hostOf = ({ activation }: JournalRecord): string => activation.split('/')[0];
