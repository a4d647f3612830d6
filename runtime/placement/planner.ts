import type { ActorKey } from '../base/actor-key.ts';
import type { PlacementView } from '../topology/placement-view.ts';
import type { LeaseRow } from '../topology/rows.ts';
import { Balance, type Load } from './balance.ts';
import { CrashLoopIsolation, quarantineStrikes } from './crash-loop-isolation.ts';
import type { FailureDetector, Heartbeat } from './failure-detector.ts';
import type { PlacementTable } from './placement-table.ts';
import type { Quarantine } from './quarantine.ts';

/** A container that has run this long is not what killed its last owner. */
const probationMs = 2000;
const balanceMs = 1000;
const maxBalancingMoves = 4;
const maxMovesInFlight = 16;
/** How long a container stays put after a move, and after an operator's move. */
const restMs = 30_000;
const orderedRestMs = 600_000;
/** An unloaded container is woken this long before its timer, so that the timer is on time. */
const alarmLeadMs = 1000;

/** What a host tells the coordinator of a container that it has stopped running. */
export type Return = { readonly key: ActorKey; readonly epoch: number } & (
  | { readonly reason: 'released'; readonly wakeAt?: number }
  /** `broken` is for its stored data, `refused` for a store that takes no more, and `crashed` for any other error. */
  | { readonly reason: 'broken' | 'refused' | 'crashed'; readonly message: string }
  /** Its content did not load in time. */
  | { readonly reason: 'stuck' }
  /** Its journal has a higher epoch than its lease. */
  | { readonly reason: 'outranked'; readonly by: number }
);

/** The coordinator's decisions: who runs what, after a wake, a failure, a drain or a change in load. */
export class Planner {
  readonly #tables: PlacementTable;
  readonly #detector: FailureDetector;
  readonly #placement: PlacementView;
  readonly #quarantine: Quarantine;
  /** Containers that need a host. */
  readonly #wanted = new Set<ActorKey>();
  readonly #upSince = new Map<ActorKey, number>();
  readonly #restUntil = new Map<ActorKey, number>();
  readonly #costs = new Map<ActorKey, number>();
  #balanceAt = 0;

  constructor(tables: PlacementTable, detector: FailureDetector, placement: PlacementView, quarantine: Quarantine) {
    this.#tables = tables;
    this.#detector = detector;
    this.#placement = placement;
    this.#quarantine = quarantine;
  }

  get workers(): Heartbeat[] {
    const fit = ({ id, roles, state, hasStore }: Heartbeat): boolean =>
      roles.includes('worker') &&
      hasStore &&
      (state === 'Serving' || state === 'Joining') &&
      this.#detector.isLively(id);
    return this.#detector.alive.filter(fit);
  }

  costOf(key: ActorKey): number {
    return this.#costs.get(key) ?? 0;
  }

  /** Whether its owner has said that it runs. */
  isUp(key: ActorKey): boolean {
    const lease = this.#tables.leases.get(key);
    const beat = lease?.host ? this.#detector.beatOf(lease.host) : undefined;
    return (
      beat !== undefined && beat.epoch >= lease!.epoch && !isStarting(beat, key) && !this.#detector.isDead(beat.id)
    );
  }

