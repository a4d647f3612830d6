import { type Actor, type AnyActorLogic, type AnyActorRef, createActor, type InputFrom } from 'xstate';
import { messageOf, type Problem } from '../../runtime/error.ts';
import { Audience } from '../../runtime/interest/audience.ts';
import type { Row } from '../../runtime/ledger/ledger.ts';
import type { ActorKey } from '../../runtime/mail/actor-key.ts';
import type { PostPorts } from '../../runtime/mail/post.ts';
import type { Signal } from '../../runtime/mail/signal.ts';
import type { Return } from '../../runtime/placement/planner.ts';
import { deadAfterBeats, type Role, Roster } from '../../runtime/placement/roster.ts';
import { type Random, seededRandom } from '../../runtime/random.ts';
import { Scene } from '../../runtime/replication/scene.ts';
import { Atlas, type AtlasChange } from '../../runtime/space/atlas.ts';
import type { GameModel } from '../../runtime/world/model.ts';
import type { Bus } from '../../transport/bus/bus.ts';
import { Courier } from '../../transport/bus/courier.ts';
import { subjects } from '../../transport/bus/subjects.ts';
import type { Clock } from '../../transport/clock/clock.ts';
import type { Journal } from '../../transport/store/journal.ts';
import type { Store } from '../../transport/store/store.ts';
import { FrameWriter } from '../../transport/wire/frame-writer.ts';
import { pack, unpack } from '../../transport/wire/pack.ts';
import { Cadence } from './cadence.ts';
import { Directory } from './directory.ts';
import { MeshTime } from './mesh-time.ts';
import type { Meter } from './meter.ts';
import { StoreMonitor } from './store-monitor.ts';
import type { Supervisor } from './supervisor.ts';
import { TickLoop } from './tick-loop.ts';
import { Topic } from './topic.ts';
import { Watches } from './watches.ts';

export interface StationOptions {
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
  readonly report: (problem: Problem) => void;
  readonly meter: Meter;
  readonly supervisor: Supervisor;
}

/** The coordinator's committed rows. Changes are numbered within its generation; `full` starts a copy afresh. */
export interface ChartUpdate {
  readonly generation: number;
  readonly number: number;
  readonly full: boolean;
  readonly rows: readonly Row[];
}

export type CoordinatorRequest =
  | { readonly type: 'wake'; readonly key: ActorKey }
  | { readonly type: 'chart'; readonly host: string }
  | { readonly type: 'return'; readonly host: string; readonly returned: Return };

export type HostOrder =
  | { readonly type: 'chart'; readonly update: ChartUpdate }
  | { readonly type: 'rouse' | 'retire'; readonly key: ActorKey };

export interface ChildFailed {
  readonly type: 'xstate.error.actor.*';
  readonly error: unknown;
}

/** What all the actors of one host share: its adapters, and its knowledge of the mesh. */
export class Station {
  readonly options: StationOptions;
  readonly game: GameModel;
  readonly bus: Bus;
  readonly clock: Clock;
  readonly meter: Meter;
  readonly id: string;
  readonly random: Random;
  readonly atlas: Atlas;
  readonly scene: Scene;
  readonly frames = new FrameWriter();
  readonly audience: Audience;
  readonly roster: Roster;
  readonly journals: StoreMonitor;
  readonly time: MeshTime;
  readonly loop: TickLoop;
  readonly cadence: Cadence;
  readonly directory: Directory;
  readonly watches: Watches;
  readonly courier: Courier;
  /** The containers that run here under their latest leases, and so need no bus to be reached. */
  readonly residents = new Map<ActorKey, (signal: Signal) => void>();
  /** An actor has started somewhere. */
  readonly up = this.topic<ActorKey>();
  readonly charted = this.topic<AtlasChange>();
  /** A stream has been synced, or has told how its container is getting on. */
  readonly heard = this.topic<ActorKey>();
  /** This host's heartbeat would now say something that the coordinator waits for. */
  readonly news = this.topic<void>();
  /** What any actor's mail needs of its host. */
  readonly postPorts = {
    now: (): number => this.clock.now(),
    tick: (): number => this.loop.tick,
    send: (to: ActorKey, signal: Signal): void => this.send(to, signal),
    rouse: (key: ActorKey): void => this.directory.rouse(key),
    exists: (key: ActorKey): boolean | undefined => this.directory.exists(key),
  } satisfies PostPorts;
  /** The host's actor, which the others are children of. */
  root: AnyActorRef | undefined;

  constructor(options: StationOptions) {
    const { game, clock } = options;
    this.options = options;
    this.game = game;
    this.bus = options.bus;
    this.clock = clock;
    this.meter = options.meter;
    this.id = options.entropy().slice(0, 16);
    this.random = seededRandom(options.entropy());
    this.atlas = new Atlas(game.world);
    this.scene = new Scene(game.world, (kind) => game.behaviours[kind].visibleTo !== undefined);
    this.audience = new Audience(this.scene, this.frames);
    this.roster = new Roster(this.id, options.exclusive ? 1 : deadAfterBeats);
    this.journals = new StoreMonitor(options.store, clock, this.id, (message) =>
      this.report('warn', `host/${options.name}`, message),
    );
    this.time = new MeshTime(clock);
    this.loop = new TickLoop(clock, this.time, game.world.tickRate);
    this.cadence = new Cadence(game.world.tickRate);
    this.courier = new Courier(clock);
    this.directory = new Directory(this);
    this.watches = new Watches(this);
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
        this.report(
          'error',
          `host/${this.options.name}`,
          `A message on ${subject} could not be handled: ${messageOf(error)}`,
          error,
        );
      }
    });
  }

  /** Subscribes an actor to both of its subjects. */
  listenAs(key: ActorKey, receive: (signal: Signal) => void): () => void {
    const stops = [subjects.inbox(key), subjects.handover(key)].map((subject) => this.listen(subject, receive));
    return () => {
      for (const stop of stops) stop();
    };
  }

  send(to: ActorKey, signal: Signal): void {
    const isMail = signal.type === 'mail';
    // Other signals are rare, and some are for a container's next owner too.
    const resident = (isMail || signal.type === 'receipt' || signal.type === 'play') && this.residents.get(to);
    if (resident) return this.courier.carry(resident, signal);
    if (isMail) this.directory.wake(to);
    const carriesEntity = isMail && signal.letters.some((letter) => letter.type === 'handover');
    this.publish(carriesEntity ? subjects.handover(to) : subjects.inbox(to), signal);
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
      this.#failed(part, error);
    }
  }

  topic<T>(): Topic<T> {
    return new Topic((error) => this.#failed('A listener', error));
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

  #failed(part: string, error: unknown): void {
    this.report(
      'error',
      `host/${this.options.name}`,
      `${part} failed, and the host goes on: ${messageOf(error)}`,
      error,
    );
  }
}
