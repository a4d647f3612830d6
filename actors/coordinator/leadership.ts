import type { AnyActorRef } from 'xstate';
import {
  type ActorKey,
  containerKey,
  coordinatorKey,
  formerShardKeys,
  isCellKey,
} from '../../runtime/base/actor-key.ts';
import { address } from '../../runtime/base/address.ts';
import { quote, SeamlineError } from '../../runtime/base/error.ts';
import { applyRows, type Changes, type Image, Ledger, rowsOf, withDeletions } from '../../runtime/durable/ledger.ts';
import { isHurried } from '../../runtime/messaging/message.ts';
import { ReliableChannel } from '../../runtime/messaging/reliable-channel.ts';
import type { Heartbeat } from '../../runtime/placement/failure-detector.ts';
import { clockToleranceMs, Horizon } from '../../runtime/placement/horizon.ts';
import { PlacementTable } from '../../runtime/placement/placement-table.ts';
import { Planner } from '../../runtime/placement/planner.ts';
import { Populator } from '../../runtime/placement/populator.ts';
import { Quarantine } from '../../runtime/placement/quarantine.ts';
import type { Envelope } from '../../runtime/simulation/envelope.ts';
import type { Signal } from '../../runtime/simulation/signal.ts';
import { deletableTables, placementTables } from '../../runtime/topology/rows.ts';
import { subjects } from '../../transport/bus/subjects.ts';
import type { Journal } from '../../transport/store/journal.ts';
import { Scopes, type ScopesContext } from '../scope/scopes.ts';
import { coalesce } from '../shared/coalesce.ts';
import { Committer, type CommitterContext } from '../shared/committer.ts';
import type { CoordinatorRequest, Environment, MeshView, Messaging } from '../shared/host-context.ts';
import { reply } from '../shared/reply.ts';
import { isStamped, storedTime } from '../shared/stored-time.ts';
import { Cleanup } from '../shared/topic.ts';
import { MeshRequests, type RequestsContext } from './mesh-requests.ts';

