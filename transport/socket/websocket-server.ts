import type { IncomingMessage, Server } from 'node:http';
import type { Duplex } from 'node:stream';
import { type WebSocket, WebSocketServer } from 'ws';
import { maxClientMessageBytes } from '../wire/play-protocol.ts';
import type { Socket, SocketListener } from './socket.ts';

export interface WebSocketOptions {
  readonly path: string;
  /** Pages that may connect besides those of the server's own host, or `['*']` for all. */
  readonly origins: readonly string[];
  readonly accept: (socket: Socket) => void;
  readonly refusedOrigin: (origin: string) => void;
}

/** How long a client that is not reading has to take the reason for its closing. */
const closeGraceMs = 60_000;

/** Programs send no Origin. Browsers always do, and a page cannot forge it. */
function isWelcome({ headers }: IncomingMessage, origins: readonly string[]): boolean {
  const { origin, host } = headers;
  if (origin === undefined || origins.includes('*') || origins.includes(origin)) return true;
  return URL.canParse(origin) && new URL(origin).host === host;
}

class WebSocketEnd implements Socket {
  readonly #ws: WebSocket;

  constructor(ws: WebSocket) {
    this.#ws = ws;
    // ws closes the connection itself after a bad or oversized frame.
    ws.on('error', () => {});
  }

  get bufferedBytes(): number {
    return this.#ws.bufferedAmount;
  }

  listen(listener: SocketListener): void {
    this.#ws.on('message', (data) => listener.message((data as Buffer).toString()));
    this.#ws.on('pong', () => listener.pong());
    this.#ws.on('close', () => listener.closed());
  }

  send(bytes: Uint8Array): void {
    this.#ws.send(bytes);
  }

  ping(): void {
    this.#ws.ping();
  }

  close(): void {
    this.#ws.close();
  }
}

/** Takes the WebSocket requests for one path, and leaves the others to the server's other listeners. */
export function serveWebSockets(
  server: Server,
  { path, origins, accept, refusedOrigin }: WebSocketOptions,
): () => void {
  const settings = {
    noServer: true,
    maxPayload: maxClientMessageBytes,
    perMessageDeflate: false,
    closeTimeout: closeGraceMs,
  };
  const sockets = new WebSocketServer(settings);
  const refuse = (stream: Duplex, status: string): void => {
    stream.on('error', () => {});
    stream.end(`HTTP/1.1 ${status}\r\nConnection: close\r\n\r\n`, () => stream.destroy());
  };
  const upgrade = (request: IncomingMessage, stream: Duplex, head: Buffer): void => {
    if (request.url?.split('?')[0] !== path) {
      if (server.listenerCount('upgrade') === 1) refuse(stream, '404 Not Found');
    } else if (isWelcome(request, origins)) {
      sockets.handleUpgrade(request, stream, head, (ws) => accept(new WebSocketEnd(ws)));
    } else {
      refusedOrigin(request.headers.origin!);
      refuse(stream, '403 Forbidden');
    }
  };
  server.on('upgrade', upgrade);
  return () => {
    server.off('upgrade', upgrade);
    for (const ws of sockets.clients) ws.terminate();
    sockets.close();
  };
}
