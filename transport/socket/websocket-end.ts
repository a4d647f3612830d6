import type { Duplex } from 'node:stream';
import type { WebSocket } from 'ws';
import type { Socket, SocketListener } from './socket.ts';
import { TokenBucket } from './token-bucket.ts';

/**
 * The gateway limits messages. This limits every other byte that a client can send: pings, pongs, empty fragments,
 * and whatever follows a close. The burst has room for a message that is still arriving.
 */
const overhead = { burstBytes: 256 * 1024, bytesPerSecond: 4096, pingBytes: 1024 };
const maxHeaderBytes = 14;

export interface EndListener extends Pick<Socket, 'admitGuest'> {
  /** The socket has been ended for sending too much that was not a message. */
  flooded(): void;
  /** The socket has been ended because serving it threw. */
  failed(error: unknown): void;
}

/** The gateway's end of one WebSocket. Nothing that its client sends can cost more than this socket. */
export class WebSocketEnd implements Socket {
  readonly #overhead = new TokenBucket(overhead.burstBytes, overhead.bytesPerSecond);
  #isEnded = false;

  constructor(
    private readonly ws: WebSocket,
    stream: Duplex,
    private readonly owner: EndListener,
  ) {
    // ws closes the connection itself after a bad or oversized frame.
    ws.on('error', () => {});
    ws.on('ping', (data) => this.#charge(overhead.pingBytes) && ws.pong(data));
    stream.prependListener('data', (chunk: Buffer) => this.#charge(chunk.length));
  }

  get bufferedBytes(): number {
    return this.ws.bufferedAmount;
  }

  admitGuest(): boolean | Promise<boolean> {
    return this.owner.admitGuest();
  }

  listen(listener: SocketListener): void {
    const ws = this.ws;
    ws.on('message', (data) => {
      if (ws.readyState !== ws.OPEN) return;
      this.#overhead.giveBack((data as Buffer).length + maxHeaderBytes);
      this.guard(() => listener.message(data as Buffer));
    });
    ws.on('pong', () => ws.readyState === ws.OPEN && this.guard(() => listener.pong()));
    ws.on('close', () => this.guard(() => listener.closed()));
  }

  send(bytes: Uint8Array): void {
    this.ws.send(bytes);
  }

  ping(): void {
    this.#overhead.giveBack(maxHeaderBytes);
    this.ws.ping();
  }

  close(): void {
    this.ws.close();
  }

  /** Runs something on this socket's behalf, and ends the socket if that throws. */
  guard(serve: () => void): void {
    try {
      serve();
    } catch (error) {
      this.ws.terminate();
      this.owner.failed(error);
    }
  }

  #charge(bytes: number): boolean {
    if (this.#isEnded) return false;
    if (this.#overhead.take(bytes, performance.now())) return true;
    this.#isEnded = true;
    if (this.ws.readyState === this.ws.OPEN) this.owner.flooded();
    this.ws.terminate();
    return false;
  }
}
