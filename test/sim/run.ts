// One seed: play under faults, heal, and wait for the checkers to find nothing.

import { createHash } from 'node:crypto';
import { VirtualMesh } from '../../api/testing/virtual-mesh.ts';
import { loadLand } from '../../client/load-land.ts';
import { loadPhysics } from '../../client/prediction/load-physics.ts';
import { seededRandom } from '../../runtime/base/random.ts';
import { sleep } from '../../transport/clock/clock.ts';
import { storedWorld } from './census.ts';
import { Exports } from './export.ts';
import { faults, gentleFaults } from './faults.ts';
import { type LastingFault, lastingFaults, recoverySeconds } from './lasting.ts';
import { liveness } from './liveness.ts';
import type { Player } from './player.ts';
import type { Findings, Scenario, ScenarioKind } from './scenario.ts';
import { Weather } from './weather.ts';
import '../support/frozen-mail.ts';

const hostCount = 3;
export const startMs = 1_893_456_000_000;
const playMs = 10_000;
/** The first wait of a container whose hosts kept dying. */
const suspectMs = 20_000;

type Host = VirtualMesh['serving'][number];

export interface RunOptions {
  /** Null for none. By default every other seed has one, each in its turn. */
  readonly lasting?: string | null;
  /** The only kind of short fault. */
  readonly only?: string;
  readonly trace?: (line: string) => void;
  /** How long the mesh has to settle, after the last fault has ended. */
  readonly convergeSeconds?: number;
  /** The one checker that matters. The play ends as soon as it fails, and the other final checks are left out. */
  readonly checker?: string;
}

export class Run {
  readonly scenario: Scenario;
  readonly random;
  readonly mesh: VirtualMesh;
  readonly weather: Weather;
  readonly exports: Exports;
  readonly players: Player[] = [];
  readonly counts: Record<string, number> = {};
  readonly failures: string[] = [];
  /** By host, each spell for which it was paused. */
  readonly pauses = new Map<string, { from: number; to: number }[]>();
  readonly trace: (line: string) => void;
  /** Of the clock of each host that starts from now on. */
  clockErrorMs = 0;
  /** When the last container that short faults have put in quarantine is due to be tried again. */
  retryAt = 0;
  /** Whether no fault so far could leave a gap in a stream. */
  isGentle = true;
  readonly #lasting: (LastingFault & { name: string }) | undefined;
  readonly #only: string | undefined;
  readonly #checker: string | undefined;
  #endPlay = () => {};
  #recoverySeconds = 0;
  #hosts = 0;

  constructor(
    kind: ScenarioKind,
    readonly seed: number,
    { lasting, only, trace, checker }: RunOptions,
  ) {
    const all = lastingFaultsOf(kind);
    const names = Object.keys(all);
    const name = lasting === undefined && seed % 2 === 0 ? names[(seed / 2) % names.length] : lasting;
    this.#lasting = name ? { ...all[name], name } : undefined;
    this.#only = only;
    this.#checker = checker;
    this.random = seededRandom(`faults ${seed}`);
    this.weather = new Weather(this.random, (fault) => this.count(fault));
    this.weather.latencyMs = this.pick([0, 0, 5, 60, 120]);
    this.trace = (line) => trace?.(`${((this.mesh.clock.now() - startMs) / 1000).toFixed(3)} ${line}`);
    this.scenario = kind.create(this);
    this.mesh = new VirtualMesh(this.scenario.game('')['~model'], {
      seed,
      startMs,
      wrap: (plain, host, clock) => {
        const adapters = this.weather.wrap(plain, host);
        return this.scenario.wrap?.(adapters, host, clock) ?? adapters;
      },
      maxClients: this.scenario.maxClients,
      // In every third seed, the odd hosts are in another cluster than the journals.
      siteOf: (host) => (seed % 3 === 0 ? { cluster: /[13579]$/.test(host) ? 'west' : 'east', journals: 'east' } : {}),
      sink: this.scenario.sink,
      meter: {
        event: ({ type }) =>
          type === 'handover' ? this.count('handovers') : type === 'crossed' && this.count('crossings'),
      },
      report: ({ level, address, message, cause }, host) => {
        const isIntended = this.scenario.reports?.test(message);
        const isExpected = isIntended || this.#lasting?.reports?.test(message);
        if (!isIntended && !address.startsWith('portal/')) this.trace(`${host} ${level} ${address}: ${message}`);
        if (/owners in a row .* its host died/.test(message) && name !== 'crashLoop')
          this.retryAt = this.mesh.clock.now() + suspectMs;
        if (message.startsWith('It is quarantined')) this.count('quarantines');
        else if (/in vain for/.test(message) && (name || this.retryAt > 0)) this.count('waitsInVain');
        else if (level === 'error' && !isExpected)
          this.complain(`${host} ${address}: ${message} ${(cause as Error)?.stack ?? ''}`);
      },
    });
    this.exports = new Exports(this);
  }

