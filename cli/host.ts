import { availableParallelism, hostname } from 'node:os';
import { resolve } from 'node:path';
import { Command, InvalidArgumentError } from 'commander';
import { type Host, type HostOptions, startHost } from '../api/host.ts';
import type { Contract } from '../api/index.ts';
import { openSupervisor } from '../api/supervisor/supervisor.ts';
import { announce } from './announce.ts';
import { tuneCollector } from './collector.ts';
import { flag, list, portFlag, postgresFlag, wholeNumber, withAdminFlags, withNatsFlags } from './flags.ts';
import { type HostFlags, hostOptionsOf } from './host-flags.ts';
import { findGame, loadGame } from './load-game.ts';
import { type Log, logLevels, openLog } from './log.ts';
import { manifest } from './package.ts';
import { stopRequested } from './signals.ts';
import { type SupervisedSettings, supervisedHostCommand } from './supervised-host.ts';

const maxHosts = 64;

type Running = Pick<Host<Contract>, 'admin' | 'url' | 'stopped' | 'stop'>;

/** Resolves once every host has joined, or with nothing if it is told to stop before that. */
async function startHosts(
  options: HostOptions & { readonly name: string },
  settings: SupervisedSettings,
  log: Log,
  stopping: Promise<void>,
): Promise<Running | undefined> {
  const supervisor = await openSupervisor(options, {
    name: options.name,
    size: settings.flags.hosts!,
    freezeSeconds: settings.flags.freezeTimeout,
    command: [process.argv[1], supervisedHostCommand.name()],
    settings,
    log,
  });
  const { fleet, admin, url } = supervisor;
  // A restart that fails says why in the log.
  process.on('SIGHUP', () => void fleet.restart().catch(() => {}));
  let isServing: boolean | void = false;
  try {
    isServing = await Promise.race([fleet.start().then(() => true), stopping]);
    return isServing ? { admin, url, stopped: fleet.failed, stop: () => supervisor.close() } : undefined;
  } finally {
    if (!isServing) await supervisor.close();
  }
}

async function host(path: string, flags: HostFlags): Promise<void> {
  tuneCollector();
  const found = findGame(path);
  const { name = `${hostname()}-${process.pid}`, hosts } = flags;
  const log = await openLog(flags, name);
  const options = { ...(await hostOptionsOf(found, flags, log)), name };
  let stopping = hosts ? stopRequested() : undefined;
  const running = stopping
    ? await startHosts(options, { version: manifest.version, path: resolve(path), flags }, log, stopping)
    : await startHost(await loadGame(found), options);
  if (!running) return;
  stopping ??= stopRequested();
  const { admin, url } = running;
  if (admin) {
    const store = options.nats ? `the NATS mesh ${flags.mesh ?? 'default'} at ${flags.nats}` : resolve(options.data!);
    announce(admin, found.folder, store, (text) => log('warn', text));
    // Logs are kept and shared, so the token stays out of them.
    log('info', `The admin side is at ${admin.url}. "seamline console" prints the console's link.`, {
      admin: admin.url,
    });
  }
  const subject = hosts ? 'The supervisor' : 'The host';
  log('info', `${subject} ${name} is serving${url ? ` players at ${url}/play` : ''}.`, { url });
  if (url && flags.page) log('info', `Play at ${url}`, { url });
  try {
    await Promise.race([stopping.then(() => log('info', 'Handing over, and then stopping.')), running.stopped]);
  } finally {
    await running.stop();
  }
  log('info', `${subject} has stopped.`);
}

function hostCount(text: string): number {
  if (text === 'auto') return Math.min(maxHosts, availableParallelism());
  if (/^[1-9]\d*$/.test(text) && Number(text) <= maxHosts) return Number(text);
  throw new InvalidArgumentError(`It must be "auto", or a whole number from 1 to ${maxHosts}.`);
}

const limit = wholeNumber(1, 1e6);

export const hostCommand = new Command('host')
  .description('run one host of a world, or several with --hosts')
  .argument('[game]', "the game's folder, or the file that exports it", '.')
  .addOption(flag('--name <name>', "the host's name (default: the machine's, and the process id)"))
  .addOption(flag('--hosts <number>', 'run this many host processes on one port; "auto" is one a core', hostCount))
  .addOption(
    flag(
      '--freeze-timeout <seconds>',
      'with --hosts, replace a host that is silent this long',
      wholeNumber(2, 86_400),
    ).default(10),
  )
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
withNatsFlags(withAdminFlags(hostCommand.addOption(postgresFlag())));
