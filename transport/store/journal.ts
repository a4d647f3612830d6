import { assert } from '../../runtime/base/assert.ts';
import { SeamlineError } from '../../runtime/base/error.ts';
import type { Changes, Image } from '../../runtime/durable/ledger.ts';
import { type Clock, sleep } from '../clock/clock.ts';
import { decodeRecord, encodeRecord, type JournalRecord } from '../wire/journal-record.ts';
import { pack } from '../wire/pack.ts';
import { backlogAfter, entryName, pageEntries, Replay } from './replay.ts';
import { maxEntryBytes, type Store, StoreFailure } from './store.ts';

const partBytes = maxEntryBytes - 1024;
const maxRetryMs = 500;
/** What reading an entry costs a replay, whatever its size, as bytes of a snapshot. */
const entryBytes = 4096;
const noBody = new Uint8Array(0);

/** Another activation has the journal, or this one has been closed. */
export class Fenced extends Error {
  override readonly name = 'Fenced';

  /** `epoch` is the one that outranked a claim. */
  constructor(readonly epoch?: number) {
    super('Another owner has claimed the journal.');
  }
}

export interface JournalObserver {
  replayed(image: Image): void;
  removed(): void;
  /** May give a function to call when the write has ended, whether or not it is known to have landed. */
  writing(changes: Changes, isSnapshot: boolean): (() => void) | undefined;
}

export interface JournalOptions {
  readonly observer?: JournalObserver;
  /** What has been read of it already. */
  readonly replay?: Replay;
  readonly store: Store;
  readonly clock: Clock;
  readonly name: string;
  readonly activation: string;
  /** Told of each failure that will be retried. */
  readonly onRetry: (error: unknown) => void;
}

/** One activation's hold on one actor's journal. The journal is the fence: every append says where it must land. */
export class Journal {
  /** The sequence of this activation's claim. */
  generation = 0;
  /** That claim is its first entry. */
  isNew = false;
  /** Resolves when the latest trim has ended. */
  trimmed: Promise<void> = Promise.resolve();
  #trimBelow = 0;
  #replay: Replay | undefined;
  #end = 0;
  #epoch = 0;
  #closed = false;
  #backlog = backlogAfter(0);
  /** Where a snapshot in slices began, and its size so far. */
  #slices: { readonly first: number; bytes: number } | undefined;

  constructor(private readonly options: JournalOptions) {
    this.#replay = options.replay;
  }

  /**
   * A replay should not read many times the state's size, nor many entries, which JetStream gives one at a time.
   * Each limit rises with that size, so that snapshots cost a fixed share of what is written.
   */
  get wantsSnapshot(): boolean {
    const { snapshotBytes, bytes, entries } = this.#backlog;
    const growth = bytes / Math.max(4096, snapshotBytes);
    return growth > 8 || (entries > 64 && growth > 1) || entries > Math.max(512, snapshotBytes / entryBytes);
  }

  /** The size of the last snapshot. */
  get snapshotBytes(): number {
    return this.#backlog.snapshotBytes;
  }

  get isClosed(): boolean {
    return this.#closed;
  }

