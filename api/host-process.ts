import { randomUUID } from 'node:crypto';
import { createServer, type RequestListener } from 'node:http';
import { ProblemLog } from '../actors/admin/problem-log.ts';
import { messageOf, type Problem } from '../runtime/base/error.ts';
import type { Line } from '../transport/admin/line.ts';
import { systemClock } from '../transport/clock/system-clock.ts';
import type { Allowances } from '../transport/socket/address-limits.ts';
import { privateNetworks } from '../transport/socket/client-address.ts';
import { serveWebSockets } from '../transport/socket/websocket-server.ts';
import { sqlSink } from '../transport/sql/sql-sink.ts';
import type { Metrics } from './admin/metrics.ts';
import type { AdminAccess, AdminServer } from './admin/server.ts';
import { type Backend, openBackend } from './host/backend.ts';
import { processInterrupter } from './host/interrupter.ts';
import { listen } from './host/listen.ts';
import { LocalHosts } from './host/local-hosts.ts';
import { bothMeters, guardedMeter } from './host/meters.ts';
import { addressSettingsOf, checkHostOptions, type HostOptions } from './host/options.ts';
import { searchDatabase } from './host/search-database.ts';
import { logStrayErrors } from './host/stray-errors.ts';
import { throttled } from './host/throttle.ts';
import { Watchdog } from './host/watchdog.ts';

/** A back end and a players' port, with as yet no hosts on them. */
export interface HostProcess<L extends Line> {
  readonly hosts: LocalHosts;
  /** What scripts ask. */
  readonly line: L;
  readonly admin: AdminAccess | null;
  /** Only with the `admin` option. */
  readonly metrics: Metrics | undefined;
  /** Null with no gateway role, or on the caller's own server. */
  readonly url: string | null;
  /** Drains the hosts, and lets go of the port and the store. */
  close(): Promise<void>;
}

interface Setup<L> {
  readonly killable: boolean;
  readonly lineTo: (hosts: LocalHosts) => L;
  /** What a supervisor keeps for all its processes. It then serves the admin side too. */
  readonly shared?: { readonly backend: Backend | undefined; readonly limits: Allowances };
}

const toConsole = ({ level, address, message, cause }: Problem): void =>
  console[level](`${address}: ${message}`, cause ?? '');

/** A log that fails must neither end the host nor swallow the problem. */
const guardedLog = (onProblem: (problem: Problem) => unknown) => (problem: Problem) =>
  void (async () => onProblem(problem))().catch((cause: unknown) => {
    toConsole(problem);
    toConsole({ level: 'error', address: 'mesh', message: `onProblem failed: ${messageOf(cause)}`, cause });
  });

export const noPage: RequestListener = (_, response) =>
  response
    .writeHead(404, { 'content-type': 'text/plain' })
    .end('This is a Seamline gateway. Connect to it with seamline/client.\n');

export async function openHostProcess<L extends Line>(
  options: HostOptions,
  { killable, lineTo, shared }: Setup<L>,
): Promise<HostProcess<L>> {
  checkHostOptions(options);
  const { roles = ['worker', 'gateway'], maxClients = 10_000, path = '/play', origins = [] } = options;
  // The admin side and its libraries take memory, so a host without one never loads them.
  const metrics = options.admin ? new (await import('./admin/metrics.ts')).Metrics() : undefined;
  const log = throttled(guardedLog(options.onProblem ?? toConsole));
  const problems = new ProblemLog(randomUUID(), Date.now);
  const report = (problem: Problem, host?: string): void => {
    problems.note(problem, host);
    metrics?.countProblem(problem.level);
    log(problem);
  };
  const meter = bothMeters(guardedMeter(options.meter ?? {}, report), metrics?.meter ?? {});
  const backend = shared?.backend ?? (await openBackend(options, report));
  const watchdog = new Watchdog(processInterrupter(), () => systemClock.now(), report);
  const stopLogging = logStrayErrors(report);
  const database = searchDatabase(options.postgres);
  const hosts = new LocalHosts(backend, {
    sink: sqlSink(database),
    roles,
    maxClients,
    report,
    problems,
    meter,
    watchdog,
    killable,
  });
  const line = lineTo(hosts);
  const isGateway = roles.includes('gateway');
  const own = isGateway && !options.server ? createServer(options.page ?? noPage) : undefined;
  const server = isGateway ? (options.server ?? own) : undefined;
  const stopSockets =
    server &&
    serveWebSockets(server, {
      path,
      origins,
      ...addressSettingsOf(options),
      limits: shared?.limits,
      trustProxy: options.trustProxy ?? privateNetworks,
      accept: (socket) => hosts.accept(socket),
      closed: (reason) => meter.closed?.(reason),
      report,
    });
  let admin: AdminServer | undefined;
  let closing: Promise<void> | undefined;
  const close = async (): Promise<void> => {
    await hosts.close();
    await database.close();
    await admin?.close();
    stopSockets?.();
    own?.close();
    own?.closeAllConnections();
    watchdog.stop();
    stopLogging();
    await backend.store.close();
  };
  try {
    const url = own ? await listen(own, options.port ?? 3000, options.bind ?? '127.0.0.1') : null;
    if (metrics && !shared) {
      const { serveAdmin } = await import('./admin/server.ts');
      admin = await serveAdmin(options.admin!, {
        line,
        unreadiness: () => hosts.all.map((host) => host.unreadiness),
        metrics: () => metrics.render(hosts.all),
      });
    }
    return { hosts, line, metrics, url, admin: admin?.access ?? null, close: () => (closing ??= close()) };
  } catch (error) {
    await close();
    throw error;
  }
}
