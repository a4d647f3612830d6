import { type ActorKey, isPieceKey } from '../base/actor-key.ts';
import type { Lease, Moving, Owned } from '../topology/lease.ts';
import { isCreated } from '../topology/orders.ts';
import type { PlacementView } from '../topology/placement-view.ts';
import { Balance, busyMs } from './balance.ts';
import { Clusters } from './clusters.ts';
import { CrashLoopIsolation, quarantineStrikes } from './crash-loop-isolation.ts';
import type { FailureDetector, Heartbeat } from './failure-detector.ts';
import type { Status } from './feed.ts';
import { ContainerLoad, inStrips, type LoadSource } from './loads.ts';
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
/**
 * A container's first reports from a host include its start, and can be many times its lasting cost. For this long, one that
 * has moved keeps the cost that it had, and one that is new takes each report as it is. Later ones are averaged.
 */
const warmUpRounds = 5;
/** Balancing by cost waits while the boxes that are warming up are over this share of all containers, as when a world starts. */
const maxColdShare = 0.25;
const negligibleMs = 0.01;
/** How long a host whose loader hangs is the last choice for a container that needs content. */
const hungMs = 600_000;

/** What a host tells the coordinator of a container that it has stopped running. */
export type Return = { readonly key: ActorKey; readonly epoch: number } & ReturnReason;

type ReturnReason =
  /** `cleared` is the life of its instance, if that is discarded and nothing needs its journal any more. */
  | { readonly reason: 'released'; readonly wakeAt?: number; readonly cleared?: number }
  /** `broken` is for its stored data, `refused` for a store that takes no more, and `crashed` for any other error. */
  | { readonly reason: 'broken' | 'refused' | 'crashed'; readonly message: string }
  /** Its content did not load in time. */
  | { readonly reason: 'stuck' }
  /** Its journal has a higher epoch than its lease. */
  | { readonly reason: 'outranked'; readonly by: number };

/** Milliseconds of work a second, for those of a host's containers that do any to speak of. */
export type Costs = Readonly<Record<ActorKey, number>>;

/** The coordinator's decisions: who runs what, after a wake, a failure, a drain or a change in load. */
export class Planner {
  /** No container is given a host, while the mesh switches to another release. */
  isPaused = false;
  /** Containers that need a host. */
  readonly #wanted = new Set<ActorKey>();
  /** What the owners of those that run have said of them. */
  readonly #statuses = new Map<ActorKey, Status>();
  readonly #upSince = new Map<ActorKey, number>();
  readonly #held = new Set<ActorKey>();
  readonly #restUntil = new Map<ActorKey, number>();
  /** The hosts that have given up on some content, and run nothing that needed any. */
  readonly #hungUntil = new Map<string, number>();
  /** Every container that has a host or needs one. It is kept in step with the leases. */
  readonly #balance = new Balance<ContainerLoad>();
  readonly #clusters = new Clusters(this.#balance);
  readonly #source: LoadSource;
  /** The hosts that have told their costs. */
  readonly #reported = new Set<string>();
  readonly #coldBoxes = new Set<ContainerLoad>();
  #round = 0;
  #balancedAt = -Infinity;