export type LeadershipContext = CommitterContext &
  ScopesContext &
  RequestsContext &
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
  readonly ledger: Ledger;
  /** The latest placement update that it has sent. Undefined until its first commit has landed. */
  published: Heartbeat['leading'];
  readonly #generation: number;
  readonly #committer: Committer;
  readonly #horizon: Horizon;
  readonly #channel: ReliableChannel<Envelope>;
  readonly #requests: MeshRequests;
  /** The tables as hosts may know them. */
  readonly #committed: Image;
  readonly #cleanup = new Cleanup();
  readonly #knownHosts = new Set<string>();
  /** Everything that arrives together is placed together and shares a commit. */
  readonly #decideSoon: () => void;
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
    this.#decideSoon = coalesce(context.clock, () => this.#guarded(() => this.#decide()));
    this.#generation = journal.generation;
    this.#committed = new Map(placementTables.map((name) => [name, new Map(image.get(name))]));
    const writtenAt = storedTime(image, context.game.world, context.time.now());
    this.ledger = new Ledger(image);
    this.tables = new PlacementTable(context.game.world, this.ledger);
    this.#horizon = new Horizon(this.ledger);
    this.#resumeTime(writtenAt);
    // In an older world only the containers can tell the time, and their alarms are set by it.
    if (!isStamped(image)) for (const key of [...this.tables.alarms.keys()]) this.#wakeLater(key);
    this.quarantine = new Quarantine(this.tables, (key, reason, waitMs) => {
      const { id } = this.tables.placeOf(key)!;
      const release = `send "mesh" the message sys.release with { "container": ${quote(id)} }`;
      const retry = `It will be tried again in ${waitMs / 1000} s. To try sooner, ${release}.`;
      context.report('error', address('container', id), `It is quarantined: ${reason} ${retry}`);
    });
    this.planner = new Planner(this.tables, context.detector, context.placement, this.quarantine);
    this.populator = new Populator(this.tables, this.ledger, (key) => this.planner.isUp(key));
    this.scopes = new Scopes(context, this.tables, this.planner, actor);
    this.#channel = new ReliableChannel<Envelope>(coordinatorKey, this.ledger, context.channelPorts, {
      isHurried,
      open: (envelope) => this.obey(envelope),
      returned: () => {},
    });
    this.#requests = new MeshRequests(context, this);
    this.#committer = new Committer(context, journal, this.ledger, {
      committed: (changes, isSnapshot) => this.#publish(changes, isSnapshot),
      lost,
    });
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
    this.scopes.restore();
    this.ledger.afterCommit(() => {
      this.published ??= { generation: this.#generation, number: 0 };
      context.news.tell();
      context.starts.announce(coordinatorKey);
    });
    this.#committer.hurry();
  }

  stop(): void {
    this.#isStopped = true;
    this.#cleanup.run();
    this.scopes.stop();
  }

  /** `isRound` marks this host's own periodic heartbeat, on which all leases are looked over. */
  hear(beat: Heartbeat, isRound: boolean): void {
    if (this.published) this.#guarded(() => this.#review(beat, isRound));
  }

  wake(key: ActorKey): void {
    const instance = this.tables.instanceOf(key);
    if (instance === undefined) this.planner.wake(key);
    else this.scopes.activate(instance);
  }

  /** An order from game code, by mail, or from a script. */
  obey(envelope: Envelope): void {
    const { tables } = this;
    if (envelope.type === 'createContainer') {
      const known = tables.places.get(containerKey(envelope.place.id));
      if (!known || known.removed) this.wake(tables.putPlace(known ? { ...known, removed: false } : envelope.place)!);
    } else if (envelope.type === 'removeContainer') {
      tables.removePlace(containerKey(envelope.id));
    } else if (envelope.type === 'activate') {
      tables.putInstance(envelope.scopeKey, envelope.template);
      this.scopes.activate(envelope.scopeKey);
    } else if (envelope.type === 'door') {
      tables.putDoor(envelope.door);
    } else if (envelope.type === 'emptied') {
      tables.putPlace({ ...tables.places.get(envelope.container)!, removed: true });
    } else if (envelope.type === 'overhang') {
      // Several containers may report on one at once, so only a zero lowers it.
      const { container, metres } = envelope;
      if (metres === 0 && isCellKey(container)) tables.overhangs.delete(container);
      else tables.overhangs.set(container, metres && Math.max(metres, tables.overhangs.get(container) ?? 0));
    } else if (envelope.type === 'discard') {
      const scope = tables.scopes.get(envelope.scopeKey);
      if (!scope || scope.discarded) return;
      tables.scopes.set(envelope.scopeKey, { ...scope, life: scope.life + 1, discarded: true });
      // Its containers empty themselves when they see the new life.
      this.scopes.activate(envelope.scopeKey);
    }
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
    if (isRound) this.#channel.retransmit(this.context.time.now());
    this.scopes.review(isRound);
    this.#decideSoon();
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
    if (request.type === 'chart') {
      // A host joins once it has the tables. One whose name is taken does not count as alive, and gets none.
      if (!this.context.detector.has(request.host)) return;
      const update = this.published && { ...this.published, full: true, rows: rowsOf(this.#committed) };
      return update && this.context.order(request.host, { type: 'chart', update });
    }
    if (request.type === 'costs') return this.planner.hearCosts(request.host, request.costs);
    if (request.type === 'wake') this.wake(request.key);
    else this.planner.takeBack(request.host, request.returned, this.context.time.now());
    this.#decideSoon();
  }

  #receive(signal: Signal): void {
    if (signal.type === 'mail') this.#channel.receive(signal);
    if (signal.type === 'ask') {
      const answer = this.#requests.answer(signal);
      this.ledger.afterCommit(() => reply(this.context, signal, answer));
    }
    this.#decideSoon();
  }

  #decide(): void {
    if (this.#isStopped) return;
    this.planner.place();
    this.#horizon.poll(this.context.time.now(), this.context.clock.now(), this.tables.owned.size > 0);
    if (this.ledger.hasWork) this.#committer.hurry();
  }

  #publish({ rows }: Changes, isSnapshot: boolean): void {
    const all = isSnapshot
      ? deletableTables.reduce((sum, name) => withDeletions(sum, name, this.#committed.get(name)!.keys()), rows)
      : rows;
    const changed = all.filter(
      ([table, key, value]) => this.#committed.has(table) && this.#committed.get(table)!.get(key) !== value,
    );
    applyRows(this.#committed, changed);
    if (!this.published || changed.length === 0) return;
    this.published = { generation: this.#generation, number: this.published.number + 1 };
    this.context.publish(subjects.placement, { ...this.published, full: false, rows: changed });
  }
}
