import type { Actor, AnyActorRef } from 'xstate';
import { failure } from '../../runtime/base/error.ts';
import { heartbeatMs } from '../../runtime/placement/failure-detector.ts';
import type { HostState } from '../../runtime/schema/status.ts';
import { unknownMessage } from '../../runtime/simulation/requests.ts';
import type { Ask, Signal } from '../../runtime/simulation/signal.ts';
import { subjects } from '../../transport/bus/subjects.ts';
import { every } from '../../transport/clock/clock.ts';
import { Coordinator } from '../coordinator/coordinator.ts';
import { Gateway } from '../gateway/gateway.ts';
import type { HostContext, HostOrder } from '../shared/host-context.ts';
import { hostKey, reply } from '../shared/reply.ts';
import { Cleanup } from '../shared/topic.ts';
import type { hostMachine } from './host-machine.ts';
import { LeaseReconciler } from './lease-reconciler.ts';
import { Membership } from './membership.ts';

/** Chores ride on the ticks, which saves waking for them, and finds what they touch in the cache. */
const choreMs = { subscriptions: 100, reconciler: 200, activator: 10_000 };
/** In heartbeats: 10 s, which is longer than a NATS election. */
const strandedRounds = 50;

/** What a host does in each of its machine's states. */
export class HostWork {
  readonly context: HostContext;
  readonly gateway: Gateway;
  readonly reconciler: LeaseReconciler;
  readonly coordinator: Coordinator;
  actor!: Actor<typeof hostMachine>;
  readonly #membership: Membership;
  readonly #cleanup = new Cleanup();
  #isClosed = false;
  #isRecheckQueued = false;
  #polledAt = 0;
  #cutOffFor = 0;

