import { setTimeout as delay } from 'node:timers/promises';
import { connect, millis, nanos } from 'nats';
import type { Random } from '../../runtime/base/random.ts';
import type { HostProcess } from '../cluster/seamline.ts';
import { until } from '../support/until.ts';
import type { Lookout } from './lookout.ts';
import { rollPatch } from './patch.ts';
import type { NatsRig } from './rig.ts';
import type { Stalls } from './stalls.ts';

const streamName = 'seamline-default';
const shortWindowMs = 3000;

export const faultNames = [
  'killHost',
  'killCoordinator',
  'killStreamLeader',
  'pauseHost',
  'pauseCoordinator',
  'pauseStreamLeader',
  'rollingRestart',
  'outlastWindow',
  'killHostAndStreamLeader',
  'restartNats',
  'patch',
  'killDuringPatch',
] as const;

export type FaultName = (typeof faultNames)[number];

/** What the faults need to know of the game that is played. */
export interface Play {
  /** Resolves once everyone has been served anew. */
  recovered(): Promise<void>;
  /** As a player sees them who can use every gateway. */
  readonly stalls: Stalls;
  /** By gateway. Without them, failovers are not timed. */
  readonly lookouts?: ReadonlyMap<string, Pick<Lookout, 'motion' | 'containersOn'>>;
}

/** Every fault once, in a seeded order, and then again in another. Outlasting the window once is enough. */
export function* deal(names: readonly FaultName[], random: Random): Generator<FaultName> {
  // Even the shortest run measures a failover and a patch.
  yield* (['killHost', 'patch'] as const).filter((name) => names.includes(name));
  for (let deck = names; deck.length > 0; deck = deck.filter((name) => name !== 'outlastWindow')) {
    const shuffled = deck.map((name) => ({ name, rank: random() })).sort((a, b) => a.rank - b.rank);
    yield* shuffled.map(({ name }) => name);
  }
}

/** What can be done to a cluster. Each fault starts on a healthy one, and has undone itself when it resolves. */
export class Faults implements Record<FaultName, () => Promise<void>> {
  /** SIGKILLs, of hosts and of NATS servers. */
  kills = 0;
  readonly failoverMs: number[] = [];
  /** Of the patches that met no other fault. */
  readonly patchPauseMs: number[] = [];
  duplicateWindow: { streamSeconds: number; usedSeconds: number; pausedSeconds: number } | null = null;
  #struckPatches = 0;

  /** `maxPauseMs` is the longest that the run can spare for `outlastWindow`. */
  constructor(
    private readonly rig: NatsRig,
    private readonly play: Play,
    private readonly random: Random,
    private readonly log: (line: string) => void,
    private readonly maxPauseMs = 0,
  ) {}

  killHost(): Promise<void> {
    return this.#failOver(this.#owner());
  }

  killCoordinator(): Promise<void> {
    return this.#failOver(this.#coordinator());
  }

