import { Command } from 'commander';
import { type Prepared, runSupervised } from '../api/supervisor/supervised.ts';
import { tuneCollector } from './collector.ts';
import { explain } from './explain.ts';
import { type HostFlags, hostOptionsOf } from './host-flags.ts';
import { findGame, loadGame } from './load-game.ts';
import { openLog } from './log.ts';
import { manifest } from './package.ts';
import { stopRequested } from './signals.ts';

export interface SupervisedSettings {
  /** The supervisor's release of Seamline. */
  readonly version: string;
  readonly path: string;
  readonly flags: HostFlags;
}

async function prepare(name: string, { version, path, flags }: SupervisedSettings): Promise<Prepared> {
  if (version !== manifest.version)
    throw new Error(
      `Seamline has changed from ${version} to ${manifest.version}. Stop seamline host, and start it again.`,
    );
  const found = findGame(path);
  const log = await openLog(flags, name);
  return {
    options: { ...(await hostOptionsOf(found, flags, log)), name },
    game: await loadGame(found),
    joined() {
      log('info', `The host ${name} has joined, as process ${process.pid}.`);
      return stopRequested();
    },
  };
}

/** What `seamline host --hosts` runs in each of its processes. */
export const supervisedHostCommand = new Command('supervised-host').argument('<name>').action((name: string) => {
  if (!process.send) throw new Error('Only seamline host --hosts can start this command.');
  tuneCollector();
  // It may be sent to the whole process group, and is meant for the supervisor.
  process.on('SIGHUP', () => {});
  return runSupervised((settings: SupervisedSettings) => prepare(name, settings), explain);
});
