// Exports that are copied slowly, as from JetStream, while hosts commit, trim, remove journals and suffer.

import { isDeepStrictEqual } from 'node:util';
import { seededRandom } from '../../runtime/base/random.ts';
import { type Clock, sleep } from '../../transport/clock/clock.ts';
import type { Archived } from '../../transport/store/archive-file.ts';
import { journalsOf } from '../../transport/store/archive.ts';
import { copyLog } from '../../transport/store/copy-log.ts';
import { Journal } from '../../transport/store/journal.ts';
import { type Log, removalNotice, removalsName } from '../../transport/store/log.ts';
import { momentOf, type NamedEntry } from '../../transport/store/moment.ts';
import type { Store } from '../../transport/store/store.ts';
import type { Run } from './run.ts';

/** All that a store has been told, in order. An event's place in it, counted from 1, is its sequence in the log. */
export class StoreLog implements Log {
  readonly events: (NamedEntry & { removes?: string })[] = [];
  /** How far the latest scan came. */
  reached = 0;
  readonly #firstKept = new Map<string, number>();

  constructor(
    store: Store,
    private readonly answer: () => Promise<void>,
  ) {
    const [append, trim, remove] = [store.append.bind(store), store.trim.bind(store), store.remove.bind(store)];
    const drop = (journal, below) => this.#firstKept.set(journal, Math.max(below, this.#firstKept.get(journal) ?? 0));
    // Each hands on the store's own promise, so that hosts are answered no later for being watched.
    const noting = <T>(result: Promise<T>, note: (value: T) => unknown) => (result.then(note, () => {}), result);
    store.append = (journal, after, bytes) => {
      const copy = new Uint8Array(bytes);
      return noting(
        append(journal, after, bytes),
        (sequence) => sequence && this.events.push({ journal, sequence, bytes: copy }),
      );
    };
    store.trim = (journal, sequence) => noting(trim(journal, sequence), () => drop(journal, sequence));
    store.remove = (journal, last) =>
      noting(remove(journal, last), (isGone) => {
        if (!isGone) return;
        this.events.push({
          journal: removalsName,
          sequence: last,
          bytes: removalNotice(journal, last),
          removes: journal,
        });
        drop(journal, last + 1);
      });
  }

  async end() {
    await this.answer();
    return this.events.length;
  }

  async scan(after: number, end: number) {
    await this.answer();
    const entries: NamedEntry[] = [];
    for (this.reached = after; this.reached < end && entries.length < 32; ) {
      const { journal, sequence, bytes } = this.events[this.reached++];
      if (sequence >= (this.#firstKept.get(journal) ?? 0)) entries.push({ journal, sequence: this.reached, bytes });
    }
    return { entries, reached: this.reached };
  }

  /** The world as it truly was after that many events. */
  worldAt(count: number): Archived[] {
    let entries: NamedEntry[] = [];
    for (const event of this.events.slice(0, count)) {
      if (event.removes) entries = entries.filter(({ journal }) => journal !== event.removes);
      else entries.push(event);
    }
    return [...journalsOf(momentOf(entries), {})];
  }
}

export class Exports {
  readonly #log: StoreLog;
  /** Its own, so that the run's faults are the same with and without exports. */
  readonly #random: () => number;
  #taken: { journals: Archived[]; cut: number } | undefined;

  constructor(private readonly run: Run) {
    const { mesh, weather, seed } = run;
    this.#random = seededRandom(`exports ${seed}`);
    let calls = 0;
    this.#log = new StoreLog(mesh.store, async () => {
      // The first page comes so late that trims overtake the copy.
      await sleep(mesh.clock, ++calls === 2 ? 3000 : Math.ceil(1 + this.#random() ** 4 * 200));
      if (mesh.clock.now() < weather.storeStalledUntil || this.#random() < weather.unknownOutcome)
        throw new Error('The store did not answer.');
    });
  }

  get journals() {
    return this.#taken?.journals;
  }

  async take() {
    const { run } = this;
    await sleep(run.mesh.clock, Math.ceil(1000 + this.#random() * 5000));
    const held: NamedEntry[] = [];
    const spool = {
      entryCount: 0,
      add: (entries: readonly NamedEntry[]) =>
        void held.push(...entries.map(({ sequence }) => this.#log.events[sequence - 1])),
      entries: () => momentOf(held).entries(),
      close: async () => {},
    };
    const moment = await copyLog(this.#log, spool, run.mesh.clock, {});
    try {
      this.#taken = { journals: [...journalsOf(moment, {})], cut: this.#log.reached };
      run.count('exports');
    } catch (error) {
      run.fail(`exports: ${(error as Error).message}`);
    }
  }

  /** An export is the store as it was at one instant. */
  check(): string[] {
    if (!this.#taken) return [];
    const { journals, cut } = this.#taken;
    const truth = this.#log.worldAt(cut);
    // The order of a journal's rows depends on which snapshot its replay began with.
    const find = (world: Archived[], wanted: string) => {
      const [, epoch, rows] = world.find(([name]) => name === wanted) ?? [];
      return { epoch, rows: new Map(rows?.map(([table, key, value]) => [`${table} ${key}`, value])) };
    };
    return [...new Set([...truth, ...journals].map(([name]) => name))]
      .filter((name) => !isDeepStrictEqual(find(journals, name), find(truth, name)))
      .map((name) => `exports: the journal ${name} is not as it was at the export's moment`);
  }
}

export async function restore(store: Store, clock: Clock, journals: readonly Archived[]) {
  for (const [name, epoch, rows] of journals)
    await new Journal({ store, clock, name, activation: 'import', onRetry() {} }).create(epoch, { rows });
}
