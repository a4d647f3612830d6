import { join } from 'node:path';
import type { HostOptions } from '../api/host.ts';
import { type AdminFlags, adminOptionsOf, type NatsFlags, natsOptionsOf } from './flags.ts';
import type { GameFolder } from './load-game.ts';
import type { Log, LogFlags } from './log.ts';
import { staticPage } from './static-page.ts';

export interface HostFlags
  extends NatsFlags,
    AdminFlags,
    LogFlags,
    Pick<HostOptions, 'name' | 'roles' | 'port' | 'bind' | 'data' | 'postgres' | 'origins' | 'maxClients'>,
    Pick<HostOptions, 'connectionsPerAddress' | 'guestsPerAddress' | 'trustProxy'> {
  readonly page?: string;
  readonly admin?: boolean;
  readonly freezeTimeout: number;
}

/** All but the name. */
export async function hostOptionsOf(found: GameFolder, flags: HostFlags, log: Log): Promise<HostOptions> {
  const nats = natsOptionsOf(flags);
  const { roles, port, bind, origins, maxClients, connectionsPerAddress, guestsPerAddress, trustProxy } = flags;
  const data = flags.data ?? (nats ? undefined : join(found.folder, '.seamline'));
  const secrets = [found.entry, data, flags.natsCreds, flags.natsKey];
  const hasAdmin = flags.admin ?? (flags.adminPort ?? flags.adminBind) !== undefined;
  return {
    nats,
    data,
    postgres: flags.postgres,
    roles,
    port,
    bind,
    origins,
    maxClients,
    connectionsPerAddress,
    guestsPerAddress,
    trustProxy,
    page: flags.page === undefined ? undefined : await staticPage(flags.page, secrets),
    admin: hasAdmin && adminOptionsOf(flags),
    onProblem: ({ level, message, ...details }) => log(level, message, details),
  };
}
