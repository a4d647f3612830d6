import { type Actor, type AnyActorLogic, type AnyActorRef, createActor, type InputFrom } from 'xstate';
import type { ActorKey } from '../../runtime/base/actor-key.ts';
import { messageOf, type Problem } from '../../runtime/base/error.ts';
import { seededRandom } from '../../runtime/base/random.ts';
import type { Fields } from '../../runtime/base/value.ts';
import { ObserverIndex } from '../../runtime/interest/observer-index.ts';
import { Capacity } from '../../runtime/placement/capacity.ts';
import type { Site } from '../../runtime/placement/clusters.ts';
import { deadAfterBeats, FailureDetector } from '../../runtime/placement/failure-detector.ts';
import type { FeedPacket, Report, Update } from '../../runtime/placement/feed.ts';
import type { Costs, Return } from '../../runtime/placement/planner.ts';
import { type Release, releaseOf } from '../../runtime/placement/release.ts';
import { Releases } from '../../runtime/placement/releases.ts';
import type { Details } from '../../runtime/placement/split-policy.ts';
import { ReplicaStore } from '../../runtime/replication/replica-store.ts';
import type { GameModel } from '../../runtime/schema/model.ts';
import type { Role } from '../../runtime/schema/status.ts';
import type { Signal } from '../../runtime/simulation/signal.ts';
import { Pathfinder } from '../../runtime/systems/navigation/pathfinder.ts';
import { type PlacementChange, PlacementView } from '../../runtime/topology/placement-view.ts';
import type { Bus } from '../../transport/bus/bus.ts';
import { Courier } from '../../transport/bus/courier.ts';
import { subjects } from '../../transport/bus/subjects.ts';
import type { Clock } from '../../transport/clock/clock.ts';
import type { Sink } from '../../transport/sql/sink.ts';
import type { Store } from '../../transport/store/store.ts';
import { FrameWriter } from '../../transport/wire/frame-writer.ts';
import { pack, unpack } from '../../transport/wire/pack.ts';
import { Activator } from './activator.ts';
import { Asker } from './asker.ts';
import { Emitter } from './emitter.ts';
import type { HandlerWatchdog } from './handler-watchdog.ts';
import { MeshTime } from './mesh-time.ts';
import type { Meter } from './meter.ts';
import { Pace } from './pace.ts';
import { Profiler } from './profiler.ts';
import { RecentSenders } from './recent-senders.ts';
import { SearchClient } from './search-client.ts';
import { StartNotices } from './start-notices.ts';
import { StoreMonitor } from './store-monitor.ts';
import { StreamSubscriptions } from './stream-subscriptions.ts';
import { TickLoop } from './tick-loop.ts';

export interface HostContextOptions {
  readonly game: GameModel;
  readonly name: string;
  readonly roles: readonly Role[];
  readonly bus: Bus;
  readonly store: Store;
  readonly clock: Clock;
  /** Unguessable text, 32 hexadecimal digits of it. All of a host's randomness comes from here. */
  readonly entropy: () => string;
  /** No other process can have the store, so owners from an earlier run need not be waited for. */
  readonly exclusive: boolean;
  readonly maxClients: number;
  /** Among NATS clusters, as it is now. */
  readonly site?: () => Site;
  readonly report: (problem: Problem) => void;
  readonly meter: Meter;
  readonly watchdog: HandlerWatchdog;
  /** For the kinds that have `search`. */
  readonly sink?: Sink;
  /** Only in a test mesh: who is behind each token that it has made up. */
  readonly testLogins?: ReadonlyMap<string, { readonly identity: string; readonly claims: Fields }>;
  /** Only in a test mesh: keeps its clock still while a module loads. */
  readonly holdTime?: (loading: Promise<void>) => void;
}

export type CoordinatorRequest =
  | { readonly type: 'wake'; readonly key: ActorKey }
  | ({ readonly type: 'feed'; readonly host: string } & FeedPacket<Report>)
  | { readonly type: 'costs'; readonly host: string; readonly costs: Costs; readonly details?: Details }
  | { readonly type: 'offer'; readonly round: string; readonly release: Release }
  | { readonly type: 'return'; readonly host: string; readonly returned: Return };

