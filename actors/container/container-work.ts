import type { Actor, AnyActorRef } from 'xstate';
import type { ActorKey } from '../../runtime/base/actor-key.ts';
import { address } from '../../runtime/base/address.ts';
import { assert } from '../../runtime/base/assert.ts';
import { messageOf, SeamlineError } from '../../runtime/base/error.ts';
import type { Return } from '../../runtime/placement/planner.ts';
import { costlyMs, type Detail } from '../../runtime/placement/split-policy.ts';
import type { News } from '../../runtime/replication/packet.ts';
import type { Assembly } from '../../runtime/simulation/assemble.ts';
import type { Signal } from '../../runtime/simulation/signal.ts';
import type { Place } from '../../runtime/topology/place.ts';
import type { LeaseRow } from '../../runtime/topology/rows.ts';
import { Fenced, type Journal } from '../../transport/store/journal.ts';
import { StoreFailure } from '../../transport/store/store.ts';
import { Cleanup } from '../shared/cleanup.ts';
import type { HostContext } from '../shared/host-context.ts';
import { storedTime } from '../shared/stored-time.ts';
import { containerMachine, type Outcome } from './container-machine.ts';
import type { Content } from './content.ts';
import { LoadedContainer, type LoadedContext } from './loaded-container.ts';
import { type PublisherContext, StreamPublisher } from './stream-publisher.ts';

export type ContainerContext = LoadedContext &
  PublisherContext &
  Pick<
    HostContext,
    'guard' | 'listenAs' | 'send' | 'journals' | 'detector' | 'expectant' | 'placementChanged' | 'store'
  >;

/** What an awake entity is taken to cost, in ms a second, where the clock measures nothing, as a virtual one does. */
const nominalCostMs = 0.002;
/** How long content may take to load. It doubles with each try, so that a loader which is only slow gets through. */
const contentLimit = { firstMs: 30_000, maxMs: 480_000 };

function faultOf(error: unknown): 'refused' | 'broken' | 'crashed' {
  if (error instanceof StoreFailure) return 'refused';
  return error instanceof SeamlineError && error.code === 'StoredData' ? 'broken' : 'crashed';
}

/** What a container does in each of its machine's states, for the length of one lease. */
export class ContainerWork {
  readonly epoch: number;
  readonly isPlannedMove: boolean;
  readonly contentLimitMs: number;
  readonly actor: Actor<typeof containerMachine>;
  readonly #journal: Journal;
  readonly #stream: StreamPublisher;
  readonly #cleanup = new Cleanup();
  #loaded: LoadedContainer | undefined;
  #preparing: News['preparing'];
  #spentMs = 0;
  /** While the old owner may still run, this one must not tell a later owner that the container is free. */
  #awaitsRelease: boolean;

  constructor(
    private readonly context: ContainerContext,
    readonly place: Place,
    lease: LeaseRow,
    private readonly content: Content,
  ) {
    this.epoch = lease.epoch;
    this.isPlannedMove = lease.from !== undefined && !context.detector.isDead(lease.from);
    this.#awaitsRelease = this.isPlannedMove;
    this.contentLimitMs = Math.min(contentLimit.maxMs, contentLimit.firstMs * 2 ** (lease.setbacks ?? 0));
    this.#journal = context.journals.open(place.key);
    this.#stream = new StreamPublisher(context, place.key);
    this.actor = context.createChild(containerMachine, address('container', place.name), { work: this });
    this.actor.subscribe({ error: (error) => this.close({ error }) });
  }

  get isRunning(): boolean {
    return this.#runningState !== undefined;
  }

  get wasFenced(): boolean {
    return this.#outcome.error instanceof Fenced;
  }

