import { type Actor, type AnyActorLogic, type AnyActorRef, createActor, type InputFrom } from 'xstate';
import type { ActorKey } from '../../runtime/base/actor-key.ts';
import { messageOf, type Problem } from '../../runtime/base/error.ts';
import { type Random, seededRandom } from '../../runtime/base/random.ts';
import { ObserverIndex } from '../../runtime/interest/observer-index.ts';
import type { ChannelPorts } from '../../runtime/messaging/reliable-channel.ts';
import { deadAfterBeats, FailureDetector } from '../../runtime/placement/failure-detector.ts';
import { ReplicaStore } from '../../runtime/replication/replica-store.ts';
import type { GameModel } from '../../runtime/schema/model.ts';
import type { Role } from '../../runtime/schema/status.ts';
import type { Envelope } from '../../runtime/simulation/envelope.ts';
import type { Signal } from '../../runtime/simulation/signal.ts';
import { type PlacementChange, PlacementView } from '../../runtime/topology/placement-view.ts';
import type { Bus } from '../../transport/bus/bus.ts';
import { Courier } from '../../transport/bus/courier.ts';
import { subjects } from '../../transport/bus/subjects.ts';
import type { Clock } from '../../transport/clock/clock.ts';
import type { Journal } from '../../transport/store/journal.ts';
import type { Store } from '../../transport/store/store.ts';
import { FrameWriter } from '../../transport/wire/frame-writer.ts';
import { pack, unpack } from '../../transport/wire/pack.ts';
import type { ContainerWork } from '../container/container-work.ts';
import { Activator } from '../shared/activator.ts';
import type {
  CoordinatorRequest,
  Environment,
  HostContextOptions,
  HostOrder,
  Journals,
  MeshView,
  Messaging,
  Replication,
} from '../shared/host-context.ts';
import { MeshTime } from '../shared/mesh-time.ts';
import type { Meter } from '../shared/meter.ts';
import { StoreMonitor } from '../shared/store-monitor.ts';
import { StreamSubscriptions } from '../shared/stream-subscriptions.ts';
import type { Supervisor } from '../shared/supervisor.ts';
import { TickLoop } from '../shared/tick-loop.ts';
import { Topic } from '../shared/topic.ts';
import { RecentSenders } from './recent-senders.ts';

/** What all the actors of one host share: its adapters, and its knowledge of the mesh. */
export class HostServices implements Environment, Messaging, Journals, MeshView, Replication {
  readonly game: GameModel;
  readonly name: string;
  readonly roles: readonly Role[];
  readonly exclusive: boolean;
  readonly maxClients: number;
  readonly entropy: () => string;
  readonly supervisor: Supervisor;
  readonly store: Store;
  readonly bus: Bus;
  readonly clock: Clock;
  readonly meter: Meter;
  readonly id: string;
  readonly random: Random;
  readonly placement: PlacementView;
  readonly replicas: ReplicaStore;
  readonly frames = new FrameWriter();
  readonly observers: ObserverIndex;
  readonly detector: FailureDetector;
  readonly journals: StoreMonitor;
  readonly time: MeshTime;
  readonly loop: TickLoop;
  readonly activator: Activator;
  readonly subscriptions: StreamSubscriptions;
  readonly courier: Courier;
  /** The containers whose machines are in Running. The lease reconciler feeds it from those machines. */
  readonly running = new Map<ActorKey, ContainerWork>();
  readonly senders = new RecentSenders();
  /** An actor has started somewhere. */
  readonly up = this.topic<ActorKey>();
  readonly placementChanged = this.topic<PlacementChange>();
  /** A stream has been synced, or has told how its container is getting on. */
  readonly heard = this.topic<ActorKey>();
  /** This host's heartbeat would now say something that the coordinator waits for. */
  readonly news = this.topic<void>();
  /** What any actor's mail needs of its host. */
  readonly channelPorts = {
    now: (): number => this.clock.now(),
    tick: (): number => this.loop.tick,
    send: (to: ActorKey, signal: Signal): void => this.send(to, signal),
    activate: (key: ActorKey): void => this.activator.activate(key),
    exists: (key: ActorKey): boolean | undefined => this.activator.exists(key),
  } satisfies ChannelPorts<Envelope>;
  /** The host's actor, which the others are children of. */
  root: AnyActorRef | undefined;

