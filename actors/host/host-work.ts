import type { Actor, AnyActorRef } from 'xstate';
import { failure, type Outcome } from '../../runtime/base/error.ts';
import { heartbeatMs } from '../../runtime/placement/failure-detector.ts';
import type { HostState } from '../../runtime/schema/status.ts';
import type { Assembly } from '../../runtime/simulation/assemble.ts';
import { unknownMessage } from '../../runtime/simulation/requests.ts';
import type { Ask, Signal } from '../../runtime/simulation/signal.ts';
import { subjects } from '../../transport/bus/subjects.ts';
import { every } from '../../transport/clock/clock.ts';
import { Coordinator } from '../coordinator/coordinator.ts';
import { Gateway } from '../gateway/gateway.ts';
import { Search } from '../search/search.ts';
import { Cleanup } from '../shared/cleanup.ts';
import { coalesce } from '../shared/coalesce.ts';
import type { HostContext, HostOrder } from '../shared/host-context.ts';
import { hostKey, reply } from '../shared/reply.ts';
import { FeedClient } from './feed-client.ts';
import { HealthCheck } from './health-check.ts';
import type { hostMachine } from './host-machine.ts';
import { LeaseReconciler } from './lease-reconciler.ts';
import { Membership } from './membership.ts';
import { OverloadMonitor } from './overload-monitor.ts';
import { PatchWork } from './patch-work.ts';

/** Periodic work is done within a tick, which saves a timer and finds its data in the CPU's cache. */
const periodMs = { subscriptions: 100, reconciler: 200, interests: 1000, sweep: 2500 };
/** After a tick this long, the other hosts are told before the next that heartbeats will be late. */
const longTickMs = 300;

/** What a host does in each of its machine's states. */
export class HostWork {
  readonly gateway: Gateway;
  readonly reconciler: LeaseReconciler;
  readonly coordinator: Coordinator;
  readonly search: Search;
  readonly patch: PatchWork;
  actor!: Actor<typeof hostMachine>;
  readonly #membership: Membership;
  readonly #feed: FeedClient;
  readonly #cleanup = new Cleanup();
  #polledAt = 0;

