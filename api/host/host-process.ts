import { createServer, type RequestListener } from 'node:http';
import { type Problem, quote } from '../../runtime/error.ts';
import { serveWebSockets } from '../../transport/socket/websocket-server.ts';
import { openBackend } from './backend.ts';
import { listen } from './listen.ts';
import { LocalHosts } from './local-hosts.ts';
import { checkHostOptions, type HostOptions } from './options.ts';
import { throttled } from './throttle.ts';

/** A back end and a players' port, with as yet no hosts on them. */
export interface HostProcess {
  readonly hosts: LocalHosts;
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

export async function openHostProcess(options: HostOptions): Promise<HostProcess> {
  checkHostOptions(options);
  const { roles = ['worker', 'gateway'], maxClients = 10_000, meter = {}, path = '/play', origins = [] } = options;
  const report = throttled(options.onProblem ?? toConsole);
  const backend = await openBackend(options);
  const hosts = new LocalHosts(backend, { roles, maxClients, report, meter });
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
  let closing: Promise<void> | undefined;
  const close = async (): Promise<void> => {
    await hosts.drain();
    stopSockets?.();
    own?.close();
    own?.closeAllConnections();
    await backend.store.close();
  };
  try {
    const url = own ? await listen(own, options.port ?? 3000, options.bind ?? '127.0.0.1') : null;
    return { hosts, url, close: () => (closing ??= close()) };
  } catch (error) {
    await close();
    throw error;
  }
}