  constructor(readonly options: HostContextOptions) {
    const { game, clock } = options;
    this.game = game;
    this.name = options.name;
    this.roles = options.roles;
    this.exclusive = options.exclusive;
    this.maxClients = options.maxClients;
    this.entropy = options.entropy;
    this.supervisor = options.supervisor;
    this.store = options.store;
    this.bus = options.bus;
    this.clock = clock;
    this.meter = options.meter;
    this.id = options.entropy().slice(0, 16);
    this.random = seededRandom(options.entropy());
    this.placement = new PlacementView(game.world);
    this.replicas = new ReplicaStore(game.world, (kind) => game.behaviours[kind].visibleTo !== undefined);
    this.observers = new ObserverIndex(this.replicas, this.frames);
    this.detector = new FailureDetector(this.id, options.exclusive ? 1 : deadAfterBeats);
    this.journals = new StoreMonitor(options.store, clock, this.id, (message) =>
      this.report('warn', `host/${options.name}`, message),
    );
    this.time = new MeshTime(clock);
    this.loop = new TickLoop(clock, this.time, game.world.tickRate);
    this.courier = new Courier(clock);
    this.activator = new Activator(this);
    this.subscriptions = new StreamSubscriptions(this);
  }

  publish(subject: string, message: unknown): void {
    this.bus.publish(subject, pack(message));
  }

  /** Anyone with the right to publish can put anything on a subject, and that must not end the process. */
  listen<T>(subject: string, receive: (message: T) => void): () => void {
    return this.bus.subscribe(subject, (bytes) => {
      try {
        receive(unpack(bytes) as T);
      } catch (error) {
        this.#failed(`A message on ${subject} could not be handled`, error);
      }
    });
  }

  /** Subscribes an actor to both of its subjects. */
  listenAs(key: ActorKey, receive: (signal: Signal) => void): () => void {
    const stops = [subjects.inbox(key), subjects.handover(key)].map((subject) => this.listen(subject, receive));
    return () => stops.forEach((stop) => stop());
  }

  isLocal(key: ActorKey): boolean {
    return this.running.get(key)?.isSuperseded === false;
  }

  send(to: ActorKey, signal: Signal): void {
    const isMail = signal.type === 'mail';
    if (isMail) this.senders.add(to, signal.from);
    // Other signals are rare, and some are for a container's next owner too.
    if ((isMail || signal.type === 'receipt' || signal.type === 'play') && this.isLocal(to))
      return this.courier.carry(this.running.get(to)!.receive, signal);
    if (isMail) this.activator.wake(to);
    const carriesEntity = isMail && signal.letters.some((envelope) => envelope.type === 'handover');
    this.publish(carriesEntity ? subjects.handover(to) : subjects.inbox(to), signal);
  }

  sweep(): void {
    this.activator.sweep();
    this.senders.sweep();
  }

  request(request: CoordinatorRequest): void {
    this.publish(subjects.coordinator, request);
  }

  order(host: string, order: HostOrder): void {
    this.publish(subjects.host(host), order);
  }

  report(level: Problem['level'], address: string, message: string, cause?: unknown): void {
    this.options.report({ level, address, message, cause });
  }

  /** Runs one part of the host's work, whose failure is no reason to leave the others undone. */
  guard(part: string, work: () => void): void {
    try {
      work();
    } catch (error) {
      this.#failed(`${part} failed, and the host goes on`, error);
    }
  }

  topic<T>(): Topic<T> {
    return new Topic((error) => this.#failed('A listener failed, and the host goes on', error));
  }

  journal(name: ActorKey): Journal {
    return this.journals.journal(name);
  }

  /**
   * A child that shares its parent's system, and so its inspector. XState's own `spawn` copies the parent's list
   * of children each time, which is quadratic in the thousands that a host can have. XState sends a child's
   * error on to its parent, which fails too unless it handles `ChildFailed`.
   */
  createChild<L extends AnyActorLogic>(logic: L, id: string, input: InputFrom<L>, parent = this.root): Actor<L> {
    const actor = createActor(logic as AnyActorLogic, { id, input, parent, clock: this.clock }) as Actor<L>;
    actor.subscribe({
      error: (error) => this.report('error', id, `Its state machine failed: ${messageOf(error)}`, error),
    });
    return actor;
  }

  #failed(what: string, error: unknown): void {
    this.report('error', `host/${this.name}`, `${what}: ${messageOf(error)}`, error);
  }
}
