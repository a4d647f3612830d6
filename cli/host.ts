import { hostname } from 'node:os';
import { join, resolve } from 'node:path';
import { Command } from 'commander';
import { type HostOptions, startHost } from '../api/host.ts';
import { announce } from './announce.ts';
import { tuneCollector } from './collector.ts';
import {
  type AdminFlags,
  adminOptionsOf,
  flag,
  list,
  type NatsFlags,
  natsOptionsOf,
  portFlag,
  wholeNumber,
  withAdminFlags,
  withNatsFlags,
} from './flags.ts';
import { findGame, loadGame } from './load-game.ts';
import { type LogFlags, logLevels, openLog } from './log.ts';
import { stopRequested } from './signals.ts';
import { staticPage } from './static-page.ts';

interface HostFlags
  extends NatsFlags,
    AdminFlags,
    LogFlags,
    Pick<HostOptions, 'name' | 'roles' | 'port' | 'bind' | 'data' | 'origins' | 'maxClients'>,
    Pick<HostOptions, 'connectionsPerAddress' | 'guestsPerAddress' | 'trustProxy'> {
  readonly page?: string;
  readonly admin?: boolean;
}

async function host(path: string, flags: HostFlags): Promise<void> {
  tuneCollector();
  const found = findGame(path);
  const nats = natsOptionsOf(flags);
  const { name = `${hostname()}-${process.pid}`, roles, port, bind, origins, maxClients } = flags;
  const data = flags.data ?? (nats ? undefined : join(found.folder, '.seamline'));
  const secrets = [found.entry, data, flags.natsCreds, flags.natsKey];
  const page = flags.page === undefined ? undefined : await staticPage(flags.page, secrets);
  const hasAdmin = flags.admin ?? (flags.adminPort ?? flags.adminBind) !== undefined;
  const log = await openLog(flags, name);
  const running = await startHost(await loadGame(found), {
    nats,
    data,
    name,
    roles,
    port,
    bind,
    origins,
    maxClients,
    connectionsPerAddress: flags.connectionsPerAddress,
    guestsPerAddress: flags.guestsPerAddress,
    trustProxy: flags.trustProxy,
    page,
    admin: hasAdmin && adminOptionsOf(flags),
    onProblem: ({ level, message, ...details }) => log(level, message, details),
  });
  const stopping = stopRequested();
  const { admin, url } = running;
  if (admin) {
    const store = nats ? `the NATS mesh ${nats.mesh ?? 'default'} at ${flags.nats}` : resolve(data!);
    announce(admin, found.folder, store, (text) => log('warn', text));
    // Logs are kept and shared, so the token stays out of them.
    log('info', `The admin side is at ${admin.url}. "seamline console" prints the console's link.`, {
      admin: admin.url,
    });
  }
  log('info', `The host ${name} is serving${url ? ` players at ${url}/play` : ''}.`, { url });
  await Promise.race([stopping.then(() => log('info', 'Handing over, and then stopping.')), running.stopped]);
  await running.stop();
  log('info', 'The host has stopped.');
}

const limit = wholeNumber(1, 1e6);

export const hostCommand = new Command('host')
  .description('run one host of a world')
  .argument('[game]', "the game's folder, or the file that exports it", '.')
  .addOption(flag('--name <name>', "the host's name (default: the machine's, and the process id)"))
  .addOption(flag('--roles <roles>', 'worker, gateway, or both with a comma between (default: both)', list))
  .addOption(portFlag())
  .addOption(flag('--bind <address>', 'the address to take players on').default('127.0.0.1'))
  .addOption(flag('--page <folder>', "a built page to serve on the players' port"))
  .addOption(flag('--origins <origins>', 'pages on other hosts that may connect, with commas between', list))
  .addOption(flag('--max-clients <number>', 'connections to take (default: 10000)', limit))
  .addOption(flag('--connections-per-address <number>', 'open at once (default: 500)', limit))
  .addOption(flag('--guests-per-address <number>', 'new guests an hour (default: 200)', limit))
  .addOption(flag('--trust-proxy <networks>', 'whose X-Forwarded-For is believed (default: private networks)', list))
  .addOption(
    flag('--data <folder>', "the embedded store, used without --nats (default: .seamline in the game's folder)"),
  )
  .addOption(flag('--log-format <format>', 'default: text on a terminal, and otherwise json').choices(['json', 'text']))
  .addOption(flag('--log-level <level>', 'the least that is logged').choices(logLevels).default('info'))
  .option('--admin', 'serve the console, scripting, metrics and health; --admin-port or --admin-bind implies it')
  .action(host);
withNatsFlags(withAdminFlags(hostCommand));
