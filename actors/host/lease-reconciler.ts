import type { ActorKey } from '../../runtime/base/actor-key.ts';
import { addTo, removeFrom } from '../../runtime/base/sets.ts';
import type { Status } from '../../runtime/placement/feed.ts';
import type { Return } from '../../runtime/placement/planner.ts';
import type { Detail } from '../../runtime/placement/split-policy.ts';
import { neverLeased } from '../../runtime/topology/lease.ts';
import type { PlacementChange } from '../../runtime/topology/placement-view.ts';
import { Fenced } from '../../transport/store/journal.ts';
import { type ContainerContext, ContainerWork } from '../container/container-work.ts';
import { Content } from '../container/content.ts';
import type { HostContext } from '../shared/host-context.ts';
import type { StatusSource } from './feed-client.ts';

type Context = ContainerContext & Pick<HostContext, 'capacity' | 'request' | 'roles' | 'senders' | 'watchdog'>;

/** After being fenced under a lease that still names this host: time for the coordinator's news to arrive. */
const restartMs = 200;
const costWindowMs = 1000;
const minCostMs = 0.2;

/** What a container's status says besides its epoch: 1 if its instance is idle, and 2 if it has an always-relevant entity. */
const flagsOf = (work: ContainerWork): number =>
  Number(work.isIdleInstance) + (work.sim!.entities.alwaysRelevantCount > 0 ? 2 : 0);

/** Runs the containers that the coordinator has leased to this host. */
export class LeaseReconciler implements StatusSource {
  /** The containers whose machines are in Running. */
  readonly running = new Map<ActorKey, ContainerWork>();
  readonly untold = new Set<ActorKey>();
  readonly #toldFlags = new WeakMap<ContainerWork, number>();
  readonly #heldIn = new Map<string, Set<ActorKey>>();
  readonly #content: Content;
  readonly #held = new Map<ActorKey, ContainerWork>();
  /** Leases given back, until the coordinator's tables show it. */
  readonly #returns = new Map<ActorKey, Return>();
  readonly #restartAt = new Map<ActorKey, number>();
  #costedAt = 0;
  #ticks = 0;
  #isClosing = false;
  #isPaused = false;

  /** `changed` is called when the coordinator has a status to hear of. */
  constructor(
    private readonly context: Context,
    private readonly changed: () => void,
  ) {
    this.#content = new Content(context);
  }