  /** Reads what is there so far, while the last owner may still be writing. */
  async preload(): Promise<void> {
    const { store, name } = this.options;
    const replay = (this.#replay ??= new Replay(name));
    while (this.generation === 0 || replay.sequence < this.generation) {
      const entries = await this.#retrying(() => store.read(name, replay.sequence, pageEntries));
      for (const entry of entries) replay.feed(entry);
      // An owner that keeps writing always has one more entry, and the claim will stop it.
      if (entries.length <= (this.generation === 0 ? 1 : 0)) return;
    }
  }

  /** What it holds now, without claiming it. */
  async read(): Promise<Image> {
    const { store, name } = this.options;
    const replay = new Replay(name);
    await replay.catchUp((after, limit) => this.#retrying(() => store.read(name, after, limit)));
    if (replay.fault) throw replay.fault;
    return replay.image;
  }

  /** Where it ends, if it holds nothing but claims. */
  async endIfBlank(): Promise<number | undefined> {
    const { store, name } = this.options;
    for (let end = 0; ; ) {
      const [entry] = await this.#retrying(() => store.read(name, end, 1));
      if (!entry) return end || undefined;
      const { type, previous } = decodeRecord(entry.bytes, () => entryName(name, entry.sequence));
      // After a trim between two reads, the next entry does not follow the last.
      if (type !== 'claim' || previous !== end) return undefined;
      end = entry.sequence;
    }
  }

  /** With no epoch, it takes the next. Unless `mayCreate`, a journal that does not exist gives `Fenced`. */
  async claim(epoch?: number, mayCreate = true): Promise<void> {
    const { store, name } = this.options;
    while (this.generation === 0) {
      const last = await this.#retrying(() => store.last(name));
      const lastEpoch = last ? decodeRecord(last.bytes, () => entryName(name, last.sequence)).epoch : 0;
      // It was removed under this claim, which must not bring it back.
      if (!last && (this.#end > 0 || !mayCreate)) throw new Fenced();
      if (epoch !== undefined && lastEpoch > epoch) throw new Fenced(lastEpoch);
      this.#epoch = epoch ?? lastEpoch + 1;
      this.#end = last?.sequence ?? 0;
      this.isNew = !last;
      if (await this.#append('claim', 0, 1, noBody)) this.generation = this.#end;
    }
  }

  async replay(): Promise<Image> {
    assert(this.generation > 0, 'a journal is claimed before it is replayed, so that its last owner can add nothing');
    await this.preload();
    const replay = this.#replay!;
    this.#replay = undefined;
    if (replay.sequence !== this.generation) throw new Fenced();
    if (replay.fault) throw replay.fault;
    this.#backlog = replay.backlog;
    // The last owner may have stopped between a snapshot and its trim.
    if (replay.obsoleteBelow > 0) this.#trim(replay.obsoleteBelow);
    this.options.observer?.replayed(replay.image);
    return replay.image;
  }

  /** Encodes the changes before it returns, and gives their size. One write at a time. */
  write(type: 'commit' | 'snapshot', changes: Changes): Promise<number> {
    const ended = this.options.observer?.writing(changes, type === 'snapshot');
    const written = this.#write(type, changes);
    if (ended) written.then(ended, ended);
    return written;
  }

  async #write(type: 'commit' | 'snapshot', changes: Changes): Promise<number> {
    assert(this.generation > 0, 'a journal is claimed before it is written');
    const body = pack(changes);
    const first = await this.#appendParts(type, body);
    if (type === 'snapshot' || changes.slice === 'first') this.#slices = { first, bytes: 0 };
    const snapshot = this.#slices;
    if (snapshot) snapshot.bytes += body.length;
    if (!snapshot || (type === 'commit' && changes.slice !== 'last')) return body.length;
    this.#slices = undefined;
    this.#backlog = backlogAfter(snapshot.bytes);
    this.#trim(snapshot.first);
    return body.length;
  }

  /** It is tried until it succeeds, since old entries may hold an erased player, and no other snapshot may come. */
  #trim(sequence: number): void {
    const { store, name, onRetry } = this.options;
    this.#trimBelow = sequence;
    this.trimmed = this.#retrying(async () => {
      if (this.#trimBelow === sequence) await store.trim(name, sequence);
    }).catch((error: unknown) => {
      if (!(error instanceof Fenced)) onRetry(error);
    });
  }

  /** Starts a journal that does not exist with a snapshot, which serves as the claim. */
  async create(epoch: number, changes: Changes): Promise<void> {
    this.#epoch = epoch;
    this.generation = await this.#appendParts('snapshot', pack(changes));
  }

  /** Removes the journal for good, and closes. Not while a write is under way. */
  async remove(): Promise<void> {
    assert(this.generation > 0, 'a journal is claimed before it is removed');
    const { store, name } = this.options;
    const removal = this.#retrying(() => store.remove(name, this.#end));
    if (!(await removal.finally(() => this.options.observer?.removed()))) throw new Fenced();
    this.close();
  }

  /** Whatever is under way ends in `Fenced`. */
  close(): void {
    this.#closed = true;
  }

  /** Gives the sequence of the first. */
  async #appendParts(type: 'commit' | 'snapshot', body: Uint8Array): Promise<number> {
    const parts = Math.ceil(body.length / partBytes);
    let first = 0;
    for (let part = 0; part < parts; part++) {
      const piece = parts === 1 ? body : body.subarray(part * partBytes, (part + 1) * partBytes);
      if (!(await this.#append(type, part, parts, piece))) throw new Fenced();
      first ||= this.#end;
    }
    this.#backlog.bytes += body.length;
    this.#backlog.entries += parts;
    return first;
  }

  /** Returns whether the entry is in the journal. A timeout is no refusal, so the same bytes go again. */
  async #append(type: JournalRecord['type'], part: number, parts: number, body: Uint8Array): Promise<boolean> {
    const { store, name, activation } = this.options;
    const previous = this.#end;
    const bytes = encodeRecord({ type, epoch: this.#epoch, activation, previous, part, parts, body });
    const sequence = await this.#retrying(async () => {
      const landed = await store.append(name, previous, bytes);
      if (landed !== undefined) return landed;
      const [next] = await store.read(name, previous, 1);
      if (!next && previous > 0 && !(await store.last(name))) return undefined;
      if (!next) throw new Error(`The store refused an append to ${name}, but shows nothing in its place yet.`);
      const record = decodeRecord(next.bytes, () => entryName(name, next.sequence));
      return record.activation === activation && record.previous === previous ? next.sequence : undefined;
    });
    if (sequence !== undefined) this.#end = sequence;
    return sequence !== undefined;
  }

  async #retrying<T>(work: () => Promise<T>): Promise<T> {
    for (let delayMs = 20; !this.#closed; delayMs = Math.min(maxRetryMs, delayMs * 2)) {
      try {
        const result = await work();
        if (!this.#closed) return result;
      } catch (error) {
        if (error instanceof StoreFailure || error instanceof SeamlineError) throw error;
        if (this.#closed) break;
        this.options.onRetry(error);
        await sleep(this.options.clock, delayMs);
      }
    }
    throw new Fenced();
  }
}
