import type { AnyActorRef } from 'xstate';
import { type ActorKey, containerKey, coordinatorKey, formerShardKeys } from '../../runtime/base/actor-key.ts';
import { address } from '../../runtime/base/address.ts';
import { quote, SeamlineError } from '../../runtime/base/error.ts';
import { limits } from '../../runtime/base/limits.ts';
import { type Image, Ledger, type Table } from '../../runtime/durable/ledger.ts';
import { isHurried } from '../../runtime/messaging/message.ts';
import { ReliableChannel } from '../../runtime/messaging/reliable-channel.ts';
import type { Heartbeat } from '../../runtime/placement/failure-detector.ts';
import type { Status } from '../../runtime/placement/feed.ts';
import { clockToleranceMs, Horizon } from '../../runtime/placement/horizon.ts';
import { InstanceRows } from '../../runtime/placement/instance-rows.ts';
import { Patching } from '../../runtime/placement/patching.ts';
import { PlacementTable } from '../../runtime/placement/placement-table.ts';
import { Planner } from '../../runtime/placement/planner.ts';
import { Populator } from '../../runtime/placement/populator.ts';
import { Quarantine } from '../../runtime/placement/quarantine.ts';
import { type ReleaseRow, releaseTable, succeed } from '../../runtime/placement/release.ts';
import { SplitPolicy } from '../../runtime/placement/split-policy.ts';
import { Splitter } from '../../runtime/placement/splitter.ts';
import type { Envelope } from '../../runtime/simulation/envelope.ts';
import type { Signal } from '../../runtime/simulation/signal.ts';
import type { Lease } from '../../runtime/topology/lease.ts';
import type { MeshOrder } from '../../runtime/topology/orders.ts';
import { subjects } from '../../transport/bus/subjects.ts';
import type { Journal } from '../../transport/store/journal.ts';
import { Archive, type ArchiveContext } from '../scope/archive.ts';
import { Scopes, type ScopesContext } from '../scope/scopes.ts';
import { Cleanup } from '../shared/cleanup.ts';
import { coalesce } from '../shared/coalesce.ts';
import { Committer, type CommitterContext } from '../shared/committer.ts';
import type { CoordinatorRequest, Environment, MeshView, Messaging } from '../shared/host-context.ts';
import { reply } from '../shared/reply.ts';
import { isStamped, storedTime } from '../shared/stored-time.ts';
import { Erasures, type ErasuresContext } from './erasures.ts';
import { Feed } from './feed.ts';
import { MeshRequests, type RequestsContext } from './mesh-requests.ts';
import { Orders } from './orders.ts';
import { RunTime } from './run-time.ts';

export type LeadershipContext = CommitterContext &
  ScopesContext &
  ArchiveContext &
  RequestsContext &
  ErasuresContext &
  Pick<
    Environment & Messaging & MeshView,
    'entropy' | 'report' | 'channelPorts' | 'listen' | 'listenAs' | 'publish' | 'news' | 'starts'
  >;

/** What the coordinator does while it leads. Hosts hear of a decision only once it is committed. */
export class Leadership {
  readonly tables: PlacementTable;
  readonly planner: Planner;
  readonly quarantine: Quarantine;
  readonly scopes: Scopes;
  readonly populator: Populator;
  readonly splitter: Splitter;
  readonly ledger: Ledger;
  readonly instances: InstanceRows;
  readonly archive: Archive;
  readonly orders: Orders;
  readonly patching: Patching;
  readonly erasures: Erasures;
  readonly runTime: RunTime;
  /** Everything that arrives together is placed together and shares a commit. */
  readonly decideSoon: () => void;
  /** Undefined until its first commit has landed. */
  published: Heartbeat['leading'];
  readonly generation: number;
  readonly #splitPolicy: SplitPolicy;
  readonly #releaseRows: Table<'current', ReleaseRow>;
  readonly #feed: Feed;
  readonly #committer: Committer;
  readonly #horizon: Horizon;
  readonly #channel: ReliableChannel<Envelope>;
  readonly #requests: MeshRequests;
  readonly #cleanup = new Cleanup();
  readonly #knownHosts = new Set<string>();
  #isFirstRound = true;
  #isStopped = false;

