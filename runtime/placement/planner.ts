import { type ActorKey, isShardKey } from '../base/actor-key.ts';
import type { Moving, Owned } from '../topology/lease.ts';
import type { PlacementView } from '../topology/placement-view.ts';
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

/** Milliseconds of work a second, for those of a host's containers that do any to speak of. */
export type Costs = Readonly<Record<ActorKey, number>>;

/** The coordinator's decisions: who runs what, after a wake, a failure, a drain or a change in load. */
export class Planner {
  /** Containers that need a host. */
  readonly #wanted = new Set<ActorKey>();
  readonly #upSince = new Map<ActorKey, number>();
  readonly #restUntil = new Map<ActorKey, number>();
  /** Each host's latest report, and each container's moving average. */
  readonly #reports = new Map<string, Costs>();
  readonly #costs = new Map<ActorKey, number>();
  /** The picture that shards were last placed by, kept until the next review. */
  #shardBalance: { readonly hosts: string; readonly balance: Balance } | undefined;
  #balanceAt = 0;

  constructor(
    private readonly tables: PlacementTable,
    private readonly detector: FailureDetector,
    private readonly placement: PlacementView,
    private readonly quarantine: Quarantine,
  ) {}

  get workers(): Heartbeat[] {
    const fit = ({ id, roles, state, hasStore }: Heartbeat): boolean =>
      roles.includes('worker') &&
      hasStore &&
      (state === 'Serving' || state === 'Joining') &&
      this.detector.isLively(id);
    return this.detector.alive.filter(fit);
  }

  costOf(key: ActorKey): number {
    return this.#costs.get(key) ?? 0;
  }

  /** Whether its owner has said that it runs. */
  isUp(key: ActorKey): boolean {
    const { host, epoch } = this.tables.leaseOf(key);
    return host !== null && this.detector.isRunning(host, key, epoch);
  }

  wake(key: ActorKey): void {
    if (this.tables.placeOf(key) && this.tables.leaseOf(key).state === 'Unloaded') this.#wanted.add(key);
  }

  hearCosts(host: string, costs: Costs): void {
    this.#reports.set(host, costs);
  }

  takeBack(host: string, returned: Return, now: number): void {
    const { key } = returned;
    const lease = this.tables.owned.get(key);
    if (lease?.host !== host || lease.epoch !== returned.epoch) return;
    if (returned.reason === 'released') this.tables.changeLease(key, { type: 'release', wakeAt: returned.wakeAt });
    else if (returned.reason === 'outranked') this.tables.changeLease(key, { type: 'outrank', by: returned.by });
    else if (returned.reason === 'stuck') this.#passOn(key, lease, now);
    else if (returned.reason === 'crashed') this.#strike(key, lease, 'container', returned.message, now);
    else this.quarantine.impose(key, returned.reason === 'refused' ? 'store' : 'container', returned.message, now);
    this.#upSince.delete(key);
    this.#costs.delete(key);
  }

  /** An operator's move, which balancing then leaves alone for a while. */
  order(key: ActorKey, host: string, now: number): void {
    this.#restUntil.set(key, now + orderedRestMs);
    this.#wanted.delete(key);
    if (this.tables.leaseOf(key).host !== host) this.#grant(key, host);
  }

