import { type IncomingMessage, type Server, STATUS_CODES } from 'node:http';
import type { Duplex } from 'node:stream';
import { WebSocketServer } from 'ws';
import { messageOf, type Problem, quote } from '../../runtime/base/error.ts';
import { maxClientMessageBytes } from '../wire/play-protocol.ts';
import { AddressLimits, type AddressSettings, type Allowances } from './address-limits.ts';
import { clientAddressOf, networksOf } from './client-address.ts';
import type { Socket } from './socket.ts';
import { WebSocketEnd } from './websocket-end.ts';

export interface WebSocketOptions extends AddressSettings {
  readonly path: string;
  /** Pages that may connect besides those of the server's own host, or `['*']` for all. */
  readonly origins: readonly string[];
  /** The addresses and networks whose `X-Forwarded-For` is believed, and which have no limits of their own. */
  readonly trustProxy: readonly string[];
  /** Limits that are shared with other gateways. Without them it counts for itself. */
  readonly limits?: Allowances;
  readonly accept: (socket: Socket) => void;
  /** Told of each connection that is turned away or ended here. */
  readonly closed: (reason: 'Origin' | 'RateLimited' | 'ServerError') => void;
  readonly report: (problem: Problem) => void;
}

/** How long a client that is not reading has to take the reason for its closing. */
const closeGraceMs = 60_000;

/** Programs send no Origin. Browsers always do, and a page cannot forge it. */
function isWelcome({ headers }: IncomingMessage, origins: readonly string[]): boolean {
  const { origin, host } = headers;
  if (origin === undefined || origins.includes('*') || origins.includes(origin)) return true;
  return URL.canParse(origin) && new URL(origin).host === host;
}

export function refuseUpgrade(stream: Duplex, status: number, body = ''): void {
  const reply = `HTTP/1.1 ${status} ${STATUS_CODES[status]}\r\nConnection: close\r\n\r\n${body}`;
  stream.on('error', () => {}).end(reply, () => stream.destroy());
}

/** Takes the WebSocket requests for one path, and leaves the others to the server's other listeners. */
export function serveWebSockets(server: Server, options: WebSocketOptions): () => void {
  const { path, origins, accept, closed, report } = options;
  const trusted = networksOf(options.trustProxy);
  const limits = options.limits ?? new AddressLimits(options, () => performance.now());
  const settings = {
    noServer: true,
    maxPayload: maxClientMessageBytes,
    perMessageDeflate: false,
    autoPong: false,
    closeTimeout: closeGraceMs,
  };
  const sockets = new WebSocketServer(settings);
  const warn = (message: string): void => report({ level: 'warn', address: 'mesh', message });
  const overLimit = (address: string, setting: keyof AddressSettings): false => {
    warn(
      `${address} has reached ${setting}, which is ${options[setting]}. If it is your proxy or your load test, add it to trustProxy.`,
    );
    return false;
  };
  const admit = async (request: IncomingMessage, stream: Duplex, head: Buffer): Promise<void> => {
    const address = clientAddressOf(request, trusted);
    if (address !== undefined) {
      // The client may hang up while the limits are asked.
      const gone = new Promise((resolve) => stream.on('error', () => {}).once('close', resolve));
      const disconnect = (await limits.connect(address)) ?? overLimit(address, 'connectionsPerAddress');
      if (!disconnect) {
        closed('RateLimited');
        return refuseUpgrade(stream, 429);
      }
      void gone.then(disconnect);
    }
    sockets.handleUpgrade(request, stream, head, (ws) => {
      const end = new WebSocketEnd(ws, stream, {
        admitGuest: async () =>
          address === undefined || (await limits.admitGuest(address)) || overLimit(address, 'guestsPerAddress'),
        flooded: () => closed('RateLimited'),
        failed: (cause) => {
          closed('ServerError');
          const message = `A socket was closed, because serving it failed: ${messageOf(cause)}`;
          report({ level: 'error', address: 'mesh', message, cause });
        },
      });
      end.guard(() => accept(end));
    });
  };
  const upgrade = (request: IncomingMessage, stream: Duplex, head: Buffer): void => {
    if (request.url?.split('?')[0] !== path) {
      if (server.listenerCount('upgrade') === 1) refuseUpgrade(stream, 404);
    } else if (isWelcome(request, origins)) {
      void admit(request, stream, head);
    } else {
      closed('Origin');
      warn(`A page at ${quote(request.headers.origin)} was refused. If it is yours, add it to origins.`);
      refuseUpgrade(stream, 403);
    }
  };
  server.on('upgrade', upgrade);
  return () => {
    server.off('upgrade', upgrade);
    for (const ws of sockets.clients) ws.terminate();
    sockets.close();
  };
}
