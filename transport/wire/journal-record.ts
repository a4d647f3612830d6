// One entry of a journal:
//   u8   the format's version
//   u32  the CRC-32 of the rest, little-endian
//   MessagePack: [type, epoch, activation, previous, part, parts, body]
// The bodies of a record's parts, joined, are its `Changes` in MessagePack. Format 1 is the same, with no `pending` or
// `glides` in them.

import { crc32 } from 'node:zlib';
import { SeamlineError } from '../../runtime/error.ts';
import { packBriefly, unpack } from './pack.ts';

export const journalFormat = 2;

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

/** `where` names the entry, for the error if it cannot be read. */
export function decodeRecord(bytes: Uint8Array, where: () => string): JournalRecord {
  const content = bytes.subarray(headBytes);
  const isWhole =
    content.length > 0 && new DataView(bytes.buffer, bytes.byteOffset).getUint32(1, true) === crc32(content);
  if (!isWhole || bytes[0] === 0) {
    throw new SeamlineError(
      'StoredData',
      `${where()} is damaged: its checksum is wrong. Restore the store from a backup.`,
    );
  }
  if (bytes[0] > journalFormat) {
    const message = `${where()} has format ${bytes[0]}, and this Seamline reads up to ${journalFormat}. Upgrade Seamline.`;
    throw new SeamlineError('StoredData', message);
  }
  const [type, epoch, activation, previous, part, parts, body] = unpack(content) as [
    number,
    number,
    string,
    number,
    number,
    number,
    Uint8Array,
  ];
  return { type: types[type], epoch, activation, previous, part, parts, body };
}

export const hostOf = ({ activation }: JournalRecord): string => activation.split('/')[0];
