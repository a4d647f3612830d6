import type { ActorKey } from '../base/actor-key.ts';
import type { Problem } from '../base/error.ts';
import type { ChannelPorts } from '../messaging/channel-ports.ts';
import type { ReplicaStore } from '../replication/replica-store.ts';
import type { MeshEvent } from '../schema/mesh-event.ts';
import type { PlacementView } from '../topology/placement-view.ts';
import type { Envelope } from './envelope.ts';
import type { Whereabouts } from './locator.ts';
import type { Interest, Signal } from './signal.ts';

/** The streams that someone needs, each with whether to keep its container loaded. */
export type Wanted = Map<ActorKey, boolean>;

/** Measures handlers while `isOn`. `end` takes what `begin` gave. */
export interface HandlerTimer {
  readonly isOn: boolean;
  begin(): number;
  end(kind: string, handler: string, began: number): void;
}

/** All that a container's simulation has of the world outside it. `tick` is the host's latest. */
export interface ContainerPorts extends ChannelPorts<Envelope> {
  /** The host's name. */
  readonly host: string;
  readonly placement: PlacementView;
  readonly replicas: ReplicaStore;
  readonly profiler: HandlerTimer;
  readonly send: (to: ActorKey, signal: Signal) => void;
  /** Whether the container's stream is current and its host alive. */
  isHeard(key: ActorKey): boolean;
  /** In milliseconds, and finer than a tick. */
  meshTime(): number;
  /** In milliseconds, for timing work. */
  stopwatch(): number;
  commitsFlow(): boolean;
  /** Commits without waiting for the end of a tick. */
  hurry(): void;
  /** Whether this container is being moved to another host. */
  isMoving(): boolean;
  watch(wanted: Wanted): void;
  /** The other containers of endless land that are to run, for the sake of the pawns here. */
  keepRunning(wanted: Wanted): void;
  /** The most that any watcher wants of this container. */
  interest(): Interest;
  /** Asks the mesh where an entity is. `done` is called later, with nothing if no answer came. */
  locate(id: string, done: (answer: Whereabouts | undefined) => void): void;
  /** Called once a task is committed. */
  startTask(key: string): void;
  announce(name: string, payload: unknown): void;
  observe(event: MeshEvent): void;
  report(problem: Problem): void;
}
