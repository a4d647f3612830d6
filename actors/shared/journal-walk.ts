import { messageOf } from '../../runtime/base/error.ts';
import type { Ledger, Table } from '../../runtime/durable/ledger.ts';
import type { HostContext } from './host-context.ts';

export type WalkContext = Pick<HostContext, 'clock' | 'store' | 'report'>;

export interface WalkOwner {
  readonly ledger: Ledger;
  apply(work: () => void): void;
}

export interface Pass {
  readonly began: number;
  /** The page that it has reached. */
  readonly cursor?: string;
  /** The earliest that `look` has given. */
  readonly earliest: number;
  /** How many journals it has listed. */
  readonly count: number;
}

export interface Search {
  /** Where its progress is kept. A table has one user. */
  readonly table: string;
  readonly name: string;
  readonly what: string;
  /** The time that the others are in. */
  now(): number;
  wants(journal: string): boolean;
  /** Gives when the journal next needs a look. */
  look(journal: string): Promise<number>;
  /** When the pass after this one is due, if at all. */
  next(pass: Pass): number | undefined;
}

interface Progress {
  readonly dueAt: number;
  readonly pass?: Pass;
}

/** With five rounds a second. */
const journalsPerRound = 16;
const retryMs = 60_000;

/** Goes through the store in the background, a few journals at a time. The next coordinator goes on from the same page. */
export class JournalWalk {
  readonly #progress: Table<string, Progress>;
  #page: { readonly names: string[]; pass: Pass } | undefined;
  #isReading = false;
  #isStopped = false;
  #retryAt = 0;

  constructor(
    private readonly context: WalkContext,
    private readonly owner: WalkOwner,
    private readonly search: Search,
  ) {
    this.#progress = owner.ledger.table(search.table);
  }

  /** Unless a pass is planned already. */
  plan(dueAt: number): void {
    if (!this.#progress.get(this.search.name)) this.#progress.set(this.search.name, { dueAt });
  }

  cancel(): void {
    this.#progress.delete(this.search.name);
  }

  /** Call it once a round. */
  step(): void {
    const { clock, report } = this.context;
    const progress = this.#progress.get(this.search.name);
    const now = this.search.now();
    if (!progress || this.#isReading || now < progress.dueAt || clock.now() < this.#retryAt) return;
    this.#isReading = true;
    this.#read(progress.dueAt, progress.pass ?? { began: now, earliest: Number.MAX_SAFE_INTEGER, count: 0 })
      .catch((error: unknown) => {
        if (this.#isStopped) return;
        report('warn', 'mesh', `The search for ${this.search.what} failed, and will begin again: ${messageOf(error)}`);
        this.#retryAt = clock.now() + retryMs;
        this.#page = undefined;
        this.#save({ dueAt: progress.dueAt });
      })
      .finally(() => (this.#isReading = false));
  }

  stop(): void {
    this.#isStopped = true;
  }

  async #read(dueAt: number, saved: Pass): Promise<void> {
    const { search } = this;
    if (!this.#page) {
      this.#save({ dueAt, pass: saved });
      const { names, next } = await this.context.store.list(saved.cursor);
      this.#page = {
        names: names.filter((name) => search.wants(name)),
        pass: { ...saved, cursor: next, count: saved.count + names.length },
      };
    }
    const page = this.#page;
    const times = await Promise.all(page.names.splice(-journalsPerRound).map((name) => search.look(name)));
    const pass = (page.pass = { ...page.pass, earliest: Math.min(page.pass.earliest, ...times) });
    if (page.names.length > 0) return;
    this.#page = undefined;
    if (pass.cursor !== undefined) return this.#save({ dueAt, pass });
    this.owner.apply(() => {
      const next = search.next(pass);
      this.cancel();
      if (next !== undefined) this.plan(next);
    });
  }

  #save(progress: Progress): void {
    this.owner.apply(() => this.#progress.set(this.search.name, progress));
  }
}
