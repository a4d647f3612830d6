// One seed: play under faults, heal, and wait for the checkers to find nothing.

import { createHash } from 'node:crypto';
import { VirtualMesh } from '../../api/testing/virtual-mesh.ts';
import { loadPhysics } from '../../client/prediction/load-physics.ts';
import { seededRandom } from '../../runtime/base/random.ts';
import { sleep } from '../../transport/clock/clock.ts';
import '../support/frozen-mail.ts';
import { storedWorld } from './census.ts';
import { acknowledged } from './checkers/acknowledged.ts';
import { balls } from './checkers/balls.ts';
import { coins } from './checkers/coins.ts';
import { liveness } from './checkers/liveness.ts';
import { loans } from './checkers/loans.ts';
import { looks } from './checkers/looks.ts';
import { migration, storeOldBanks } from './checkers/migration.ts';
import { oddKeys } from './checkers/odd-keys.ts';
import { doubled, oneCopy } from './checkers/one-copy.ts';
import { order } from './checkers/order.ts';
import { parcels } from './checkers/parcels.ts';
import { queues } from './checkers/queues.ts';
import { Rollbacks } from './checkers/rollback.ts';
import { Seams } from './checkers/seams.ts';
import { tasks } from './checkers/tasks.ts';
import { teleports } from './checkers/teleports.ts';
import { timers } from './checkers/timers.ts';
import { views } from './checkers/views.ts';
import { watches } from './checkers/watches.ts';
import { faults, gentleFaults } from './faults.ts';
import { gameOn } from './game.ts';
import { lastingFaults, recoverySeconds } from './lasting.ts';
import { Player } from './player.ts';
import { stageOf, taskFailure } from './stage.ts';
import { Weather } from './weather.ts';

const checkers = {
  oneCopy,
  migration,
  coins,
  acknowledged,
  timers,
  tasks,
  oddKeys,
  order,
  parcels,
  looks,
  loans,
  views,
  watches,
  balls,
  teleports,
  queues,
};
const hostCount = 3;
const startMs = 1_893_456_000_000;
const playMs = 10_000;
/** The first wait of a container whose hosts kept dying. */
const suspectMs = 20_000;

type Host = VirtualMesh['serving'][number];

export class Run {
  readonly random;
  readonly mesh: VirtualMesh;
  readonly weather: Weather;
  readonly players: Player[] = [];
  readonly counts: Record<string, number> = {};
  readonly failures: string[] = [];
  /** Each ask's mark, and whether it was acknowledged. */
  readonly marks = new Map<string, boolean>();
  /** The keys with which each audit has begun, and the probes that have reported. */
  readonly audits = new Map<string, Set<string>>();
  readonly probed = new Set<string>();
  readonly rollbacks = new Rollbacks();
  readonly seams = new Seams();
  readonly trace: (line: string) => void;
  /** Of the clock of each host that starts from now on. */
  clockErrorMs = 0;
  /** When the last container that short faults have put in quarantine is due to be tried again. */
  retryAt = 0;
  isStormy = false;
  readonly #lasting: string | undefined;
  #recoverySeconds = 0;
  #hosts = 0;

  constructor(seed: number, lasting?: string, trace?: (line: string) => void) {
    this.#lasting = lasting;
    this.random = seededRandom(`faults ${seed}`);
    this.weather = new Weather(this.random, (fault) => this.count(fault));
    this.weather.latencyMs = this.pick([0, 0, 5, 60, 120]);
    this.trace = (line) => trace?.(`${((this.mesh.clock.now() - startMs) / 1000).toFixed(3)} ${line}`);
    this.mesh = new VirtualMesh(gameOn(stageOf(this, ''))['~model'], {
      seed,
      startMs,
      wrap: this.weather.wrap,
      meter: {
        event: ({ type }) =>
          type === 'handover' ? this.count('handovers') : type === 'crossed' && this.count('crossings'),
      },
      report: ({ level, address, message, cause }, host) => {
        const isExpected = message.includes(taskFailure) || lastingFaults[lasting!]?.reports?.test(message);
        if (!message.includes(taskFailure) && !address.startsWith('portal/'))
          this.trace(`${host} ${level} ${address}: ${message}`);
        if (/owners in a row .* its host died/.test(message) && lasting !== 'crashLoop')
          this.retryAt = this.mesh.clock.now() + suspectMs;
        if (message.startsWith('It is quarantined')) this.count('quarantines');
        else if (/in vain for/.test(message) && (lasting || this.retryAt > 0)) this.count('waitsInVain');
        else if (level === 'error' && !isExpected)
          this.complain(`${host} ${address}: ${message} ${(cause as Error)?.stack ?? ''}`);
      },
    });
  }

