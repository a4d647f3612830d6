import { createServer } from 'node:http';
import { join, resolve } from 'node:path';
import { Command } from 'commander';
import { openHostProcess } from '../api/host/host-process.ts';
import { listen } from '../api/host/listen.ts';
import type { Contract, Game } from '../api/index.ts';
import { serveDevPage } from './dev-page.ts';
import { Reloader } from './dev-reloader.ts';
import { explain } from './explain.ts';
import { flag, portFlag, wholeNumber } from './flags.ts';
import { findGame } from './load-game.ts';
import { stopRequested } from './signals.ts';

interface DevFlags {
  readonly port: number;
  readonly bind: string;
  readonly hosts: number;
  readonly data?: string;
}

async function dev(path: string, flags: DevFlags): Promise<void> {
  const found = findGame(path);
  const data = resolve(flags.data ?? join(found.folder, '.seamline'));
  const reloader = new Reloader(found);
  const first = await reloader.load();
  const server = createServer();
  const running = await openHostProcess({
    server,
    data,
    onProblem: ({ level, address, message, cause }) => {
      const frames = cause instanceof Error ? explain(cause).slice(cause.message.length) : '';
      console.error(`${level} ${address}: ${message}${frames}`);
    },
  });
  const startHosts = async (game: Game<Contract>): Promise<void> => {
    await running.hosts.drain();
    await Promise.all(
      Array.from({ length: flags.hosts }, (_, index) => running.hosts.add(game['~model'], `host-${index + 1}`)),
    );
  };
  let stopPage: (() => Promise<void>) | undefined;
  try {
    stopPage = await serveDevPage(server, found.folder, data);
    const url = await listen(server, flags.port, flags.bind);
    const stopping = stopRequested();
    await startHosts(first);
    reloader.follow(startHosts);
    console.log(
      `Play at ${url}\n${flags.hosts} hosts are running the world, which is kept in ${data}. Ctrl-C stops them.`,
    );
    await stopping;
  } finally {
    await reloader.stop();
    await running.close();
    await stopPage?.();
  }
}

export const devCommand = new Command('dev')
  .description('run a game and its page on several hosts in this process, reloading on save')
  .argument('[game]', "the game's folder, or the file that exports it", '.')
  .addOption(portFlag())
  .addOption(flag('--bind <address>', 'the address to serve on').default('127.0.0.1'))
  .addOption(flag('--hosts <number>', 'how many hosts to run').default(3).argParser(wholeNumber(1, 16)))
  .addOption(flag('--data <folder>', "where the world is kept (default: .seamline in the game's folder)"))
  .action(dev);
