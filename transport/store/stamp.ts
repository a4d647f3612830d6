// A record has a checksum, but its key has none, and an entry whose key changes leaves its journal without a trace.
// So each transaction of the embedded store also writes a stamp:
//   f64  the transaction's number, u32 the sum of the hashes of all other keys, 8 bytes that name the process
// Seamline 0.4.0 neither sees the stamp nor renews it, so one counts only if it is of the file's last transaction.

import { randomBytes } from 'node:crypto';
import { type Key, keyValueToBuffer } from 'lmdb';
import { checkLmdbFile, Damage } from './lmdb-file.ts';

declare module 'lmdb' {
  /** A key as it is in the file. lmdb exports this, but does not declare it. */
  function keyValueToBuffer(key: unknown): Uint8Array;
}

/** lmdb leaves symbols out of every range. */
export const stampKey = Symbol.for('stamp');
const stampKeyBytes = Buffer.from(keyValueToBuffer(stampKey));
const stampBytes = 20;

export const thisWriter = randomBytes(8).toString('hex');

/** FNV-1a, which any change to one byte changes. */
function hash(bytes: Uint8Array, start = 0, end = bytes.length): number {
  let value = 0x811c9dc5;
  for (let at = start; at < end; at++) value = Math.imul(value ^ bytes[at], 0x01000193);
  return value;
}

export interface Survey {
  readonly transaction: number;
  readonly keySum: number;
  /** The process that wrote last. Nothing if that left no stamp, and the keys could not be checked against one. */
  readonly writer: string | undefined;
}

/** Reads a store's file without LMDB, and throws `Damage` if its structure or any key has changed. */
export function surveyStore(file: string): Survey {
  let keySum = 0;
  let stamp: Buffer | undefined;
  const transaction = checkLmdbFile(file, (page, start, end) => {
    if (page[start] === stampKeyBytes[0] && stampKeyBytes.equals(page.subarray(start, end))) {
      stamp = Buffer.alloc(stampBytes);
      page.copy(stamp, 0, end);
      return;
    }
    keySum = (keySum + hash(page, start, end)) | 0;
  });
  if (stamp?.readDoubleLE(0) !== transaction) return { transaction, keySum, writer: undefined };
  if (stamp.readInt32LE(8) !== keySum) throw new Damage('the checksum of its keys is wrong');
  return { transaction, keySum, writer: stamp.toString('hex', 12) };
}

/** Keeps count of an open store's keys and transactions. */
export class Stamper {
  #transaction: number;
  /** With and without the transaction that is being put together. */
  #keySum: number;
  #committedSum: number;
  #hasFailed = false;
  #writer: string | undefined;

  constructor({ transaction, keySum, writer }: Survey) {
    this.#writer = writer;
    this.#transaction = transaction;
    this.#keySum = this.#committedSum = keySum;
  }

  /** What a survey would find now. It names no writer if that is in doubt. */
  get survey(): Survey {
    return {
      transaction: this.#transaction,
      keySum: this.#committedSum,
      writer: this.#hasFailed ? undefined : this.#writer,
    };
  }

  add(key: Key): void {
    this.#keySum = (this.#keySum + hash(keyValueToBuffer(key))) | 0;
  }

  remove(key: Key): void {
    this.#keySum = (this.#keySum - hash(keyValueToBuffer(key))) | 0;
  }

  /** For the transaction that is being put together. */
  stamp(): Uint8Array {
    const stamp = Buffer.alloc(stampBytes);
    stamp.writeDoubleLE(this.#transaction + 1);
    stamp.writeInt32LE(this.#keySum, 8);
    stamp.write(thisWriter, 12, 'hex');
    return stamp;
  }

  commit(): void {
    this.#transaction++;
    this.#writer = thisWriter;
    this.#committedSum = this.#keySum;
  }

  /** If the transaction landed after all, the count falls behind, and later stamps are ignored rather than wrong. */
  abort(): void {
    this.#hasFailed = true;
    this.#keySum = this.#committedSum;
  }
}
