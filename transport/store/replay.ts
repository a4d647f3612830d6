import { messageOf, SeamlineError } from '../../runtime/base/error.ts';
import type { Changes, Image } from '../../runtime/durable/ledger.ts';
import { applyChanges } from '../../runtime/entity/pending-delta.ts';
import { decodeChanges, decodeRecord, type JournalRecord, needsBackup } from '../wire/journal-record.ts';
import type { Entry } from './store.ts';

export const pageEntries = 256;

export const entryName = (journal: string, sequence: number): string => `Entry ${sequence} of the journal ${journal}`;

/** What has been written since the last snapshot, by which a journal's owner decides when to write the next. */
export const backlogAfter = (snapshotBytes: number) => ({ snapshotBytes, bytes: 0, entries: 0 });

/** Folds a journal's entries into the state that they describe. It can be fed more at any time. */
export class Replay {
  image: Image = new Map();
  /** Of the last entry fed. */
  sequence = 0;
  epoch = 0;
  backlog = backlogAfter(0);
  /** Why the image cannot be trusted. A later snapshot mends it, since entries before one may be trimmed at any time. */
  fault: SeamlineError | undefined;
  /** Where the last whole snapshot begins, if entries before it were fed. Otherwise 0. */
  obsoleteBelow = 0;
  #parts: Uint8Array[] = [];
  /** Where the current record and the current slices begin, or 0 at the first entry fed. */
  readonly #starts = { record: 0, slices: 0 };
  /** The bytes of a snapshot in slices, so far. */
  #slicedBytes: number | undefined;

  constructor(private readonly journal: string) {}

  feed({ sequence, bytes }: Entry): void {
    const where = (): string => entryName(this.journal, sequence);
    const expected = this.sequence;
    this.sequence = sequence;
    this.backlog.bytes += bytes.length;
    this.backlog.entries++;
    try {
      const record = decodeRecord(bytes, where);
      this.epoch = record.epoch;
      // What was fed before a journal's first entry belongs to a removed journal of the same name.
      if (record.previous === 0) [this.image, this.fault, this.#slicedBytes] = [new Map(), undefined, undefined];
      else if (record.previous !== expected) {
        this.#parts = [];
        this.#slicedBytes = undefined;
        this.fault ??= needsBackup(`${where()} follows entry ${record.previous}, which is missing`);
      }
      if (record.part === 0) this.#starts.record = expected === 0 ? 0 : sequence;
      this.#assemble(record);
    } catch (error) {
      this.#parts = [];
      this.#slicedBytes = undefined;
      this.fault ??=
        error instanceof SeamlineError
          ? error
          : new SeamlineError('StoredData', `${where()} cannot be replayed: ${messageOf(error)}`);
    }
  }

  /**
   * Feeds it pages of entries until it has reached `end`, or there are no more. Gives the last entry that it was fed.
   * It reads on past `end` while it has a fault, since a trim that overtakes it leaves a gap that a later snapshot mends.
   */
  async catchUp(read: (after: number, limit: number) => Promise<Entry[]>, end = Infinity): Promise<Entry | undefined> {
    let last: Entry | undefined;
    while (this.sequence < end || this.fault) {
      const entries = await read(this.sequence, pageEntries);
      if (entries.length === 0) break;
      for (const entry of entries) this.feed(entry);
      last = entries.at(-1);
    }
    return last;
  }

  /** A record counts only once its last part has landed. One that a crash cut short is followed by a claim. */
  #assemble({ type, part, parts, body }: JournalRecord): void {
    if (part === 0) this.#parts = [];
    if (type === 'claim' || part !== this.#parts.length) return;
    this.#parts.push(body);
    if (part + 1 < parts) return;
    const whole = parts === 1 ? body : Buffer.concat(this.#parts);
    this.#parts = [];
    if (type === 'snapshot') {
      this.image = new Map();
      this.fault = undefined;
      this.#slicedBytes = undefined;
      this.backlog = backlogAfter(whole.length);
      this.obsoleteBelow = this.#starts.record;
    }
    this.#apply(decodeChanges(whole), whole.length);
  }

  #apply(changes: Changes, bytes: number): void {
    if (changes.slice === 'first') [this.#slicedBytes, this.#starts.slices] = [0, this.#starts.record];
    if (changes.slice === 'first' && this.fault) this.image = new Map();
    if (!this.fault || this.#slicedBytes !== undefined) applyChanges(this.image, changes, this.fault !== undefined);
    if (this.#slicedBytes === undefined) return;
    this.#slicedBytes += bytes;
    if (changes.slice !== 'last') return;
    this.backlog = backlogAfter(this.#slicedBytes);
    this.obsoleteBelow = this.#starts.slices;
    this.fault = this.#slicedBytes = undefined;
  }
}
