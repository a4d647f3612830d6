import { existsSync } from 'node:fs';
import { mkdir } from 'node:fs/promises';
import { join, resolve as resolvePath } from 'node:path';
import { setImmediate as endOfTurn } from 'node:timers/promises';
import { open, type RootDatabase } from 'lmdb';
import { messageOf } from '../../runtime/base/error.ts';
import { createStoreFile, dataFiles, keepPrivate } from './data-folder.ts';
import { FolderInUse, lockFolder } from './folder-lock.ts';
import { checkKeys } from './key-check.ts';
import { Damage } from './lmdb-file.ts';
import { breakSeal, seal } from './seal.ts';
import { Stamper, stampKey, surveyStore } from './stamp.ts';
import {
  checkEntry,
  checkJournalName,
  type Entry,
  maxPageBytes,
  maxPageNames,
  type NamePage,
  type Store,
  StoreFailure,
} from './store.ts';

type Key = [journal: string, sequence: number];
type Database = RootDatabase<Uint8Array, Key>;

interface Write {
  /** Runs while its transaction is put together, and gives what to answer once that is on disk. */
  readonly stage: () => number | undefined;
  readonly resolve: (sequence: number | undefined) => void;
  readonly reject: (error: Error) => void;
}

/** What may wait behind a slow disk. Beyond either, a write is refused and can be tried again. */
const maxQueuedWrites = 65_536;
const maxQueuedBytes = 256 * 1024 * 1024;
const maxRememberedEnds = 16_384;
const readerCheckMs = 1000;
/** Holds the highest sequence of any removed journal. New journals start above it, so an old writer's place never recurs. */
const floorKey = Symbol.for('floor');

/**
 * Journals in `folder`, which is made if need be. An append is acknowledged once it is flushed to disk.
 * Throws `FolderInUse` for a folder that is open, in this process or another, and `StoreFailure` for a damaged one.
 */
export async function openLmdbStore(folder: string): Promise<Store> {
  const path = resolvePath(folder);
  const file = join(path, dataFiles.journals);
  let unlock: (() => Promise<void>) | undefined;
  let database: Database | undefined;
  try {
    await mkdir(path, { recursive: true });
    unlock = await lockFolder(path);
    if (!existsSync(file)) await createStoreFile(file);
    const survey = breakSeal(path) ?? surveyStore(file);
    database = open({
      path: file,
      noSubdir: true,
      encoding: 'binary',
      // Every acknowledgement waits for the flush anyway, so overlapping it with the next commit only costs CPU.
      overlappingSync: false,
      // lmdb's own batching leaves a rejection unhandled when a commit fails, which would end the process.
      eventTurnBatching: false,
      // Address space only, and it grows. Each map that lmdb outgrows stays resident, so start with a large one.
      mapSize: 1024 * 1024 * 1024,
    });
    keepPrivate(path);
    if (survey.writer === undefined) checkKeys(database);
    return new LmdbStore(database, new Stamper(survey), path, unlock);
  } catch (error) {
    await database?.close();
    await unlock?.();
    if (error instanceof FolderInUse) throw error;
    if (error instanceof Damage) {
      const advice = 'Restore it from a backup, or move it away to start an empty world.';
      throw new StoreFailure(`${file} is damaged: ${error.message}. Nothing was changed. ${advice}`);
    }
    const message = `Could not open the data folder ${path}: ${messageOf(error)}. Choose a folder that you can write to.`;
    throw new StoreFailure(message, { cause: error });
  }
}

/** The folder lock makes this the only writer, so it checks an append's place itself, one transaction at a time. */
class LmdbStore implements Store {
  /** Where journals end, counting the transaction in flight. */
  readonly #ends = new Map<string, number>();
  /** How far the transaction in flight has trimmed journals, since a read does not see it yet. */
  readonly #trimmed = new Map<string, number>();
  readonly #space = new Uint8Array(1024 * 1024);
  /** Counting the transaction in flight. */
  #floor: number | undefined;
  #lent = 0;
  #readersCheckedAt = 0;
  #queue: Write[] = [];
  #queuedBytes = 0;
  #writing: Promise<void> | undefined;
  #closing: Promise<void> | undefined;

  constructor(
    private readonly database: Database,
    private readonly stamper: Stamper,
    private readonly folder: string,
    private readonly unlock: () => Promise<void>,
  ) {}

