import type { RequestListener, Server } from 'node:http';
import type { Meter } from '../../actors/shared/meter.ts';
import { choose, messageOf, type Problem, quote, SeamlineError } from '../../runtime/base/error.ts';
import { checkFields, checkList, checkName, checkNumber } from '../../runtime/base/value.ts';
import type { Role } from '../../runtime/schema/status.ts';
import type { NatsOptions } from '../../transport/nats/connect.ts';
import type { AddressSettings } from '../../transport/socket/address-limits.ts';
import { networksOf } from '../../transport/socket/client-address.ts';

export interface AdminOptions {
  /** Any free one if left out. */
  readonly port?: number;
  /** 127.0.0.1 if left out. Any address but loopback needs a `token` of your own. */
  readonly bind?: string;
  /** At least 16 characters; a random one if left out. */
  readonly token?: string;
  /** Names by which the port may be reached, besides `localhost` and addresses. */
  readonly hostnames?: readonly string[];
}

export interface HostOptions {
  /** Joins the mesh on this NATS cluster. Without it the host runs alone, on the embedded store. */
  readonly nats?: string | NatsOptions;
  /** The embedded store's folder; `.seamline` if left out. */
  readonly data?: string;
  /** A `postgres://` URL, for the kinds that have `search`. An embedded database if left out. */
  readonly postgres?: string;
  /** The machine's name and the process id if left out. */
  readonly name?: string;
  /** Both if left out. */
  readonly roles?: readonly Role[];
  /** For players; 3000 if left out, and any free one if 0. */
  readonly port?: number;
  /** 127.0.0.1 if left out. */
  readonly bind?: string;
  /** Takes players on this server, which stays yours to listen and close, instead of on a port of its own. */
  readonly server?: Server;
  /** Answers the other requests to the host's own port. */
  readonly page?: RequestListener;
  /** `/play` if left out. */
  readonly path?: string;
  /** Pages on other hosts that may connect, such as `https://game.example`, or `*` for all. */
  readonly origins?: readonly string[];
  /** 10,000 if left out. */
  readonly maxClients?: number;
  /** Sockets that one client address may have open; 500 if left out. */
  readonly connectionsPerAddress?: number;
  /** New guests that one client address may make in an hour; 200 if left out. */
  readonly guestsPerAddress?: number;
  /**
   * Addresses and networks, such as `10.0.0.0/8`, whose `X-Forwarded-For` is believed and which have no limits of
   * their own. Loopback and the private networks if left out.
   */
  readonly trustProxy?: readonly string[];
  /** Takes errors from handlers, and warnings, which otherwise go to the console. */
  readonly onProblem?: (problem: Problem) => void;
  readonly meter?: Meter;
  /** Opens a second port with the console, scripting, metrics and health. Off if left out. */
  readonly admin?: boolean | AdminOptions;
}

const listening = ['port', 'bind', 'server', 'page', 'path', 'origins'];
const counts = ['maxClients', 'connectionsPerAddress', 'guestsPerAddress'] as const;
const known = [
  'nats',
  'data',
  'postgres',
  'name',
  'roles',
  ...listening,
  ...counts,
  'trustProxy',
  'onProblem',
  'meter',
  'admin',
];
const roles = new Map(['worker', 'gateway'].map((role) => [role, role]));

const natsKnown = ['servers', 'mesh', 'replicas', 'user', 'password', 'token', 'credentialsFile', 'tls'];

const isLoopback = (address: string): boolean => /^(localhost|127(\.\d+){3}|::1)$/.test(address);

function refuse(message: string): never {
  throw new SeamlineError('BadOption', message);
}

/** A misspelt `mesh` or `tls` would otherwise join another mesh, or talk in the clear. */
export function natsOptionsFrom(nats: string | NatsOptions): NatsOptions {
  if (typeof nats === 'string') return { servers: nats };
  checkFields(nats, 'nats', natsKnown);
  if (typeof nats.tls === 'object') checkFields(nats.tls, 'nats.tls', ['caFile', 'certFile', 'keyFile']);
  return nats;
}

