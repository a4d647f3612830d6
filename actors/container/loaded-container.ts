import type { AnyActorRef } from 'xstate';
import { isSessionKey } from '../../runtime/base/actor-key.ts';
import { limits } from '../../runtime/base/limits.ts';
import { seededRandom } from '../../runtime/base/random.ts';
import { type Image, Ledger } from '../../runtime/durable/ledger.ts';
import type { Batch } from '../../runtime/messaging/batch.ts';
import { assemble, type Assembly } from '../../runtime/simulation/assemble.ts';
import { type Envelope, seamTickOf } from '../../runtime/simulation/envelope.ts';
import type { ContainerPorts } from '../../runtime/simulation/ports.ts';
import type { Signal } from '../../runtime/simulation/signal.ts';
import { Simulation } from '../../runtime/simulation/simulation.ts';
import { createSystems } from '../../runtime/systems/create-systems.ts';
import { areAdjacent } from '../../runtime/topology/cells.ts';
import type { Place } from '../../runtime/topology/place.ts';
import { subjects } from '../../transport/bus/subjects.ts';
import type { Journal } from '../../transport/store/journal.ts';
import { startLink } from '../link/start-link.ts';
import { coalesce } from '../shared/coalesce.ts';
import { Committer, type CommitterContext } from '../shared/committer.ts';
import type { HostContext } from '../shared/host-context.ts';
import { reply } from '../shared/reply.ts';
import type { SubscriptionSet } from '../shared/stream-subscriptions.ts';
import type { StreamPublisher } from './stream-publisher.ts';
import { TaskRunner } from './task-runner.ts';

export type LoadedContext = CommitterContext &
  Pick<
    HostContext,
    | 'options'
    | 'name'
    | 'asker'
    | 'search'
    | 'profiler'
    | 'game'
    | 'id'
    | 'report'
    | 'createChild'
    | 'channelPorts'
    | 'publish'
    | 'starts'
    | 'placement'
    | 'time'
    | 'replicas'
    | 'pathfinder'
    | 'subscriptions'
  >;

/** Mail from a host that is a tick or two ahead waits for that tick. From further ahead, its clock is wrong. */
const maxEarlyTicks = 2;
/** How often an idle container looks whether it can unload. */
const housekeepingMs = 4000;
/** A timer nearer than this is waited for, since unloading and loading cost more. */
const minUnloadMs = 5000;

export interface Owner {
  readonly actor: AnyActorRef;
  readonly isRunning: boolean;
  readonly isSuperseded: boolean;
  lost(error: unknown): void;
}

/** A restored container: its simulation, joined to its journal, its stream and the bus. */
export class LoadedContainer {
  readonly parts: Assembly;
  readonly sim: Simulation;
  readonly linkActors = new Set<AnyActorRef>();
  /** In mesh time: when `tick` next has anything to do. */
  dueAt = 0;
  /** Its last commit has landed. */
  isReleased = false;
  /** The last tick that was simulated, or skipped for being empty. */
  steppedTick: number;
  readonly #committer: Committer;
  readonly #tasks: TaskRunner;
  readonly #subscriptions: SubscriptionSet;
  /** The land that runs for the sake of its pawns. */
  readonly #landAround: SubscriptionSet;
  readonly #isInInstance: boolean;
  readonly #early: Batch<Envelope>[] = [];
  /** For a watcher that should not have to wait for the tick. */
  readonly #flushSoon: () => void;
  #usedAt: number;
  /** It unloads as soon as it is idle: it is one of many that are loaded only to be populated, or it has said farewell. */
  #isPassing: boolean;
  #housekeepingAt = 0;

