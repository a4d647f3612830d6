import { assert } from '../../runtime/base/assert.ts';
import type { Ledger } from '../../runtime/durable/ledger.ts';
import type { Journal } from '../../transport/store/journal.ts';
import { coalesce } from './coalesce.ts';
import type { HostContext } from './host-context.ts';
import { stamped } from './stored-time.ts';

export type CommitterContext = Pick<HostContext, 'clock' | 'random' | 'meter' | 'loop'>;

/** Under a second, so that with the commit's own time a crash still loses at most one. */
const intervalMs = 900;
/** A commit that has been out this long means that the store is stalled. */
const stallMs = 500;
/** A snapshot that is larger than either goes out in slices, between which ticks run. */
const maxSlice = { rows: 4096, bytes: 512 * 1024 };
/** How long the state of a player who has left may stay in old entries. It rises with the cost of a snapshot. */
const residueMs = { least: 10_000, perByte: 1, most: 86_400_000 };

export interface CommitListener {
  /** After the gated output is released. */
  released?(): void;
  /** `Fenced`, or something that no retry will mend. Nothing more is committed. */
  lost(error: unknown): void;
}

/** Writes a ledger's changes to its journal, one record at a time, and opens the output gate behind each. */
export class Committer {
  readonly #commitSoon: () => void;
  #flight: Promise<void> | undefined;
  #flightAt = 0;
  /** When the next regular commit is due, in the ticks' time: a host that catches up runs ticks faster than its clock. */
  #regularAt: number;
  #isHurried = false;
  #isLost = false;
  #isFlushing = false;

  constructor(
    private readonly context: CommitterContext,
    private readonly journal: Journal,
    private readonly ledger: Ledger,
    private readonly listener: CommitListener,
  ) {
    // Actors that start together should not all commit on the same tick ever after.
    this.#regularAt = context.loop.time + context.random() * intervalMs;
    this.#commitSoon = coalesce(context.clock, () => {
      try {
        if (!this.#flight && !this.#isLost) this.#commitSooner(context.loop.time);
      } catch (error) {
        this.#lose(error);
      }
    });
  }

  /** False while the store is stalled. */
  get flows(): boolean {
    return !this.#flight || this.context.clock.now() - this.#flightAt < stallMs;
  }

  get isSettled(): boolean {
    return !this.#flight && !this.ledger.hasWork;
  }

  /** When `poll` next has something to write. */
  get dueAt(): number {
    if (this.ledger.urgent) return 0;
    const { clock, loop } = this.context;
    return clock.now() + (this.ledger.hasWork ? this.#regularAt : this.#scrubAt) - loop.time;
  }

  /** When a snapshot is due, to trim away the residue of players. */
  get #scrubAt(): number {
    const { least, perByte, most } = residueMs;
    const since = this.ledger.residueSince ?? Infinity;
    return since + Math.min(most, Math.max(least, this.journal.snapshotBytes * perByte));
  }

  /** Call it at the end of each tick. An idle actor writes nothing. */
  poll(): void {
    if (this.#flight || this.#isLost) return;
    const now = this.context.loop.time;
    if (this.ledger.urgent) this.#commitSooner(now);
    else if (now >= this.#regularAt && (this.ledger.hasWork || now >= this.#scrubAt)) this.#commitRegular(now);
  }

  /** For output that should not wait for a tick. */
  hurry(): void {
    this.#isHurried = true;
    this.#commitSoon();
  }

  /**
   * Resolves once everything is committed, or nothing more can be. A snapshot in slices is left to the next owner.
   * With `isUnloading` there may be none for long, so that is finished, and no residue is left.
   */
  async flush(isUnloading = false): Promise<void> {
    const { ledger } = this;
    const mustSnapshot = (): boolean => isUnloading && (ledger.isSlicing || ledger.residueSince !== undefined);
    this.#isFlushing = true;
    while (!this.#isLost && (!this.isSettled || mustSnapshot())) {
      if (!this.#flight) this.#commit(true, mustSnapshot());
      await this.#flight;
    }
    if (isUnloading && !this.#isLost) await this.journal.trimmed;
  }

  /** An urgent commit counts as the regular one if that is due soon, or a run of urgent ones could keep poses unsaved. */
  #commitSooner(now: number): void {
    if (now >= this.#regularAt - intervalMs / 2) this.#commitRegular(now);
    else this.#commit(false);
  }

  #commitRegular(now: number): void {
    this.#regularAt = now + intervalMs;
    this.#commit(true);
  }

  /** How many rows of a snapshot one record may have. */
  #sliceRows(rowCount: number): number {
    return Math.min(maxSlice.rows, Math.ceil((rowCount * maxSlice.bytes) / Math.max(1, this.journal.snapshotBytes)));
  }

  #commit(withPoses: boolean, mustSnapshot = false): void {
    assert(!this.#flight, 'an actor has one commit in flight at a time');
    const { clock, meter, loop } = this.context;
    const { ledger, journal } = this;
    const isDue =
      mustSnapshot || ledger.isSlicing || (ledger.hasWork && journal.wantsSnapshot) || loop.time >= this.#scrubAt;
    const rowCount = isDue ? Math.max(1, ledger.rowCount) : 0;
    const sliceRows = this.#sliceRows(rowCount);
    const isSnapshot = isDue && !ledger.isSlicing && sliceRows >= rowCount;
    const isSlice = isDue && !isSnapshot && (mustSnapshot || !this.#isFlushing);
    const extent = isSnapshot ? 'snapshot' : withPoses ? 'rows and poses' : 'rows';
    const { changes, gated } = ledger.take(extent, isSlice ? sliceRows : 0);
    this.#isHurried = isSlice && ledger.isSlicing && !this.#isFlushing;
    const isEmpty =
      !isSnapshot && !isSlice && changes.rows.length === 0 && !changes.pending && !changes.poses && !changes.glides;
    this.#flightAt = clock.now();
    const time = Math.max(loop.time, this.ledger.committedAt);
    const written = isEmpty
      ? Promise.resolve(0)
      : this.journal.write(isSnapshot ? 'snapshot' : 'commit', stamped(changes, time));
    this.#flight = written
      .then((bytes) => {
        this.#flight = undefined;
        if (!isEmpty) this.ledger.committedAt = time;
        if (bytes > 0) meter.commit?.(clock.now() - this.#flightAt, bytes);
        for (const release of gated) release();
        this.listener.released?.();
        if (this.#isHurried) this.hurry();
      })
      .catch((error: unknown) => this.#lose(error));
  }

  #lose(error: unknown): void {
    this.#flight = undefined;
    this.#isLost = true;
    if (!this.journal.isClosed) this.listener.lost(error);
  }
}
