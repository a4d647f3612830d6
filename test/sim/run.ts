// One seed: play under faults, heal, and wait for the checkers to find nothing.

import { createHash } from 'node:crypto';
import type { Cadence } from '../../actors/host/cadence.ts';
import { VirtualMesh } from '../../api/testing/virtual-mesh.ts';
import { loadPhysics } from '../../client/prediction/load-physics.ts';
import { seededRandom } from '../../runtime/random.ts';
import { sleep } from '../../transport/clock/clock.ts';
import '../support/frozen-mail.ts';
import { storedWorld } from './census.ts';
import { acknowledged } from './checkers/acknowledged.ts';
import { coins } from './checkers/coins.ts';
import { doubled, oneCopy } from './checkers/one-copy.ts';
import { queues } from './checkers/queues.ts';
import { timers } from './checkers/timers.ts';
import { views } from './checkers/views.ts';
import { faults } from './faults.ts';
import { game, haltAt, startAt } from './game.ts';
import { Player } from './player.ts';
import { Weather } from './weather.ts';

const checkers = { oneCopy, coins, acknowledged, timers, views, queues };
const hostCount = 3;

/** The game is too small to make a host gather its handovers and commits. */
function seemBusy(cadence: Cadence) {
  const advance = cadence.advance.bind(cadence);
  cadence.advance = (tick) => {
    for (let count = 0; count < 3; count++) cadence.countHandover();
    advance(tick);
  };
}

export class Run {
  readonly random;
  readonly mesh: VirtualMesh;
  readonly weather: Weather;
  readonly players: Player[] = [];
  readonly counts: Record<string, number> = {};
  readonly failures: string[] = [];
  /** Each ask's mark, and whether it was acknowledged. */
  readonly marks = new Map<string, boolean>();
  readonly #trace;
  #hosts = 0;

  constructor(seed: number, trace?: (line: string) => void) {
    this.random = seededRandom(`faults ${seed}`);
    this.weather = new Weather(this.random, (fault) => this.count(fault));
    this.#trace = (line) => trace?.(`${(this.mesh.clock.now() / 1000 - startAt).toFixed(3)} ${line}`);
    this.mesh = new VirtualMesh(game['~model'], {
      seed,
      startMs: startAt * 1000,
      wrap: this.weather.wrap,
      meter: {
        event: ({ type }) =>
          type === 'handover' ? this.count('handovers') : type === 'crossed' && this.count('crossings'),
      },
      report: ({ level, address, message, cause }, host) => {
        if (message.startsWith('It is quarantined')) this.count('quarantines');
        else if (level === 'error') this.complain(`${host} ${address}: ${message} ${(cause as Error)?.stack ?? ''}`);
      },
    });
  }

  get isHalted() {
    return this.mesh.clock.now() > haltAt * 1000;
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

  pickHost() {
    return this.pick(this.mesh.serving) as VirtualMesh['serving'][number] | undefined;
  }

  addHost() {
    const name = `host-${++this.#hosts}`;
    this.weather.skewMs.set(name, this.random() < 0.3 ? (this.random() - 0.5) * 4000 : 0);
    const host = this.mesh.addHost(name);
    if (this.random() < 0.5) seemBusy(host.node.station.cadence);
    return host;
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
    await mesh.settle(this.#misbehave());
    this.#heal();

    let found: string[] = [];
    let stored;
    for (let waited = 0; waited < convergeSeconds && this.failures.length === 0; waited += waited === 0 ? 5 : 2) {
      await mesh.clock.runUntil(mesh.clock.now() + (waited === 0 ? 5000 : 2000));
      const live = await mesh.settle(this.#liveEntities());
      stored = await storedWorld(mesh.store);
      const [{ leases, instances, places }] = mesh.serving.map(({ node }) => node.station.atlas);
      const isRetired = (key) => instances.has(places.get(key)!.scopeKey) && !leases.get(key)?.host;
      const world = {
        stored,
        live: live ?? [],
        players: this.players,
        marks: this.marks,
        isRetired: (key) => places.has(key) && isRetired(key),
      };
      this.failures.push(...doubled(world).map((fault) => `oneCopy: ${fault}`));
      found = Object.entries(checkers).flatMap(([name, check]) => check(world).map((fault) => `${name}: ${fault}`));
      if (!live) found.push('queues: the mesh does not answer');
      if (found.length === 0) break;
      this.#trace(`not yet: ${found.join('; ')}`);
    }
    const digest = createHash('sha256')
      .update(JSON.stringify([stored?.entities, this.counts, mesh.clock.now()]))
      .digest('hex');
    return { failures: [...this.failures, ...found], counts: this.counts, digest };
  }

  async #misbehave() {
    const kinds = Object.keys(faults).filter(() => this.random() < 0.5);
    const meanGapMs = this.pick([500, 1200, 2500]);
    const ongoing: unknown[] = [];
    for (;;) {
      await sleep(this.mesh.clock, Math.ceil(this.random() * 2 * meanGapMs));
      if (this.isHalted) break;
      const kind = this.pick(kinds) ?? 'crashes';
      this.#trace(kind);
      this.count(kind);
      ongoing.push(faults[kind](this));
      if (this.random() < 0.1) {
        const stored = await storedWorld(this.mesh.store);
        this.failures.push(...doubled({ stored }).map((fault) => `oneCopy: ${fault}`));
      }
    }
    await Promise.all(ongoing);
  }

  #heal() {
    this.#trace('healed');
    this.weather.clear();
    for (const { process } of this.mesh.hosts.values()) process.resume();
    if (this.mesh.serving.length === 0) this.addHost();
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

  /** Also does what an operator would for a container that bad luck has quarantined. */
  async #liveEntities() {
    const status = await this.ask('mesh', 'sys.describe');
    const entities: any[] = [];
    for (const { id, state } of status?.value.containers ?? []) {
      if (state === 'Quarantined') await this.ask('mesh', 'sys.release', { container: id });
      if (state === 'Unloaded' || id.startsWith('#')) continue;
      const answer = await this.ask(`container/${id}`, 'sys.entities');
      if (!answer) return undefined;
      entities.push(...answer.value);
    }
    return status && entities;
  }
}

export async function runSeed(seed: number, { trace, convergeSeconds = 60 }: any = {}) {
  await loadPhysics();
  const run = new Run(seed, trace);
  try {
    return await run.run(convergeSeconds);
  } catch (error) {
    return { failures: [...run.failures, `errors: ${(error as Error).stack}`], counts: run.counts, digest: '' };
  }
}