export type HostOrder =
  | ({ readonly type: 'feed' } & FeedPacket<Update>)
  | { readonly type: 'rouse' | 'find' | 'retire'; readonly key: ActorKey };

export interface ChildFailed {
  readonly type: 'xstate.error.actor.*';
  readonly error: unknown;
}

/** Finds a container whose machine is in Running on this host. */
type FindRunning = (key: ActorKey) => { isSuperseded: boolean; receive: (signal: Signal) => void } | undefined;

export type Environment = Readonly<ReturnType<typeof createEnvironment>>;
export type MeshView = Readonly<ReturnType<typeof createMeshView>>;
export type Messaging = Readonly<ReturnType<typeof createMessaging>>;
export type Replication = Readonly<ReturnType<typeof createReplication>>;

/** What all the actors of one host share. Each class picks the few members that it uses. */
export type HostContext = Environment &
  MeshView &
  Messaging &
  Replication & { readonly asker: Asker; readonly search: SearchClient };

/** `root` gives the host's actor, which the others are children of. */
export function createHostContext(
  options: HostContextOptions,
  root: () => AnyActorRef,
  find: FindRunning,
): HostContext {
  const environment = createEnvironment(options, root);
  const withView = { ...environment, ...createMeshView(environment) };
  const withMessaging = { ...withView, ...createMessaging(withView, find) };
  return {
    ...withMessaging,
    ...createReplication(withMessaging),
    asker: new Asker(withMessaging),
    search: new SearchClient(withMessaging),
  };
}

/** The host's settings, its journals, a log, and a way to start children. */
function createEnvironment(options: HostContextOptions, root: () => AnyActorRef) {
  const { store, clock, entropy } = options;
  const id = entropy().slice(0, 16);
  const address = `host/${options.name}`;
  const report = (level: Problem['level'], address: string, message: string, cause?: unknown): void =>
    options.report({ level, address, message, cause });
  const reportError = (address: string, what: string, error: unknown): void =>
    report('error', address, `${what}: ${messageOf(error)}`, error);
  return {
    ...options,
    options,
    /** New with each start of a host. */
    id,
    address,
    random: seededRandom(entropy()),
    pathfinder: new Pathfinder(options.game.world.tickRate, clock, options.holdTime),
    profiler: new Profiler(clock),
    journals: new StoreMonitor(store, clock, id, (message) => report('warn', address, message)),
    report,
    reportError,
    createEmitter: <T>(): Emitter<T> =>
      new Emitter((error) => reportError(address, 'A listener failed, and the host goes on', error)),

    /** Runs one part of the host's work, whose failure is no reason to leave the others undone. */
    guard(part: string, work: () => void): void {
      try {
        work();
      } catch (error) {
        reportError(address, `${part} failed, and the host goes on`, error);
      }
    },

    /**
     * A child that shares its parent's system, and so its inspector. XState's own `spawn` copies the parent's list
     * of children each time, which is quadratic in the thousands that a host can have. XState sends a child's
     * error on to its parent, which fails too unless it handles `ChildFailed`.
     */
    createChild<L extends AnyActorLogic>(logic: L, id: string, input: InputFrom<L>, parent = root()): Actor<L> {
      const actor = createActor(logic as AnyActorLogic, { id, input, parent, clock }) as Actor<L>;
      actor.subscribe({
        error: (error) => reportError(id, 'Its state machine failed', error),
        // XState would now send the parent an event named after the child, and it caches each type of event for good.
        complete: () => (actor._parent = undefined),
      });
      return actor;
    },
  };
}

/** What this host knows of the mesh: who is up, who runs what, and the time. */
function createMeshView({ id, game, clock, exclusive, createEmitter }: Environment) {
  const time = new MeshTime(clock);
  return {
    placement: new PlacementView(game.world),
    detector: new FailureDetector(id, exclusive ? 1 : deadAfterBeats),
    releases: new Releases(id, releaseOf(game.world)),
    time,
    loop: new TickLoop(clock, time, game.world.tickRate),
    pace: new Pace(game.world.tickRate),
    capacity: new Capacity(),
    /** An actor that `starts` watches has started somewhere. */
    up: createEmitter<ActorKey>(),
    placementChanged: createEmitter<PlacementChange>(),
    /** This host's heartbeat would now say something that the coordinator waits for. */
    news: createEmitter<void>(),
  };
}