  constructor(
    private readonly context: LeadershipContext,
    journal: Journal,
    image: Image,
    actor: AnyActorRef,
    private readonly lost: (error: unknown) => void,
  ) {
    if (image.get('meta')?.has('importing')) {
      throw new SeamlineError(
        'StoredData',
        'An import into this store did not finish. Import again, into a new data folder or mesh name.',
      );
    }
    this.decideSoon = coalesce(context.clock, () => this.#guarded(() => this.#decide()));
    this.generation = journal.generation;
    const writtenAt = storedTime(image, context.game.world, context.time.now());
    this.ledger = new Ledger(image);
    this.tables = new PlacementTable(context.game.world, this.ledger);
    this.#horizon = new Horizon(this.ledger);
    this.#resumeTime(writtenAt);
    // In an older world only the containers can tell the time, and their alarms are set by it.
    if (!isStamped(image)) for (const key of Array.from(this.tables.alarms.keys())) this.#wakeLater(key);
    this.quarantine = new Quarantine(this.tables, (key, reason, waitMs) => {
      const id = this.tables.nameOf(key);
      const release = `send "mesh" the message sys.release with { "container": ${quote(id)} }`;
      const retry = `It will be tried again in ${waitMs / 1000} s. To try sooner, ${release}.`;
      context.report('error', address('container', id), `It is quarantined: ${reason} ${retry}`);
    });
    this.planner = new Planner(this.tables, context.detector, context.placement, this.quarantine, (key) =>
      this.#feed.isTold('places', key),
    );
    this.populator = new Populator(this.tables, this.ledger, (key) => this.planner.isUp(key));
    this.scopes = new Scopes(context, this.tables, this.planner, actor);
    this.splitter = new Splitter({
      world: context.game.world,
      tables: this.tables,
      planner: this.planner,
      isTold: (whole) => this.#feed.isTold('splits', whole),
      wake: (key) => this.wake(key),
      merged: (whole) => this.scopes.notice(whole),
      report: (message) => context.report('error', 'mesh', message),
    });
    this.#splitPolicy = new SplitPolicy(this.tables, this.planner, this.splitter);
    this.instances = new InstanceRows(this.tables, this.ledger);
    this.archive = new Archive(context, this);
    this.orders = new Orders(this);
    this.#releaseRows = this.ledger.table(releaseTable);
    this.patching = new Patching({
      ...context,
      generation: this.generation,
      tables: this.tables,
      planner: this.planner,
      rows: this.#releaseRows,
      now: () => context.clock.now(),
      afterCommit: (output) => this.ledger.afterCommit(output),
      changed: () => {
        context.news.tell();
        this.decideSoon();
      },
      report: (level, message) => context.report(level, 'mesh', message),
    });
    this.runTime = new RunTime(this.tables.flags, context.clock);
    this.erasures = new Erasures(context, this);
    this.#feed = new Feed(context, this);
    this.runTime.start(isStamped(image) ? writtenAt : context.time.now());
    this.tables.onLease.push((_, before, lease) => this.#count(before, lease));
    this.#channel = new ReliableChannel<Envelope>(coordinatorKey, this.ledger, context.channelPorts, {
      isHurried,
      open: (envelope) => this.orders.obey(envelope as MeshOrder),
      returned: () => {},
    });
    this.#requests = new MeshRequests(context, this);
    this.#committer = new Committer(context, journal, this.ledger, { lost });
  }

  get isSettled(): boolean {
    return this.#committer.isSettled;
  }

