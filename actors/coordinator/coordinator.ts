import type { Actor, AnyActorRef } from 'xstate';
import { coordinatorKey } from '../../runtime/base/actor-key.ts';
import { messageOf } from '../../runtime/base/error.ts';
import { type Heartbeat, heartbeatMs } from '../../runtime/placement/failure-detector.ts';
import type { HostState } from '../../runtime/schema/status.ts';
import { sleep } from '../../transport/clock/clock.ts';
import { Fenced, type Journal } from '../../transport/store/journal.ts';
import type { HostContext } from '../shared/host-context.ts';
import { storedTime } from '../shared/stored-time.ts';
import { coordinatorMachine } from './coordinator-machine.ts';
import { Leadership } from './leadership.ts';

/** Heartbeats that each standby gives those before it in line to take the lead. */
const beatsPerRank = 3;
/** Heartbeats to wait after a claim that failed for a reason other than a rival. */
const beatsAfterFailure = 10;
const claimMs = 10_000;

/** One host's part in leading the mesh: standing by, standing for election, and leading while it has won. */
export class Coordinator {
  readonly #context: HostContext;
  readonly #failed: (error: Error) => void;
  #actor: Actor<typeof coordinatorMachine> | undefined;
  #journal: Journal | undefined;
  #leadership: Leadership | undefined;
  #vacantBeats = 0;
  #claimedAt = 0;

  /** `failed` is told when the mesh's journal cannot be read or written. */
  constructor(context: HostContext, failed: (error: Error) => void) {
    this.#context = context;
    this.#failed = failed;
  }

  get actors(): AnyActorRef[] {
    return this.#actor ? [this.#actor, ...(this.#leadership?.scopes.actors ?? [])] : [];
  }

  get leading(): Heartbeat['leading'] {
    return this.#leadership?.published;
  }

  /** False again after a while, in case this host has lost the store and another has not. */
  get isClaiming(): boolean {
    return this.#journal !== undefined && !this.leading && this.#context.clock.now() - this.#claimedAt < claimMs;
  }

  /** When all hosts stop together the coordinator goes last, so that it records what they gave back. */
  get mayLeave(): boolean {
    if (!this.#leadership) return true;
    const others = this.#context.detector.alive.filter(({ id }) => id !== this.#context.id);
    return this.#leadership.isSettled && (others.length === 0 || others.some(({ state }) => state === 'Serving'));
  }

  toJSON(): object {
    return this.leading ?? {};
  }

  start(): void {
    this.#actor = this.#context.createChild(coordinatorMachine, 'mesh', { work: this });
    this.#actor.subscribe({
      error: (error) => {
        this.#explain(error);
        this.standDown();
      },
    });
    this.#actor.start();
  }

  stop(): void {
    this.#send('stop');
  }

  pulse(beat: Heartbeat, state: HostState): void {
    const { id, detector, journals } = this.#context;
    if (this.#actor!.getSnapshot().status === 'error') this.start();
    if (beat.leading && beat.id !== id && beat.leading.generation > (this.#journal?.generation ?? Infinity)) {
      this.#send('deposed');
    }
    if (state === 'Withdrawn' || journals.health.isLostAlone) return this.#send('deposed');
    const isOwn = beat.id === id && beat.periodic;
    if (this.#actor!.getSnapshot().matches('Leading')) return this.#leadership!.pulse(beat, isOwn);
    if (!isOwn) return;
    const hasRival = detector.alive.some((host) => host.claiming && host.id !== id);
    if (detector.leader || hasRival || detector.listened === 0) return void (this.#vacantBeats = 0);
    const fit = detector.alive.filter((host) => host.state !== 'Draining' && host.hasStore);
    const place = fit.findIndex((host) => host.id === id);
    const rank = place < 0 ? fit.length : place;
    if (this.#vacantBeats++ >= rank * beatsPerRank) this.#send('vacancy');
  }

  async claim(): Promise<void> {
    this.#claimedAt = this.#context.clock.now();
    this.#context.news.tell();
    const journal = (this.#journal = this.#context.journal(coordinatorKey));
    try {
      await journal.claim();
      const image = await journal.replay();
      const { loop, clock, game, options } = this.#context;
      // A newcomer that is behind skips ahead if nobody is serving, so it first waits to hear anybody who is.
      if (!options.exclusive && !loop.isRunning && storedTime(image, game.world, loop.time) > loop.time)
        await sleep(clock, beatsPerRank * heartbeatMs);
      if (journal.isClosed) throw new Fenced();
      this.#leadership = new Leadership(this.#context, journal, image, this.#actor!, (error) => this.#lose(error));
    } catch (error) {
      this.#explain(error);
      throw error;
    }
  }

  lead(): void {
    this.#leadership!.start();
  }

  standDown(): void {
    this.#vacantBeats = Math.min(0, this.#vacantBeats);
    const leadership = this.#leadership;
    this.#journal?.close();
    this.#journal = this.#leadership = undefined;
    if (leadership) this.#context.news.tell();
    leadership?.stop();
  }

  #send(type: 'vacancy' | 'deposed' | 'stop'): void {
    if (this.#actor?.getSnapshot().status === 'active') this.#actor.send({ type });
  }

  #lose(error: unknown): void {
    this.#explain(error);
    this.#send('deposed');
  }

  #explain(error: unknown): void {
    if (error instanceof Fenced) return;
    this.#vacantBeats = -beatsAfterFailure;
    this.#context.report('error', 'mesh', `The coordinator has stopped: ${messageOf(error)}`, error);
    this.#failed(error as Error);
  }
}
