import { createServer, type RequestListener } from 'node:http';
import { type Problem, quote } from '../../runtime/error.ts';
import type { Line } from '../../transport/admin/line.ts';
import { serveWebSockets } from '../../transport/socket/websocket-server.ts';
import type { AdminAccess, AdminServer } from '../admin/server.ts';
import { openBackend } from './backend.ts';
import { tuneCollector } from './collector.ts';
import { listen } from './listen.ts';
import { LocalHosts } from './local-hosts.ts';
import { bothMeters } from './meters.ts';
import { checkHostOptions, type HostOptions } from './options.ts';
import { throttled } from './throttle.ts';

/** A back end and a players' port, with as yet no hosts on them. */
export interface HostProcess<L extends Line> {
  readonly hosts: LocalHosts;
  /** What scripts ask. */
  readonly line: L;
  readonly admin: AdminAccess | null;
  /** Null with no gateway role, or on the caller's own server. */
  readonly url: string | null;
  /** Drains the hosts, and lets go of the port and the store. */
  close(): Promise<void>;
}

const toConsole = ({ level, address, message, cause }: Problem): void =>
  console[level](`${address}: ${message}`, cause ?? '');

const noPage: RequestListener = (_, response) =>
  response
    .writeHead(404, { 'content-type': 'text/plain' })
    .end('This is a Seamline gateway. Connect to it with seamline/client.\n');

export interface ProcessSetup<L extends Line> {
  readonly killable: boolean;
  readonly lineTo: (hosts: LocalHosts) => L;
}

export async function openHostProcess<L extends Line>(
  options: HostOptions,
  { killable, lineTo }: ProcessSetup<L>,
): Promise<HostProcess<L>> {
  checkHostOptions(options);
  tuneCollector();
  const { roles = ['worker', 'gateway'], maxClients = 10_000, path = '/play', origins = [] } = options;
  // The admin side and its libraries take memory, so a host without one never loads them.
  const metrics = options.admin ? new (await import('../admin/metrics.ts')).Metrics() : undefined;
  const meter = bothMeters(options.meter ?? {}, metrics?.meter ?? {});
  const log = throttled(options.onProblem ?? toConsole);
  const report = (problem: Problem): void => {
    metrics?.countProblem(problem.level);
    log(problem);
  };
  const backend = await openBackend(options);
  const hosts = new LocalHosts(backend, { roles, maxClients, report, meter, killable });
  const line = lineTo(hosts);
  const isGateway = roles.includes('gateway');
  const own = isGateway && !options.server ? createServer(options.page ?? noPage) : undefined;
  const server = isGateway ? (options.server ?? own) : undefined;
  const stopSockets =
    server &&
    serveWebSockets(server, {
      path,
      origins,
      accept: (socket) => hosts.accept(socket),
      refusedOrigin: (origin) => {
        meter.closed?.('Origin');
        report({
          level: 'warn',
          address: 'mesh',
          message: `A page at ${quote(origin)} was refused. If it is yours, add it to origins.`,
        });
      },
    });
  let admin: AdminServer | undefined;
  let closing: Promise<void> | undefined;
  const close = async (): Promise<void> => {
    await hosts.close();
    await admin?.close();
    stopSockets?.();
    own?.close();
    own?.closeAllConnections();
    await backend.store.close();
  };
  try {
    const url = own ? await listen(own, options.port ?? 3000, options.bind ?? '127.0.0.1') : null;
    if (metrics) {
      const { serveAdmin } = await import('../admin/server.ts');
      admin = await serveAdmin(typeof options.admin === 'object' ? options.admin : {}, { hosts, line, metrics });
    }
    return { hosts, line, url, admin: admin?.access ?? null, close: () => (closing ??= close()) };
  } catch (error) {
    await close();
    throw error;
  }
}