  get isHalted() {
    return this.mesh.clock.now() > startMs + playMs;
  }

  count(what: string) {
    this.counts[what] = (this.counts[what] ?? 0) + 1;
  }

  complain(message: string) {
    this.failures.push(`errors: ${message}`);
  }

  pick<T>(list: readonly T[]): T {
    return list[Math.floor(this.random() * list.length)];
  }

  get healthy() {
    return this.mesh.serving.filter(({ node }) => !this.weather.ailments.has(node.name));
  }

  pickHost() {
    return this.pick(this.healthy) as Host | undefined;
  }

  pause({ node, process }: Host) {
    process.pause();
    this.rollbacks.paused(node.name, this.mesh.clock.now());
  }

  resume({ node, process }: Host) {
    process.resume();
    this.rollbacks.resumed(node.name, this.mesh.clock.now());
  }

  addHost() {
    const name = `host-${++this.#hosts}`;
    const skewMs = this.random() < 0.3 ? (this.random() - 0.5) * 4000 : 0;
    this.weather.skewMs.set(name, this.clockErrorMs + skewMs);
    this.trace(`${name} starts, with its clock out by ${Math.round(this.clockErrorMs + skewMs)} ms`);
    return this.mesh.addHost(name, undefined, gameOn(stageOf(this, name))['~model']);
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

  /** The mesh has `convergeSeconds` to settle, after the last fault has ended. */
  async run(convergeSeconds: number) {
    const { mesh } = this;
    await mesh.settle(Promise.all(Array.from({ length: hostCount }, () => this.addHost().node.ready)));
    for (const identity of ['ann', 'bob', 'cy']) this.players.push(new Player(this, identity));
    for (const work of [...this.players.map((player) => player.play()), this.#script()]) {
      work.catch((error) => this.complain(error.stack));
    }
    const [end] = await mesh.settle(Promise.all([this.#startLasting(), this.#misbehave()]));
    this.#heal();
    if (this.#lasting) await mesh.settle(this.#outlast(end));

    let found: string[] = [];
    let stored;
    for (let waited = 0; waited < convergeSeconds && this.failures.length === 0; waited += waited === 0 ? 5 : 2) {
      await mesh.clock.runUntil(mesh.clock.now() + (waited === 0 ? 5000 : 2000));
      const { live, quarantined } = await mesh.settle(this.#survey());
      stored = await storedWorld(mesh.store);
      const [{ leases, instances, places }] = this.healthy.map(({ node }) => node.context.placement);
      const isRetired = (key) => instances.has(places.get(key)!.scopeKey) && !leases.get(key)?.host;
      const world = {
        stored,
        live: live ?? [],
        players: this.players,
        marks: this.marks,
        audits: this.audits,
        quarantined,
        hosts: this.healthy,
        scopeOf: (key) => places.get(key)?.scopeKey,
        isGentle: !this.seams.isExcused,
        isRetired: (key) => places.has(key) && isRetired(key),
      };
      this.failures.push(...doubled(world).map((fault) => `oneCopy: ${fault}`));
      found = Object.entries(checkers).flatMap(([name, check]) => check(world).map((fault) => `${name}: ${fault}`));
      if (!live) found.push('queues: the mesh does not answer');
      if (found.length === 0) break;
      this.trace(`not yet: ${found.join('; ')}`);
    }
    found.push(...this.rollbacks.check(this.weather).map((fault) => `rollback: ${fault}`));
    found.push(...this.seams.faults.map((fault) => `seams: ${fault}`));
    Object.assign(this.counts, { tasks: this.audits.size, rollbacks: this.rollbacks.all.length });
    const recovery = this.#lasting && { fault: this.#lasting, seconds: this.#recoverySeconds };
    const digest = createHash('sha256')
      .update(JSON.stringify([stored?.entities, this.counts, mesh.clock.now()]))
      .digest('hex');
    return { failures: [...this.failures, ...found], counts: this.counts, recovery, digest };
  }

  async #misbehave() {
    const kinds = this.random() < 0.15 ? gentleFaults : Object.keys(faults).filter(() => this.random() < 0.5);
    const meanGapMs = this.pick([500, 1200, 2500]);
    const ongoing: unknown[] = [];
    for (;;) {
      await sleep(this.mesh.clock, Math.ceil(this.random() * 2 * meanGapMs));
      if (this.isHalted) break;
      const kind = this.pick(kinds) ?? 'crashes';
      this.trace(kind);
      this.count(kind);
      this.seams.isExcused ||= !gentleFaults.includes(kind);
      ongoing.push(faults[kind](this));
      if (this.random() < 0.1) {
        const stored = await storedWorld(this.mesh.store);
        this.failures.push(...doubled({ stored }).map((fault) => `oneCopy: ${fault}`));
      }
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
    this.trace(this.#lasting);
    this.count(this.#lasting);
    this.seams.isExcused = true;
    return lastingFaults[this.#lasting].start(this);
  }

  /** Only these runs probe the world, since a probe would also wake a container that the mesh had forgotten. */
  async #outlast(end: (() => void) | void) {
    const endsAt = this.mesh.clock.now() + 10_000 + this.random() * 25_000;
    await this.#probe();
    if (!end) return;
    await sleep(this.mesh.clock, Math.ceil(endsAt - this.mesh.clock.now()));
    this.trace(`${this.#lasting} ends`);
    end();
    await this.#probe();
  }

  async #probe() {
    const { faults, seconds } = await liveness(
      this,
      recoverySeconds + (lastingFaults[this.#lasting!].waitSeconds ?? 0),
    );
    this.trace(`probed for ${seconds} s`);
    this.failures.push(...faults.map((fault) => `liveness: ${fault}`));
    this.#recoverySeconds = Math.max(this.#recoverySeconds, seconds);
  }

  /** A script that marks traders, and retries with the same key until it is answered. */
  async #script() {
    while (!this.isHalted) {
      await sleep(this.mesh.clock, 700);
      const trader = this.pick<any>(this.pick(this.players).client?.all('trader') ?? []);
      if (!trader) continue;
      const mark = `mark ${this.marks.size}`;
      this.marks.set(mark, false);
      const tryOnce = () => this.ask(`entity/${trader.id}`, 'mark', mark, { key: mark, timeoutSeconds: 1 });
      void tryOnce()
        .then((answer) => answer ?? tryOnce())
        .then((answer) => this.marks.set(mark, answer !== undefined));
    }
  }

  /** What the hosts say is in the world. `live` is missing if one does not answer. */
  async #survey() {
    const status = await this.ask('mesh', 'sys.describe');
    const entities: any[] = [];
    const quarantined: string[] = [];
    for (const { id, state } of status?.value.containers ?? []) {
      if (state === 'Quarantined') quarantined.push(id);
      if (state === 'Unloaded' || state === 'Quarantined' || id.startsWith('#')) continue;
      const answer = await this.ask(`container/${id}`, 'sys.entities');
      if (!answer) return { quarantined };
      entities.push(...answer.value);
    }
    return { live: status && entities, quarantined };
  }
}

/** Every other seed has a lasting fault, each in its turn. */
function lastingOf(seed: number) {
  const names = Object.keys(lastingFaults);
  return seed % 2 === 0 ? names[(seed / 2) % names.length] : undefined;
}

export async function runSeed(seed: number, { trace, lasting = lastingOf(seed), convergeSeconds = 60 }: any = {}) {
  await loadPhysics();
  const run = new Run(seed, lasting, trace);
  try {
    if (seed % 2 === 1) await storeOldBanks(run.mesh.store, startMs + 6000);
    return await run.run(convergeSeconds);
  } catch (error) {
    return { failures: [...run.failures, `errors: ${(error as Error).stack}`], counts: run.counts, digest: '' };
  }
}