  start(): void {
    const { tables } = this;
    const context = this.context;
    this.#cleanup.add(
      context.listen<CoordinatorRequest>(subjects.coordinator, (request) => this.#serve(request)),
      context.listenAs(coordinatorKey, (signal) => this.#receive(signal)),
    );
    if (!tables.secrets.get('signingKey')) tables.secrets.set('signingKey', context.entropy() + context.entropy());
    const { own, newest } = context.releases;
    const stored = this.#releaseRows.get('current');
    if (stored?.release.id !== own.id || stored.reign.era < newest!.era)
      this.#releaseRows.set('current', succeed(stored, own, newest?.era));
    const { reign } = this.#releaseRows.get('current')!;
    // A container that is new must be populated, and one that has changed may have entities to pass on.
    const known = new Set(tables.places.rows.keys());
    for (const key of tables.adoptWorld()) {
      const { size, cells } = tables.places.get(key)!;
      // New land takes over what lay outside every box.
      if (cells && tables.overhangs.get(containerKey(''))) this.#wakeLater(containerKey(''));
      if (size[0] === 0) continue;
      if (known.has(key)) this.#wakeLater(key);
      else this.populator.add(key);
    }
    this.populator.step(context.time.now());
    for (const key of formerShardKeys)
      if (tables.places.get(key) && !tables.places.get(key)!.removed) this.#wakeLater(key);
    this.orders.resume();
    this.ledger.afterCommit(() => {
      context.releases.note(reign);
      this.published ??= { generation: this.generation, failovers: 0, moves: 0 };
      context.news.tell();
      context.starts.announce(coordinatorKey);
    });
    this.#committer.hurry();
  }

  stop(): void {
    this.#isStopped = true;
    this.#cleanup.run();
    this.scopes.stop();
    this.archive.stop();
    this.erasures.stop();
  }

  /** `isRound` marks this host's own periodic heartbeat, on which leases are looked over. */
  hear(beat: Heartbeat, isRound: boolean): void {
    if (this.published) this.#guarded(() => this.#review(beat, isRound));
  }

  get isFull(): boolean {
    return this.tables.standing + this.scopes.containers >= limits.containers;
  }

  /** For a container that the tables have. */
  wake(key: ActorKey): void {
    const { tables } = this;
    const scope = tables.scopes.get(tables.sheetOf(key));
    const instance = tables.instanceOf(key);
    if (scope?.stage) return;
    if (instance === undefined || scope!.discarded) this.planner.wake(key);
    else this.scopes.activate(instance);
  }

  hearStatus(host: string, status: Status): void {
    this.planner.hearStatus(host, status);
    this.scopes.notice(status[0]);
  }

  isNeeded(scopeKey: string): boolean {
    return this.scopes.has(scopeKey) || this.#feed.isSending(scopeKey);
  }

  isFollowed(key: ActorKey): boolean {
    return this.#feed.isFollowed(key);
  }

  apply(work: () => void): void {
    if (this.#isStopped) return;
    this.#guarded(work);
    this.decideSoon();
  }

  #review(beat: Heartbeat, isRound: boolean): void {
    if (!this.#knownHosts.has(beat.id) && this.context.detector.has(beat.id)) this.#welcome(beat);
    if (beat.state === 'Draining') this.quarantine.noteDrain();
    // A host's placement view is what says which containers are neighbours.
    const hasPlacement = this.context.placement.places.size > 0;
    if (
      hasPlacement &&
      (isRound || beat.state === 'Stopped' || (beat.state === 'Draining' && !beat.periodic) || this.#isFirstRound)
    ) {
      this.#isFirstRound = false;
      this.populator.step(this.context.time.now());
      for (const key of this.planner.review(this.context.time.now())) this.wake(key);
    }
    if (isRound) {
      this.#splitPolicy.review(this.context.time.now());
      this.splitter.review(this.context.time.now());
      this.#channel.shed();
      this.#channel.retransmit(this.context.clock.now());
      this.runTime.advance();
      this.erasures.review();
      this.scopes.round();
      this.archive.review();
      this.#feed.review();
    }
    this.decideSoon();
  }

  /** A fault in the middle of a decision leaves the tables in doubt, so the next leader reads them afresh. */
  #guarded(work: () => void): void {
    try {
      work();
    } catch (error) {
      this.lost(error);
    }
  }

  #resumeTime(writtenAt: number): void {
    const { time, clock, detector } = this.context;
    const behindMs = writtenAt - time.now();
    // If any host is serving, mesh time has never stopped, and there is no need to skip to the horizon.
    if (behindMs <= 0 || detector.alive.some(({ state }) => state !== 'Joining')) return time.reach(writtenAt);
    time.reach(this.#horizon.resumeAt(writtenAt, clock.now()));
    if (behindMs < clockToleranceMs) return;
    const lag = `This machine's clock is ${Math.round(behindMs / 1000)} s behind the stored world's`;
    this.context.report(
      'warn',
      'mesh',
      `${lag}. The world goes on from its own time, so self.now is ahead of the clock.`,
    );
  }

  #wakeLater(key: ActorKey): void {
    if (this.tables.leaseOf(key).state === 'Unloaded') this.tables.changeLease(key, { type: 'wake' });
  }

  #welcome(beat: Heartbeat): void {
    for (const id of this.#knownHosts) if (!this.context.detector.beatOf(id)) this.#knownHosts.delete(id);
    this.#knownHosts.add(beat.id);
    this.quarantine.welcome(beat);
  }

  #serve(request: CoordinatorRequest): void {
    if (request.type === 'costs') {
      this.#feed.recall(request.host);
      this.planner.hearCosts(request.host, request.costs);
      return this.#splitPolicy.hear(request.host, request.costs, request.details);
    }
    if (request.type === 'offer') this.patching.offer(request.round, request.release);
    else if (request.type === 'feed') this.#feed.receive(request.host, request);
    else if (request.type === 'wake') {
      // A host that has yet to hear of the lease asks in any case, which must not stop an instance from retiring.
      const { key } = request;
      if (!this.tables.owned.has(key)) this.archive.withKey(key, () => this.wake(key), true);
    } else {
      const { host, returned } = request;
      const isTaken = this.planner.takeBack(host, returned, this.context.time.now());
      if (isTaken && returned.reason === 'released' && returned.cleared)
        this.archive.noteCleared(returned.key, returned.cleared);
    }
    this.decideSoon();
  }

