import type { Actor, AnyActorRef } from 'xstate';
import { coordinatorKey } from '../../runtime/base/actor-key.ts';
import type { SeamlineError } from '../../runtime/base/error.ts';
import { inLine } from '../../runtime/placement/clusters.ts';
import { type Heartbeat, heartbeatMs } from '../../runtime/placement/failure-detector.ts';
import type { Patching } from '../../runtime/placement/patching.ts';
import type { PlacementTable } from '../../runtime/placement/placement-table.ts';
import type { HostState } from '../../runtime/schema/status.ts';
import { subjects } from '../../transport/bus/subjects.ts';
import { sleep } from '../../transport/clock/clock.ts';
import { Fenced, type Journal } from '../../transport/store/journal.ts';
import type { HostContext } from '../shared/host-context.ts';
import { storedTime } from '../shared/stored-time.ts';
import { beatsAfterFailure, beatsPerRank, type CoordinatorEvent, coordinatorMachine } from './coordinator-machine.ts';
import { Leadership, type LeadershipContext } from './leadership.ts';
import { checkSuccession, type SuccessionContext } from './succession.ts';

type Context = LeadershipContext & SuccessionContext & Pick<HostContext, 'exclusive' | 'reportError' | 'journals'>;

const claimMs = 10_000;
/** Tables of more rows than this may take so long to build that a rival would give the host up, and claim in its turn. */
const manyRows = 10_000;

/** One host's part in leading the mesh: standing by, standing for election, and leading while it has won. */
export class Coordinator {
  #actor: Actor<typeof coordinatorMachine> | undefined;
  #journal: Journal | undefined;
  #leadership: Leadership | undefined;

  /** `failed` is told when the mesh's journal cannot be read or written. */
  constructor(
    private readonly context: Context,
    private readonly failed: (error: Error) => void,
  ) {}

  get actors(): AnyActorRef[] {
    return this.#actor ? [this.#actor, ...(this.#leadership?.scopes.actors ?? [])] : [];
  }

  get leading(): Heartbeat['leading'] {
    return this.#leadership?.published;
  }

  /** While it leads, for those who only look. */
  get tables(): PlacementTable | undefined {
    return this.#leadership?.tables;
  }

  get patching(): Patching | undefined {
    return this.#leadership?.patching;
  }

  /** False again after a while with no progress, in case this host has lost the store and another has not. */
  get isClaiming(): boolean {
    if (!this.#journal || this.leading) return false;
    const { clock, releases } = this.context;
    return clock.now() - Math.max(this.#actor!.getSnapshot().context.claimedAt, releases.triedAt) < claimMs;
  }

  /** When all hosts stop together the coordinator goes last, so that it records what they gave back. */
  get mayLeave(): boolean {
    if (!this.#leadership) return true;
    if (this.patching!.switch) return false;
    const others = this.context.detector.alive.filter(({ id }) => id !== this.context.id);
    return this.#leadership.isSettled && (others.length === 0 || others.some(({ state }) => state === 'Serving'));
  }

  toJSON(): object {
    return this.leading ?? {};
  }

  start(vacantBeats = 0): void {
    this.#actor = this.context.createChild(coordinatorMachine, 'mesh', { work: this, vacantBeats });
    this.#actor.subscribe({
      error: (error) => {
        this.report(error);
        this.standDown();
      },
    });
    this.#actor.start();
  }

  stop(): void {
    this.#send({ type: 'stop' });
  }

  /** Turns each heartbeat that this host hears into events for the election, or into work for the leader. */
  hear(beat: Heartbeat, state: HostState): void {
    const { id, detector, journals, clock, releases } = this.context;
    if (this.#actor!.getSnapshot().status === 'error') this.start(-beatsAfterFailure);
    if (beat.leading && beat.id !== id && beat.leading.generation > (this.#journal?.generation ?? Infinity)) {
      this.#send({ type: 'deposed' });
    }
    const isAside = state === 'Standby' || releases.isSuperseded;
    if (isAside || state === 'Withdrawn' || journals.health.isLostAlone) return this.#send({ type: 'deposed' });
    const isOwn = beat.id === id && beat.periodic;
    if (this.#actor!.getSnapshot().matches('Leading')) return this.#leadership!.hear(beat, isOwn);
    if (!isOwn) return;
    const hasRival = detector.alive.some((host) => host.claiming && host.id !== id);
    if (detector.leader || hasRival || detector.listened === 0) {
      // Sent only when it changes something, or a steady mesh would fill the console with it.
      if (this.#actor!.getSnapshot().can({ type: 'filled' })) this.#send({ type: 'filled' });
      return;
    }
    const fit = inLine(detector.alive).filter(
      (host) => host.state !== 'Draining' && host.hasStore && host.standby?.fits !== false,
    );
    const rank = fit.findIndex((host) => host.id === id);
    this.#send({ type: 'vacancy', rank: rank < 0 ? fit.length : rank, now: clock.now() });
  }

  hearStranger(beat: Heartbeat): void {
    if (this.leading) this.#leadership!.apply(() => this.patching!.hear(beat));
  }

  async claim(): Promise<void> {
    const context = this.context;
    const { loop, clock, game } = context;
    context.news.tell();
    const journal = (this.#journal = context.journals.open(coordinatorKey));
    await journal.claim();
    const image = await journal.replay();
    await checkSuccession(context, journal, image);
    // A newcomer that is behind skips ahead if nobody is serving, so it first waits to hear anybody who is.
    if (!context.exclusive && !loop.isRunning && storedTime(image, game.world, loop.time) > loop.time)
      await sleep(clock, beatsPerRank * heartbeatMs);
    if (journal.isClosed) throw new Fenced();
    const rows = [...image.values()].reduce((sum, table) => sum + table.size, 0);
    if (rows > manyRows) context.publish(subjects.stalled, context.id);
    const lost = (error: unknown): void => this.#send({ type: 'lost', error });
    this.#leadership = new Leadership(context, journal, image, this.#actor!, lost);
  }

  lead(): void {
    this.#leadership!.start();
  }

  standDown(): void {
    const leadership = this.#leadership;
    this.#journal?.close();
    this.#journal = this.#leadership = undefined;
    if (leadership) this.context.news.tell();
    leadership?.stop();
  }

  report(error: unknown): void {
    // A host whose code does not fit says so as it stops.
    if ((error as SeamlineError).code !== 'Incompatible')
      this.context.reportError('mesh', 'The coordinator has stopped', error);
    this.failed(error as Error);
  }

  #send(event: CoordinatorEvent): void {
    if (this.#actor?.getSnapshot().status === 'active') this.#actor.send(event);
  }
}
