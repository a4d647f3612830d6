import { setTimeout as delay } from 'node:timers/promises';
import { address } from '../../runtime/base/address.ts';
import { messageOf, SeamlineError } from '../../runtime/base/error.ts';
import type { GameModel } from '../../runtime/schema/model.ts';
import { type Ask, type Line, timeoutMsOf } from '../../transport/admin/line.ts';
import type { Bus } from '../../transport/bus/bus.ts';
import { systemClock } from '../../transport/clock/system-clock.ts';
import { type Lag, lagged } from '../../transport/socket/lagged-socket.ts';
import type { Socket } from '../../transport/socket/socket.ts';
import type { Backend } from './backend.ts';
import { hearEvents } from './hear-events.ts';
import { connectHost, LocalHost, type LocalHostSettings } from './local-host.ts';

const restartDelayMs = 1000;

/** The hosts of this process, on one back end. There is one, except under `seamline dev`. */
export class LocalHosts implements Line {
  /** Slows the sockets that are accepted from now on. */
  lag: Lag | undefined;
  readonly #hosts = new Set<LocalHost>();
  /** Those that a rollback has ended, and that are to start again. */
  readonly #dropped = new WeakSet<LocalHost>();
  /** Each resolves when a dropped host is serving again, or has failed to. */
  readonly #restarts = new Set<Promise<unknown>>();
  /** Subscriptions outlast any one host, so they have a bus of their own, from when the first is made. */
  #eventBus: Promise<Bus> | undefined;
  #isClosed = false;
  #turn = 0;

  constructor(
    private readonly backend: Backend,
    private readonly settings: LocalHostSettings,
  ) {
    backend.onRollback(() => this.#dropAll());
  }

  get all(): LocalHost[] {
    return [...this.#hosts].filter(({ state }) => state !== 'Stopped');
  }

  /** Resolves once the host is serving. `ended` waits until it has stopped for good, past any restarts. */
  async add(game: GameModel, name: string): Promise<{ readonly ended: Promise<void> }> {
    return { ended: this.#keep(await this.#start(game, name), game, name) };
  }

  /** Gives a client's socket to the next host that is serving, on standby, or taking over from there. */
  accept(direct: Socket): void {
    const socket = this.lag ? lagged(direct, this.lag, systemClock, Math.random) : direct;
    const serving = this.all.filter(
      ({ state, node }) => state === 'Serving' || state === 'Standby' || node.work.patch.isSwitching,
    );
    if (serving.length > 0) serving[this.#turn++ % serving.length].accept(socket);
    else socket.close();
  }

  readonly ask: Ask = async (to, name, payload, options) => {
    if (this.#restarts.size > 0) await this.#awaitRestart(timeoutMsOf(options ?? {}));
    const { all } = this;
    const host =
      all.find(({ state }) => state === 'Serving') ??
      all.find(({ state }) => state !== 'Joining') ??
      all.find(({ node }) => node.work.patch.hasStoodBy);
    if (!host) throw new SeamlineError('Stopped', 'No host is serving.');
    return host.endpoint.ask(to, name, payload, options);
  };

  async listen(type: string, hear: (event: unknown) => void): Promise<() => void> {
    if (this.#isClosed) throw new SeamlineError('Stopped', 'The host has stopped.');
    const bus = await (this.#eventBus ??= this.backend.connect().catch((error: unknown) => {
      this.#eventBus = undefined;
      throw error;
    }));
    return hearEvents(bus, type, hear, this.settings.report);
  }

  async drain(): Promise<void> {
    for (const { node } of this.all) void node.drain();
    await Promise.all([...this.#hosts].map(({ ended }) => ended));
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    await this.drain();
    await Promise.all(this.#restarts);
    await (await this.#eventBus)?.close();
  }

  async #start(game: GameModel, name: string): Promise<LocalHost> {
    for (;;) {
      const host = new LocalHost(this.backend, await connectHost(this.backend), this.settings, game, name);
      this.#hosts.add(host);
      void host.ended.then(() => this.#hosts.delete(host));
      if (this.#isClosed) void host.node.drain();
      try {
        await host.ready;
        return host;
      } catch (error) {
        if (!this.#dropped.has(host)) throw error;
      }
    }
  }

  /** Starts the host again each time that it is dropped. */
  async #keep(first: LocalHost, game: GameModel, name: string): Promise<void> {
    for (let host: LocalHost | undefined = first; host; ) {
      const { ended, killed }: LocalHost = host;
      await Promise.race([ended, killed]);
      if (!this.#dropped.has(host)) return ended;
      const restart: Promise<LocalHost | undefined> = ended.then(() => this.#restart(game, name));
      this.#restarts.add(restart);
      host = await restart;
      this.#restarts.delete(restart);
    }
  }

  /** NATS may still be coming back, so it keeps trying until the process is told to stop. */
  async #restart(game: GameModel, name: string): Promise<LocalHost | undefined> {
    while (!this.#isClosed) {
      try {
        return await this.#start(game, name);
      } catch (cause) {
        if (this.#isClosed) break;
        const message = `The host could not start again, and keeps trying: ${messageOf(cause)}`;
        this.settings.report({ level: 'error', address: address('host', name), message, cause });
        await delay(restartDelayMs);
      }
    }
    return undefined;
  }

  /** A host that is draining was on its way out, and stays out. */
  #dropAll(): void {
    for (const host of this.all) {
      if (host.state !== 'Draining') this.#dropped.add(host);
      host.kill();
    }
  }

  async #awaitRestart(timeoutMs: number): Promise<void> {
    const timer = new AbortController();
    await Promise.race([...this.#restarts, delay(timeoutMs, undefined, { signal: timer.signal })]);
    timer.abort();
  }
}