  /** Looks over every lease. Returns the containers whose timers are due. */
  review(now: number): ActorKey[] {
    const { tables, workers } = this;
    this.#shardBalance = undefined;
    for (const [key, lease] of tables.owned) this.#reviewLease(key, lease, now, workers.length > 0);
    this.quarantine.review(now, workers, (host) => this.detector.isLively(host));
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
    const isolation = new CrashLoopIsolation();
    for (const { host, strikes } of this.tables.owned.values()) isolation.add(host, strikes);
    // In order across the ground, so that each host gets a strip.
    const wanted = [...this.#wanted].map((key) => this.#loadOf(key, 0)).sort((a, b) => this.#compare(a, b));
    const balance = this.#balanceToPlace(workers, wanted);
    for (const load of wanted) {
      const { strikes, failedOn } = this.tables.leaseOf(load.key);
      const full = isolation.fullFor(strikes);
      const untried = failedOn && balance.place(load, new Set([...(full ?? []), ...failedOn]));
      const host = untried ?? balance.place(load, full);
      if (host === undefined) continue;
      isolation.add(host, strikes);
      this.#wanted.delete(load.key);
      this.#grant(load.key, host);
    }
  }

  /** Shards wake by the hundred each second, which is too often to look over every lease for each. */
  #balanceToPlace(workers: readonly Heartbeat[], wanted: readonly Load[]): Balance {
    if (workers.length === 1) return new Balance([workers[0].id], wanted);
    if (!wanted.every(({ isShard }) => isShard)) return this.#balance(workers, 0, wanted);
    const hosts = workers.map(({ id }) => id).join();
    if (this.#shardBalance?.hosts !== hosts) this.#shardBalance = { hosts, balance: this.#balance(workers, 0, wanted) };
    return this.#shardBalance.balance;
  }

  #reviewLease(key: ActorKey, lease: Owned | Moving, now: number, hasHeirs: boolean): void {
    const beat = this.detector.beatOf(lease.host);
    const isDead = this.detector.isDead(lease.host);
    if (isDead || (beat?.state === 'Withdrawn' && hasHeirs)) {
      this.#upSince.delete(key);
      if (this.#canRevert(lease)) return this.tables.changeLease(key, { type: 'revert' });
      if (!isDead || beat?.state === 'Stopped') return this.tables.changeLease(key, { type: 'release', wakeAt: 0 });
      return this.#strike(key, lease, 'host', 'its host died', now);
    }
    const isOnProbation = lease.strikes !== undefined || lease.setbacks !== undefined;
    if (lease.state === 'Owned' && !isOnProbation) return;
    if (!this.isUp(key)) return void this.#upSince.delete(key);
    if (!this.#upSince.has(key)) this.#upSince.set(key, now);
    // Timed by the owner's heartbeats, since most of a probation passes before a dead host is given up.
    if (!isOnProbation || beat!.time - this.#upSince.get(key)! >= probationMs) {
      this.#upSince.delete(key);
      this.quarantine.notePassed(lease);
      this.tables.changeLease(key, { type: 'passProbation' });
    } else if (lease.state === 'Moving') {
      this.tables.changeLease(key, { type: 'arrive' });
    }
  }

  #strike(key: ActorKey, lease: Owned | Moving, failure: 'host' | 'container', cause: string, now: number): void {
    const { setbacks } = lease;
    const strikes = (lease.strikes ?? 0) + 1;
    const isRelapse = failure === 'container' && setbacks !== undefined;
    if (strikes < quarantineStrikes && !isRelapse) return this.tables.changeLease(key, { type: 'crash' });
    const history = setbacks ? 'It failed again' : `${strikes} owners in a row lost it`;
    this.quarantine.impose(key, failure, `${history} within ${probationMs / 1000} s. The last time, ${cause}.`, now);
  }

  /** Back to the owner that still runs it, or else to a host that has not failed it yet. */
  #passOn(key: ActorKey, lease: Owned | Moving, now: number): void {
    const { host, failedOn = [] } = lease;
    this.#restUntil.set(key, now + orderedRestMs);
    if (this.#canRevert(lease)) return this.tables.changeLease(key, { type: 'revert' });
    // When it has failed on every host, the round begins again.
    const earlier = failedOn.includes(host) ? [] : failedOn.filter((id) => !this.detector.isDead(id));
    this.tables.changeLease(key, { type: 'stall', failedOn: [...earlier, host] });
  }

  #canRevert(lease: Owned | Moving): boolean {
    return lease.state === 'Moving' && !this.detector.isDead(lease.from);
  }

