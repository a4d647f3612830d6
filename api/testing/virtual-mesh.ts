import { issueGuestToken } from '../../actors/gateway/guest-token.ts';
import { HostNode } from '../../actors/host/host.ts';
import { noWatchdog } from '../../actors/shared/handler-watchdog.ts';
import type { HostContextOptions } from '../../actors/shared/host-context.ts';
import type { Meter } from '../../actors/shared/meter.ts';
import type { Platform } from '../../client/platform.ts';
import { choose, type Problem, quote, SeamlineError } from '../../runtime/base/error.ts';
import { type Random, seededRandom } from '../../runtime/base/random.ts';
import { checkName, type Fields } from '../../runtime/base/value.ts';
import type { Site } from '../../runtime/placement/clusters.ts';
import type { PlacementTable } from '../../runtime/placement/placement-table.ts';
import { checkClaims } from '../../runtime/schema/claims.ts';
import type { GameModel } from '../../runtime/schema/model.ts';
import type { Role } from '../../runtime/schema/status.ts';
import { MemoryBroker } from '../../transport/bus/memory-bus.ts';
import type { Clock } from '../../transport/clock/clock.ts';
import { VirtualClock } from '../../transport/clock/virtual-clock.ts';
import { KillableProcess } from '../../transport/process/killable-process.ts';
import type { Database, Sink } from '../../transport/sql/sink.ts';
import { sqlSink } from '../../transport/sql/sql-sink.ts';
import { MemoryStore } from '../../transport/store/memory-store.ts';
import type { Store } from '../../transport/store/store.ts';
import { testDatabase } from './test-database.ts';
import { VirtualLine } from './virtual-line.ts';

/** 1 January 2030, a whole number of seconds and so of ticks. */
const startMs = 1_893_456_000_000;
/** How much virtual time something may take before a test is told that it hangs. */
const patienceMs = 600_000;

export type Adapters = Pick<HostContextOptions, 'clock' | 'bus' | 'store'>;

export interface VirtualMeshOptions {
  readonly seed: number | string;
  readonly report: (problem: Problem, host: string) => void;
  readonly meter?: Meter;
  /** For a second mesh on the store of a first. */
  readonly store?: Store;
  readonly startMs?: number;
  readonly maxClients?: number;
  readonly siteOf?: (host: string) => Site;
  /** Gives each host its way to the search tables, in place of an embedded database. */
  readonly sink?: (clock: Clock, mesh: VirtualMesh) => Sink;
  /** Puts faults between a host and the world. */
  readonly wrap?: (adapters: Adapters, host: string, clock: VirtualClock) => Adapters;
}

export interface VirtualHost {
  readonly node: HostNode;
  readonly process: KillableProcess;
}

/** Real hosts on a virtual clock, bus and store. `createTestMesh` and the fault simulator are both built on it. */
export class VirtualMesh {
  readonly clock: VirtualClock;
  readonly store: Store;
  readonly random: Random;
  readonly database: Database;
  /** Those that have not been killed or stopped, by name. */
  readonly hosts = new Map<string, VirtualHost>();
  readonly #broker: MemoryBroker;
  readonly #tickMs: number;
  readonly #logins = new Map<string, { identity: string; claims: Fields }>();

  constructor(
    private readonly game: GameModel,
    private readonly options: VirtualMeshOptions,
  ) {
    this.#tickMs = 1000 / game.world.tickRate;
    this.clock = new VirtualClock(options.startMs ?? startMs);
    this.store = options.store ?? new MemoryStore();
    this.random = seededRandom(`${options.seed} ${this.clock.now()}`);
    this.database = testDatabase(this.clock);
    this.#broker = new MemoryBroker(this.clock);
  }

  /** The hosts that are serving and not frozen. */
  get serving(): VirtualHost[] {
    return [...this.hosts.values()].filter(
      ({ node, process }) => process.state === 'running' && node.work.state === 'Serving',
    );
  }

  /** The coordinator's, if a host that is serving leads. */
  get tables(): PlacementTable | undefined {
    return this.serving.find(({ node }) => node.work.coordinator.leading)?.node.work.coordinator.tables;
  }

