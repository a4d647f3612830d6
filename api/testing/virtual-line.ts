import type { Line, LineListener } from '../../client/platform.ts';
import type { Clock } from '../../transport/clock/clock.ts';
import type { KillableProcess } from '../../transport/process/killable-process.ts';
import type { Socket, SocketListener } from '../../transport/socket/socket.ts';

/** A WebSocket between a client and a gateway, in memory. It is ordered and loses nothing until it closes. */
export class VirtualLine implements Line {
  readonly socket: Socket;
  /** Called with everything that the gateway sends. */
  tap: ((bytes: Uint8Array) => void) | undefined;
  /** What the line carries each way. */
  bytesPerSecond = Infinity;
  readonly #forget: () => void;
  #gateway: SocketListener | undefined;
  /** What the client has not read, while it is not reading. */
  #unread: (() => void)[] | undefined;
  /** When all that has been sent each way will have gone. */
  readonly #freeAt = { up: 0, down: 0 };
  #isCut = false;
  #isClosed = false;

  constructor(
    private readonly clock: Clock,
    private readonly client: LineListener,
    private readonly process: KillableProcess,
    private readonly latencyMs: number,
  ) {
    this.#forget = process.onKill(() => this.close());
    this.socket = {
      bufferedBytes: 0,
      admitGuest: () => true,
      listen: (listener) => {
        this.#gateway = listener;
        this.#down(() => client.opened());
      },
      send: (bytes) => {
        this.tap?.(bytes);
        this.#down(() => client.message(bytes), bytes.length);
      },
      ping: () => this.#down(() => this.#up((gateway) => gateway.pong())),
      close: () => this.close(),
    };
  }

  send(bytes: Uint8Array): void {
    this.#up((gateway) => gateway.message(bytes), bytes.length);
  }

  close(): void {
    this.#down(() => this.client.closed());
    this.#up((gateway) => gateway.closed());
    this.#isClosed = true;
    this.#forget();
  }

  /** The client stops reading. */
  pause(): void {
    this.#unread ??= [];
  }

  resume(): void {
    const unread = this.#unread ?? [];
    this.#unread = undefined;
    for (const read of unread) read();
  }

  /** The client finds the line dead, and the gateway hears nothing: the socket is half open until `close`. */
  cut(): void {
    this.#isCut = true;
    this.#later(() => this.client.closed());
  }

  /** Lets the gateway find out, late, that a cut line is closed. */
  reap(): void {
    this.#isCut = this.#isClosed = false;
    this.#up((gateway) => gateway.closed());
    this.#isClosed = true;
  }

  #down(read: () => void, bytes = 0): void {
    if (!this.#isCut && !this.#isClosed)
      this.#later(() => (this.#unread ? this.#unread.push(read) : read()), this.#queueMs('down', bytes));
  }

  #up(tell: (gateway: SocketListener) => void, bytes = 0): void {
    if (!this.#isCut && !this.#isClosed)
      this.#later(() => this.process.enter(() => this.#gateway && tell(this.#gateway)), this.#queueMs('up', bytes));
  }

  #queueMs(way: 'up' | 'down', bytes: number): number {
    const now = this.clock.now();
    this.#freeAt[way] = Math.max(now, this.#freeAt[way]) + (1000 * bytes) / this.bytesPerSecond;
    return this.#freeAt[way] - now;
  }

  #later(run: () => void, queueMs = 0): void {
    if (this.latencyMs + queueMs > 0) this.clock.setTimeout(run, this.latencyMs + queueMs);
    else this.clock.soon(run);
  }
}