  wake(key: ActorKey): void {
    const lease = this.#tables.leases.get(key);
    if (this.#tables.places.get(key) && !lease?.host && !lease?.quarantine) this.#wanted.add(key);
  }

  takeBack(host: string, returned: Return, now: number): void {
    const { key } = returned;
    const lease = this.#tables.leases.get(key);
    if (lease?.host !== host || lease.epoch !== returned.epoch) return;
    if (returned.reason === 'released') this.#tables.lease(key, { host: null, wakeAt: returned.wakeAt });
    else if (returned.reason === 'outranked') this.#tables.lease(key, { host }, returned.by);
    else if (returned.reason === 'stuck') this.#passOn(key, lease, now);
    else if (returned.reason === 'crashed') this.#strike(key, lease, 'container', returned.message, now);
    else this.#quarantine.impose(key, returned.reason === 'refused' ? 'store' : 'container', returned.message, now);
    this.#forget(key);
  }

  /** An operator's move, which balancing then leaves alone for a while. */
  order(key: ActorKey, host: string, now: number): void {
    this.#restUntil.set(key, now + orderedRestMs);
    this.#wanted.delete(key);
    if (this.#tables.leases.get(key)?.host !== host) this.#grant(key, host);
  }

  /** Looks over every lease. Returns the containers whose timers are due. */
  review(now: number): ActorKey[] {
    const tables = this.#tables;
    const { workers } = this;
    for (const key of tables.owned) this.#reviewLease(key, tables.leases.get(key)!, now, workers.length > 0);
    this.#quarantine.review(now, workers, (host) => this.#detector.isLively(host));
    if (now >= this.#balanceAt) {
      this.#balanceAt = now + balanceMs;
      this.#measure(now);
      this.#rebalance(now);
    }
    this.#drain();
    return [...tables.alarms].filter(([, wakeAt]) => wakeAt - alarmLeadMs <= now).map(([key]) => key);
  }

  /** Finds hosts for the containers that need one. */
  place(): void {
    const workers = this.#wanted.size > 0 ? this.workers : [];
    if (workers.length === 0) return;
    const { leases, owned } = this.#tables;
    const isolation = new CrashLoopIsolation();
    for (const key of owned) isolation.add(leases.get(key)!.host!, leases.get(key)!.strikes);
    // In order across the ground, so that each host gets a strip.
    const wanted = [...this.#wanted].map((key) => this.#loadOf(key, 0)).sort((a, b) => this.#compare(a, b));
    const balance = workers.length > 1 ? this.#balance(workers, 0, wanted) : new Balance([workers[0].id], wanted);
    for (const load of wanted) {
      const { strikes, failedOn } = leases.get(load.key) ?? {};
      const full = isolation.fullFor(strikes);
      const untried = failedOn && balance.place(load, new Set([...(full ?? []), ...failedOn]));
      const host = untried ?? balance.place(load, full);
      if (host === undefined) continue;
      isolation.add(host, strikes);
      this.#wanted.delete(load.key);
      this.#grant(load.key, host);
    }
  }

  #reviewLease(key: ActorKey, lease: LeaseRow, now: number, hasHeirs: boolean): void {
    const detector = this.#detector;
    const beat = detector.beatOf(lease.host!);
    const isDead = detector.isDead(lease.host!);
    if (isDead || (beat?.state === 'Withdrawn' && hasHeirs)) {
      this.#upSince.delete(key);
      if (lease.from !== undefined && !detector.isDead(lease.from))
        return this.#tables.lease(key, { host: lease.from });
      if (!isDead || beat?.state === 'Stopped') return this.#tables.lease(key, { host: null, wakeAt: 0 });
      return this.#strike(key, lease, 'host', 'its host died', now);
    }
    const isOnProbation = lease.strikes !== undefined || lease.setbacks !== undefined;
    if (lease.from === undefined && !isOnProbation) return;
    if (!this.isUp(key)) return void this.#upSince.delete(key);
    if (!this.#upSince.has(key)) this.#upSince.set(key, now);
    // By its host's heartbeats: a host that has died is not suspected until most of the probation has passed.
    if (!isOnProbation || beat!.time - this.#upSince.get(key)! >= probationMs) {
      this.#upSince.delete(key);
      this.#quarantine.acquit(lease);
      this.#tables.amend(key, { host: lease.host, epoch: lease.epoch });
    } else if (lease.from !== undefined) {
      this.#tables.amend(key, { ...lease, from: undefined });
    }
  }

  #strike(key: ActorKey, lease: LeaseRow, failure: 'host' | 'container', cause: string, now: number): void {
    const { setbacks, failedOn } = lease;
    const strikes = (lease.strikes ?? 0) + 1;
    const isRelapse = failure === 'container' && setbacks !== undefined;
    if (strikes < quarantineStrikes && !isRelapse)
      return this.#tables.lease(key, { host: null, wakeAt: 0, strikes, setbacks, failedOn });
    const history = setbacks ? 'It failed again' : `${strikes} owners in a row lost it`;
    this.#quarantine.impose(key, failure, `${history} within ${probationMs / 1000} s. The last time, ${cause}.`, now);
  }

  /** Back to the owner that still runs it, or else to a host that has not failed it yet. */
  #passOn(key: ActorKey, { host, from, setbacks = 0, failedOn = [] }: LeaseRow, now: number): void {
    this.#restUntil.set(key, now + orderedRestMs);
    if (from !== undefined && !this.#detector.isDead(from)) return this.#tables.lease(key, { host: from });
    // When it has failed on every host, the round begins again.
    const earlier = failedOn.includes(host!) ? [] : failedOn.filter((id) => !this.#detector.isDead(id));
    this.#tables.lease(key, { host: null, wakeAt: 0, setbacks: setbacks + 1, failedOn: [...earlier, host!] });
  }

  #grant(key: ActorKey, host: string): void {
    const before = this.#tables.leases.get(key);
    const { strikes, setbacks, failedOn } = before ?? {};
    const from = before?.from ?? before?.host ?? undefined;
    this.#upSince.delete(key);
    this.#tables.lease(key, { host, from: from === host ? undefined : from, strikes, setbacks, failedOn });
  }

  #forget(key: ActorKey): void {
    this.#upSince.delete(key);
    this.#costs.delete(key);
  }

  #measure(now: number): void {
    for (const key of this.#tables.owned) {
      const cost = this.#detector.beatOf(this.#tables.leases.get(key)!.host!)?.costs[key] ?? 0;
      if (this.isUp(key)) this.#costs.set(key, 0.7 * (this.#costs.get(key) ?? cost) + 0.3 * cost);
    }
    for (const [key, until] of this.#restUntil) if (until < now) this.#restUntil.delete(key);
  }

  get #movesInFlight(): number {
    return [...this.#tables.owned].filter((key) => this.#tables.leases.get(key)!.from !== undefined).length;
  }

  #rebalance(now: number): void {
    const workers = this.workers.filter(({ state }) => state === 'Serving');
    if (workers.length < 2 || this.#wanted.size > 0 || this.#movesInFlight > 0) return;
    const balance = this.#balance(workers, now, []);
    for (let moves = 0; moves < maxBalancingMoves; moves++) {
      const load = balance.nextMove();
      if (!load) return;
      load.movable = false;
      this.#restUntil.set(load.key, now + restMs);
      this.#grant(load.key, load.host!);
    }
  }

  #drain(): void {
    const draining = this.#detector.alive.filter(({ state }) => state === 'Draining').map(({ id }) => id);
    const workers = draining.length > 0 ? this.workers : [];
    if (workers.length === 0) return;
    const { owned, leases } = this.#tables;
    const leaving = [...owned].filter(
      (key) => draining.includes(leases.get(key)!.host!) && leases.get(key)!.from === undefined,
    );
    const loads = leaving
      .slice(0, Math.max(0, maxMovesInFlight - this.#movesInFlight))
      .map((key) => this.#loadOf(key, 0));
    const balance = this.#balance(workers, 0, loads);
    for (const load of loads) this.#grant(load.key, balance.place(load)!);
  }

  #balance(workers: readonly Heartbeat[], now: number, unplaced: readonly Load[]): Balance {
    const keys = new Set(unplaced.map(({ key }) => key));
    const placed = [...this.#tables.owned].filter((key) => !keys.has(key)).map((key) => this.#loadOf(key, now));
    return new Balance(
      workers.map(({ id }) => id),
      [...placed, ...unplaced],
    );
  }

  #loadOf(key: ActorKey, now: number): Load {
    const tables = this.#tables;
    const row = tables.places.get(key)!;
    const lease = tables.leases.get(key);
    const instance = tables.instanceOf(key);
    let partners: ActorKey[] | undefined;
    return {
      key,
      host: lease?.host ?? null,
      cost: this.costOf(key),
      follows: instance !== undefined || row.size[0] === 0,
      movable: (this.#restUntil.get(key) ?? 0) <= now && !lease?.strikes && this.isUp(key),
      partners: () => (partners ??= this.#partnersOf(key, instance)),
    };
  }

  #partnersOf(key: ActorKey, instance: string | undefined): ActorKey[] {
    const tables = this.#tables;
    if (instance !== undefined)
      return [...tables.partsOf(instance), ...tables.doorsInto(instance)].filter((other) => other !== key);
    const row = tables.places.get(key)!;
    const scopeKey = row.scopeKey ?? '';
    const neighbours = this.#placement
      .scope(scopeKey)
      .boxes.near(row, 0.01)
      .map((place) => place.key);
    return [...neighbours, ...(scopeKey === '' ? [] : tables.doorsInto(scopeKey))].filter((other) => other !== key);
  }

  #compare(a: Load, b: Load): number {
    const [first, second] = [a, b].map(({ key }) => this.#tables.places.get(key)!);
    return (
      Number(a.follows) - Number(b.follows) ||
      Number(first.scopeKey! > second.scopeKey!) - Number(first.scopeKey! < second.scopeKey!) ||
      first.center[0] - second.center[0] ||
      first.center[2] - second.center[2]
    );
  }
}

const startingSets = new WeakMap<readonly ActorKey[], ReadonlySet<ActorKey>>();

/** Asked for each container, of a list that has every container while a world starts. */
function isStarting({ starting }: { starting: readonly ActorKey[] }, key: ActorKey): boolean {
  if (!startingSets.has(starting)) startingSets.set(starting, new Set(starting));
  return startingSets.get(starting)!.has(key);
}