  /** Once it has ended: what to tell the coordinator, if anything. */
  get returned(): Return | undefined {
    const { reason, error } = this.#outcome;
    const lease = { key: this.place.key, epoch: this.epoch };
    if (error instanceof Fenced)
      return error.epoch === undefined ? undefined : { ...lease, reason: 'outranked', by: error.epoch };
    if (error !== undefined) return { ...lease, reason: faultOf(error), message: messageOf(error) };
    if (reason === 'stuck') return { ...lease, reason };
    if (reason === undefined || reason === 'move') return undefined;
    const nextTimerAt = this.#loaded?.sim.nextTimerAt ?? Infinity;
    const wakeAt = reason === 'stop' ? 0 : reason === 'unload' && nextTimerAt < Infinity ? nextTimerAt : undefined;
    const isCleared = reason === 'unload' && this.sim?.clearance.isDone;
    return {
      ...lease,
      reason: 'released',
      wakeAt,
      ...(isCleared && { cleared: this.sim!.meta.get('life') as number }),
    };
  }

  get dueAt(): number {
    return this.#loaded!.dueAt;
  }

  /** Whether the coordinator has leased it to a new owner, which is getting ready. */
  get isSuperseded(): boolean {
    return (this.context.placement.leases.get(this.place.key)?.epoch ?? Infinity) > this.epoch;
  }

  get isIdleInstance(): boolean {
    return this.#loaded?.isIdleInstance === true;
  }

  /** Its simulation's parts, for those who only look, such as the console's map. */
  get sim(): Assembly | undefined {
    return this.#loaded?.parts;
  }