  async killStreamLeader(): Promise<void> {
    const node = await this.rig.nats.streamLeader();
    this.log(`SIGKILL ${node.name}`);
    this.kills++;
    await node.kill();
    await delay(this.#between(500, 8000));
    await node.restart();
  }

  pauseHost(): Promise<void> {
    return this.#pause(this.#owner(), this.#between(500, 4000));
  }

  pauseCoordinator(): Promise<void> {
    return this.#pause(this.#coordinator(), this.#between(500, 4000));
  }

  async pauseStreamLeader(): Promise<void> {
    await this.#pause(await this.rig.nats.streamLeader(), this.#between(1000, 10_000));
  }

  async rollingRestart(): Promise<void> {
    for (const host of this.rig.hosts) {
      const startedAt = performance.now();
      const ending = await host.end('SIGTERM');
      this.log(`SIGTERM ${host.name}: it left in ${Math.round(performance.now() - startedAt)} ms`);
      if (ending?.code !== 0) throw new Error(`${host.name} answered SIGTERM with ${ending?.code}: ${ending?.output}`);
      await host.start();
    }
  }

  /** Once the stream has forgotten the ids of the next owner's first appends, only half of the fence is left. */
  async outlastWindow(): Promise<void> {
    const streamMs = await this.#window();
    const usedMs = streamMs < this.maxPauseMs ? streamMs : shortWindowMs;
    if (usedMs !== streamMs) await this.#window(usedMs);
    const host = this.#owner();
    const pausedAt = performance.now();
    this.log(`SIGSTOP ${host.name}, past a duplicate window of ${usedMs} ms`);
    await this.#takeOver(host, () => host.pause());
    await delay(usedMs + 1500);
    host.resume();
    const pausedSeconds = Math.round((performance.now() - pausedAt) / 1000);
    this.duplicateWindow = { streamSeconds: streamMs / 1000, usedSeconds: usedMs / 1000, pausedSeconds };
    await this.play.recovered();
    if (usedMs !== streamMs) await this.#window(streamMs);
  }

  async killHostAndStreamLeader(): Promise<void> {
    const host = this.random() < 0.5 ? this.#coordinator() : this.#owner();
    const killHost = async () => {
      await delay(this.#between(0, 1500));
      await this.#kill(host);
    };
    await Promise.all([this.killStreamLeader(), killHost()]);
    await host.start();
  }

  async restartNats(): Promise<void> {
    const { nodes } = this.rig.nats;
    this.log('SIGKILL every NATS server');
    this.kills += nodes.length;
    this.rig.storeDownAt = Infinity;
    await Promise.all(nodes.map((node) => node.kill()));
    await delay(this.#between(200, 3000));
    for (const node of nodes) await node.restart();
    this.rig.storeDownAt = performance.now();
  }

  async patch(): Promise<void> {
    this.play.stalls.reset();
    await rollPatch(this.rig, this.log);
    await this.play.recovered();
    this.patchPauseMs.push(Math.round(this.play.stalls.longestMs));
    this.log(`play stood still for ${this.patchPauseMs.at(-1)} ms at most`);
  }

  /** Each in turn, as the switch begins: an old host, the stream's leader, and a host of the new release. */
  killDuringPatch(): Promise<void> {
    const turn = this.#struckPatches++ % 3;
    return rollPatch(this.rig, this.log, async (patched, old) => {
      await delay(this.#between(0, 400));
      if (turn === 1) return this.killStreamLeader();
      const victim = turn === 0 ? old[0] : patched[Math.floor(this.random() * patched.length)];
      await this.#kill(victim);
      if (turn === 2) await victim.start();
    });
  }

  /** Resolves once every replica of the stream is up to date, and everyone plays. */
  async healed(): Promise<void> {
    const { nats } = this.rig;
    await this.play.recovered();
    await until('every replica of the stream to catch up', async () => {
      const replicas = (await nats.stream()).cluster?.replicas ?? [];
      return replicas.filter(({ current }) => current).length === nats.nodes.length - 1;
    });
  }

  async #failOver(host: HostProcess): Promise<void> {
    const tookMs = await this.#takeOver(host, () => this.#kill(host));
    if (tookMs !== undefined) {
      this.failoverMs.push(tookMs);
      this.log(`its containers moved again after ${tookMs} ms`);
    }
    await delay(this.#between(0, 1000));
    await host.start();
  }

  /** The time from `strike` until the last of the host's containers moves again on the last of the other gateways. */
  async #takeOver(host: HostProcess, strike: () => unknown): Promise<number | undefined> {
    const lookouts = [...(this.play.lookouts ?? [])]
      .filter(([name]) => name !== host.name)
      .map(([, lookout]) => lookout);
    const containers = lookouts[0]?.containersOn(host.name) ?? [];
    const struckAt = performance.now();
    await strike();
    if (containers.length === 0) return undefined;
    const motions = () => lookouts.flatMap(({ motion }) => containers.map((id) => motion.get(id)!));
    await until(`the containers of ${host.name} to move again`, () =>
      motions().every((each) => each.host !== host.name),
    );
    return Math.round(Math.max(...motions().map(({ since }) => since)) - struckAt);
  }

  async #kill(host: HostProcess): Promise<void> {
    this.log(`SIGKILL ${host.name}`);
    this.kills++;
    await host.end('SIGKILL');
  }

  async #pause(target: Pick<HostProcess, 'name' | 'pause' | 'resume'>, forMs: number): Promise<void> {
    this.log(`SIGSTOP ${target.name} for ${forMs} ms`);
    target.pause();
    await delay(forMs);
    target.resume();
  }

  /** Reads the stream's duplicate window, after setting it if `ms` is given. */
  async #window(ms?: number): Promise<number> {
    const connection = await connect({ servers: this.rig.nats.servers });
    try {
      return await until('the stream to give its duplicate window', async () => {
        const { streams } = await connection.jetstreamManager();
        if (ms !== undefined) await streams.update(streamName, { duplicate_window: nanos(ms) });
        const actual = millis((await streams.info(streamName)).config.duplicate_window);
        return actual === (ms ?? actual) && actual;
      });
    } finally {
      await connection.close();
    }
  }

  #coordinator(): HostProcess {
    return this.rig.hosts.find(({ name }) => name === this.rig.tap.coordinator)!;
  }

  /** A host that runs part of the grid: not the coordinator's, unless that runs it all. */
  #owner(): HostProcess {
    const [lookout] = this.play.lookouts?.values() ?? [];
    const owners = this.rig.hosts.filter(
      (host) => host !== this.#coordinator() && lookout?.containersOn(host.name).length !== 0,
    );
    return owners[Math.floor(this.random() * owners.length)] ?? this.#coordinator();
  }

  #between(minMs: number, maxMs: number): number {
    return Math.round(minMs + this.random() * (maxMs - minMs));
  }
}
