import type { HostContext } from '../../actors/shared/host-context.ts';
import { connectOn } from '../../client/connect.ts';
import { loadLand } from '../../client/load-land.ts';
import { loadPhysics } from '../../client/prediction/load-physics.ts';
import type { Client, ConnectOptions } from '../../client/types.ts';
import { type Problem, SeamlineError } from '../../runtime/base/error.ts';
import { checkNumber } from '../../runtime/base/value.ts';
import type { Contract, In } from '../../runtime/schema/contract.ts';
import type { Game } from '../../runtime/schema/define-world.ts';
import type { Asking, AskOptions } from '../../runtime/schema/protocol.ts';
import { type Query, queryThrough } from '../../runtime/schema/search.ts';
import type { MeshStatus, Role } from '../../runtime/schema/status.ts';
import type { VirtualMesh } from './virtual-mesh.ts';

/** A test's client predicts only if asked to, so that its input takes effect on the next tick. */
export interface TestConnectOptions<W extends Contract = Contract> extends Omit<ConnectOptions, 'url'> {
  /** Plays as this guest. With `claims`, it logs in as if `authenticate` had given both, in any game. */
  readonly identity?: string;
  readonly claims?: In<W['claims']>;
  /** The gateway to try first. */
  readonly host?: string;
  /** Each way. */
  readonly latencyMs?: number;
}

/** An ask takes no ticks, unless it has to wait out a failure: then time passes until it is answered. */
export interface TestMesh<W extends Contract> extends Asking<W> {
  /** The names of the hosts that are running. */
  readonly hosts: readonly string[];
  /** The last thousand problems that hosts have reported. */
  readonly problems: readonly Problem[];
  /** Rows follow commits by a few ticks, so wait for a change with `until`. */
  readonly query: Query;
  step(ticks: number): Promise<void>;
  /** Runs the world until the promise settles: `await mesh.settle(client.command('buy'))`. */
  settle<T>(promise: Promise<T>): Promise<T>;
  /** Steps until `probe` gives something truthy, and gives that. Fails after `seconds`, or 10, of world time. */
  until<T>(probe: () => T | Promise<T>, seconds?: number): Promise<NonNullable<Exclude<T, false>>>;
  /** Takes a tick or two. */
  connect(options?: TestConnectOptions<W>): Promise<Client<W>>;
  /** As SIGKILL would. */
  killHost(name: string): void;
  /** As SIGSTOP and SIGCONT would. */
  pauseHost(name: string): void;
  resumeHost(name: string): void;
  /** Resolves with its name once it is serving. */
  addHost(options?: { readonly name?: string; readonly roles?: readonly Role[] }): Promise<string>;
  /** As SIGTERM would. */
  drainHost(name: string): Promise<void>;
  stop(): Promise<void>;
}

/** A container whose content never loads must not keep a test from starting. */
const startSeconds = 5;

export async function startTestMesh<W extends Contract>(
  game: Game<W>,
  virtual: VirtualMesh,
  hostCount: number,
  problems: readonly Problem[],
): Promise<TestMesh<W>> {
  const clients = new Set<Client<W>>();
  const { tickRate } = game['~model'].world;
  let named = 0;
  const nextName = (): string => `host-${++named}`;

  const serving = (): HostContext => {
    const [host] = virtual.serving;
    if (!host) throw new SeamlineError('Stopped', 'No host is serving. Add one with addHost().');
    return host.node.context;
  };
  const ask = async (to: string, name: string, payload?: unknown, options?: AskOptions): Promise<unknown> =>
    virtual.settle(serving().asker.ask(to, name, payload, options));
  const isStarted = async (): Promise<boolean> => {
    const { containers, unpopulated } = (await ask('mesh', 'sys.describe')) as MeshStatus;
    const { tables } = virtual;
    const isOrphaned = !tables || [...tables.alarms.keys()].some((key) => tables.leaseOf(key).wakeAt === 0);
    return (
      !isOrphaned && unpopulated === 0 && containers.every(({ state }) => state !== 'Starting' && state !== 'Moving')
    );
  };

  // Real time passes while it loads, and virtual time would run on without it.
  if (game['~model'].world.physics) await loadPhysics();
  if (game['~model'].world.lands.size > 0) await loadLand();
  await virtual.settle(Promise.all(Array.from({ length: hostCount }, () => virtual.addHost(nextName()).node.ready)));
  await virtual.step(0);
  for (let tick = 0; tick < startSeconds * tickRate && !(await isStarted()); tick++) await virtual.step(1);

  return {
    ask: ask as Asking<W>['ask'],
    query: queryThrough((request) => virtual.settle(serving().search.query(request))),
    problems,
    get hosts() {
      return [...virtual.hosts.keys()];
    },
    step: async (ticks) => virtual.step(checkNumber(ticks, 'ticks', 0, 1e9, true)),
    settle: (promise) => virtual.settle(promise),
    async until(probe, seconds = 10) {
      for (let tick = 0; tick <= seconds * tickRate; tick++) {
        const result = await probe();
        if (result) return result as never;
        await virtual.step(1);
      }
      throw new SeamlineError('Timeout', `This did not come true in ${seconds} s of world time: ${String(probe)}`);
    },
    async connect({ identity, claims, host, latencyMs, ...options } = {}) {
      if (host !== undefined) virtual.host(host);
      let { token } = options;
      if (claims !== undefined) token = virtual.tokenWith(claims, identity);
      else if (identity !== undefined) token = virtual.tokenFor(identity);
      const url = host === undefined ? '*' : [host, '*'];
      const client = await virtual.settle(
        connectOn(virtual.platform({ latencyMs }), game.world, { predict: false, ...options, url, token }),
      );
      clients.add(client);
      // A test awaits these with nothing else to move the world.
      const logout = client.logout.bind(client);
      return Object.assign(client, { logout: () => virtual.settle(logout()) });
    },
    killHost: (name) => virtual.host(name).process.kill(),
    pauseHost: (name) => virtual.host(name).process.pause(),
    resumeHost: (name) => virtual.host(name).process.resume(),
    async addHost({ name = nextName(), roles } = {}) {
      await virtual.settle(virtual.addHost(name, roles).node.ready);
      return name;
    },
    drainHost: async (name) => virtual.settle(virtual.host(name).node.drain()),
    async stop() {
      for (const client of clients) client.close();
      for (const { process } of virtual.hosts.values()) process.resume();
      await virtual.settle(Promise.all([...virtual.hosts.values()].map(({ node }) => node.drain())));
      await virtual.database.close();
    },
  };
}
