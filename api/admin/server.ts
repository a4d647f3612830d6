import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type IncomingMessage, type RequestListener, type ServerResponse } from 'node:http';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import type { Duplex } from 'node:stream';
import { messageOf } from '../../runtime/base/error.ts';
import { formatOf, maxRequestBytes } from '../../transport/admin/encoding.ts';
import { type Refusal, refuseStranger, refuseToken } from '../../transport/admin/guard.ts';
import { answer, type Line } from '../../transport/admin/line.ts';
import { refuseUpgrade } from '../../transport/socket/websocket-server.ts';
import { serveFiles } from '../host/files.ts';
import { listen } from '../host/listen.ts';
import type { AdminOptions } from '../host/options.ts';
import { Metrics } from './metrics.ts';
import { AdminSockets } from './sockets.ts';

export interface AdminAccess {
  readonly url: string;
  readonly token: string;
  /** Has the token in its fragment, which a browser sends to no server. */
  readonly consoleUrl: string;
}

export interface AdminServer {
  readonly access: AdminAccess;
  close(): Promise<void>;
}

/** The hosts behind an admin port. */
export interface AdminTarget {
  readonly line: Line;
  /** For each host, why it should be sent no players, if there is a reason. */
  unreadiness(): (string | undefined)[];
  metrics(): Promise<string>;
}

const maxConnections = 256;
/** For the answers that are being written when the host stops. */
const closeGraceMs = 200;

const safetyHeaders = new Map([
  [
    'content-security-policy',
    "default-src 'self'; img-src 'self' data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
  ],
  ['x-content-type-options', 'nosniff'],
  ['referrer-policy', 'no-referrer'],
  ['cache-control', 'no-store'],
]);

const consoleFolder = join(dirname(createRequire(import.meta.url).resolve('seamline/package.json')), 'dist', 'console');

const urlOf = ({ url = '/' }: IncomingMessage): URL => new URL(`http://admin${url.startsWith('/') ? url : '/'}`);

const say = (response: ServerResponse, { status, text }: Refusal): void =>
  void response.writeHead(status, { 'content-type': 'text/plain; charset=utf-8' }).end(`${text}\n`);

/** Keeps just enough of an oversized body for it to be refused. */
async function bodyOf(request: IncomingMessage): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let length = 0;
  for await (const chunk of request as AsyncIterable<Buffer>) {
    if (length <= maxRequestBytes) chunks.push(chunk);
    length += chunk.length;
  }
  return Buffer.concat(chunks);
}

function readinessOf(reasons: readonly (string | undefined)[]): Refusal {
  return reasons.includes(undefined) ? { status: 200, text: 'Ready' } : { status: 503, text: reasons[0] ?? 'Stopped' };
}

/** The admin side: a server of its own, so that nothing on the players' port leads here. */
export async function serveAdmin(given: AdminOptions | boolean, hosts: AdminTarget): Promise<AdminServer> {
  const { line } = hosts;
  const options = typeof given === 'object' ? given : {};
  const { port = 0, bind = '127.0.0.1', token = randomBytes(24).toString('base64url'), hostnames = [] } = options;
  const sockets = new AdminSockets(line);
  // Loaded when it is first wanted, which on most hosts is never.
  let serveConsole: Promise<RequestListener> | undefined;

  async function route(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const { pathname } = urlOf(request);
    response.setHeaders(safetyHeaders);
    const isGuarded = pathname === '/ask' || pathname === '/metrics';
    const refusal = refuseStranger(request, hostnames) ?? (isGuarded ? refuseToken(request, token) : undefined);
    if (refusal) return say(response, refusal);
    if (pathname === '/healthz') return say(response, { status: 200, text: 'Alive' });
    if (pathname === '/readyz') return say(response, readinessOf(hosts.unreadiness()));
    if (pathname === '/metrics') {
      const text = await hosts.metrics();
      return void response.writeHead(200, { 'content-type': Metrics.contentType }).end(text);
    }
    if (pathname !== '/ask') {
      const text = 'The admin side has the console at /, and /ask, /metrics, /healthz and /readyz.';
      return (await (serveConsole ??= serveFiles(consoleFolder, text)))(request, response);
    }
    if (request.method !== 'POST') return say(response, { status: 405, text: 'POST the request to /ask.' });
    const reply = await answer(await bodyOf(request), line.ask);
    response.writeHead(200, { 'content-type': `application/${formatOf(reply)}` }).end(reply);
  }

  const server = createServer((request, response) => {
    route(request, response).catch((error: unknown) => say(response, { status: 500, text: messageOf(error) }));
  });
  server.maxConnections = maxConnections;
  server.on('upgrade', (request: IncomingMessage, stream: Duplex, head: Buffer) => {
    const url = urlOf(request);
    const refusal =
      refuseStranger(request, hostnames) ??
      refuseToken(request, token, url.searchParams.get('token')) ??
      sockets.upgrade(request, stream, head, url);
    if (refusal) refuseUpgrade(stream, refusal.status, `${refusal.text}\n`);
  });

  const url = (await listen(server, port, bind)).replace('//0.0.0.0:', '//127.0.0.1:').replace('//[::]:', '//[::1]:');
  return {
    access: { url, token, consoleUrl: `${url}/#token=${encodeURIComponent(token)}` },
    async close() {
      sockets.close();
      const timer = setTimeout(() => server.closeAllConnections(), closeGraceMs);
      await once(server.close(), 'close');
      clearTimeout(timer);
    },
  };
}
