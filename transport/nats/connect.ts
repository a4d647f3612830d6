import { readFile } from 'node:fs/promises';
import type { Socket } from 'node:net';
import { checkServerIdentity, type PeerCertificate } from 'node:tls';
import { connect, type ConnectionOptions, credsAuthenticator, ErrorCode, Events, type NatsConnection } from 'nats';
import type { Problem } from '../../runtime/base/error.ts';
import { dropDeadSockets, lastServerError } from './socket.ts';

export interface NatsTlsOptions {
  /** The authority that signed the servers' certificates, if the system does not trust it already. */
  readonly caFile?: string;
  /** With `keyFile`, for servers that verify their clients. */
  readonly certFile?: string;
  readonly keyFile?: string;
}

export interface NatsOptions {
  /** Such as `nats://10.0.0.1:4222`: a list, or one string with commas between. */
  readonly servers: string | readonly string[];
  /** Keeps apart the meshes that share a cluster. Up to 64 letters, digits, `_` and `-`. `default` if left out. */
  readonly mesh?: string;
  /** Copies of the journals, 1 to 5. If left out: what the mesh has, and for a new mesh 3 on a cluster, else 1. */
  readonly replicas?: number;
  readonly user?: string;
  readonly password?: string;
  readonly token?: string;
  /** A `.creds` file, with a user's JWT and seed. */
  readonly credentialsFile?: string;
  /** Insists on TLS. */
  readonly tls?: NatsTlsOptions | boolean;
}

export type Report = (problem: Problem) => void;

/** A silent server is given up after three to four of these. */
const pingIntervalMs = 1000;
const dialTimeoutMs = 2000;

/** The name of the mesh, checked. */
export function meshName({ mesh = 'default' }: NatsOptions): string {
  if (typeof mesh !== 'string' || !/^[\w-]{1,64}$/.test(mesh)) {
    throw new Error(`${JSON.stringify(mesh)} cannot name a mesh. Use 1 to 64 letters, digits, "_" and "-".`);
  }
  return mesh;
}

/** A connection that must succeed now, and from then on reconnects until it is closed. */
export async function connectNats(options: NatsOptions, purpose: string, report?: Report): Promise<NatsConnection> {
  const name = `seamline ${meshName(options)} ${purpose}`;
  const servers = serverList(options);
  const settings: ConnectionOptions = {
    ...(await credentials(options)),
    tls: await tlsSettings(options, servers),
    servers,
    name,
    // Journals hold private state, so the replies that carry them stay out of `_INBOX`, which scripts may read.
    inboxPrefix: `seamline.${meshName(options)}.reply`,
    timeout: dialTimeoutMs,
    maxReconnectAttempts: -1,
    // Spread, so that the hosts of a mesh do not all dial at once.
    reconnectDelayHandler: () => 100 + Math.random() * 150,
    // A server that restarts may refuse good credentials until it has loaded its accounts.
    ignoreAuthErrorAbort: true,
    pingInterval: pingIntervalMs,
    maxPingOut: 3,
    // Otherwise every request captures a stack trace.
    noAsyncTraces: true,
  };
  try {
    const connection = await connect(settings);
    void dropDeadSockets(connection);
    if (report) void reportErrors(connection, report);
    return connection;
  } catch (cause) {
    throw new Error(explain(cause, servers.join(', ')), { cause });
  }
}

/** A limit that is reached, or a publish that is refused, is otherwise just a silence. */
async function reportErrors(connection: NatsConnection, report: Report): Promise<void> {
  for await (const { type, data, permissionContext: denied } of connection.status()) {
    if (type !== Events.Error) continue;
    const message = denied
      ? `NATS refused this user a ${denied.operation} to ${denied.subject}. Give it the permissions in docs/deployment.md.`
      : `NATS reported an error: ${lastServerError(connection) ?? (data as string)}. Check the limits of the server and the account.`;
    report({ level: 'error', address: 'mesh', message });
  }
}