  #grant(key: ActorKey, host: string): void {
    this.#upSince.delete(key);
    this.tables.changeLease(key, { type: 'grant', host });
  }

  #measure(now: number): void {
    for (const host of this.#reports.keys()) if (!this.detector.beatOf(host)) this.#reports.delete(host);
    for (const [key, { host }] of this.tables.owned) {
      if (!this.#reports.has(host) || !this.isUp(key)) continue;
      const cost = this.#reports.get(host)![key] ?? 0;
      this.#costs.set(key, 0.7 * (this.#costs.get(key) ?? cost) + 0.3 * cost);
    }
    for (const [key, until] of this.#restUntil) if (until < now) this.#restUntil.delete(key);
  }

  get #movesInFlight(): number {
    return [...this.tables.owned.values()].filter(({ state }) => state === 'Moving').length;
  }

  #rebalance(now: number): void {
    const workers = this.workers.filter(({ state }) => state === 'Serving');
    if (workers.length < 2 || this.#wanted.size > 0 || this.#movesInFlight > 0) return;
    // A new coordinator would take a host that has not reported yet for an idle one.
    if (!workers.every(({ id }) => this.#reports.has(id))) return;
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
    const draining = this.detector.alive.filter(({ state }) => state === 'Draining').map(({ id }) => id);
    const workers = draining.length > 0 ? this.workers : [];
    if (workers.length === 0) return;
    const loads = [...this.tables.owned]
      .filter(([, { state, host }]) => state === 'Owned' && draining.includes(host))
      .slice(0, Math.max(0, maxMovesInFlight - this.#movesInFlight))
      .map(([key]) => this.#loadOf(key, 0));
    const balance = this.#balance(workers, 0, loads);
    for (const load of loads) this.#grant(load.key, balance.place(load)!);
  }

  #balance(workers: readonly Heartbeat[], now: number, unplaced: readonly Load[]): Balance {
    const keys = new Set(unplaced.map(({ key }) => key));
    const placed = [...this.tables.owned.keys()].filter((key) => !keys.has(key)).map((key) => this.#loadOf(key, now));
    const hosts = workers.map(({ id }) => id);
    return new Balance(hosts, [...placed, ...unplaced]);
  }

  #loadOf(key: ActorKey, now: number): Load {
    const tables = this.tables;
    const row = tables.placeOf(key)!;
    const { host, strikes } = tables.leaseOf(key);
    const instance = tables.instanceOf(key);
    let partners: ActorKey[] | undefined;
    return {
      key,
      host,
      cost: this.costOf(key),
      follows: instance !== undefined || row.size[0] === 0,
      isShard: isShardKey(key),
      movable: (this.#restUntil.get(key) ?? 0) <= now && !strikes && this.isUp(key),
      partners: () => (partners ??= this.#partnersOf(key, instance)),
    };
  }

  #partnersOf(key: ActorKey, instance: string | undefined): ActorKey[] {
    const tables = this.tables;
    if (isShardKey(key)) return [];
    if (instance !== undefined)
      return [...tables.partsOf(instance), ...tables.doorsInto(instance)].filter((other) => other !== key);
    const row = tables.placeOf(key)!;
    const scopeKey = row.scopeKey ?? '';
    const neighbours = this.placement.touching(scopeKey, row, 0.01).map((place) => place.key);
    return [...neighbours, ...(scopeKey === '' ? [] : tables.doorsInto(scopeKey))].filter((other) => other !== key);
  }

  #compare(a: Load, b: Load): number {
    const [first, second] = [a, b].map(({ key }) => this.tables.placeOf(key)!);
    return (
      Number(a.follows) - Number(b.follows) ||
      Number(first.scopeKey! > second.scopeKey!) - Number(first.scopeKey! < second.scopeKey!) ||
      first.center[0] - second.center[0] ||
      first.center[2] - second.center[2]
    );
  }
}
