import { type ChildProcess, fork } from 'node:child_process';
import { createServer, type Server } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join, resolve } from 'node:path';
import { Command } from 'commander';
import { PageTools } from '../api/dev/page-tools.ts';
import { openHostProcess } from '../api/host-process.ts';
import { DevHosts, maxDevHosts } from '../api/host/dev-hosts.ts';
import { listen } from '../api/host/listen.ts';
import { announce } from './announce.ts';
import { tuneCollector } from './collector.ts';
import { serveDevPage } from './dev-page.ts';
import { Reloader, type Version } from './dev-reloader.ts';
import { RunningSources } from './dev-sources.ts';
import { type AdminFlags, adminOptionsOf, flag, portFlag, postgresFlag, wholeNumber, withAdminFlags } from './flags.ts';
import { findGame } from './load-game.ts';
import { textLog } from './log.ts';
import { stopRequested } from './signals.ts';

interface DevFlags extends AdminFlags {
  readonly port: number;
  readonly bind: string;
  readonly hosts: number;
  readonly latency: number;
  readonly jitter: number;
  readonly data?: string;
  readonly postgres?: string;
  readonly fresh?: boolean;
}

function startBots(entry: string, server: Server, count: number): ChildProcess {
  const { address, family, port } = server.address() as AddressInfo;
  const host = ['0.0.0.0', '::'].includes(address) ? '127.0.0.1' : family === 'IPv6' ? `[${address}]` : address;
  // With this process's options, a debugger's port would be asked for twice.
  return fork(new URL('./dev-bots.js', import.meta.url), [entry, `ws://${host}:${port}/play`, String(count)], {
    execArgv: [],
  });
}

async function dev(path: string, flags: DevFlags): Promise<void> {
  tuneCollector();
  const found = findGame(path);
  const data = resolve(flags.data ?? join(found.folder, '.seamline'));
  const reloader = new Reloader(found);
  const first = await reloader.load();
  // Every command loads this file, and a host on NATS has no use for LMDB.
  const { prepareDevFolder } = await import('../api/host/dev-folder.ts');
  const keptIn = await prepareDevFolder(data, flags.fresh === true);
  if (keptIn !== undefined) {
    console.log(
      `The world that was in ${data} may be a real one, so it was moved to ${keptIn}. Give that folder as --data to run it, or delete it.`,
    );
  }
  const server = createServer();
  const running = await openHostProcess(
    {
      server,
      data,
      postgres: flags.postgres,
      admin: adminOptionsOf(flags),
      onProblem: ({ level, message, ...details }) => textLog(level, message, details),
    },
    { killable: true, lineTo: (hosts) => new DevHosts(hosts, flags.hosts) },
  );
  const { latency, jitter } = flags;
  if (latency + jitter > 0) running.hosts.lag = { latencyMs: latency, jitterMs: jitter };
  const shared = new RunningSources();
  const startHosts = async ({ game, sources }: Version): Promise<void> => {
    await running.line.run(game['~model']);
    await shared.adopt(sources);
  };
  const tools = new PageTools(
    running.line,
    (count) => startBots(found.entry, server, count),
    (text) => textLog('warn', text),
  );
  let stopPage: (() => Promise<void>) | undefined;
  try {
    stopPage = await serveDevPage(server, found.folder, data, tools, shared.plugin);
    const url = await listen(server, flags.port, flags.bind);
    const stopping = stopRequested();
    await startHosts(first);
    reloader.follow(startHosts);
    announce(running.admin!, found.folder, data, (text) => textLog('warn', text));
    console.log(
      `Play at ${url}\nConsole at ${running.admin!.consoleUrl}\n${flags.hosts} hosts are running the world, which is kept in ${data}. Ctrl-C stops them.`,
    );
    if (running.hosts.lag)
      console.log(`Players' round trips take ${jitter > 0 ? `${latency} to ${latency + jitter}` : latency} ms longer.`);
    await stopping;
  } finally {
    await reloader.stop();
    await tools.close();
    await running.close();
    await stopPage?.();
  }
}

const lagMs = wholeNumber(0, 2000);

export const devCommand = new Command('dev')
  .description('run a game and its page on several hosts in this process, reloading on save')
  .argument('[game]', "the game's folder, or the file that exports it", '.')
  .addOption(portFlag())
  .addOption(flag('--bind <address>', 'the address to serve on').default('127.0.0.1'))
  .addOption(flag('--hosts <number>', 'how many hosts to run', wholeNumber(1, maxDevHosts)).default(3))
  .addOption(flag('--latency <ms>', "added to each player's round trip, half each way", lagMs).default(0))
  .addOption(flag('--jitter <ms>', 'up to this much more on each round trip, at random', lagMs).default(0))
  .addOption(flag('--data <folder>', "where the world is kept (default: .seamline in the game's folder)"))
  .option('--fresh', 'start from an empty world; one that anything but dev has run is set aside, not deleted')
  .action(dev);
withAdminFlags(devCommand.addOption(postgresFlag()));
