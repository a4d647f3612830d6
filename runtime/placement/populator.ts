import type { ActorKey } from '../base/actor-key.ts';
import { limits } from '../base/limits.ts';
import type { Ledger, Table } from '../durable/ledger.ts';
import type { PlacementTable } from './placement-table.ts';

/** One that is still loaded after this long has something going on in it, and no longer holds up the others. */
const patienceMs = 3000;

/** Has new containers loaded, and so populated, a few at a time. Any that a player needs sooner is loaded for them. */
export class Populator {
  readonly #waiting: Table<ActorKey, true>;
  /** Those that it has woken, each with the time at which it was first seen running. */
  readonly #loading = new Map<ActorKey, number>();

  constructor(
    private readonly tables: Pick<PlacementTable, 'leaseOf' | 'changeLease'>,
    ledger: Ledger,
    private readonly isUp: (key: ActorKey) => boolean,
  ) {
    this.#waiting = ledger.table('unpopulated');
  }

  /** How many have yet to be woken. */
  get backlog(): number {
    return this.#waiting.rows.size;
  }

  add(key: ActorKey): void {
    this.#waiting.set(key, true);
  }

  /** Gives as many as there is room for an alarm that is due, which outlasts this coordinator. */
  step(now: number): void {
    if (this.#waiting.rows.size === 0) return this.#loading.clear();
    for (const [key, since] of this.#loading) {
      const { host, wakeAt } = this.tables.leaseOf(key);
      if ((host === null && wakeAt !== 0) || now - since > patienceMs) this.#loading.delete(key);
      else if (since === Infinity && this.isUp(key)) this.#loading.set(key, now);
    }
    for (const key of this.#waiting.rows.keys()) {
      if (this.#loading.size >= limits.populatedAtOnce) return;
      this.#waiting.delete(key);
      if (this.tables.leaseOf(key).state !== 'Unloaded') continue;
      this.tables.changeLease(key, { type: 'wake' });
      this.#loading.set(key, Infinity);
    }
  }
}
