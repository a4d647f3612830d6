import type { AnyActorRef } from 'xstate';
import type { ContainerPorts } from '../../runtime/container/ports.ts';
import { Requests } from '../../runtime/container/requests.ts';
import { Simulation } from '../../runtime/container/simulation.ts';
import { type Image, Ledger } from '../../runtime/ledger/ledger.ts';
import type { Mailbag } from '../../runtime/mail/letter.ts';
import type { Signal } from '../../runtime/mail/signal.ts';
import { seededRandom } from '../../runtime/random.ts';
import type { Place } from '../../runtime/space/place.ts';
import { subjects } from '../../transport/bus/subjects.ts';
import type { Journal } from '../../transport/store/journal.ts';
import { reply } from '../ask/reply.ts';
import type { Station } from '../host/station.ts';
import type { WatchList } from '../host/watches.ts';
import { Committer } from '../journaled/committer.ts';
import { startLink } from '../portal/start-link.ts';
import type { Stream } from './stream.ts';
import { TaskRunner } from './task-runner.ts';

/** Mail from a host that is a tick or two ahead waits for that tick. From further ahead, its clock is wrong. */
const maxEarlyTicks = 2;
/** How often an idle container looks whether it can unload. */
const housekeepingMs = 4000;
/** A timer nearer than this is waited for, since unloading and loading cost more. */
const minUnloadMs = 5000;

export interface Owner {
  readonly actor: AnyActorRef;
  readonly isSuperseded: boolean;
  lost(error: unknown): void;
}

/** A restored container: its simulation, joined to its journal, its stream and the bus. */
export class Running {
  readonly sim: Simulation;
  readonly linkActors = new Set<AnyActorRef>();
  /** In mesh time: when `tick` next has anything to do. */
  dueAt = 0;
  /** Its last commit has landed. */
  isReleased = false;
  /** The last tick that was simulated, or skipped for being empty. */
  steppedTick: number;
  readonly #station: Station;
  readonly #owner: Owner;
  readonly #stream: Stream;
  readonly #committer: Committer;
  readonly #requests: Requests;
  readonly #tasks: TaskRunner;
  readonly #watches: WatchList;
  readonly #isInstance: boolean;
  readonly #early: Mailbag[] = [];
  #usedAt: number;
  #housekeepingAt = 0;
  #isFlushQueued = false;
  #isHalted = false;

  constructor(station: Station, place: Place, journal: Journal, image: Image, stream: Stream, owner: Owner) {
    const ledger = new Ledger(image);
    const poke = (): void => void (this.dueAt = 0);
    this.#station = station;
    this.#owner = owner;
    this.#stream = stream;
    this.#watches = station.watches.list();
    this.#tasks = new TaskRunner(station, poke);
    this.#committer = new Committer(station, journal, ledger, { released: poke, lost: (error) => owner.lost(error) });
    const random = seededRandom(`${station.random()} ${station.id} ${place.key} ${journal.generation}`);
    this.sim = new Simulation(station.game, place, ledger, this.#ports(owner), random);
    this.#requests = new Requests(this.sim);
    this.#isInstance = station.atlas.instances.has(place.scopeKey);
    this.#usedAt = station.clock.now();
    this.steppedTick = station.loop.tick;
  }

  /** Whether it has gone unused for the world's `unloadSeconds`. */
  get isIdle(): boolean {
    return !this.#isInUse && this.#station.clock.now() - this.#usedAt >= this.sim.world.unloadSeconds * 1000;
  }

  get isIdleInstance(): boolean {
    return this.#isInstance && this.isIdle;
  }

  get mayUnload(): boolean {
    return !this.#isInstance && this.isIdle && this.sim.agenda.nextAt - this.sim.now > minUnloadMs;
  }

  get isQuiet(): boolean {
    return this.sim.post.unacknowledged === 0 && this.#early.length === 0 && this.#committer.isSettled;
  }

  get #isInUse(): boolean {
    return this.#stream.isKept || (this.#isInstance ? this.sim.isOccupied : !this.sim.isDormant);
  }

  start(): void {
    this.sim.start();
    this.#flushSoon();
    this.#committer.hurry();
  }