  constructor(
    private readonly context: LoadedContext,
    place: Place,
    journal: Journal,
    image: Image,
    private readonly stream: StreamPublisher,
    owner: Owner,
  ) {
    const ledger = new Ledger(image);
    const wake = (): void => void (this.dueAt = 0);
    this.#flushSoon = coalesce(context.clock, () => {
      try {
        if (owner.isRunning) this.#flush(context.clock.now());
      } catch (error) {
        owner.lost(error);
      }
    });
    this.#subscriptions = context.subscriptions.list();
    this.#landAround = context.subscriptions.list('run');
    this.#tasks = new TaskRunner(context, wake);
    this.#committer = new Committer(context, journal, ledger, { released: wake, lost: (error) => owner.lost(error) });
    const random = seededRandom(`${context.random()} ${context.id} ${place.key} ${journal.generation}`);
    this.parts = assemble(context.game, place, ledger, this.#ports(owner), random, (setting, parts) =>
      createSystems(
        setting,
        parts,
        (setup) => startLink(context, owner.actor, setup, this.linkActors),
        context.pathfinder,
      ),
    );
    this.sim = new Simulation(this.parts);
    this.#isInInstance = context.placement.instances.has(place.scopeKey) && !place.cell;
    const { containers } = context.game.world;
    this.#isPassing =
      containers.size > limits.populatedAtOnce && containers.has(place.name) && !this.parts.meta.get('populated');
    this.#usedAt = context.clock.now();
    this.steppedTick = context.loop.tick;
  }

  /** Whether it has gone unused for the world's `unloadSeconds`. */
  get isIdle(): boolean {
    const unusedMs = this.context.clock.now() - this.#usedAt;
    return !this.#isInUse && (this.#isPassing || unusedMs >= this.parts.world.unloadSeconds * 1000);
  }

  get isIdleInstance(): boolean {
    return this.#isInstance && this.isIdle && !this.parts.clearance.isDiscarded;
  }

  get mayUnload(): boolean {
    if (this.parts.clearance.isDiscarded) return this.parts.clearance.isDone && !this.#isInUse;
    return !this.#isInstance && this.isIdle && this.sim.nextTimerAt - this.parts.clock.now > minUnloadMs;
  }

  get isQuiet(): boolean {
    return this.parts.channel.isParted && this.#early.length === 0 && this.#committer.isSettled;
  }

  /** Whether it stays loaded for as long as its instance is active. */
  get #isInstance(): boolean {
    return this.#isInInstance && !this.parts.siblings.isLeaving;
  }

  get #isInUse(): boolean {
    return this.stream.isKept || (this.#isInstance ? this.sim.isOccupied : !this.sim.isDormant);
  }

  /**
   * There is no end to cells or to removed containers, so one that unloads has its peers forget it, all but the few cells
   * beside it. Any other parts from the sessions that it has lately heard from, whose own farewells would load it again.
   * Returns whether there is nothing more to wait for.
   */
  part(): boolean {
    const { place, channel } = this.parts;
    const isForgotten = place.cell !== undefined || (place.removed && place.shape === 'box');
    channel.part((key, isRecent) => (isForgotten ? !areAdjacent(place.key, key) : isRecent && isSessionKey(key)));
    if (channel.unacknowledged === 0) return true;
    this.#isPassing = true;
    this.dueAt = 0;
    return false;
  }

  start(): void {
    this.sim.start();
    this.#flushSoon();
    this.#committer.hurry();
  }

  /** With `isStepping` false, time stands still and only mail moves. */
  tick(isStepping: boolean, now: number): void {
    const { sim, parts } = this;
    if (now >= this.#housekeepingAt) {
      this.#housekeepingAt = now + Math.min(housekeepingMs, parts.world.unloadSeconds * 500);
      this.stream.forgetAbsent();
      // One that was loaded only for a farewell must not wake others with its own.
      if (isStepping && (parts.channel.isUsed || this.stream.isKept)) sim.shed();
    }
    if (isStepping) {
      sim.step();
      this.steppedTick = parts.clock.tick;
      this.#flush(now);
    } else {
      // Nobody is to keep a row for an instance that has retired.
      parts.channel.part();
    }
    parts.channel.retransmit(now);
    this.#committer.poll();
    const hadMail = this.#early.length > 0;
    while (this.#early.length > 0 && this.#early[0].tick <= parts.clock.tick) this.#receiveMail(this.#early.shift()!);
    if (this.#isInUse) this.#usedAt = now;
    if (this.stream.isKept) this.#isPassing = false;
    const simDueAt = hadMail || !isStepping || !this.#committer.flows ? 0 : sim.dueAt;
    if (simDueAt === 0) return void (this.dueAt = 0);
    const waitMs = Math.min(this.#committer.dueAt, this.stream.dueAt, this.#housekeepingAt) - now;
    this.dueAt = Math.min(simDueAt, parts.clock.now + waitMs);
  }

  receive(signal: Signal): void {
    const { sim, parts } = this;
    const context = this.context;
    this.dueAt = 0;
    if (signal.type === 'ask' || signal.type === 'mail') this.#isPassing = false;
    if (!parts.inheritance.admits(signal)) return;
    if (signal.type === 'mail') {
      const isEarly = signal.tick > parts.clock.tick && signal.tick <= parts.clock.tick + maxEarlyTicks;
      if (isEarly) this.#early.push(signal);
      else this.#receiveMail(signal);
    } else if (signal.type === 'receipt') {
      if (parts.channel.inFlight(seamTickOf)?.[signal.from] !== undefined)
        parts.publisher.noteArrival(parts.clock.tick);
      parts.channel.acknowledge(signal);
    } else if (signal.type === 'play') {
      parts.players.play(signal);
    } else if (signal.type === 'fetch') {
      sim.prefetch(signal.keys);
    } else if (signal.type === 'summons') {
      parts.summons.hear(signal.ids, signal.to);
    } else if (signal.type === 'warmth') {
      sim.hearWarmth(signal);
      this.#flushSoon();
    } else if (signal.type === 'watch') {
      if (this.#isInUse) this.#usedAt = context.clock.now();
      this.stream.watch(signal);
      sim.attend();
      if (signal.needsSnapshot) this.#flushSoon();
    } else if (signal.type === 'ask') {
      if (signal.name !== 'sys.describe') this.#usedAt = context.clock.now();
      parts.requests.serve(signal, (answer) => {
        parts.ledger.afterCommit(() => reply(context, signal, answer));
        this.#committer.hurry();
      });
      // The script's next ask may be to an entity elsewhere that looks at what this one did.
      if (parts.publisher.isWatched && parts.publisher.hasNews) this.#flushSoon();
    }
    // Handlers whose loans have come run now, so that a loan takes a round trip and not a tick.
    parts.waits.resumeHurried();
  }

  /** For news that a link may be waiting for. */
  recheck(): void {
    this.parts.portals.recheck();
    this.dueAt = 0;
    this.#flushSoon();
  }

  /** Stops, commits everything, and tells the watchers. */
  async release(retired: boolean): Promise<void> {
    this.halt();
    this.sim.suspend({ tick: retired ? this.steppedTick : this.parts.clock.tick, retired });
    await this.#committer.flush(retired || this.isIdle);
    this.isReleased = this.#committer.isSettled;
  }

  /** The last packet tells of the handovers that the last commit held. */
  closeStream(): void {
    this.stream.flush(this.parts, this.context.clock.now(), true, 'closed');
  }

  halt(): void {
    this.sim.stop();
    this.#tasks.stop();
    this.#subscriptions.clear();
    this.#landAround.clear();
  }

  /** A shard that awaits its entities must not tell watchers that it has none. */
  #flush(now: number): void {
    if (!this.parts.inheritance.isAwaited) this.stream.flush(this.parts, now, this.#committer.flows);
  }

  #receiveMail(batch: Batch<Envelope>): void {
    const { channel, inheritance, place } = this.parts;
    const wasAwaited = inheritance.isAwaited;
    channel.receive(batch);
    if (!wasAwaited || inheritance.isAwaited) return;
    // Those that it turned away send again. With none, it unloads soon, or a migration would load every shard at once.
    if (inheritance.wasWanted) this.context.starts.announce(place.key);
    else this.#usedAt = -Infinity;
  }

  #ports(owner: Owner): ContainerPorts {
    const context = this.context;
    // Not spread: V8 would give each container's ports a shape of its own, and every use of them a slow look-up.
    const { now, tick, send, activate, exists } = context.channelPorts;
    return {
      now,
      tick,
      send,
      activate,
      exists,
      host: context.name,
      placement: context.placement,
      replicas: context.replicas,
      profiler: context.profiler,
      isHeard: (key) => context.subscriptions.isHeard(key),
      meshTime: () => context.time.now(),
      stopwatch: () => context.clock.stopwatch(),
      commitsFlow: () => this.#committer.flows,
      hurry: () => this.#committer.hurry(),
      isMoving: () => owner.isSuperseded,
      watch: (wanted) => this.#subscriptions.set(wanted),
      keepRunning: (wanted) => this.#landAround.set(wanted),
      interest: () => this.stream.interest,
      locate: (id, done) => void context.asker.locate(id).then(done),
      startTask: (key) => this.#tasks.start(this.parts, key),
      announce: (name, payload) => context.publish(subjects.announcements, { name, payload }),
      observe: (event) => context.meter.event?.(event),
      report: context.options.report,
    };
  }
}
