import type { Ledger, Table } from '../durable/ledger.ts';

/** An idle mesh writes one row this often, and a restart with the clock set back skips at most this much. */
const spanMs = 30_000;
/** For the next row to be committed in. */
const marginMs = 1000;

/**
 * A mesh time that no container has reached yet. Handlers see times that no commit records, so after a crash this is
 * the earliest that is sure to be later than all of them.
 */
export class Horizon {
  readonly #table: Table<'time', number>;

  constructor(ledger: Ledger) {
    this.#table = ledger.table('horizon');
  }

  /** 0 if no container was loaded. */
  get time(): number {
    return this.#table.get('time') ?? 0;
  }

  poll(now: number, hasContainers: boolean): void {
    if (!hasContainers) this.#table.delete('time');
    else if (now >= this.time - marginMs) this.#table.set('time', now + spanMs + marginMs);
  }
}