  /** Its own, and its links'. */
  get actors(): AnyActorRef[] {
    return [this.actor, ...(this.#loaded?.linkActors ?? [])];
  }

  toJSON(): object {
    return { epoch: this.epoch, entities: this.#loaded?.parts.entities.byId.size ?? 0 };
  }

  listen(): void {
    this.#cleanup.add(this.context.listenAs(this.place.key, this.receive), this.content.use(this.place));
  }

  readonly receive = (signal: Signal): void => {
    if (signal.type === 'yield' || signal.type === 'yielded') {
      if (signal.type === 'yield' && signal.epoch > this.epoch) this.actor.send({ type: 'drain', reason: 'move' });
      if (signal.type === 'yielded' && signal.epoch < this.epoch) this.actor.send({ type: 'yielded' });
    } else if (this.isRunning) {
      this.#guarded(() => this.#loaded!.receive(signal));
      this.#noteWaits();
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
    this.context.send(this.place.key, { type: 'yield', epoch: this.epoch });
  }

  async claim(): Promise<void> {
    this.#awaitsRelease = false;
    await this.#journal.claim(this.epoch);
    this.#stream.generation = this.#journal.generation;
    if (this.#journal.isNew && this.context.placement.instances.has(this.place.scopeKey)) await this.#confirmLease();
  }

  async loadContent(): Promise<void> {
    this.#prepare({ step: 'content', error: this.#preparing?.error });
    try {
      await this.content.load(this.place);
    } catch (error) {
      const message = `loadContent failed on the host: ${messageOf(error)}`;
      this.context.report('error', this.actor.id, message, error);
      this.#prepare({ step: 'content', error: message });
      throw error;
    }
  }

  giveUp(): void {
    const limit = `loadContent has not succeeded in ${this.contentLimitMs / 1000} s`;
    this.context.report('error', this.actor.id, `${limit}. It is tried again, on another host if there is one.`);
    this.content.abandon(this.place);
  }

  async restore(): Promise<void> {
    this.#prepare({ step: 'entities' });
    const { loop, game } = this.context;
    const image = await this.#journal.replay();
    await loop.reach(storedTime(image, game.world, loop.time));
    if (this.#journal.isClosed) return;
    this.#loaded = new LoadedContainer(this.context, this.place, this.#journal, image, this.#stream, this);
  }

  start(): void {
    this.#preparing = undefined;
    this.#guarded(() => this.#loaded!.start());
    this.context.starts.announce(this.place.key);
    this.#noteWaits();
  }

  tick(): void {
    const { clock } = this.context;
    const loaded = this.#loaded!;
    const startedAt = clock.stopwatch();
    try {
      const isStepping = this.#isStepping();
      loaded.tick(isStepping, clock.now());
      this.#spentMs += clock.stopwatch() - startedAt;
      if (!this.isRunning) return;
      this.#noteWaits();
      if (!isStepping && loaded.isQuiet) this.actor.send({ type: 'settled' });
      else if (loaded.dueAt > 0 && loaded.mayUnload && loaded.part())
        this.actor.send({ type: 'drain', reason: 'unload' });
    } catch (error) {
      this.lost(error);
    }
  }

  /** In milliseconds a second. */
  takeCost(seconds: number): number {
    const measured = this.#spentMs / seconds;
    this.#spentMs = 0;
    return Math.max(measured, nominalCostMs * this.#loaded!.parts.entities.awakeCount);
  }

  /** What the coordinator needs to split or merge it, if either may come. `hasHelp` is whether another host has room. */
  takeDetail(cost: number, hasHelp: boolean): Detail | undefined {
    const { loadMapper, siblings, entities } = this.#loaded!.parts;
    const isCostly = hasHelp && cost >= costlyMs && this.place.shape === 'box';
    const load = loadMapper.take(cost, isCostly);
    return isCostly || siblings.isSplit ? { entities: entities.byId.size, load, emptied: siblings.emptied } : undefined;
  }

  adapt(): void {
    if (!this.isRunning) return;
    this.#loaded!.dueAt = 0;
    this.#guarded(() => this.#loaded!.sim.adapt());
  }

  recheck(): void {
    if (!this.isRunning || !this.#loaded!.parts.portals.isBusy) return void this.context.expectant.delete(this);
    this.#guarded(() => this.#loaded!.recheck());
  }

  resendTo(key: ActorKey): void {
    this.#guarded(() => this.#loaded!.parts.channel.resend(key));
  }

  release(isRetired: boolean): Promise<void> {
    return this.#loaded!.release(isRetired);
  }

  lost(error: unknown): void {
    if (this.actor.getSnapshot().status === 'active') this.actor.send({ type: 'lost', error });
  }

  close({ reason, error }: Outcome): void {
    this.#cleanup.run();
    this.context.expectant.delete(this);
    this.#journal.close();
    this.context.guard(`Stopping ${this.actor.id}`, () => this.#loaded?.halt());
    if (error === undefined && reason !== undefined && reason !== 'stuck') {
      if (this.#loaded?.isReleased) this.#loaded.closeStream();
      if (!this.#awaitsRelease) this.context.send(this.place.key, { type: 'yielded', epoch: this.epoch });
    } else if (error !== undefined && !(error instanceof Fenced)) {
      const cause = faultOf(error) === 'crashed' ? error : undefined;
      this.context.report('error', this.actor.id, `It has stopped: ${messageOf(error)}`, cause);
    }
    // A handler or a tick that is still on the stack may yet touch the physics world.
    this.context.clock.soon(() => this.#loaded?.sim.free());
  }

  /** The machine's state within Running. It is read on each tick, where `matches` would be too slow. */
  get #runningState(): unknown {
    const { status, value } = this.actor.getSnapshot();
    return status === 'active' ? (value as { Running?: unknown }).Running : undefined;
  }

  /** An action that throws ends the machine where it is, with the error outside its context. */
  get #outcome(): Outcome {
    const { status, error, context } = this.actor.getSnapshot();
    return status === 'error' ? { error } : context;
  }

  /** A journal that was removed with its instance fences nobody, so the coordinator is asked whether the lease stands. */
  async #confirmLease(): Promise<void> {
    const { placement, placementChanged, store } = this.context;
    const { key } = this.place;
    placement.interests.ask(key);
    const isConfirmed = await new Promise<boolean>((resolve) => {
      const stop = placementChanged.listen(() => {
        if (!placement.knowsKey(key)) return;
        stop();
        resolve(!this.isSuperseded);
      });
      this.#cleanup.add(stop, () => resolve(false));
    });
    if (isConfirmed) return;
    await store.remove(key, this.#journal.generation).catch(() => {});
    throw new Fenced();
  }

  #noteWaits(): void {
    if (this.isRunning && this.#loaded!.parts.portals.isBusy) this.context.expectant.add(this);
  }

  #isStepping(): boolean {
    if (this.#runningState === 'Stepping') return true;
    assert(this.isRunning, 'a container is ticked only while it is running');
    if (!this.#loaded!.isIdleInstance) this.actor.send({ type: 'used' });
    return this.#runningState === 'Stepping';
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
