import type { Problem } from '../error.ts';
import type { ActorKey } from '../mail/actor-key.ts';
import type { PostPorts } from '../mail/post.ts';
import type { Signal } from '../mail/signal.ts';
import type { MeshEvent } from '../mesh-event.ts';
import type { LinkActor, LinkSetup } from '../portal/live-link.ts';
import type { Scene } from '../replication/scene.ts';
import type { Atlas } from '../space/atlas.ts';

/** The streams that someone needs, each with whether to keep its container loaded. */
export type Wanted = Map<ActorKey, boolean>;

/** All that a container's simulation has of the world outside it. `tick` is the host's latest. */
export interface ContainerPorts extends PostPorts {
  /** The host's name. */
  readonly host: string;
  readonly atlas: Atlas;
  readonly scene: Scene;
  send(to: ActorKey, signal: Signal): void;
  /** Whether the container's stream is current and its host alive. */
  isHeard(key: ActorKey): boolean;
  /** In milliseconds, and finer than a tick. */
  meshTime(): number;
  commitsFlow(): boolean;
  /** Handovers that can wait should, to go with others on a later tick. */
  isGathering(): boolean;
  /** Whether this container is being moved to another host. */
  isMoving(): boolean;
  watch(wanted: Wanted): void;
  startLink(setup: LinkSetup): LinkActor;
  /** Called once a task is committed. */
  startTask(key: string): void;
  announce(name: string, payload: unknown): void;
  observe(event: MeshEvent): void;
  report(problem: Problem): void;
}