  constructor(context: HostContext) {
    this.context = context;
    this.reconciler = new LeaseReconciler(context);
    this.gateway = new Gateway(context);
    this.#membership = new Membership(context, () => ({
      state: this.state,
      leading: this.coordinator.leading,
      claiming: this.coordinator.isClaiming,
      clients: this.gateway.clientCount,
      ...this.reconciler.vitals,
    }));
    this.coordinator = new Coordinator(context, (error) => this.actor.send({ type: 'refused', reason: error }));
  }

  get state(): HostState {
    const { value } = this.actor.getSnapshot();
    return this.#isClosed
      ? 'Stopped'
      : typeof value === 'string'
        ? value
        : 'Withdrawn' in value
          ? 'Withdrawn'
          : 'Draining';
  }

  /** Every actor on this host, parents first. */
  get actors(): AnyActorRef[] {
    const containers = this.reconciler.actors.flatMap((actor) => [
      actor,
      ...actor.getSnapshot().context.work.linkActors,
    ]);
    return [this.actor, ...this.coordinator.actors, ...containers, ...this.gateway.actors];
  }

  toJSON(): string {
    return this.context.options.name;
  }

  join(): void {
    const { context, coordinator } = this;
    const membership = this.#membership;
    const checkJoined = (): void => {
      if (this.state === 'Joining' && membership.hasPlacement) this.actor.send({ type: 'joined' });
    };
    this.#cleanup.add(
      context.listen<HostOrder>(subjects.host(context.id), (order) => this.#obey(order)),
      membership.incompatible.listen((reason) => this.actor.send({ type: 'refused', reason })),
      membership.pulse.listen((beat) => coordinator.pulse(beat, this.state)),
      context.placementChanged.listen(() => context.clock.soon(checkJoined)),
      every(context.clock, heartbeatMs, () => context.guard('Checking the store', () => this.#checkStore())),
    );
    coordinator.start();
    context.clock.soon(() => membership.start());
  }

  serve(): void {
    const { context, reconciler, gateway } = this;
    this.#cleanup.add(
      context.placementChanged.listen((change) => reconciler.follow(change)),
      context.up.listen((key) => {
        reconciler.resendTo(key);
        gateway.resendTo(key);
      }),
      context.heard.listen(() => this.#recheck()),
      context.listen<Signal>(
        subjects.inbox(hostKey(context.id)),
        (signal) => signal.type === 'ask' && this.#answer(signal),
      ),
    );
    context.loop.start(() => this.#tick());
    gateway.start();
    reconciler.start();
    context.news.tell();
  }

  withdraw(): void {
    this.#announce('This host has lost the store and others have not, so it leaves its work to them until it is back.');
  }

  rejoin(): void {
    this.#announce('This host has the store again, and takes work again.');
  }

  sendClientsAway(): void {
    this.gateway.drain();
    this.context.news.tell();
  }

  release(): void {
    this.reconciler.releaseAll();
  }

  close(): void {
    if (this.#isClosed) return;
    this.#isClosed = true;
    this.#cleanup.run();
    this.context.loop.stop();
    this.gateway.stop();
    this.reconciler.stop();
    this.context.subscriptions.stop();
    this.coordinator.stop();
    this.context.journals.stop();
    this.#membership.stop();
  }

  #announce(message: string): void {
    this.context.report('warn', this.actor.id, message);
    this.context.news.tell();
  }

  #checkStore(): void {
    const { journals, detector, options } = this.context;
    const { peers } = detector;
    journals.poll(peers);
    // It cannot tell whether the others are gone or it is, so it keeps its containers and lets its clients look.
    const isAlone = journals.health.isLost && peers.length === 0 && (detector.hasLostHosts || this.#cutOffFor > 0);
    const isCutOff = !options.exclusive && (isAlone || detector.isDeaf(this.context.clock.now()));
    this.#cutOffFor = isCutOff ? this.#cutOffFor + 1 : 0;
    this.gateway.strand(this.#cutOffFor >= strandedRounds);
    if (this.state === 'Serving' && journals.health.isLostAlone) this.actor.send({ type: 'storeLost' });
    if (this.state !== 'Withdrawn') return;
    const hasHeir = peers.some(
      ({ state, hasStore, roles }) => state === 'Serving' && hasStore && roles.includes('gateway'),
    );
    if (!journals.health.isLost) this.actor.send({ type: 'storeBack' });
    else if (hasHeir || !options.roles.includes('gateway')) this.actor.send({ type: 'gatewayFound' });
  }

  #tick(): void {
    const { context } = this;
    const startedAt = context.clock.now();
    const now = (context.loop.tick * 1000) / context.game.world.tickRate;
    this.#poll(now);
    if (this.#isClosed) return;
    context.guard('Ticking the containers', () => this.reconciler.tick(now));
    context.guard('Pacing the frames', () => this.gateway.expectFrames(startedAt));
  }

  #poll(now: number): void {
    const { context, reconciler, gateway } = this;
    context.guard('Tending the gateway', () => gateway.poll());
    const before = this.#polledAt;
    const isDue = (ms: number): boolean => Math.floor(now / ms) !== Math.floor(before / ms);
    this.#polledAt = now;
    if (isDue(choreMs.subscriptions)) context.guard('Tending the watches', () => context.subscriptions.poll());
    if (isDue(choreMs.reconciler)) context.guard('Tending the containers', () => reconciler.poll());
    if (isDue(choreMs.activator)) context.guard('Sweeping the directory', () => context.activator.sweep());
    if (this.state === 'Draining') context.guard('Draining', () => this.#checkDrained());
  }

  #checkDrained(): void {
    const { context, reconciler, gateway, actor } = this;
    const hasHeirs = context.detector.alive.some(({ state, roles }) => state === 'Serving' && roles.includes('worker'));
    if (reconciler.isEmpty || !hasHeirs) actor.send({ type: 'handedOver' });
    const isHeard = !reconciler.hasReturns || !context.detector.leader;
    if (reconciler.isEmpty && isHeard && gateway.isEmpty && this.coordinator.mayLeave) actor.send({ type: 'released' });
  }

  #recheck(): void {
    if (this.#isRecheckQueued) return;
    this.#isRecheckQueued = true;
    this.context.clock.soon(() => {
      this.#isRecheckQueued = false;
      this.reconciler.recheck();
      this.gateway.recheck();
    });
  }

  #obey(order: HostOrder): void {
    if (order.type === 'chart') this.#membership.takePlacement(order.update);
    else if (order.type === 'retire') this.reconciler.retire(order.key);
    else if (this.context.loop.isRunning) this.gateway.activate(order.key);
  }

  #answer(ask: Ask): void {
    const { context } = this;
    if (ask.name !== 'sys.drain' && ask.name !== 'sys.describe') {
      return reply(context, ask, {
        outcome: failure(unknownMessage(ask.name, 'a host', ['sys.describe', 'sys.drain'])),
      });
    }
    if (ask.name === 'sys.drain') this.actor.send({ type: 'drain' });
    const { name, roles } = context.options;
    const containers = this.reconciler.actors.length;
    reply(context, ask, {
      outcome: { value: { name, roles, state: this.state, containers, clients: this.gateway.clientCount } },
    });
  }
}
