import type { ActorKey } from '../base/actor-key.ts';
import type { LeaseRow, QuarantineRow } from '../topology/rows.ts';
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

/** Whether the lease is a retry of a container that is blamed for its hosts' deaths. */
const isRetrial = (lease: LeaseRow): boolean => (lease.strikes ?? 0) >= quarantineStrikes;

/** Sets failing containers aside, and decides when each is tried again. */
export class Quarantine {
  readonly #tables: PlacementTable;
  readonly #report: (key: ActorKey, reason: string, waitMs: number) => void;
  /** Supposed killers that have run well since a host last died. Each is a sign that the others are harmless too. */
  #acquittals = 0;

  constructor(tables: PlacementTable, report: (key: ActorKey, reason: string, waitMs: number) => void) {
    this.#tables = tables;
    this.#report = report;
  }

  impose(key: ActorKey, failure: Failure, reason: string, now: number): void {
    const { host, setbacks = 0, failedOn } = this.#tables.leases.get(key)!;
    const { firstMs, factor, maxMs } = backoffs[failure];
    const waitMs = Math.min(maxMs, firstMs * factor ** setbacks);
    const kills = failure === 'host';
    const quarantine = { reason, kills, victim: kills ? host! : undefined, retryAt: now + waitMs };
    if (kills) {
      this.#acquittals = 0;
      // Or several killers would take one host after another.
      for (const [other, { retryAt = 0 }] of this.#killers)
        if (retryAt < now + firstMs) this.#amend(other, { retryAt: now + firstMs });
    }
    this.#tables.lease(key, { host: null, quarantine, setbacks: setbacks + 1, failedOn });
    this.#report(key, reason, waitMs);
  }

  /** Lets a quarantined container start afresh. */
  unquarantine(key: ActorKey): boolean {
    if (!this.#tables.quarantined.has(key)) return false;
    this.#tables.lease(key, { host: null, wakeAt: 0 });
    return true;
  }

  /** Call it when a container has run through its probation. */
  acquit(lease: LeaseRow): void {
    if (isRetrial(lease)) this.#acquittals++;
  }

  /**
   * A host that has just started may have the mend. One that replaces a host which a container killed proves nothing,
   * so killers are tried only if a host was stopped on purpose before it, as in a deploy.
   */
  welcome({ state }: Heartbeat): void {
    for (const [key, { kills, sawDrain }] of this.#tables.quarantined) {
      if (!kills) this.#lift(key);
      else if (sawDrain && state === 'Joining') this.#amend(key, { retryAt: 0 });
    }
  }

  noteDrain(): void {
    for (const [key, { sawDrain }] of this.#killers) if (!sawDrain) this.#amend(key, { sawDrain: true });
  }

  /** Retries those that are due. */
  review(now: number, workers: readonly Heartbeat[], isLively: (host: string) => boolean): void {
    for (const [key, { kills, victim, retryAt = 0 }] of this.#tables.quarantined) {
      if (victim !== undefined && isLively(victim)) this.unquarantine(key);
      else if (!kills && retryAt <= now) this.#lift(key);
    }
    const killers = this.#killers;
    if (killers.length === 0) this.#acquittals = 0;
    const due = killers.filter(([, { retryAt = 0 }]) => retryAt <= now || this.#acquittals > 0).map(([key]) => key);
    if (due.length > 0) this.#retry(due, workers);
  }

  get #killers(): [ActorKey, QuarantineRow][] {
    return [...this.#tables.quarantined].filter(([, { kills }]) => kills);
  }

  /** One at a time, on the host with the least to lose, and in groups that double for as long as none kills it. */
  #retry(due: ActorKey[], workers: readonly Heartbeat[]): void {
    const { leases, owned, alarms } = this.#tables;
    // Other suspects go first, so that a death has only one explanation.
    if ([...owned, ...alarms.keys()].some((key) => leases.get(key)!.strikes)) return;
    const held = ({ id }: Heartbeat): number => [...owned].filter((key) => leases.get(key)!.host === id).length;
    const [host] = workers.toSorted(
      (a, b) => a.clients - b.clients || Number(!!a.leading) - Number(!!b.leading) || held(a) - held(b),
    );
    if (!host) return;
    const setbacksOf = (key: ActorKey): number => leases.get(key)!.setbacks ?? 1;
    for (const key of due.sort((a, b) => setbacksOf(a) - setbacksOf(b)).slice(0, this.#acquittals + 1))
      this.#tables.lease(key, { host: host.id, strikes: quarantineStrikes, setbacks: setbacksOf(key) });
  }

  #lift(key: ActorKey): void {
    const { setbacks, failedOn } = this.#tables.leases.get(key)!;
    this.#tables.lease(key, { host: null, wakeAt: 0, setbacks, failedOn });
  }

  #amend(key: ActorKey, change: Partial<QuarantineRow>): void {
    const lease = this.#tables.leases.get(key)!;
    this.#tables.amend(key, { ...lease, quarantine: { ...lease.quarantine!, ...change } });
  }
}