  async append(journal: string, after: number, bytes: Uint8Array): Promise<number | undefined> {
    checkEntry(journal, bytes);
    return this.#write(bytes.length, () => {
      if ((this.#ends.get(journal) ?? this.#storedEnd(journal)) !== after) return undefined;
      const sequence = (after || this.#currentFloor()) + 1;
      void this.database.put([journal, sequence], this.#lend(bytes));
      this.stamper.add([journal, sequence]);
      this.#ends.set(journal, sequence);
      return sequence;
    });
  }

  async last(journal: string): Promise<Entry | undefined> {
    checkJournalName(journal);
    this.#checkOpen();
    return this.#entry(journal, this.#storedEnd(journal));
  }

  async read(journal: string, after: number, limit: number): Promise<Entry[]> {
    checkJournalName(journal);
    this.#checkOpen();
    const entries: Entry[] = [];
    let pageBytes = 0;
    for (const [, sequence] of this.database.getKeys({ start: [journal, after + 1], end: [journal, Infinity] })) {
      if (entries.length >= limit || pageBytes >= maxPageBytes) break;
      const entry = this.#entry(journal, sequence)!;
      entries.push(entry);
      pageBytes += entry.bytes.length;
    }
    return entries;
  }

  async trim(journal: string, sequence: number): Promise<void> {
    checkJournalName(journal);
    await this.#write(0, () => this.#deleteBelow(journal, sequence));
  }

  async remove(journal: string, last: number): Promise<boolean> {
    checkJournalName(journal);
    const end = await this.#write(0, () => {
      const stored = this.#storedEnd(journal);
      const staged = this.#ends.get(journal) ?? stored;
      if (staged === 0 || staged !== last || stored !== last) return staged;
      this.#deleteBelow(journal, last + 1);
      this.#ends.set(journal, 0);
      this.#raiseFloor(last);
      return 0;
    });
    // It is committed now, so reads see it.
    if (this.#ends.get(journal) === 0) this.#ends.delete(journal);
    return end === 0;
  }

  async list(cursor = ''): Promise<NamePage> {
    this.#checkOpen();
    const names: string[] = [];
    for (let next = cursor; ; ) {
      const [key] = this.database.getKeys({ start: [next, Infinity], limit: 1 });
      if (key === undefined) return { names };
      if (names.length === maxPageNames) return { names, next };
      names.push((next = key[0]));
    }
  }

  close(): Promise<void> {
    return (this.#closing ??= (async () => {
      await this.#writing;
      await this.database.close();
      await seal(this.folder, this.stamper.survey);
      await this.unlock();
    })());
  }

  #checkOpen(): void {
    if (this.#closing) throw new StoreFailure(`The store in ${this.folder} is closed. Open it again to use it.`);
  }

  /**
   * lmdb keeps each value on a linked list, which the collector frees only in a full collection. A value would take
   * with it the rest of Node's buffer pool, frames and all, so lmdb gets a copy in memory that is used again.
   */
  #lend(bytes: Uint8Array): Uint8Array {
    const start = this.#lent;
    if (start + bytes.length > this.#space.length) return bytes;
    this.#space.set(bytes, start);
    this.#lent += bytes.length;
    return this.#space.subarray(start, this.#lent);
  }

  #deleteBelow(journal: string, sequence: number): undefined {
    const from = this.#trimmed.get(journal) ?? 0;
    if (sequence <= from) return;
    this.#trimmed.set(journal, sequence);
    const keys = [...this.database.getKeys({ start: [journal, from], end: [journal, sequence] })];
    for (const key of keys) {
      void this.database.remove(key);
      this.stamper.remove(key);
    }
  }

  #currentFloor(): number {
    return (this.#floor ??= (this.database as RootDatabase).getBinary(floorKey)?.readDoubleLE() ?? 0);
  }

  #raiseFloor(sequence: number): void {
    if (sequence <= this.#currentFloor()) return;
    if (this.#floor === 0) this.stamper.add(floorKey);
    const bytes = Buffer.alloc(8);
    bytes.writeDoubleLE((this.#floor = sequence));
    void (this.database as RootDatabase).put(floorKey, bytes);
  }

  #storedEnd(journal: string): number {
    const [key] = this.database.getKeys({ start: [journal, Infinity], end: [journal, 0], reverse: true, limit: 1 });
    return key?.[1] ?? 0;
  }

  #entry(journal: string, sequence: number): Entry | undefined {
    const bytes = this.database.getBinary([journal, sequence]);
    return bytes && { sequence, bytes };
  }

  #write(size: number, stage: Write['stage']): Promise<number | undefined> {
    this.#checkOpen();
    if (this.#queue.length >= maxQueuedWrites || this.#queuedBytes + size > maxQueuedBytes) {
      throw new Error(`The disk under ${this.folder} is not keeping up with the journals. Try again, or write less.`);
    }
    this.#queuedBytes += size;
    this.#writing ??= this.#drain();
    return new Promise((resolve, reject) => this.#queue.push({ stage, resolve, reject }));
  }

  async #drain(): Promise<void> {
    do {
      // Group commit: a flush costs more than the appends in it, so those of one turn of the event loop share one.
      await endOfTurn();
      const writes = this.#queue;
      this.#queue = [];
      this.#queuedBytes = 0;
      await this.#commit(writes);
    } while (this.#queue.length > 0);
    this.#writing = undefined;
  }

  /** An export that was killed would otherwise keep its moment's pages for good, and the file would only grow. */
  #forgetDeadReaders(): void {
    if (performance.now() - this.#readersCheckedAt < readerCheckMs) return;
    this.#readersCheckedAt = performance.now();
    this.database.readerCheck();
  }

  async #commit(writes: readonly Write[]): Promise<void> {
    if (this.#ends.size > maxRememberedEnds) this.#ends.clear();
    this.#trimmed.clear();
    this.#lent = 0;
    try {
      this.#forgetDeadReaders();
      let results: (number | undefined)[] = [];
      await this.database.batch(() => {
        results = writes.map((write) => write.stage());
        void (this.database as RootDatabase).put(stampKey, this.stamper.stamp());
      });
      this.stamper.commit();
      writes.forEach((write, index) => write.resolve(results[index]));
    } catch (error) {
      this.#ends.clear();
      this.#floor = undefined;
      this.stamper.abort();
      // lmdb rejects with a placeholder, and tells the reason through a second promise.
      const { commitError } = error as { commitError?: Promise<never> };
      const cause = await (commitError?.catch((reason: unknown) => reason) ?? error);
      const failure = new StoreFailure(
        `Could not write the journals in ${this.folder}: ${messageOf(cause)}. ` +
          'If the disk is full, free some space or move the data folder.',
        { cause },
      );
      for (const write of writes) write.reject(failure);
    }
  }
}
