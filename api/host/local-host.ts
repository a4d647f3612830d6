import { randomBytes } from 'node:crypto';
import { waitFor } from 'xstate';
import { AdminEndpoint } from '../../actors/admin/admin-endpoint.ts';
import type { ProblemLog } from '../../actors/admin/problem-log.ts';
import { HostNode } from '../../actors/host/host.ts';
import type { HostContextOptions } from '../../actors/shared/host-context.ts';
import { type Problem, SeamlineError } from '../../runtime/base/error.ts';
import type { GameModel } from '../../runtime/schema/model.ts';
import { wrapGame } from '../../runtime/schema/wrap-game.ts';
import type { Bus } from '../../transport/bus/bus.ts';
import { systemClock } from '../../transport/clock/system-clock.ts';
import type { ScriptService } from '../../transport/nats/script-service.ts';
import { KillableProcess } from '../../transport/process/killable-process.ts';
import type { Socket } from '../../transport/socket/socket.ts';
import type { Backend } from './backend.ts';
import { bothMeters, meteredBus } from './meters.ts';
import type { Watchdog } from './watchdog.ts';

export interface LocalHostSettings extends Pick<HostContextOptions, 'roles' | 'maxClients' | 'meter' | 'sink'> {
  readonly watchdog: Watchdog;
  readonly report: (problem: Problem, host?: string) => void;
  readonly problems: ProblemLog;
  /** Lets `kill` end a host as if its process had died. One on a shared store always can be. */
  readonly killable: boolean;
}

/** What one host has to itself, and closes when it ends. */
export interface Connections {
  readonly bus: Bus;
  readonly scripts: ScriptService | undefined;
}

/** All are made before the host starts, since loading a large world can keep it too busy to dial in time. */
export async function connectHost(backend: Backend): Promise<Connections> {
  const bus = await backend.connect();
  try {
    return { bus, scripts: await backend.connectScripts() };
  } catch (error) {
    await bus.close();
    throw error;
  }
}

const entropy = (): string => randomBytes(16).toString('hex');

/** One host on real adapters, with its admin endpoint. */
export class LocalHost {
  readonly node: HostNode;
  readonly endpoint: AdminEndpoint;
  /** Resolves once it is serving, or on standby. */
  readonly ready: Promise<void>;
  /** Resolves once it has stopped or been killed, and has let go of its connections. */
  readonly ended: Promise<void>;
  /** Resolves if it is killed. */
  readonly killed: Promise<void>;
  readonly #process: KillableProcess | undefined;

  constructor(
    backend: Backend,
    { bus, scripts }: Connections,
    { killable, problems, ...settings }: LocalHostSettings,
    game: GameModel,
    name: string,
  ) {
    const process = (this.#process = killable || !backend.exclusive ? new KillableProcess(systemClock) : undefined);
    const meter = bothMeters(settings.meter, { event: (event) => this.endpoint.events.tell(event) });
    const node = (this.node = new HostNode({
      ...settings,
      game: wrapGame(game, (handler, label) => settings.watchdog.wrap(handler, label)),
      name,
      report: (problem) => settings.report(problem, name),
      meter,
      entropy,
      exclusive: backend.exclusive,
      site: backend.site,
      bus: meteredBus(process?.bus(bus) ?? bus, meter),
      store: process?.store(backend.store) ?? backend.store,
      clock: process?.clock(systemClock) ?? systemClock,
    }));
    this.endpoint = new AdminEndpoint(node, problems);
    const killed = (this.killed = new Promise<void>((resolve) => process?.onKill(resolve)));
    const cutShort = killed.then(() =>
      Promise.reject(new SeamlineError('Stopped', 'The host was stopped before it had joined.')),
    );
    this.ready = Promise.race([node.ready, cutShort]).then(() => scripts && this.#serveScripts(scripts));
    this.ended = Promise.race([node.stopped, killed]).then(async () => {
      node.asker.stop();
      this.endpoint.stop();
      // Its last heartbeat is still in the bus, and its last answers are on their way to scripts.
      await new Promise<void>((resolve) => systemClock.soon(resolve));
      await Promise.all([bus.close(), scripts?.close()]);
    });
  }

  get state(): HostNode['work']['state'] {
    return this.#process?.state === 'dead' ? 'Stopped' : this.node.work.state;
  }

  /** Why it should be sent no players, if there is a reason. */
  get unreadiness(): string | undefined {
    return this.state === 'Serving' || this.state === 'Standby' ? this.node.unreadiness : this.state;
  }

  accept(socket: Socket): void {
    this.node.work.patch.accept(this.#process?.socket(socket) ?? socket);
  }

  kill(): void {
    this.#process!.kill();
    // Nothing that it does reaches the store, the bus or a client now. This frees what it holds, such as physics worlds.
    this.node.work.close();
  }

  async #serveScripts(scripts: ScriptService): Promise<void> {
    const { work, context } = this.node;
    // A standby cannot answer every request, so it leaves them to the hosts that serve.
    if (work.state !== 'Serving') {
      const serving = waitFor(work.actor, (snapshot) => snapshot.matches('Serving'));
      const failed = (error: unknown): void => context.reportError(context.address, 'It cannot serve scripts', error);
      return void serving.then(
        () => this.#serveScripts(scripts).catch(failed),
        () => {},
      );
    }
    await scripts.serve(this.endpoint.ask.bind(this.endpoint));
    // A request that came now might outlast the host. The last host has nobody to leave them to.
    work.actor.subscribe((snapshot) => {
      const canHandOver = context.detector.alive.some(({ id, state }) => id !== context.id && state === 'Serving');
      if (snapshot.matches('Draining') && canHandOver) scripts.withdraw();
    });
  }
}
