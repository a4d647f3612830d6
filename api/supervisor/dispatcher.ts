import type { Socket } from 'node:net';
import type { Child } from './child.ts';
import { takesPlayers } from './protocol.ts';

/** Connections that may wait for a host. Past this the oldest is closed, and its client tries again. */
const maxWaiting = 4096;
/** How long a connection waits for one host before the next is invited too. */
const patienceMs = 100;

/**
 * Deals the connections of the players' port out to the hosts, in turn. It passes on the socket itself, so no frame
 * goes through the supervisor. `node:cluster` would strand a connection on a host that is frozen, and give up the port
 * whenever no host is running.
 */
export class Dispatcher {
  readonly #waiting: Socket[] = [];
  readonly #invited = new Set<Child>();
  #timer: NodeJS.Timeout | undefined;
  #turn = 0;

  constructor(private readonly children: ReadonlySet<Child>) {}

  /** The socket must not have been read from. */
  accept(socket: Socket): void {
    if (this.#waiting.push(socket.on('error', () => {})) > maxWaiting) this.#waiting.shift()!.destroy();
    this.#invite();
  }

  close(): void {
    clearTimeout(this.#timer);
    for (const socket of this.#waiting.splice(0)) socket.destroy();
  }

  #invite(): void {
    clearTimeout(this.#timer);
    if (this.#waiting.length === 0) return;
    this.#timer = setTimeout(() => this.#invite(), patienceMs);
    const willing = [...this.children].filter(({ pulse }) => takesPlayers(pulse));
    const serving = willing.filter(({ pulse }) => pulse.state === 'Serving');
    const free = (serving.length > 0 ? serving : willing).filter((child) => !this.#invited.has(child));
    if (free.length > 0) void this.#feed(free[this.#turn++ % free.length]);
  }

  /** A socket that has been sent cannot be taken back, so a host gets one only when it has just shown that it is awake. */
  async #feed(child: Child): Promise<void> {
    this.#invited.add(child);
    const isServing = await child.channels.control.call<boolean>('isServing').catch(() => false);
    while (isServing && takesPlayers(child.pulse) && this.#waiting.length > 0) {
      const socket = this.#waiting.shift()!;
      if (!(await child.hand(socket))) {
        this.accept(socket);
        break;
      }
      // This closes only the supervisor's own descriptor.
      socket.destroy();
    }
    this.#invited.delete(child);
  }
}