function serverList({ servers }: NatsOptions): string[] {
  const given: readonly string[] = typeof servers === 'string' ? servers.split(',') : (servers ?? []);
  const list = given.map((server) => server.trim()).filter(Boolean);
  // Given none, the client would quietly try its own default address.
  if (list.length === 0) throw new Error('No NATS server was named. Set `servers`, such as "nats://10.0.0.1:4222".');
  for (const server of list) {
    if (server.includes('@')) {
      throw new Error('A NATS address holds credentials, which are not read there. Use `user` and `password`.');
    }
    const url = server.includes('://') ? server : `nats://${server}`;
    if (!/^(nats|tls):\/\/[^/]/.test(url) || !URL.canParse(url)) {
      throw new Error(`${JSON.stringify(server)} is not a NATS address. Write it as "nats://<host>:<port>".`);
    }
  }
  return list;
}

async function credentials({ user, password, token, credentialsFile }: NatsOptions): Promise<ConnectionOptions> {
  if ((user === undefined) !== (password === undefined)) {
    throw new Error('A NATS `user` and `password` go together. Give both, or neither.');
  }
  if ([user, token, credentialsFile].filter((way) => way !== undefined).length > 1) {
    throw new Error('Give NATS one kind of credentials: `user` and `password`, or `token`, or `credentialsFile`.');
  }
  if (credentialsFile === undefined) return { user, pass: password, token };
  const authenticator = credsAuthenticator(Buffer.from(await readOption('credentialsFile', credentialsFile)));
  try {
    authenticator();
  } catch (cause) {
    throw new Error(`${credentialsFile} holds no NATS user JWT and seed. Set \`credentialsFile\` to a .creds file.`, {
      cause,
    });
  }
  return { authenticator };
}

async function tlsSettings({ tls }: NatsOptions, servers: readonly string[]): Promise<ConnectionOptions['tls']> {
  // The client ignores the scheme, and would talk to a tls:// address in the clear.
  if (!tls && !servers.some((server) => server.startsWith('tls://'))) return undefined;
  // The client passes on to Node whatever it is given here.
  const identity: object = { checkServerIdentity: checkDialledAddress };
  if (typeof tls !== 'object') return identity;
  if ((tls.certFile === undefined) !== (tls.keyFile === undefined)) {
    throw new Error('`tls.certFile` and `tls.keyFile` go together. Give both, or neither.');
  }
  for (const field of ['caFile', 'certFile', 'keyFile'] as const) {
    if (tls[field] !== undefined) await readOption(`tls.${field}`, tls[field]);
  }
  // As paths, which are read again at each reconnect, so that renewed certificates are picked up.
  return { ...identity, caFile: tls.caFile, certFile: tls.certFile, keyFile: tls.keyFile };
}

/**
 * For an IP address the client names no server, and Node would check the certificate against `localhost`.
 * Node calls this on the options of the connection in hand.
 */
function checkDialledAddress(this: { servername?: string; socket: Socket }, _: string, certificate: PeerCertificate) {
  return checkServerIdentity(this.servername || this.socket.remoteAddress!, certificate);
}

function readOption(option: string, path: string): Promise<string> {
  return readFile(path, 'utf8').catch((cause: NodeJS.ErrnoException) => {
    throw new Error(`Could not read ${path} (${cause.code}). Check the NATS option \`${option}\`.`, { cause });
  });
}

function explain(error: unknown, servers: string): string {
  const { code = '', message = 'the connection closed' } = (error ?? {}) as { code?: string; message?: string };
  if (code === (ErrorCode.AuthorizationViolation as string) || /AUTHENTICATION|ACCOUNT_EXPIRED/.test(code)) {
    return `NATS at ${servers} refused the credentials. Check \`user\` and \`password\`, \`token\` or \`credentialsFile\`.`;
  }
  if (code === (ErrorCode.ServerOptionNotAvailable as string)) {
    return `NATS at ${servers} does not offer TLS. Turn it on in the server, or leave out \`tls\`.`;
  }
  if (/TLS|SSL|CERT|SIGNATURE/.test(code)) {
    return (
      `TLS with NATS at ${servers} failed: ${message}. Check that TLS is asked for, that \`tls.caFile\` signed the server's certificate, ` +
      'that the certificate names this address, and `tls.certFile` and `tls.keyFile` if the server verifies clients.'
    );
  }
  return (
    `Could not reach NATS at ${servers}: ${message}. Check that nats-server runs there, ` +
    'and if it verifies clients, set `tls.certFile` and `tls.keyFile`.'
  );
}
