import { join } from 'node:path';
import { Command } from 'commander';
import { type HostOptions, startHost } from '../api/host.ts';
import { explain } from './explain.ts';
import { flag, list, type NatsFlags, natsOptionsOf, portFlag, wholeNumber, withNatsFlags } from './flags.ts';
import { findGame, loadGame } from './load-game.ts';
import { stopRequested } from './signals.ts';

type HostFlags = NatsFlags & Pick<HostOptions, 'name' | 'roles' | 'port' | 'bind' | 'data' | 'origins' | 'maxClients'>;

async function host(path: string, flags: HostFlags): Promise<void> {
  const found = findGame(path);
  const nats = natsOptionsOf(flags);
  const {
    name,
    roles,
    port,
    bind,
    origins,
    maxClients,
    data = nats ? undefined : join(found.folder, '.seamline'),
  } = flags;
  const running = await startHost(await loadGame(found), {
    nats,
    data,
    name,
    roles,
    port,
    bind,
    origins,
    maxClients,
    onProblem: ({ level, address, message, cause }) =>
      console.error(`${level} ${address}: ${message}`, cause ? explain(cause) : ''),
  });
  console.log(`The host ${running.name} is serving${running.url ? ` players at ${running.url}/play` : ''}.`);
  await Promise.race([stopRequested(), running.stopped]);
  await running.stop();
}

export const hostCommand = withNatsFlags(
  new Command('host')
    .description('run one host of a world')
    .argument('[game]', "the game's folder, or the file that exports it", '.')
    .addOption(flag('--name <name>', "the host's name (default: the machine's, and the process id)"))
    .addOption(flag('--roles <roles>', 'worker, gateway, or both with a comma between (default: both)').argParser(list))
    .addOption(portFlag())
    .addOption(flag('--bind <address>', 'the address to take players on').default('127.0.0.1'))
    .addOption(
      flag('--origins <origins>', 'pages on other hosts that may connect, with commas between').argParser(list),
    )
    .addOption(flag('--max-clients <number>', 'connections to take (default: 10000)').argParser(wholeNumber(1, 1e6)))
    .addOption(
      flag('--data <folder>', "the embedded store, used without --nats (default: .seamline in the game's folder)"),
    ),
).action(host);