  #receive(signal: Signal): void {
    if (signal.type === 'mail') this.#channel.receive(signal);
    if (signal.type === 'receipt') this.#channel.acknowledge(signal);
    if (signal.type === 'identified') this.erasures.identify(signal.key, signal.at, signal.pawn);
    if (signal.type === 'erased') this.erasures.end(signal.key, signal.at, signal.outcome);
    if (signal.type === 'ask')
      this.#requests.serve(signal, (answer) => this.ledger.afterCommit(() => reply(this.context, signal, answer)));
    this.decideSoon();
  }

  #decide(): void {
    if (this.#isStopped) return;
    const { tables } = this;
    if (this.scopes.review()) this.decideSoon();
    if (this.published) this.patching.review();
    this.planner.place();
    if (!this.isFull) tables.flags.delete('isFull');
    else if (!tables.flags.get('isFull')) tables.flags.set('isFull', true);
    this.#horizon.poll(this.context.time.now(), this.context.clock.now(), tables.owned.size > 0);
    this.#feed.flush();
    if (this.ledger.hasWork) this.#committer.hurry();
  }

  #count(before: Lease, lease: Lease): void {
    if (!this.published) return;
    const { failovers, moves } = this.published;
    if ((lease.strikes ?? 0) > (before.strikes ?? 0) || (lease.quarantine && !before.quarantine))
      this.published = { ...this.published, failovers: failovers + 1 };
    else if (lease.from !== undefined && lease.epoch !== before.epoch)
      this.published = { ...this.published, moves: moves + 1 };
  }
}