  get isHalted() {
    return this.mesh.clock.now() > startMs + playMs;
  }

  get hasLastingFault() {
    return this.#lasting !== undefined;
  }

  count(what: string) {
    this.counts[what] = (this.counts[what] ?? 0) + 1;
  }

  /** Each failure begins with the name of its checker and a colon. */
  fail(...failures: string[]) {
    this.failures.push(...failures);
    if (this.#checker && failures.some(isFrom(this.#checker))) this.#endPlay();
  }

  complain(message: string) {
    this.fail(`errors: ${message}`);
  }

  pick<T>(list: readonly T[]): T {
    return list[Math.floor(this.random() * list.length)];
  }

  get healthy() {
    return this.mesh.serving.filter(({ node }) => !this.weather.ailments.has(node.name));
  }

  /** The coordinator's host. One with a lasting fault does not count, since it may only think that it leads. */
  get leader() {
    return this.healthy.find(({ node }) => node.work.coordinator.leading);
  }

  pickHost() {
    return this.pick(this.healthy) as Host | undefined;
  }

  pause({ node, process }: Host) {
    process.pause();
    const pauses = this.pauses.get(node.name) ?? [];
    if (pauses.at(-1)?.to !== Infinity)
      this.pauses.set(node.name, [...pauses, { from: this.mesh.clock.now(), to: Infinity }]);
  }

  resume({ node, process }: Host) {
    process.resume();
    const pause = this.pauses.get(node.name)!.at(-1)!;
    pause.to = Math.min(pause.to, this.mesh.clock.now());
  }

  killAll() {
    for (const { process } of this.mesh.hosts.values()) process.kill();
  }

  addHost() {
    const name = `host-${++this.#hosts}`;
    const skewMs = this.random() < 0.3 ? (this.random() - 0.5) * 4000 : 0;
    this.weather.skewMs.set(name, this.clockErrorMs + skewMs);
    this.trace(`${name} starts, with its clock out by ${Math.round(this.clockErrorMs + skewMs)} ms`);
    return this.mesh.addHost(name, undefined, this.scenario.game(name)['~model']);
  }

  /** Gives nothing if it fails, as an ask may under faults. */
  async ask(to, name, payload?, options?): Promise<{ value: any } | undefined> {
    const asked = this.pickHost()?.node.asker.ask(to, name, payload, options);
    // One whose host is killed never settles.
    return Promise.race([
      asked?.then(
        (value) => ({ value }),
        () => undefined,
      ),
      sleep(this.mesh.clock, 11_000).then(() => undefined),
    ]);
  }

  async run({ convergeSeconds = 60 }: RunOptions) {
    const { mesh, scenario } = this;
    await this.#play();
    const { found, stored } = await this.#converge(convergeSeconds);
    const matters = (name: string) => name === (this.#checker ?? name);
    for (const [name, verdict] of Object.entries(scenario.verdicts ?? {})) {
      if (matters(name))
        found.push(...(await mesh.settle(Promise.resolve(verdict()))).map((fault) => `${name}: ${fault}`));
    }
    if (matters('exports')) found.push(...this.exports.check());
    if (matters('restored') && this.failures.length + found.length === 0)
      found.push(...((await scenario.checkExport?.()) ?? []).map((fault) => `restored: ${fault}`));
    const recovery = this.#lasting && { fault: this.#lasting.name, seconds: this.#recoverySeconds };
    const digest = createHash('sha256')
      .update(JSON.stringify([stored?.entities, this.counts, mesh.clock.now()]))
      .digest('hex');
    return { failures: [...this.failures, ...found], counts: this.counts, recovery, digest };
  }

  /** Plays under faults until the last of them is over. */
  async #play() {
    const { mesh, scenario } = this;
    const endedEarly = new Promise<undefined>((resolve) => (this.#endPlay = () => resolve(undefined)));
    await scenario.prepare?.();
    await mesh.settle(Promise.all(Array.from({ length: hostCount }, () => this.addHost().node.ready)));
    this.players.push(...scenario.players());
    for (const work of [...this.players.map((player) => player.play()), scenario.script?.(), this.exports.take()]) {
      work?.catch((error) => this.complain(error.stack));
    }
    const played = await mesh.settle(
      Promise.race([Promise.all([this.#startLasting(), this.#misbehave()]), endedEarly]),
    );
    if (!played) return;
    const [endLasting] = played;
    this.#heal();
    if (this.#lasting) await mesh.settle(Promise.race([this.#outlast(endLasting), endedEarly]));
  }

  /** Asks the checkers until they find nothing or the time is up. Gives what they found last, and in which world. */
  async #converge(seconds: number) {
    const { mesh, scenario } = this;
    let found: string[] = [];
    let stored;
    for (let waited = 0; waited < seconds && this.failures.length === 0; waited += waited === 0 ? 5 : 2) {
      await mesh.clock.runUntil(mesh.clock.now() + (waited === 0 ? 5000 : 2000));
      const { live, quarantined } = await mesh.settle(this.#survey());
      stored = await storedWorld(mesh.store);
      const findings: Findings = { stored, live: live ?? [], players: this.players, quarantined, hosts: this.healthy };
      this.fail(...check(scenario.invariants, findings));
      found = check(scenario.checkers, { ...findings, ...(await mesh.settle(Promise.resolve(scenario.findings?.()))) });
      if (!live) found.push('queues: the mesh does not answer');
      if (found.length === 0) break;
      this.trace(`not yet: ${found.join('; ')}`);
    }
    return { found, stored };
  }

  async #misbehave() {
    const all = { ...faults, ...this.scenario.faults };
    const gentle = [...gentleFaults, ...(this.scenario.gentleFaults ?? [])];
    const kinds = this.random() < 0.15 ? gentle : Object.keys(all).filter(() => this.random() < 0.5);
    const meanGapMs = this.pick([500, 1200, 2500]);
    const ongoing: unknown[] = [];
    for (;;) {
      await sleep(this.mesh.clock, Math.ceil(this.random() * 2 * meanGapMs));
      if (this.isHalted) break;
      const kind = this.#only ?? this.pick(kinds) ?? 'crashes';
      this.trace(kind);
      this.count(kind);
      this.isGentle &&= gentle.includes(kind);
      ongoing.push(all[kind](this));
      if (this.random() < 0.1)
        this.fail(...check(this.scenario.invariants, { stored: await storedWorld(this.mesh.store) }));
    }
    await Promise.all(ongoing);
  }

  #heal() {
    this.trace('healed');
    this.weather.clear();
    if (this.healthy.length === 0) this.addHost();
  }

  async #startLasting() {
    if (!this.#lasting) return undefined;
    await sleep(this.mesh.clock, Math.ceil(1000 + this.random() * (playMs - 2000)));
    this.trace(this.#lasting.name);
    this.count(this.#lasting.name);
    this.isGentle = false;
    return this.#lasting.start(this);
  }

  /** Only these runs probe the world, since a probe would also wake a container that the mesh had forgotten. */
  async #outlast(end: (() => void) | void) {
    const endsAt = this.mesh.clock.now() + 10_000 + this.random() * 25_000;
    await this.#probe();
    if (!end) return;
    await sleep(this.mesh.clock, Math.ceil(endsAt - this.mesh.clock.now()));
    this.trace(`${this.#lasting!.name} ends`);
    end();
    await this.#probe();
  }

  async #probe() {
    const { faults, seconds } = await liveness(this, recoverySeconds + (this.#lasting!.waitSeconds ?? 0));
    this.trace(`probed for ${seconds} s`);
    this.fail(...faults.map((fault) => `liveness: ${fault}`));
    this.#recoverySeconds = Math.max(this.#recoverySeconds, seconds);
  }

  /** What the hosts say is in the world. `live` is missing if one does not answer. */
  async #survey() {
    const status = await this.ask('mesh', 'sys.describe');
    const entities: any[] = [];
    const quarantined: string[] = [];
    for (const { id, state, pieces } of status?.value.containers ?? []) {
      if (state === 'Quarantined') quarantined.push(id);
      // A piece can stay loaded when its whole has unloaded.
      const isUnloaded = state === 'Unloaded' && pieces.every((piece) => piece.state === 'Unloaded');
      if (isUnloaded || state === 'Quarantined' || id.startsWith('#')) continue;
      const answer = await this.ask(`container/${id}`, 'sys.entities');
      if (!answer) return { quarantined };
      entities.push(...answer.value);
    }
    return { live: status && entities, quarantined };
  }
}

export const isFrom = (checker: string) => (failure: string) => failure.startsWith(`${checker}: `);

const check = (checkers: Scenario['checkers'] = {}, findings) =>
  Object.entries(checkers).flatMap(([name, checker]) => checker(findings).map((fault) => `${name}: ${fault}`));

export const lastingFaultsOf = (kind: ScenarioKind) => ({ ...lastingFaults, ...kind.lastingFaults });

export async function runSeed(kind: ScenarioKind, seed: number, options: RunOptions = {}) {
  await loadPhysics();
  await loadLand();
  const run = new Run(kind, seed, options);
  try {
    return await run.run(options);
  } catch (error) {
    const failures = [...run.failures, `errors: ${(error as Error).stack}`];
    return { failures, counts: run.counts, recovery: undefined, digest: '' };
  }
}