  /** With `isStepping` false, time stands still and only mail moves. */
  tick(isStepping: boolean, now: number): void {
    const { sim } = this;
    if (now >= this.#housekeepingAt) {
      this.#housekeepingAt = now + Math.min(housekeepingMs, sim.world.unloadSeconds * 500);
      this.#stream.forgetAbsent();
    }
    if (isStepping) {
      sim.step();
      this.steppedTick = sim.tick;
      this.#stream.flush(sim, now, this.#committer.flows);
    }
    sim.post.chase(now);
    this.#committer.tend(now);
    const hadMail = this.#early.length > 0;
    while (this.#early.length > 0 && this.#early[0].tick <= sim.tick) sim.post.receive(this.#early.shift()!);
    if (this.#isInUse) this.#usedAt = now;
    const simDueAt = hadMail || !isStepping || !this.#committer.flows ? 0 : sim.dueAt;
    if (simDueAt === 0) return void (this.dueAt = 0);
    const waitMs = Math.min(this.#committer.dueAt, this.#stream.dueAt, this.#housekeepingAt) - now;
    this.dueAt = Math.min(simDueAt, sim.now + waitMs);
  }

  receive(signal: Signal): void {
    const { sim } = this;
    const station = this.#station;
    this.dueAt = 0;
    if (signal.type === 'mail') {
      const isEarly = signal.tick > sim.tick && signal.tick <= sim.tick + maxEarlyTicks;
      if (isEarly) this.#early.push(signal);
      else sim.post.receive(signal);
    } else if (signal.type === 'receipt') {
      sim.post.acknowledge(signal);
    } else if (signal.type === 'play') {
      sim.players.play(signal);
    } else if (signal.type === 'warmth') {
      sim.portals.hear(signal);
      this.#flushSoon();
    } else if (signal.type === 'watch') {
      if (this.#isInUse) this.#usedAt = station.clock.now();
      this.#stream.watch(signal);
      if (signal.needsSnapshot) this.#flushSoon();
    } else if (signal.type === 'ask') {
      if (signal.name !== 'sys.describe') this.#usedAt = station.clock.now();
      const answer = this.#requests.answer(signal);
      sim.ledger.afterCommit(() => reply(station, signal, answer));
      this.#committer.hurry();
    }
  }

  /** For news that a link may be waiting for. */
  nudge(): void {
    if (!this.sim.portals.isChanging) return;
    this.sim.portals.nudge();
    this.dueAt = 0;
    this.#flushSoon();
  }

  /** Stops, commits everything, and tells the watchers. */
  async release(retired: boolean): Promise<void> {
    this.halt();
    this.sim.suspend({ tick: retired ? this.steppedTick : this.sim.tick, retired });
    await this.#committer.flush();
    this.isReleased = this.#committer.isSettled;
  }

  /** The last packet tells of the handovers that the last commit held. */
  closeStream(): void {
    this.#stream.flush(this.sim, this.#station.clock.now(), true, 'closed');
  }

  halt(): void {
    this.#isHalted = true;
    this.sim.portals.stop();
    this.#tasks.stop();
    this.#watches.clear();
  }

  /** For a watcher that should not have to wait for the tick. */
  #flushSoon(): void {
    if (this.#isFlushQueued) return;
    this.#isFlushQueued = true;
    this.#station.clock.soon(() => {
      this.#isFlushQueued = false;
      try {
        if (!this.#isHalted) this.#stream.flush(this.sim, this.#station.clock.now(), this.#committer.flows);
      } catch (error) {
        this.#owner.lost(error);
      }
    });
  }

  #ports(owner: Owner): ContainerPorts {
    const station = this.#station;
    // Not spread: V8 would give each container's ports a shape of its own, and every use of them a slow look-up.
    const { now, tick, send, rouse, exists } = station.postPorts;
    return {
      now,
      tick,
      send,
      rouse,
      exists,
      host: station.options.name,
      atlas: station.atlas,
      scene: station.scene,
      isHeard: (key) => station.watches.isHeard(key),
      meshTime: () => station.time.now(),
      commitsFlow: () => this.#committer.flows,
      isMoving: () => owner.isSuperseded,
      watch: (wanted) => this.#watches.set(wanted),
      startLink: (setup) => startLink(station, owner.actor, setup, this.linkActors),
      startTask: (key) => this.#tasks.start(this.sim, key),
      announce: (name, payload) => station.publish(subjects.announcements, { name, payload }),
      isGathering: () => !station.cadence.isOn,
      observe: (event) => {
        if (event.type === 'handover') station.cadence.countHandover();
        station.meter.event?.(event);
      },
      report: station.options.report,
    };
  }
}