  constructor(
    private readonly tables: PlacementTable,
    private readonly detector: FailureDetector,
    placement: PlacementView,
    private readonly quarantine: Quarantine,
    /** Whether every host has heard of the container. */
    private readonly isTold: (key: ActorKey) => boolean,
  ) {
    const isMovable = (key: ActorKey): boolean =>
      !this.#restUntil.has(key) && !this.#held.has(key) && !tables.leaseOf(key).strikes && this.isUp(key);
    this.#source = { tables, placement, isMovable };
    for (const [key, lease] of tables.owned) this.#follow(key, lease);
    tables.onLease.push((key, _, lease) => this.#follow(key, lease));
  }

  get workers(): Heartbeat[] {
    const fit = ({ id, roles, state, hasStore, standby }: Heartbeat): boolean =>
      standby?.fits !== false &&
      roles.includes('worker') &&
      hasStore &&
      (state === 'Serving' || state === 'Joining') &&
      this.detector.isLively(id);
    return this.isPaused ? [] : this.detector.alive.filter(fit);
  }

  costOf(key: ActorKey): number {
    return this.#balance.get(key)?.cost ?? 0;
  }

  /** Whether its owner has said that it runs. */
  isUp(key: ActorKey): boolean {
    const { host, epoch } = this.tables.leaseOf(key);
    return host !== null && this.#statuses.get(key)?.[1] === epoch && !this.detector.isDead(host);
  }

  /** Whether its owner has said that it is idle, so that its instance may retire. */
  isIdle(key: ActorKey): boolean {
    return this.#statuses.get(key)?.[2] === true;
  }

  isWanted(key: ActorKey): boolean {
    return this.#wanted.has(key);
  }

  hearStatus(host: string, status: Status): void {
    const { tables } = this;
    const [key, epoch, , hasAlwaysRelevant = false] = status;
    if (tables.leaseOf(key).host !== host) return;
    this.#statuses.set(key, status);
    if (this.#hungUntil.has(host) && this.#hasContent(key)) this.#hungUntil.delete(host);
    if (epoch === 0 || hasAlwaysRelevant === tables.alwaysRelevant.rows.has(key)) return;
    if (hasAlwaysRelevant) tables.alwaysRelevant.set(key, tables.placeOf(key)!.scopeKey ?? '');
    else tables.alwaysRelevant.delete(key);
  }

  /** Undoes `wake`. */
  spare(key: ActorKey): void {
    const load = this.#balance.get(key);
    if (this.#wanted.delete(key) && load) this.#balance.remove(load);
  }

  wake(key: ActorKey): void {
    if (this.tables.placeOf(key) && this.tables.leaseOf(key).state === 'Unloaded') this.#wanted.add(key);
  }

  hearCosts(host: string, costs: Costs): void {
    const balance = this.#balance;
    this.#reported.add(host);
    const named = Object.keys(costs).flatMap((key) => balance.get(key) ?? []);
    for (const load of new Set([...balance.costlyOn(host), ...named])) {
      if (load.host !== host || !this.isUp(load.key)) continue;
      if (this.#isRecent(load.movedRound)) continue;
      const latest = costs[load.key] ?? 0;
      const cost = this.#isRecent(load.round) ? latest : 0.7 * load.cost + 0.3 * latest;
      balance.change(load, { cost: cost < negligibleMs ? 0 : cost });
    }
  }

  /** Returns false if the lease has changed meanwhile. */
  takeBack(host: string, returned: Return, now: number): boolean {
    const { key } = returned;
    const lease = this.tables.owned.get(key);
    if (lease?.host !== host || lease.epoch !== returned.epoch) return false;
    if (returned.reason === 'released') this.tables.changeLease(key, { type: 'release', wakeAt: returned.wakeAt });
    else if (returned.reason === 'outranked') this.tables.changeLease(key, { type: 'outrank', by: returned.by });
    else if (returned.reason === 'stuck') this.#passOn(key, lease, now);
    else if (returned.reason === 'crashed') this.#strike(key, lease, 'container', returned.message, now);
    else this.quarantine.impose(key, returned.reason === 'refused' ? 'store' : 'container', returned.message, now);
    this.#upSince.delete(key);
    return true;
  }

  /** An operator's move, which balancing then leaves alone for a while. */
  order(key: ActorKey, host: string, now: number): void {
    this.#restUntil.set(key, now + orderedRestMs);
    if (this.tables.leaseOf(key).host !== host) this.#grant(key, host);
  }

  /** Puts it on that host, where balancing leaves it until `letGo`. It is for one whose cost is about to change. */
  hold(key: ActorKey, host: string): void {
    this.#held.add(key);
    if (this.tables.leaseOf(key).host !== host) this.#grant(key, host);
  }

  /** Ends a `hold`. `cost` replaces its average, which is out of date. */
  letGo(key: ActorKey, cost: number): void {
    this.#held.delete(key);
    const load = this.#balance.get(key);
    if (load) this.#balance.change(load, { cost });
  }

  /** Looks over the leases that are not settled, and those of hosts that are gone. Returns the containers whose timers are due. */
  review(now: number): ActorKey[] {
    const { tables, workers, detector } = this;
    const doubtful = new Set(tables.unsettled.keys());
    for (const [host, keys] of tables.heldBy)
      if (detector.isDead(host) || detector.beatOf(host)?.state === 'Withdrawn')
        for (const key of keys) doubtful.add(key);
    // In a switch, the workers of the next release are waiting for its containers.
    const hasHeir = workers.length > 0 || this.isPaused;
    for (const key of doubtful) this.#reviewLease(key, tables.owned.get(key)!, now, hasHeir);
    this.quarantine.review(now, workers, (host) => detector.isLively(host));
    if (now >= this.#balancedAt + balanceMs) {
      this.#balancedAt = now;
      this.#round++;
      for (const host of this.#reported) if (!detector.beatOf(host)) this.#reported.delete(host);
      for (const [key, until] of this.#restUntil) if (until <= now) this.#restUntil.delete(key);
      for (const [host, until] of this.#hungUntil) if (until <= now) this.#hungUntil.delete(host);
      for (const load of this.#coldBoxes) if (!this.#isRecent(load.round)) this.#coldBoxes.delete(load);
      this.#rebalance(now);
    }
    this.#drain();
    return tables.alarms.dueBy(now + alarmLeadMs);
  }

  /** Finds hosts for the containers that need one. */
  place(): void {
    const workers = this.#wanted.size > 0 ? this.workers : [];
    if (workers.length === 0) return;
    const { tables } = this;
    const clusters = this.#clusters.over(workers);
    const isolation = new CrashLoopIsolation();
    for (const { host, strikes } of tables.unsettled.values()) isolation.add(host, strikes);
    const wanted = [...this.#wanted]
      .filter((key) => !this.#isNews(key))
      .map((key) => this.#balance.get(key) ?? this.#addLoad(key, null));
    for (const load of inStrips(tables, wanted)) {
      const { strikes } = tables.leaseOf(load.key);
      const host = this.#choose(clusters, load, isolation.fullFor(strikes));
      if (host === undefined) continue;
      isolation.add(host, strikes);
      this.#grant(load.key, host);
    }
  }

  /** A created container takes entities from those around it as soon as it runs, so every host must know to look there. */
  #isNews(key: ActorKey): boolean {
    const row = this.tables.places.get(key);
    return row !== undefined && !row.template && isCreated(row.id) && !this.isTold(key);
  }

  /** Never one of `full`. A host that cannot load content has few containers, so the balance alone would favour it. */
  #choose(clusters: Clusters<ContainerLoad>, load: ContainerLoad, full?: ReadonlySet<string>): string | undefined {
    const { failedOn = [] } = this.tables.leaseOf(load.key);
    const hung = this.#needsContent(load.key) ? [...this.#hungUntil.keys()] : [];
    const without = (hosts: readonly string[]): string | undefined =>
      hosts.length > 0 ? clusters.place(load, new Set([...(full ?? []), ...hosts])) : undefined;
    return without([...failedOn, ...hung]) ?? without(failedOn) ?? clusters.place(load, full);
  }

  /** Whether `loadContent` runs for it, as it does in every scope but the public world. */
  #needsContent(key: ActorKey): boolean {
    return Boolean(this.tables.placeOf(key)?.scopeKey);
  }

  #hasContent(key: ActorKey): boolean {
    return this.#needsContent(key) && this.isUp(key);
  }

  /** Keeps the balance in step with a lease. */
  #follow(key: ActorKey, { host, wakeAt }: Lease): void {
    const load = this.#balance.get(key);
    if (host !== null) this.#wanted.delete(key);
    else this.#statuses.delete(key);
    // One that is to be granted again at once keeps its cost.
    if (load && (host !== null || wakeAt === 0)) this.#balance.change(load, { host });
    else if (load) this.#balance.remove(load);
    else if (host !== null) this.#addLoad(key, host);
  }

  #addLoad(key: ActorKey, host: string | null): ContainerLoad {
    const load = this.#balance.add(new ContainerLoad(this.#source, key, host, this.#round));
    // The other kinds come and go all the time, and would never let balancing begin.
    if (!load.follows && !load.isCell && !isPieceKey(key)) this.#coldBoxes.add(load);
    return load;
  }

  #isRecent(round: number): boolean {
    return this.#round - round <= warmUpRounds;
  }

  #reviewLease(key: ActorKey, lease: Owned | Moving, now: number, hasHeir: boolean): void {
    const beat = this.detector.beatOf(lease.host);
    const isDead = this.detector.isDead(lease.host);
    if (isDead || (beat?.state === 'Withdrawn' && hasHeir)) {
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

  /** Counts a failure against the container, and quarantines it after too many. */
  #strike(key: ActorKey, lease: Owned | Moving, failure: 'host' | 'container', cause: string, now: number): void {
    const { host, setbacks, victims: blamed = [] } = lease;
    // Across a partition, coordinators take the lead from each other, and each gives up the other's hosts every time.
    const dead = blamed.filter((id) => id !== host && !this.detector.isLively(id));
    const strikes = (lease.strikes ?? 0) - (blamed.length - dead.length) + 1;
    const victims = failure === 'host' ? [...dead, host] : dead;
    const isRelapse = failure === 'container' && setbacks !== undefined;
    if (strikes < quarantineStrikes && !isRelapse)
      return this.tables.changeLease(key, { type: 'crash', strikes, victims });
    const history = setbacks ? 'It failed again' : `${strikes} owners in a row lost it`;
    this.quarantine.impose(key, failure, `${history} within ${probationMs / 1000} s. The last time, ${cause}.`, now);
  }

  /** Back to the owner that still runs it, or else to a host that has not failed it yet. */
  #passOn(key: ActorKey, lease: Owned | Moving, now: number): void {
    const { host, failedOn = [] } = lease;
    this.#restUntil.set(key, now + orderedRestMs);
    const held = [...(this.tables.heldBy.get(host) ?? [])];
    if (!held.some((other) => this.#hasContent(other))) this.#hungUntil.set(host, now + hungMs);
    if (this.#canRevert(lease)) return this.tables.changeLease(key, { type: 'revert' });
    // When it has failed on every host, the round begins again.
    const earlier = failedOn.includes(host) ? [] : failedOn.filter((id) => !this.detector.isDead(id));
    this.tables.changeLease(key, { type: 'stall', failedOn: [...earlier, host] });
  }

  /** An old host that has never been heard may have stopped before this one started, and would be taken for crashed. */
  #canRevert(lease: Owned | Moving): boolean {
    const { detector } = this;
    return lease.state === 'Moving' && detector.beatOf(lease.from) !== undefined && !detector.isDead(lease.from);
  }

  #grant(key: ActorKey, host: string): void {
    this.#upSince.delete(key);
    const load = this.#balance.get(key);
    if (load && load.cost > 0 && !this.#isRecent(load.round)) load.movedRound = this.#round;
    this.tables.changeLease(key, { type: 'grant', host });
  }

  get #movesInFlight(): number {
    return [...this.tables.unsettled.values()].filter(({ state }) => state === 'Moving').length;
  }

  #rebalance(now: number): void {
    const workers = this.workers.filter(({ state }) => state === 'Serving');
    if (workers.length < 2 || this.#wanted.size > 0 || this.#movesInFlight > 0) return;
    // A new coordinator would take a host that has not reported yet for an idle one.
    if (!workers.every(({ id }) => this.#reported.has(id))) return;
    const isCold = this.#coldBoxes.size > maxColdShare * this.#balance.size;
    if (isCold && workers.some(({ id }) => this.#balance.costOn(id) >= busyMs)) return;
    for (const load of this.#clusters.over(workers).moves(maxBalancingMoves, now)) {
      this.#restUntil.set(load.key, now + restMs);
      this.#grant(load.key, load.host!);
    }
  }

  #drain(): void {
    const draining = this.detector.alive.filter(({ state }) => state === 'Draining');
    const workers = draining.length > 0 ? this.workers : [];
    if (workers.length === 0) return;
    const clusters = this.#clusters.over(workers);
    let room = maxMovesInFlight - this.#movesInFlight;
    for (const { id } of draining) {
      for (const key of this.tables.heldBy.get(id) ?? []) {
        if (this.tables.leaseOf(key).state !== 'Owned') continue;
        if (room-- <= 0) return;
        this.#grant(key, this.#choose(clusters, this.#balance.get(key)!)!);
      }
    }
  }
}