export const addressSettingsOf = ({ connectionsPerAddress, guestsPerAddress }: HostOptions): AddressSettings => ({
  connectionsPerAddress: connectionsPerAddress ?? 500,
  guestsPerAddress: guestsPerAddress ?? 200,
});

function checkAdmin(admin: AdminOptions, playersPort: number): void {
  checkFields(admin, 'admin', ['port', 'bind', 'token', 'hostnames']);
  const { port = 0, bind = '127.0.0.1', token, hostnames = [] } = admin;
  if (checkNumber(port, 'admin.port', 0, 65_535, true) === playersPort && port !== 0)
    refuse(`The admin side and the players cannot share port ${port}. Give each its own.`);
  if (token !== undefined && (typeof token !== 'string' || !/^[\w+/=.~-]{16,512}$/.test(token)))
    refuse(
      'The admin token must be 16 to 512 letters, digits and any of _+/=.~- . Make one with: openssl rand -hex 24',
    );
  if (!isLoopback(checkName(bind, 'admin.bind')) && token === undefined)
    refuse(`To open the admin side on ${quote(bind)}, which is not loopback, give it a token of your own.`);
  for (const name of checkList(hostnames, 'admin.hostnames', 64)) {
    if (!/^[\w.-]+$/.test(checkName(name, 'An admin hostname')))
      refuse(`${quote(name)} is not a hostname. Write it with no scheme or port, such as "admin.example".`);
  }
}

function check(options: HostOptions): void {
  checkFields(options, 'The options object', known);
  if (options.nats !== undefined && options.data !== undefined)
    refuse('data is for the embedded store, and nats replaces that. Give one.');
  if (options.nats !== undefined) natsOptionsFrom(options.nats);
  const { postgres = 'postgres://' } = options;
  // The URL is not quoted, since it may hold a password.
  if (
    typeof postgres !== 'string' ||
    !/^postgres(ql)?:\/\//.test(postgres) ||
    !URL.canParse(postgres.replace('@/', '@host/'))
  )
    refuse('postgres must be a URL such as postgres://user:password@host/database, with any odd characters escaped.');
  if (options.server && (options.port ?? options.bind ?? options.page) !== undefined) {
    refuse('With server, the listening and the pages are yours. Leave out port, bind and page.');
  }
  for (const text of ['data', 'name', 'bind'] as const) checkName(options[text] ?? text, text);
  checkNumber(options.port ?? 0, 'port', 0, 65_535, true);
  for (const count of counts) checkNumber(options[count] ?? 1, count, 1, 1e6, true);
  networksOf(checkList(options.trustProxy ?? [], 'trustProxy', 256));
  if (options.path?.startsWith('/') === false) refuse(`path must start with "/", but it is ${quote(options.path)}.`);
  const given = checkList(options.roles ?? [...roles.keys()], 'roles', 2).map((role) => choose(roles, role, 'a role'));
  if (given.length === 0) refuse('roles is empty. Give "worker", "gateway" or both.');
  if (options.nats === undefined && !given.includes('worker'))
    refuse('A host on the embedded store is the only one, so it must be a worker.');
  const { admin = false } = options;
  if (typeof admin !== 'boolean')
    checkAdmin(admin, options.server || !given.includes('gateway') ? 0 : (options.port ?? 3000));
  for (const origin of checkList(options.origins ?? [], 'origins', 256)) {
    if (origin === '*' || (URL.canParse(origin as string) && new URL(origin as string).origin === origin)) continue;
    refuse(`origins has ${quote(origin)}. Write a scheme and a host with no path, such as "https://game.example".`);
  }
}

export function checkHostOptions(options: HostOptions): void {
  try {
    check(options);
  } catch (error) {
    throw new SeamlineError('BadOption', messageOf(error));
  }
}
