import type { Actor, AnyActorRef } from 'xstate';
import type { Simulation } from '../../runtime/container/simulation.ts';
import { messageOf, SeamlineError } from '../../runtime/error.ts';
import type { ActorKey } from '../../runtime/mail/actor-key.ts';
import { address } from '../../runtime/mail/address.ts';
import type { Signal } from '../../runtime/mail/signal.ts';
import type { Return } from '../../runtime/placement/planner.ts';
import type { LeaseRow } from '../../runtime/placement/rows.ts';
import type { News } from '../../runtime/replication/packet.ts';
import type { Place } from '../../runtime/space/place.ts';
import { subjects } from '../../transport/bus/subjects.ts';
import { Fenced, type Journal } from '../../transport/store/journal.ts';
import { StoreFailure } from '../../transport/store/store.ts';
import type { Station } from '../host/station.ts';
import { Cleanup } from '../host/topic.ts';
import { storedTime } from '../journaled/stored-time.ts';
import { containerMachine } from './container-machine.ts';
import type { Content } from './content.ts';
import { Running } from './running.ts';
import { Stream } from './stream.ts';

export type DrainReason = 'move' | 'stop' | 'unload' | 'retire';

/** What an awake entity is taken to cost, in ms a second, where the clock measures nothing, as a virtual one does. */
const nominalCostMs = 0.002;
/** How long content may take to load. It doubles with each try, so that a loader which is only slow gets through. */
const contentLimit = { firstMs: 30_000, maxMs: 480_000 };

/** What a container does in each of its machine's states, for one spell of ownership. */
export class ContainerWork {
  readonly place: Place;
  readonly epoch: number;
  readonly isPlannedMove: boolean;
  readonly contentLimitMs: number;
  readonly actor: Actor<typeof containerMachine>;
  /** Set when it ends: what to tell the coordinator, if anything. */
  returned: Return | undefined;
  wasFenced = false;
  readonly #station: Station;
  readonly #content: Content;
  readonly #journal: Journal;
  readonly #stream: Stream;
  readonly #cleanup = new Cleanup();
  #running: Running | undefined;
  #preparing: News['preparing'];
  #reason: DrainReason | undefined;
  #spentMs = 0;
  /** Its machine's state within Running, while it is there. Each tick needs it, and a snapshot is slow to reach. */
  #activity: unknown;

