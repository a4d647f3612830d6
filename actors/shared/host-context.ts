import type { Actor, AnyActorLogic, AnyActorRef, InputFrom } from 'xstate';
import type { ActorKey } from '../../runtime/base/actor-key.ts';
import type { Problem } from '../../runtime/base/error.ts';
import type { Random } from '../../runtime/base/random.ts';
import type { Row } from '../../runtime/durable/ledger.ts';
import type { ObserverIndex } from '../../runtime/interest/observer-index.ts';
import type { ChannelPorts } from '../../runtime/messaging/reliable-channel.ts';
import type { FailureDetector } from '../../runtime/placement/failure-detector.ts';
import type { Costs, Return } from '../../runtime/placement/planner.ts';
import type { ReplicaStore } from '../../runtime/replication/replica-store.ts';
import type { GameModel } from '../../runtime/schema/model.ts';
import type { Role } from '../../runtime/schema/status.ts';
import type { Envelope } from '../../runtime/simulation/envelope.ts';
import type { Signal } from '../../runtime/simulation/signal.ts';
import type { PlacementChange, PlacementView } from '../../runtime/topology/placement-view.ts';
import type { Bus } from '../../transport/bus/bus.ts';
import type { Courier } from '../../transport/bus/courier.ts';
import type { Clock } from '../../transport/clock/clock.ts';
import type { Journal } from '../../transport/store/journal.ts';
import type { Store } from '../../transport/store/store.ts';
import type { FrameWriter } from '../../transport/wire/frame-writer.ts';
import type { Activator } from './activator.ts';
import type { MeshTime } from './mesh-time.ts';
import type { Meter } from './meter.ts';
import type { StoreMonitor } from './store-monitor.ts';
import type { StreamSubscriptions } from './stream-subscriptions.ts';
import type { Supervisor } from './supervisor.ts';
import type { TickLoop } from './tick-loop.ts';
import type { Topic } from './topic.ts';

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
  readonly report: (problem: Problem) => void;
  readonly meter: Meter;
  readonly supervisor: Supervisor;
}

/** The coordinator's committed rows. Changes are numbered within its generation; `full` starts a copy afresh. */
export interface PlacementUpdate {
  readonly generation: number;
  readonly number: number;
  readonly full: boolean;
  readonly rows: readonly Row[];
}

export type CoordinatorRequest =
  | { readonly type: 'wake'; readonly key: ActorKey }
  | { readonly type: 'chart'; readonly host: string }
  | { readonly type: 'costs'; readonly host: string; readonly costs: Costs }
  | { readonly type: 'return'; readonly host: string; readonly returned: Return };

export type HostOrder =
  | { readonly type: 'chart'; readonly update: PlacementUpdate }
  | { readonly type: 'rouse' | 'retire'; readonly key: ActorKey };

export interface ChildFailed {
  readonly type: 'xstate.error.actor.*';
  readonly error: unknown;
}

/** The host's settings, a clock, a log, and a way to start children. Each class picks the few members that it uses. */
export interface Environment extends Omit<HostContextOptions, 'bus' | 'report'> {
  readonly options: HostContextOptions;
  /** New with each start of a host. */
  readonly id: string;
  readonly random: Random;
  report(level: Problem['level'], address: string, message: string, cause?: unknown): void;
  guard(part: string, work: () => void): void;
  topic<T>(): Topic<T>;
  createChild<L extends AnyActorLogic>(logic: L, id: string, input: InputFrom<L>, parent?: AnyActorRef): Actor<L>;
}

/** Sending to other actors and hosts, and hearing from them. */
export interface Messaging {
  readonly bus: Bus;
  readonly courier: Courier;
  readonly activator: Activator;
  readonly channelPorts: ChannelPorts<Envelope> & { readonly send: (to: ActorKey, signal: Signal) => void };
  /** Whether the container runs here under its latest lease, and so needs no bus to be reached. */
  isLocal(key: ActorKey): boolean;
  publish(subject: string, message: unknown): void;
  listen<T>(subject: string, receive: (message: T) => void): () => void;
  listenAs(key: ActorKey, receive: (signal: Signal) => void): () => void;
  send(to: ActorKey, signal: Signal): void;
  request(request: CoordinatorRequest): void;
  order(host: string, order: HostOrder): void;
}

export interface Journals {
  readonly journals: StoreMonitor;
  journal(name: ActorKey): Journal;
}

/** What this host knows of the mesh: who is up, who runs what, and the time. */
export interface MeshView {
  readonly placement: PlacementView;
  readonly detector: FailureDetector;
  readonly time: MeshTime;
  readonly loop: TickLoop;
  readonly up: Topic<ActorKey>;
  readonly placementChanged: Topic<PlacementChange>;
  readonly news: Topic<void>;
}

/** This host's copies of the containers that it subscribes to. */
export interface Replication {
  readonly replicas: ReplicaStore;
  readonly subscriptions: StreamSubscriptions;
  readonly heard: Topic<ActorKey>;
  readonly frames: FrameWriter;
  readonly observers: ObserverIndex;
}