/** Sending to other actors and hosts, and hearing from them. */
function createMessaging(context: Environment & MeshView, findRunning: FindRunning) {
  const { bus, clock, loop, releases } = context;
  const publish = (subject: string, message: unknown): void => bus.publish(subject, pack(message));
  const request = (request: CoordinatorRequest): void => publish(subjects.coordinator, request);
  const order = (host: string, order: HostOrder): void => publish(subjects.host(host), order);
  /** Whether the container runs here under its latest lease, and so needs no bus to be reached. */
  const isLocal = (key: ActorKey): boolean => findRunning(key)?.isSuperseded === false;
  const currentEra = (): number | undefined => (releases.reign ?? releases.newest)?.era;
  const activator: Activator = new Activator({ ...context, request, order });
  const courier = new Courier(clock);
  const senders = new RecentSenders();
  const starts = new StartNotices(bus, (key) => context.up.tell(key));

  /** Anyone with the right to publish can put anything on a subject, and that must not end the process. */
  function listen<T>(subject: string, receive: (message: T) => void): () => void {
    return bus.subscribe(subject, (bytes) => {
      try {
        receive(unpack(bytes) as T);
      } catch (error) {
        context.reportError(context.address, `A message on ${subject} could not be handled`, error);
      }
    });
  }

  /** Subscribes an actor to both of its subjects. */
  function listenAs(key: ActorKey, receive: (signal: Signal) => void): () => void {
    // A host that a patch has left behind may not know it yet. An ask is checked like any script's.
    const ifCurrent = (signal: Signal & { readonly era?: number }): void => {
      if (signal.type === 'ask' || (signal.era ?? 0) === currentEra()) receive(signal);
    };
    const stops = [subjects.inbox(key), subjects.handover(key)].map((subject) => listen(subject, ifCurrent));
    return () => stops.forEach((stop) => stop());
  }

  function send(to: ActorKey, signal: Signal): void {
    const isMail = signal.type === 'mail';
    if (isMail) senders.add(to, signal.from);
    if (isMail || signal.type === 'ask') starts.watch(to);
    // Other signals are rare, and some are for a container's next owner too.
    if ((isMail || signal.type === 'receipt' || signal.type === 'play') && isLocal(to))
      return courier.carry(findRunning(to)!.receive, signal);
    if (isMail) activator.wake(to);
    const carriesEntity = isMail && signal.letters.some((envelope) => envelope.type === 'handover');
    const era = currentEra();
    publish(carriesEntity ? subjects.handover(to) : subjects.inbox(to), era ? { ...signal, era } : signal);
  }

  /** What any actor's mail needs of its host. */
  const channelPorts = {
    now: (): number => clock.now(),
    tick: (): number => loop.tick,
    send,
    activate: (key: ActorKey): void => activator.activate(key),
    exists: (key: ActorKey, since: number) => activator.exists(key, since),
  };
  return {
    activator,
    courier,
    senders,
    starts,
    channelPorts,
    isLocal,
    publish,
    listen,
    listenAs,
    send,
    request,
    order,
  };
}

/** This host's copies of the containers that it subscribes to. */
function createReplication(context: Environment & MeshView & Messaging) {
  const { world, behaviours } = context.game;
  const replicas = new ReplicaStore(
    world,
    (kind) => behaviours[kind].visibleTo !== undefined,
    (key) => context.placement.splits.isUnlisted(key),
  );
  const frames = new FrameWriter();
  /** A stream has been synced, or has told how its container is getting on. */
  const heard = context.createEmitter<ActorKey>();
  const subscriptions: StreamSubscriptions = new StreamSubscriptions({ ...context, replicas, heard });
  /** The containers and sessions that wait for such news, or for news of placement. */
  const expectant = new Set<{ recheck(): void }>();
  /** A container has been split or merged. Placement changes far more often, and every client listens to this. */
  const recut = context.createEmitter<void>();
  let { version } = context.placement.splits;
  context.placementChanged.listen(() => {
    if (version === context.placement.splits.version) return;
    version = context.placement.splits.version;
    recut.tell();
  });
  return { replicas, frames, heard, recut, expectant, subscriptions, observers: new ObserverIndex(replicas, frames) };
}
