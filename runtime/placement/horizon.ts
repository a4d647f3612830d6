import type { Ledger, Table } from '../durable/ledger.ts';

/** An idle mesh writes one row this often, and a restart with the clock set back skips at most this much. */
const spanMs = 30_000;
/** The time that the next row has to be committed in. */
const marginMs = 1000;
/** Machines' clocks may differ by less than this with nothing wrong. */
export const clockToleranceMs = 5000;

/**
 * A mesh time that no container has reached yet. Handlers see times that no commit records, so after a crash this is
 * the earliest that is sure to be later than all of them.
 */
export class Horizon {
  readonly #table: Table<'time' | 'lead', number>;

  constructor(ledger: Ledger) {
    this.#table = ledger.table('horizon');
  }

  /**
   * Where a world goes on from when the machine's clock is behind `writtenAt`, its last commit. A clock that has not
   * been set back still tells how long ago that was, so only one that has makes it skip all the way to the horizon.
   */
  resumeAt(writtenAt: number, machineTime: number): number {
    const expected = machineTime + this.#leadMs;
    const doubtMs = expected >= writtenAt ? 0 : writtenAt - expected < clockToleranceMs ? clockToleranceMs : Infinity;
    return Math.max(writtenAt, Math.min(this.#time, expected + doubtMs));
  }

  poll(now: number, machineTime: number, hasContainers: boolean): void {
    if (!hasContainers) return this.#table.delete('time');
    const leadMs = Math.ceil(now - machineTime);
    if (now < this.#time - marginMs && Math.abs(leadMs - this.#leadMs) < marginMs) return;
    this.#table.set('time', Math.max(this.#time, now + spanMs + marginMs));
    this.#table.set('lead', leadMs);
  }

  /** 0 if no container was loaded. */
  get #time(): number {
    return this.#table.get('time') ?? 0;
  }

  /** How far mesh time was ahead of the coordinator's machine, as it is after an earlier skip. */
  get #leadMs(): number {
    return this.#table.get('lead') ?? 0;
  }
}