  get actors(): ContainerWork['actor'][] {
    return [...this.#held.values()].map(({ actor }) => actor);
  }

  get isEmpty(): boolean {
    return this.#held.size === 0;
  }

  get hasReturns(): boolean {
    return this.#returns.size > 0;
  }

  statusOf(key: ActorKey): Status {
    const work = this.running.get(key);
    if (!work) return [key, 0];
    const flags = flagsOf(work);
    this.#toldFlags.set(work, flags);
    return flags === 0 ? [key, work.epoch] : [key, work.epoch, (flags & 1) > 0, (flags & 2) > 0];
  }

  retell(): void {
    for (const key of this.#held.keys()) this.untold.add(key);
    for (const key of this.#returns.keys()) this.#reconcile(key);
  }

  /** Takes up the leases that were granted before this host was serving. */
  start(): void {
    this.follow({ leases: new Set(this.context.placement.leases.keys()), scopes: new Set() });
  }

  follow({ leases, scopes }: PlacementChange): void {
    for (const key of leases) this.#reconcile(key);
    for (const scopeKey of scopes) {
      for (const key of Array.from(this.#heldIn.get(scopeKey) ?? [])) {
        this.#reconcile(key);
        this.#held.get(key)?.adapt();
      }
    }
  }

  tick(now: number): void {
    this.#ticks++;
    // A step that was cut off has left the container's memory in doubt, so it starts again from its journal, here.
    this.context.watchdog.each(
      this.running.values(),
      (work) => work.dueAt <= now && work.tick(),
      (work) => work.lost(new Fenced()),
    );
  }

  resendTo(key: ActorKey): void {
    for (const sender of this.context.senders.to(key)) this.running.get(sender)?.resendTo(key);
  }

  retire(key: ActorKey): void {
    this.#held.get(key)?.actor.send({ type: 'retire' });
  }

  /** Call it several times a second. */
  poll(): void {
    const now = this.context.clock.now();
    for (const key of [...this.#returns.keys(), ...this.#restartAt.keys()]) this.#reconcile(key);
    for (const [key, work] of this.running) if (flagsOf(work) !== this.#toldFlags.get(work)) this.#tell(key);
    if (now - this.#costedAt < costWindowMs) return;
    // By the ticks that ran, so that a host which skips some tells what it would take to run them all.
    const seconds = Math.max(1, this.#ticks) / this.context.game.world.tickRate;
    const { speeds } = this.context.capacity.room;
    // Mapping a container's load slows it, which is the last thing that a full mesh needs.
    const hasHelp = this.context.detector.peers.some(({ id, roles }) => roles.includes('worker') && !(id in speeds));
    this.#ticks = 0;
    this.#costedAt = now;
    const costs: Record<ActorKey, number> = {};
    const details: Record<ActorKey, Detail> = {};
    for (const [key, work] of this.running) {
      const cost = work.takeCost(seconds);
      const detail = work.takeDetail(cost, hasHelp);
      if (detail) details[key] = detail;
      if (cost >= minCostMs) costs[key] = Math.round(cost * 10) / 10;
    }
    this.context.request({ type: 'costs', host: this.context.id, costs, details });
  }

  /** Commits and gives back every container, for when no other host can take them over. */
  releaseAll(): void {
    this.#isClosing = true;
    for (const { actor } of this.#held.values()) actor.send({ type: 'drain', reason: 'stop' });
  }

  /** While the mesh switches to another release, every container is committed and given back. */
  pause(isPaused: boolean): void {
    if (isPaused === this.#isPaused) return;
    this.#isPaused = isPaused;
    if (isPaused) for (const { actor } of this.#held.values()) actor.send({ type: 'drain', reason: 'stop' });
  }

  stop(): void {
    this.#isClosing = true;
    for (const { actor } of this.#held.values()) actor.send({ type: 'fenced' });
  }

  #reconcile(key: ActorKey): void {
    const { placement, id, clock } = this.context;
    const lease = placement.leases.get(key) ?? neverLeased;
    const held = this.#held.get(key);
    if (held) {
      if (lease.epoch === held.epoch) {
        if (placement.places.get(key) !== held.place) held.actor.send({ type: 'drain', reason: 'move' });
        return;
      }
      if (lease.host === id) {
        // Another host may have claimed the journal between the two leases.
        held.actor.send({ type: 'drain', reason: 'move' });
      } else if (lease.from === undefined || !held.isRunning) {
        // One that runs goes on until a planned move asks for it, even if the coordinator had yet to hear that it runs here.
        held.actor.send({ type: lease.from === id ? 'drain' : 'fenced', reason: 'move' });
      }
      return;
    }
    if (this.#isPaused && lease.host === id && this.#returns.get(key)?.epoch !== lease.epoch)
      this.#returns.set(key, { key, epoch: lease.epoch, reason: 'released', wakeAt: 0 });
    const returned = this.#returns.get(key);
    if (lease.host === id && returned?.epoch === lease.epoch)
      return this.context.request({ type: 'return', host: id, returned });
    this.#returns.delete(key);
    if (lease.host === id && clock.now() < (this.#restartAt.get(key) ?? 0)) return;
    this.#restartAt.delete(key);
    if (lease.host === id && !this.#isClosing) this.#start(key);
  }

  #start(key: ActorKey): void {
    const context = this.context;
    const place = context.placement.places.get(key);
    // This host dropped the rows of its instance just as the lease was on its way, and has asked for them again.
    if (!place || !context.placement.knows(place.scopeKey)) return void this.#restartAt.set(key, 0);
    addTo(this.#heldIn, place.scopeKey, key);
    const work = new ContainerWork(context, place, context.placement.leases.get(key)!, this.#content);
    this.#held.set(key, work);
    const finish = (): void => this.#finish(key, work);
    work.actor.subscribe({
      next: () => {
        if (work.isRunning === this.running.has(key)) return;
        if (work.isRunning) this.running.set(key, work);
        else this.running.delete(key);
        this.#tell(key);
      },
      complete: finish,
      error: finish,
    });
    work.actor.start();
  }

  #tell(key: ActorKey): void {
    this.untold.add(key);
    this.changed();
  }

  #finish(key: ActorKey, work: ContainerWork): void {
    this.#held.delete(key);
    removeFrom(this.#heldIn, work.place.scopeKey, key);
    if (this.running.delete(key)) this.#tell(key);
    if (work.returned) this.#returns.set(key, work.returned);
    else if (work.wasFenced) this.#restartAt.set(key, this.context.clock.now() + restartMs);
    this.#reconcile(key);
  }
}