  constructor(readonly context: HostContext) {
    this.reconciler = new LeaseReconciler(context, () => this.#feed.flushSoon());
    this.#feed = new FeedClient(context, this.reconciler);
    this.gateway = new Gateway(context);
    this.search = new Search(context, context.sink);
    this.patch = new PatchWork(context, this);
    this.#membership = new Membership(context, () => ({
      state: this.state === 'Standby' ? 'Joining' : this.state,
      standby: this.patch.news,
      switch: this.coordinator.patching?.switch,
      leading: this.coordinator.leading,
      claiming: this.coordinator.isClaiming,
      clients: this.gateway.clientCount,
      usage: { ...context.pace.reading, queued: this.gateway.queuedCount, maxClients: context.maxClients },
      room: this.coordinator.leading && context.capacity.room,
      site: context.site?.() ?? {},
    }));
    this.coordinator = new Coordinator(context, (error) => this.actor.send({ type: 'refused', reason: error }));
  }

  get state(): HostState {
    const { value } = this.actor.getSnapshot();
    return typeof value === 'string' ? value : (Object.keys(value)[0] as HostState);
  }

  /** Every actor on this host, parents first. */
  get actors(): AnyActorRef[] {
    const containers = this.reconciler.actors.flatMap((actor) => actor.getSnapshot().context.work.actors);
    return [this.actor, ...this.coordinator.actors, ...containers, ...this.gateway.actors];
  }

  get simulations(): Assembly[] {
    return this.reconciler.actors.flatMap((actor) => actor.getSnapshot().context.work.sim ?? []);
  }

  toJSON(): string {
    return this.context.name;
  }

  join(): void {
    const { context, coordinator } = this;
    const membership = this.#membership;
    const overload = new OverloadMonitor(context);
    const health = new HealthCheck(context, this);
    const checkHealth = (): void => {
      this.#feed.poll();
      this.patch.relay.poll();
      health.check();
    };
    const checkJoined = (): void => {
      if (this.state === 'Joining' && this.#feed.hasPlacement && context.releases.isInCharge)
        this.actor.send({ type: 'joined' });
    };
    this.#cleanup.add(
      context.listen<HostOrder>(subjects.host(context.id), (order) => this.#obey(order)),
      membership.incompatible.listen((reason) => this.actor.send({ type: 'refused', reason })),
      membership.heartbeats.listen(({ leading }) => leading && this.#feed.hearLeader(leading.generation)),
      membership.heartbeats.listen(() => this.patch.review()),
      membership.heartbeats.listen((beat) => overload.hear(beat)),
      membership.heartbeats.listen((beat) => coordinator.hear(beat, this.state)),
      membership.heartbeats.listen(checkJoined),
      membership.strangers.listen((beat) => coordinator.hearStranger(beat)),
      membership.strangers.listen(() => this.patch.review()),
      context.placementChanged.listen(() => context.clock.soon(checkJoined)),
      every(context.clock, heartbeatMs, () => context.guard('Checking the store and the bus', checkHealth)),
    );
    coordinator.start();
    this.patch.start();
    context.clock.soon(() => membership.start());
  }

  serve(): void {
    const { context, reconciler, gateway } = this;
    context.releases.reign = context.releases.newest;
    const recheck = coalesce(context.clock, () =>
      [...context.expectant].forEach((one) => context.expectant.has(one) && one.recheck()),
    );
    this.#cleanup.add(
      context.placementChanged.listen((change) => reconciler.follow(change)),
      context.placementChanged.listen(recheck),
      context.up.listen((key) => {
        reconciler.resendTo(key);
        gateway.resendTo(key);
      }),
      context.heard.listen(recheck),
      context.listen<Signal>(
        subjects.inbox(hostKey(context.id)),
        (signal) => signal.type === 'ask' && reply(context, signal, { outcome: this.#answer(signal) }),
      ),
    );
    this.search.start(() => this.coordinator.leading?.generation);
    context.loop.start(() => this.#tick());
    gateway.start();
    reconciler.start();
    context.news.tell();
  }

  /** Logs a change of state, and tells the other hosts of it at once. */
  announce(message: string): void {
    this.context.report('warn', this.actor.id, message);
    this.context.news.tell();
  }

  sendClientsAway(): void {
    this.gateway.drain();
    this.context.news.tell();
  }

  /** Stops at once, and hands nothing over. */
  close(): void {
    if (this.actor.getSnapshot().status === 'active') this.actor.send({ type: 'close' });
  }

  stop(): void {
    this.#cleanup.run();
    this.context.loop.stop();
    this.gateway.stop();
    this.patch.stop();
    this.reconciler.stop();
    this.context.subscriptions.stop();
    this.context.starts.stop();
    this.#feed.stop();
    this.coordinator.stop();
    this.search.stop();
    this.context.journals.stop();
    this.#membership.stop();
  }

  #tick(): void {
    const { context } = this;
    const startedAt = context.clock.now();
    const now = context.loop.time;
    if (context.loop.tookMs >= longTickMs) context.publish(subjects.stalled, context.id);
    context.pace.charge(context.loop.tookMs);
    context.pace.tick(context.time.now(), this.#isLoading);
    this.#poll(now);
    if (this.state === 'Stopped') return;
    context.guard('Ticking the containers', () => this.reconciler.tick(now));
    context.guard('Waiting for the frames', () => this.gateway.expectFrames(startedAt));
  }

  readonly #isLoading = (): boolean => this.reconciler.actors.length > this.reconciler.running.size;

  #poll(now: number): void {
    const { context, reconciler, gateway } = this;
    context.guard('Polling the gateway', () => gateway.poll());
    const before = this.#polledAt;
    const isDue = (ms: number): boolean => Math.floor(now / ms) !== Math.floor(before / ms);
    this.#polledAt = now;
    if (isDue(periodMs.subscriptions)) context.guard('Polling the subscriptions', () => context.subscriptions.poll());
    if (isDue(periodMs.reconciler)) context.guard('Polling the containers', () => reconciler.poll());
    if (isDue(periodMs.interests)) {
      context.starts.sweep();
      context.guard('Forgetting unused rows', () => context.placement.sweep(context.id));
    }
    if (isDue(periodMs.sweep)) {
      context.guard('Forgetting old lookups', () => context.activator.sweep());
      context.senders.sweep();
    }
    if (this.state === 'Draining') context.guard('Draining', () => this.#checkDrained());
  }

  #checkDrained(): void {
    const { context, reconciler, gateway, actor } = this;
    const canHandOver = context.detector.alive.some(
      ({ state, roles }) => state === 'Serving' && roles.includes('worker'),
    );
    // A release that waits to take over is waited for too, since its switch stops the containers.
    if (reconciler.isEmpty || !(canHandOver || this.patch.hasSuccessor)) actor.send({ type: 'handedOver' });
    // The next coordinator may never have heard of this host, and would take a lease that it still holds for a crash.
    // So with no coordinator it waits for the election, unless it could not win that itself.
    const mayBeHeard = context.detector.leader || !(context.releases.isSuperseded || context.journals.health.isLost);
    const isHeard = !reconciler.hasReturns || !mayBeHeard;
    // Asks that came during a switch are answered by the new release.
    if (context.releases.isSuperseded && !context.asker.isIdle) return;
    if (reconciler.isEmpty && isHeard && gateway.isEmpty && this.coordinator.mayLeave) actor.send({ type: 'released' });
  }

  #obey(order: HostOrder): void {
    if (order.type === 'feed') this.#feed.receive(order);
    else if (order.type === 'retire') this.reconciler.retire(order.key);
    else if (order.type === 'find') this.context.activator.activate(order.key);
    else if (this.context.loop.isRunning) this.gateway.activate(order.key);
  }

  #answer({ name: message }: Ask): Outcome {
    if (message === 'sys.drain') this.actor.send({ type: 'drain' });
    else if (message !== 'sys.describe')
      return failure(unknownMessage(message, 'a host', ['sys.describe', 'sys.drain']));
    const { name, roles } = this.context;
    const containers = this.reconciler.actors.length;
    const release = this.context.releases.own.id;
    return { value: { name, roles, state: this.state, release, containers, clients: this.gateway.clientCount } };
  }
}
