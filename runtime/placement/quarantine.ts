import type { ActorKey } from '../base/actor-key.ts';
import type { Lease } from '../topology/lease.ts';
import type { QuarantineRow } from '../topology/rows.ts';
import { quarantineStrikes } from './crash-loop-isolation.ts';
import type { Heartbeat } from './failure-detector.ts';
import type { PlacementTable } from './placement-table.ts';

/** The wait before each retry, by what a retry costs and by how likely the cause is to pass. */
const backoffs = {
  /** The store refused a write. */
  store: { firstMs: 1000, factor: 2, maxMs: 8000 },
  /** Its stored data or its code is at fault. Each retry adds a claim to its journal. */
  container: { firstMs: 5000, factor: 2, maxMs: 600_000 },
  /** Its hosts died, and each retry may cost another. */
  host: { firstMs: 20_000, factor: 3, maxMs: 600_000 },
};

export type Failure = keyof typeof backoffs;

/** Quarantines failing containers, and decides when each is tried again. */
export class Quarantine {
  /** How many containers that were blamed for killing hosts have run well since a host last died. */
  #cleared = 0;

  constructor(
    private readonly tables: PlacementTable,
    private readonly report: (key: ActorKey, reason: string, waitMs: number) => void,
  ) {}

  impose(key: ActorKey, failure: Failure, reason: string, now: number): void {
    const { host, setbacks = 0 } = this.tables.leaseOf(key);
    const { firstMs, factor, maxMs } = backoffs[failure];
    const waitMs = Math.min(maxMs, firstMs * factor ** setbacks);
    const kills = failure === 'host';
    const quarantine = { reason, kills, victim: kills ? host! : undefined, retryAt: now + waitMs };
    if (kills) {
      this.#cleared = 0;
      // The other killers wait too, or they would take down one host after another.
      for (const [other, { retryAt = 0 }] of this.#killers)
        if (retryAt < now + firstMs) this.#reschedule(other, { retryAt: now + firstMs });
    }
    this.tables.changeLease(key, { type: 'quarantine', quarantine });
    this.report(key, reason, waitMs);
  }

  /** Lets a quarantined container start afresh. */
  unquarantine(key: ActorKey): boolean {
    if (!this.tables.quarantined.has(key)) return false;
    this.tables.changeLease(key, { type: 'unquarantine' });
    return true;
  }

  /** Call it when a container has run through its probation. */
  notePassed({ strikes = 0 }: Lease): void {
    if (strikes >= quarantineStrikes) this.#cleared++;
  }

  /**
   * A host that has just started may have fixed code. One that replaces a host which a container killed proves nothing,
   * so killers are tried only if a host was stopped on purpose before it, as in a deploy.
   */
  welcome({ state }: Heartbeat): void {
    for (const [key, { kills, sawDrain }] of this.tables.quarantined) {
      if (!kills) this.tables.changeLease(key, { type: 'lift' });
      else if (sawDrain && state === 'Joining') this.#reschedule(key, { retryAt: 0 });
    }
  }

  noteDrain(): void {
    for (const [key, { sawDrain }] of this.#killers) if (!sawDrain) this.#reschedule(key, { sawDrain: true });
  }

  /** Retries those that are due. */
  review(now: number, workers: readonly Heartbeat[], isLively: (host: string) => boolean): void {
    for (const [key, { kills, victim, retryAt = 0 }] of this.tables.quarantined) {
      if (victim !== undefined && isLively(victim)) this.unquarantine(key);
      else if (!kills && retryAt <= now) this.tables.changeLease(key, { type: 'lift' });
    }
    const killers = this.#killers;
    if (killers.length === 0) this.#cleared = 0;
    const due = killers.filter(([, { retryAt = 0 }]) => retryAt <= now || this.#cleared > 0).map(([key]) => key);
    if (due.length > 0) this.#retry(due, workers);
  }

  get #killers(): [ActorKey, QuarantineRow][] {
    return [...this.tables.quarantined].filter(([, { kills }]) => kills);
  }

  /** One at a time, on the host with the least to lose, and in groups that double for as long as none kills it. */
  #retry(due: ActorKey[], workers: readonly Heartbeat[]): void {
    const tables = this.tables;
    // Other suspects go first, so that a death has only one explanation.
    if ([...tables.unsettled.keys(), ...tables.alarms.keys()].some((key) => tables.leaseOf(key).strikes)) return;
    const held = ({ id }: Heartbeat): number => tables.heldBy.get(id)?.size ?? 0;
    const [host] = workers.toSorted(
      (a, b) => a.clients - b.clients || Number(!!a.leading) - Number(!!b.leading) || held(a) - held(b),
    );
    if (!host) return;
    const setbacksOf = (key: ActorKey): number => tables.leaseOf(key).setbacks ?? 1;
    for (const key of due.sort((a, b) => setbacksOf(a) - setbacksOf(b)).slice(0, this.#cleared + 1))
      tables.changeLease(key, { type: 'retry', host: host.id, strikes: quarantineStrikes });
  }

  #reschedule(key: ActorKey, change: Partial<QuarantineRow>): void {
    this.tables.changeLease(key, { type: 'reschedule', change });
  }
}