  constructor(station: Station, place: Place, lease: LeaseRow, content: Content) {
    this.place = place;
    this.epoch = lease.epoch;
    this.isPlannedMove = lease.from !== undefined && !station.roster.isDead(lease.from);
    this.contentLimitMs = Math.min(contentLimit.maxMs, contentLimit.firstMs * 2 ** (lease.setbacks ?? 0));
    this.#station = station;
    this.#content = content;
    this.#journal = station.journal(place.key);
    this.#stream = new Stream(station, place.key);
    this.actor = station.createChild(containerMachine, this.#address, { work: this });
    this.actor.subscribe({
      next: ({ value }) => (this.#activity = (value as { Running?: unknown }).Running),
      error: (error) => this.close(error),
    });
  }

  get isRunning(): boolean {
    return this.#activity !== undefined;
  }

  get dueAt(): number {
    return this.#running!.dueAt;
  }

  /** Whether the coordinator has leased it to a new owner, which is getting ready. */
  get isSuperseded(): boolean {
    return this.#station.atlas.leases.get(this.place.key)!.epoch > this.epoch;
  }

  get isIdleInstance(): boolean {
    return this.#running?.isIdleInstance === true;
  }

  get hasBeacons(): boolean {
    return (this.#running?.sim.entities.beaconCount ?? 0) > 0;
  }

  /** For those who only look, such as the console's map. */
  get sim(): Simulation | undefined {
    return this.#running?.sim;
  }

  get linkActors(): AnyActorRef[] {
    return [...(this.#running?.linkActors ?? [])];
  }

  toJSON(): object {
    return { epoch: this.epoch, entities: this.#running?.sim.entities.byId.size ?? 0 };
  }

  isFence(error: unknown): boolean {
    return error instanceof Fenced;
  }

  listen(): void {
    this.#cleanup.add(this.#station.listenAs(this.place.key, this.receive), this.#content.use(this.place));
  }

  readonly receive = (signal: Signal): void => {
    if (signal.type === 'yield' || signal.type === 'yielded') {
      if (signal.type === 'yield' && signal.epoch > this.epoch) this.actor.send({ type: 'drain', reason: 'move' });
      if (signal.type === 'yielded' && signal.epoch < this.epoch) this.actor.send({ type: 'yielded' });
    } else if (this.isRunning) {
      this.#guarded(() => this.#running!.receive(signal));
    } else if (signal.type === 'watch') {
      // Everything else is sent again when this container says that it is up.
      this.#stream.watch(signal);
      if (this.#preparing) this.#prepare(this.#preparing);
    }
  };

  /** Reads what it can while the old owner still runs. */
  preload(): Promise<void> {
    return this.#journal.preload();
  }

  askToYield(): void {
    this.#station.send(this.place.key, { type: 'yield', epoch: this.epoch });
  }

  async claim(): Promise<void> {
    await this.#journal.claim(this.epoch);
    this.#stream.generation = this.#journal.generation;
  }

  async loadContent(): Promise<void> {
    this.#prepare({ step: 'content', error: this.#preparing?.error });
    try {
      await this.#content.load(this.place);
    } catch (error) {
      const message = `loadContent failed on the host: ${messageOf(error)}`;
      this.#station.report('error', this.#address, message, error);
      this.#prepare({ step: 'content', error: message });
      throw error;
    }
  }

  giveUp(): void {
    const limit = `loadContent has not succeeded in ${this.contentLimitMs / 1000} s`;
    this.#station.report('error', this.#address, `${limit}. It is tried again, on another host if there is one.`);
    this.#content.abandon(this.place);
    this.returned = { key: this.place.key, epoch: this.epoch, reason: 'stuck' };
  }

  async restore(): Promise<void> {
    this.#prepare({ step: 'entities' });
    const { loop, game } = this.#station;
    const image = await this.#journal.replay();
    await loop.reach(storedTime(image, game.world, loop.time));
    if (this.#journal.isClosed) return;
    this.#running = new Running(this.#station, this.place, this.#journal, image, this.#stream, this);
  }

  start(): void {
    this.#preparing = undefined;
    this.#guarded(() => this.#running!.start());
    this.#station.publish(subjects.up, this.place.key);
  }

  tick(): void {
    const { clock } = this.#station;
    const running = this.#running!;
    const startedAt = clock.now();
    try {
      const isStepping = this.#isStepping();
      running.tick(isStepping, startedAt);
      this.#spentMs += clock.now() - startedAt;
      if (!this.isRunning) return;
      if (!isStepping && running.isQuiet) this.actor.send({ type: 'settled' });
      else if (running.dueAt > 0 && running.mayUnload) this.actor.send({ type: 'drain', reason: 'unload' });
    } catch (error) {
      this.lost(error);
    }
  }

  /** In milliseconds a second. */
  takeCost(seconds: number): number {
    const measured = this.#spentMs / seconds;
    this.#spentMs = 0;
    return Math.max(measured, nominalCostMs * this.#running!.sim.entities.awakeCount);
  }

  adapt(): void {
    if (!this.isRunning) return;
    this.#running!.dueAt = 0;
    this.#guarded(() => this.#running!.sim.adapt());
  }

  nudge(): void {
    this.#guarded(() => this.#running!.nudge());
  }

  resendTo(key: ActorKey): void {
    this.#guarded(() => this.#running!.sim.post.resend(key));
  }

  noteReason(reason: DrainReason): void {
    this.#reason = reason;
  }

  release(): Promise<void> {
    return this.#running!.release(this.#reason === 'retire');
  }

  lost(error: unknown): void {
    if (this.actor.getSnapshot().status === 'active') this.actor.send({ type: 'lost', error });
  }

  /** With no error and no reason noted, it was fenced by news of a higher epoch. */
  close(error: unknown): void {
    const { key } = this.place;
    const { epoch } = this;
    this.#activity = undefined;
    this.#cleanup.run();
    this.#journal.close();
    this.#station.guard(`Stopping ${this.#address}`, () => this.#running?.halt());
    if (error instanceof Fenced) {
      this.wasFenced = true;
      if (error.epoch !== undefined) this.returned = { key, epoch, reason: 'outranked', by: error.epoch };
    } else if (error !== undefined) {
      const isBroken = error instanceof SeamlineError && error.code === 'StoredData';
      const reason = error instanceof StoreFailure ? 'refused' : isBroken ? 'broken' : 'crashed';
      const message = messageOf(error);
      this.#station.report(
        'error',
        this.#address,
        `It has stopped: ${message}`,
        reason === 'crashed' ? error : undefined,
      );
      this.returned = { key, epoch, reason, message };
    } else if (this.#reason) {
      this.#handBack(this.#reason);
    }
    // A handler or a tick that is still on the stack may yet touch the physics world.
    this.#station.clock.soon(() => this.#running?.sim.free());
  }

  get #address(): string {
    return address('container', this.place.id);
  }

  #isStepping(): boolean {
    if (this.#activity !== 'Stepping' && !this.#running!.isIdle) this.actor.send({ type: 'used' });
    return this.#activity === 'Stepping';
  }

  #handBack(reason: DrainReason): void {
    const { key } = this.place;
    const nextTimerAt = this.#running?.sim.agenda.nextAt ?? Infinity;
    if (this.#running?.isReleased) this.#running.closeStream();
    this.#station.send(key, { type: 'yielded', epoch: this.epoch });
    if (reason === 'move') return;
    const wakeAt = reason === 'stop' ? 0 : reason === 'unload' && nextTimerAt < Infinity ? nextTimerAt : undefined;
    this.returned = { key, epoch: this.epoch, reason: 'released', wakeAt };
  }

  #prepare(preparing: News['preparing']): void {
    this.#preparing = preparing;
    // Until the claim, the stream is the old owner's.
    if (this.#journal.generation > 0) this.#stream.report(preparing);
  }

  /** A fault in the middle of a change leaves memory in doubt, so the container starts again from its journal. */
  #guarded(work: () => void): void {
    try {
      work();
    } catch (error) {
      this.lost(error);
    }
  }
}
