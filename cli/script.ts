import { setTimeout as delay } from 'node:timers/promises';
import { Command, Option } from 'commander';
import { openLine } from '../api/admin/connect-mesh.ts';
import { findLocalMesh } from '../api/admin/local-meshes.ts';
import { address, type HostStatus, type MeshStatus, SeamlineError } from '../api/index.ts';
import { explain } from './explain.ts';
import { flag, type NatsFlags, natsOptionsOf, wholeNumber, withNatsFlags } from './flags.ts';
import { printable } from './log.ts';
import { releaseText, statusText } from './status-text.ts';

type Ask = Awaited<ReturnType<typeof openLine>>['ask'];

export interface RouteFlags extends NatsFlags {
  readonly game?: string;
  readonly adminUrl?: string;
  readonly adminToken?: string;
}

/** Longer than a host goes on handing over and committing. */
const drainMs = 40_000;
const drainPollMs = 100;

export async function withMesh(flags: RouteFlags, work: (ask: Ask) => Promise<void>): Promise<void> {
  const { game, adminUrl: url, adminToken: token } = flags;
  if (url !== undefined && token === undefined)
    throw new Error('--admin-url needs --admin-token, or SEAMLINE_ADMIN_TOKEN.');
  const admin = url === undefined ? undefined : { url, token: token! };
  const line = await openLine({ nats: natsOptionsOf(flags), admin, game });
  try {
    await work(line.ask);
  } finally {
    await line.close();
  }
}

function parsePayload(text: string): unknown {
  try {
    return JSON.parse(text.replace(/^\uFEFF/, ''));
  } catch (error) {
    throw new Error(
      `The payload is not JSON: ${printable(explain(error))}. Put it in single quotes: '{"party": "alice"}' or '"text"'.`,
    );
  }
}

async function drain(ask: Ask, name: string): Promise<void> {
  const { containers, clients } = (await ask(address('host', name), 'sys.drain')) as HostStatus;
  console.log(`${printable(name)} is handing over ${containers} containers and ${clients} players.`);
  const deadline = performance.now() + drainMs;
  while (await isDraining(ask, name)) {
    if (performance.now() > deadline) throw new Error(`It is still draining after ${drainMs / 1000} s. See its log.`);
    await delay(drainPollMs);
  }
  console.log(`${printable(name)} has stopped.`);
}

/** A host of that name in any other state is its replacement. */
async function isDraining(ask: Ask, name: string, isRetry = false): Promise<boolean> {
  try {
    const host = await ask(address('host', name), 'sys.describe', undefined, { timeoutSeconds: 0.5 });
    return (host as HostStatus).state === 'Draining';
  } catch (error) {
    const code = error instanceof SeamlineError ? error.code : undefined;
    // The host that carried the ask has stopped. If no other takes it, that was the one being drained.
    if (code === 'Stopped' && !isRetry) return isDraining(ask, name, true);
    if (code === 'NotFound' || code === 'Stopped') return false;
    if (code === 'Timeout') return true;
    throw error;
  }
}

async function restart(ask: Ask): Promise<void> {
  try {
    const before = (await ask('mesh', 'sys.describe').catch(() => ({}))) as Partial<MeshStatus>;
    const { hosts } = (await ask('mesh', 'sys.restart', undefined, { timeoutSeconds: 300 })) as { hosts: string[] };
    console.log(`The hosts are now ${printable(hosts.join(', '))}.`);
    const status = (await ask('mesh', 'sys.describe')) as MeshStatus;
    if (status.release !== before.release || status.patch?.state === 'Waiting') console.log(releaseText(status));
  } catch (error) {
    if (!(error instanceof SeamlineError) || error.code !== 'UnknownName') throw error;
    throw new Error('seamline restart needs the admin side of a seamline host that was started with --hosts.');
  }
}

const gameFlag = (): Option => new Option('--game <folder>', 'chooses between meshes that are running on this machine');

export const withRouteFlags = (command: Command): Command =>
  withNatsFlags(
    command
      .addOption(gameFlag())
      .addOption(flag('--admin-url <url>', "a host's admin port"))
      .addOption(flag('--admin-token <text>', 'its token; safer in the environment')),
  );

export const scriptCommands = [
  withRouteFlags(
    new Command('status').description("list a running mesh's hosts and containers").option('--json', 'print JSON'),
  ).action((flags: RouteFlags & { json?: boolean }) =>
    withMesh(flags, async (ask) => {
      const status = (await ask('mesh', 'sys.describe')) as MeshStatus;
      console.log(flags.json ? JSON.stringify(status) : statusText(status));
    }),
  ),
  withRouteFlags(
    new Command('send')
      .description('send a message to any actor, and print its answer as JSON')
      .argument('<address>', 'such as mesh, container/<id>, entity/<id> or portal/<container>/<id>')
      .argument('<message>', "such as sys.describe, or one of an entity's own")
      .argument('[json]', 'the payload')
      .option('--key <text>', 'makes it safe to send the same message again')
      .option('--timeout <seconds>', 'how long to wait', wholeNumber(1, 300), 10),
  ).action(
    (to: string, name: string, json: string | undefined, flags: RouteFlags & { key?: string; timeout: number }) => {
      const payload = json === undefined ? undefined : parsePayload(json);
      return withMesh(flags, async (ask) => {
        const value = await ask(to, name, payload, { key: flags.key, timeoutSeconds: flags.timeout });
        console.log(JSON.stringify(value ?? null, null, process.stdout.isTTY ? 2 : 0));
      });
    },
  ),
  withRouteFlags(
    new Command('drain')
      .description('have a host hand over its containers and players, and wait until it has stopped')
      .argument('<host>', 'its name, as seamline status lists it'),
  ).action((name: string, flags: RouteFlags) => withMesh(flags, (ask) => drain(ask, name))),
  withRouteFlags(
    new Command('restart').description(
      "replace the processes of seamline host --hosts, loading the game's code afresh",
    ),
  ).action((flags: RouteFlags) => withMesh(flags, restart)),
  withRouteFlags(
    new Command('erase')
      .description("erase a player for good, online or not, after the game's erase hook")
      .argument('<identity>', 'as authenticate gave it, or guest-…')
      .option('--force', "leave out the game's hook"),
  ).action((identity: string, flags: RouteFlags & { force?: boolean }) =>
    withMesh(flags, async (ask) => {
      await ask(address('session', identity), 'sys.erase', { force: flags.force }, { timeoutSeconds: 60 });
      console.log(`${printable(identity)} is erased.`);
    }),
  ),
  withRouteFlags(
    new Command('rotate-key')
      .description("sign guests' tokens with a new key")
      .option('--honour-days <days>', 'how long older tokens are still accepted and renewed', wholeNumber(0, 365), 365)
      .addOption(new Option('--revoke', 'accept no older token: every guest loses their pawn').conflicts('honourDays')),
  ).action((flags: RouteFlags & { honourDays: number; revoke?: boolean }) =>
    withMesh(flags, async (ask) => {
      const honourDays = flags.revoke ? 0 : flags.honourDays;
      await ask('mesh', 'sys.rotateKey', { honourDays });
      const fate = honourDays > 0 ? `accepted and renewed for up to ${honourDays} days` : 'revoked';
      console.log(`Tokens are signed with a new key. Older ones are ${fate}.`);
    }),
  ),
  new Command('console')
    .description('print the link to the console of a mesh on this machine')
    .addOption(gameFlag())
    .action(({ game }: RouteFlags) => console.log(findLocalMesh(game).consoleUrl)),
];
