import type { Actor, AnyActorRef } from 'xstate';
import { unknownMessage } from '../../runtime/container/requests.ts';
import { failure } from '../../runtime/error.ts';
import type { Ask, Signal } from '../../runtime/mail/signal.ts';
import { type HostState, heartbeatMs } from '../../runtime/placement/roster.ts';
import { subjects } from '../../transport/bus/subjects.ts';
import { every } from '../../transport/clock/clock.ts';
import { hostKey, reply } from '../ask/reply.ts';
import { Coordinator } from '../coordinator/coordinator.ts';
import { Gateway } from '../session/gateway.ts';
import type { hostMachine } from './host-machine.ts';
import { Membership } from './membership.ts';
import type { HostOrder, Station } from './station.ts';
import { Cleanup } from './topic.ts';
import { Worker } from './worker.ts';

/** Chores ride on the ticks, which saves waking for them, and finds what they touch in the cache. */
const choreMs = { watches: 100, worker: 200, directory: 10_000 };
/** In heartbeats: 10 s, which is longer than a NATS election. */
const strandedRounds = 50;

/** What a host does in each of its machine's states. */
export class HostWork {
  readonly station: Station;
  readonly gateway: Gateway;
  readonly worker: Worker;
  readonly coordinator: Coordinator;
  actor!: Actor<typeof hostMachine>;
  readonly #membership: Membership;
  readonly #cleanup = new Cleanup();
  #isClosed = false;
  #isNudged = false;
  #tendedAt = 0;
  #cutOffFor = 0;

  constructor(station: Station) {
    this.station = station;
    this.worker = new Worker(station);
    this.gateway = new Gateway(station);
    this.#membership = new Membership(station, () => ({
      state: this.state,
      leading: this.coordinator.leading,
      claiming: this.coordinator.isClaiming,
      clients: this.gateway.clientCount,
      ...this.worker.vitals,
    }));
    this.coordinator = new Coordinator(station, (error) => this.actor.send({ type: 'refused', reason: error }));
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
    const containers = this.worker.actors.flatMap((actor) => [actor, ...actor.getSnapshot().context.work.linkActors]);
    return [this.actor, ...this.coordinator.actors, ...containers, ...this.gateway.actors];
  }

  toJSON(): string {
    return this.station.options.name;
  }

  join(): void {
    const { station, coordinator } = this;
    const membership = this.#membership;
    const checkJoined = (): void => {
      if (this.state === 'Joining' && membership.isCharted) this.actor.send({ type: 'joined' });
    };
    this.#cleanup.add(
      station.listen<HostOrder>(subjects.host(station.id), (order) => this.#obey(order)),
      membership.incompatible.listen((reason) => this.actor.send({ type: 'refused', reason })),
      membership.pulse.listen((beat) => coordinator.pulse(beat, this.state)),
      station.charted.listen(() => station.clock.soon(checkJoined)),
      every(station.clock, heartbeatMs, () => station.guard('Checking the store', () => this.#checkStore())),
    );
    coordinator.start();
    station.clock.soon(() => membership.start());
  }

  serve(): void {
    const { station, worker, gateway } = this;
    this.#cleanup.add(
      station.charted.listen((change) => worker.follow(change)),
      station.up.listen((key) => {
        worker.resendTo(key);
        gateway.resendTo(key);
      }),
      station.heard.listen(() => this.#nudge()),
      station.listen<Signal>(
        subjects.inbox(hostKey(station.id)),
        (signal) => signal.type === 'ask' && this.#answer(signal),
      ),
    );
    station.loop.start(() => this.#tick());
    gateway.start();
    worker.start();
    station.news.tell();
  }

  withdraw(): void {
    this.#announce('This host has lost the store and others have not, so it leaves its work to them until it is back.');
  }

  rejoin(): void {
    this.#announce('This host has the store again, and takes work again.');
  }

  sendClientsAway(): void {
    this.gateway.drain();
    this.station.news.tell();
  }

  release(): void {
    this.worker.releaseAll();
  }

  close(): void {
    if (this.#isClosed) return;
    this.#isClosed = true;
    this.#cleanup.run();
    this.station.loop.stop();
    this.gateway.stop();
    this.worker.stop();
    this.station.watches.stop();
    this.coordinator.stop();
    this.station.journals.stop();
    this.#membership.stop();
  }

  #announce(message: string): void {
    this.station.report('warn', this.actor.id, message);
    this.station.news.tell();
  }

  #checkStore(): void {
    const { journals, roster, options } = this.station;
    const { peers } = roster;
    journals.tend(peers);
    // It cannot tell whether the others are gone or it is, so it keeps its containers and lets its clients look.
    const isAlone = journals.health.isLost && peers.length === 0 && (roster.hasLostHosts || this.#cutOffFor > 0);
    const isCutOff = !options.exclusive && (isAlone || roster.isDeaf(this.station.clock.now()));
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
    const { station } = this;
    const startedAt = station.clock.now();
    const now = (station.loop.tick * 1000) / station.game.world.tickRate;
    station.cadence.advance(station.loop.tick);
    this.#tend(now);
    if (this.#isClosed) return;
    station.guard('Ticking the containers', () => this.worker.tick(now));
    station.guard('Pacing the frames', () => this.gateway.expectFrames(startedAt));
  }

  #tend(now: number): void {
    const { station, worker, gateway } = this;
    station.guard('Tending the gateway', () => gateway.tend());
    const before = this.#tendedAt;
    const isDue = (ms: number): boolean => Math.floor(now / ms) !== Math.floor(before / ms);
    this.#tendedAt = now;
    if (isDue(choreMs.watches)) station.guard('Tending the watches', () => station.watches.tend());
    if (isDue(choreMs.worker)) station.guard('Tending the containers', () => worker.tend());
    if (isDue(choreMs.directory)) station.guard('Sweeping the directory', () => station.directory.sweep());
    if (this.state === 'Draining') station.guard('Draining', () => this.#checkDrained());
  }

  #checkDrained(): void {
    const { station, worker, gateway, actor } = this;
    const hasHeirs = station.roster.alive.some(({ state, roles }) => state === 'Serving' && roles.includes('worker'));
    if (worker.isEmpty || !hasHeirs) actor.send({ type: 'handedOver' });
    const isHeard = !worker.hasReturns || !station.roster.leader;
    if (worker.isEmpty && isHeard && gateway.isEmpty && this.coordinator.mayLeave) actor.send({ type: 'released' });
  }

  #nudge(): void {
    if (this.#isNudged) return;
    this.#isNudged = true;
    this.station.clock.soon(() => {
      this.#isNudged = false;
      this.worker.nudge();
      this.gateway.nudge();
    });
  }

  #obey(order: HostOrder): void {
    if (order.type === 'chart') this.#membership.takeChart(order.update);
    else if (order.type === 'retire') this.worker.retire(order.key);
    else if (this.station.loop.isRunning) this.gateway.rouse(order.key);
  }

  #answer(ask: Ask): void {
    const { station } = this;
    if (ask.name !== 'sys.drain' && ask.name !== 'sys.describe') {
      return reply(station, ask, {
        outcome: failure(unknownMessage(ask.name, 'a host', ['sys.describe', 'sys.drain'])),
      });
    }
    if (ask.name === 'sys.drain') this.actor.send({ type: 'drain' });
    const { name, roles } = station.options;
    const containers = this.worker.actors.length;
    reply(station, ask, {
      outcome: { value: { name, roles, state: this.state, containers, clients: this.gateway.clientCount } },
    });
  }
}
