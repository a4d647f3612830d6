import { randomBytes } from 'node:crypto';
import { HostNode } from '../../actors/host/host.ts';
import type { Meter } from '../../actors/host/meter.ts';
import { type Problem, SeamlineError } from '../../runtime/error.ts';
import type { Role } from '../../runtime/placement/roster.ts';
import type { GameModel } from '../../runtime/world/model.ts';
import type { AskOptions } from '../../runtime/world/protocol.ts';
import { systemClock } from '../../transport/clock/system-clock.ts';
import type { Socket } from '../../transport/socket/socket.ts';
import type { Backend } from './backend.ts';

export interface LocalHostSettings {
  readonly roles: readonly Role[];
  readonly maxClients: number;
  readonly report: (problem: Problem) => void;
  readonly meter: Meter;
}

/** The hosts of this process, on one back end. There is one, except under `seamline dev`. */
export class LocalHosts {
  readonly #backend: Backend;
  readonly #settings: LocalHostSettings;
  /** Each with the promise that it has stopped and let go of its bus. */
  readonly #nodes = new Map<HostNode, Promise<void>>();
  #turn = 0;

  constructor(backend: Backend, settings: LocalHostSettings) {
    this.#backend = backend;
    this.#settings = settings;
  }

  get nodes(): HostNode[] {
    return [...this.#nodes.keys()];
  }

  /** Resolves once the host is serving. */
  async add(game: GameModel, name: string): Promise<HostNode> {
    const { store, exclusive } = this.#backend;
    const bus = await this.#backend.connect();
    const entropy = (): string => randomBytes(16).toString('hex');
    const node = new HostNode({ ...this.#settings, game, name, bus, store, exclusive, entropy, clock: systemClock });
    this.#nodes.set(
      node,
      node.stopped.then(async () => {
        // Its last heartbeat is still in the bus.
        await new Promise<void>((resolve) => systemClock.soon(resolve));
        await bus.close();
        this.#nodes.delete(node);
      }),
    );
    await node.ready;
    return node;
  }

  /** Gives a client's socket to the next host that is serving. */
  accept(socket: Socket): void {
    const serving = this.#serving();
    if (serving.length > 0) serving[this.#turn++ % serving.length].work.gateway.accept(socket);
    else socket.close();
  }

  async ask(to: string, name: string, payload?: unknown, options?: AskOptions): Promise<unknown> {
    const [node] = this.#serving();
    if (!node) throw new SeamlineError('Stopped', 'The host is not serving.');
    return node.asker.ask(to, name, payload, options);
  }

  async drain(): Promise<void> {
    for (const node of this.nodes) void node.drain();
    await Promise.all(this.#nodes.values());
  }

  #serving(): HostNode[] {
    return this.nodes.filter(({ work }) => work.state === 'Serving');
  }
}