  host(name: string): VirtualHost {
    return choose(this.hosts, name, 'a host that is running');
  }

  addHost(name: string, roles: readonly Role[] = ['worker', 'gateway'], game = this.game): VirtualHost {
    if (this.hosts.has(name)) throw new SeamlineError('BadOption', `A host named ${quote(name)} is running already.`);
    const { wrap, report, meter = {}, maxClients = 10_000 } = this.options;
    const plain: Adapters = { clock: this.clock, bus: this.#broker.connect(), store: this.store };
    const { clock, bus, store } = wrap?.(plain, name, this.clock) ?? plain;
    const process = new KillableProcess(this.clock);
    const node = new HostNode({
      game,
      name,
      roles,
      clock: process.clock(clock),
      bus: process.bus(bus),
      store: process.store(store),
      entropy: () => Array.from({ length: 32 }, () => Math.floor(this.random() * 16).toString(16)).join(''),
      exclusive: false,
      maxClients,
      site: () => this.options.siteOf?.(name) ?? {},
      report: (problem) => process.state !== 'dead' && report(problem, name),
      meter,
      watchdog: noWatchdog,
      sink: this.options.sink?.(process.clock(clock), this) ?? sqlSink(this.database),
      testLogins: this.#logins,
      holdTime: (loading) => void this.clock.hold(loading),
    });
    const host = { node, process };
    this.hosts.set(name, host);
    process.onKill(() => this.hosts.delete(name));
    node.ready.catch(() => {});
    void node.stopped.then(() => this.clock.soon(() => process.kill()));
    return host;
  }

  /** Runs `ticks` ticks, and stops halfway to the next, when what they set off has settled. */
  async step(ticks: number): Promise<void> {
    const tick = Math.floor((this.clock.now() + 0.01) / this.#tickMs);
    await this.clock.runUntil(Math.max(this.clock.now(), (tick + ticks + 0.5) * this.#tickMs));
  }

  /** Lets time pass only for as long as `promise` needs it to. */
  async settle<T>(promise: Promise<T>): Promise<T> {
    let isSettled = false;
    const mark = (): void => void (isSettled = true);
    promise.then(mark, mark);
    await this.clock.runUntil(this.clock.now() + patienceMs, () => isSettled);
    if (isSettled) return promise;
    throw new SeamlineError('Timeout', `Nothing came of it in ${patienceMs / 1000} virtual seconds.`);
  }

  /** A token with which a client is the guest `identity`. */
  tokenFor(identity: string): string {
    const { placement } = this.serving[0].node.context;
    return issueGuestToken(placement.signingKeys, identity, placement.runTime);
  }

  /** A token that logs in with these claims, whatever the game's `authenticate` would say. */
  tokenWith(claims: unknown, identity = `player-${this.#logins.size + 1}`): string {
    const token = `test-login-${this.#logins.size + 1}`;
    this.#logins.set(token, {
      identity: checkName(identity, 'identity'),
      claims: checkClaims(this.game.world, claims),
    });
    return token;
  }

  /** A client's surroundings, in which a URL is a host's name, or `*` for any gateway. */
  platform(
    options: {
      readonly latencyMs?: number;
      readonly process?: KillableProcess;
      readonly dialled?: (line: VirtualLine, host: string) => void;
    } = {},
  ): Platform {
    const clock = options.process?.clock(this.clock) ?? this.clock;
    return {
      now: () => clock.now(),
      setTimeout: (run, delayMs) => clock.setTimeout(run, delayMs),
      clearTimeout: (timer) => clock.clearTimeout(timer),
      random: this.random,
      dial: (url, listener) => {
        const gateways = [...this.hosts.values()].filter(
          ({ node }) => node.context.roles.includes('gateway') && (url === '*' || node.name === url),
        );
        const host = gateways[Math.floor(this.random() * gateways.length)];
        if (!host) {
          clock.soon(() => listener.closed());
          return { send() {}, close() {} };
        }
        const line = new VirtualLine(this.clock, listener, host.process, options.latencyMs ?? 0);
        options.dialled?.(line, host.node.name);
        this.clock.soon(() => host.process.enter(() => host.node.work.patch.accept(line.socket)));
        return line;
      },
    };
  }
}
