import { isActorKey, isSessionKey, listedKeyOf } from '../../runtime/base/actor-key.ts';
import { SeamlineError } from '../../runtime/base/error.ts';
import type { Table } from '../../runtime/durable/ledger.ts';
import type { PlacementTable } from '../../runtime/placement/placement-table.ts';
import { sleep } from '../../transport/clock/clock.ts';
import type { HostContext } from '../shared/host-context.ts';
import { JournalWalk, type WalkContext, type WalkOwner } from '../shared/journal-walk.ts';
import { isRecordName } from './records.ts';

export type StrayContext = WalkContext & Pick<HostContext, 'time' | 'journals'>;

/** Passes go on for this long after the latest removal, which outlasts any request that is still on its way. */
const watchMs = 600_000;
/** Between passes. On average the sweep then reads one journal a second, however many there are. */
const rest = { leastMs: 10_000, msPerJournal: 1000 };
/** Whoever has just claimed a journal writes to it within this time, unless something is wrong. */
const settleMs = 3000;

/**
 * A journal's first claim has no entry to follow, so a late repeat of it can land after the journal was removed. This
 * finds such strays. It removes only a journal that holds nothing but claims, and only if that has not changed since.
 */
export class StraySweep {
  readonly #walk: JournalWalk;
  readonly #removals: Table<'watchUntil', number>;

  /** `barrier` resolves only if this coordinator still leads. */
  constructor(
    private readonly context: StrayContext,
    private readonly owner: WalkOwner & { readonly tables: PlacementTable },
    private readonly barrier: () => Promise<void>,
  ) {
    const { time } = context;
    this.#removals = owner.ledger.table('removals');
    this.#walk = new JournalWalk(context, owner, {
      table: 'straySweeps',
      name: 'strays',
      what: 'stray journals',
      now: () => time.now(),
      wants: (name) => this.#mayBeStray(name),
      look: (name) => this.#look(name).then(() => Infinity),
      next: ({ began, count }) =>
        began > this.#removals.get('watchUntil')!
          ? undefined
          : time.now() + Math.max(rest.leastMs, count * rest.msPerJournal),
    });
  }

  /** Call it when a journal has been removed. */
  watch(): void {
    const now = this.context.time.now();
    this.#removals.set('watchUntil', now + watchMs);
    this.#walk.plan(now + rest.leastMs);
  }

  /** Call it once a round. */
  step(): void {
    this.#walk.step();
  }

  stop(): void {
    this.#walk.stop();
  }

  #mayBeStray(name: string): boolean {
    if (!isActorKey(name)) return isRecordName(name);
    const { tables } = this.owner;
    if (isSessionKey(name)) return true;
    return !tables.owned.has(name) && !tables.places.get(listedKeyOf(name));
  }

  async #look(name: string): Promise<void> {
    const { journals, store, clock } = this.context;
    const end = await journals
      .open(name)
      .endIfBlank()
      // Damage is reported by whoever needs the journal.
      .catch((error: unknown) => (error instanceof SeamlineError ? undefined : Promise.reject(error as Error)));
    if (end === undefined) return;
    await sleep(clock, settleMs);
    await this.barrier();
    if (this.#mayBeStray(name)) await store.remove(name, end);
  }
}
