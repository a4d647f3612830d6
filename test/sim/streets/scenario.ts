// Three streets with one of everything: players, coins, loans, timers, tasks, portals, bodies and carriers.

import { address } from '../../../runtime/base/address.ts';
import { sleep } from '../../../transport/clock/clock.ts';
import { insist } from '../liveness.ts';
import { Recuts } from '../recuts.ts';
import { Run, startMs } from '../run.ts';
import type { Scenario, ScenarioKind } from '../scenario.ts';
import { acknowledged } from './checkers/acknowledged.ts';
import { balls } from './checkers/balls.ts';
import { coins } from './checkers/coins.ts';
import { loans } from './checkers/loans.ts';
import { looks } from './checkers/looks.ts';
import { migration, storeOldBanks } from './checkers/migration.ts';
import { oddKeys } from './checkers/odd-keys.ts';
import { doubled, oneCopy } from './checkers/one-copy.ts';
import { order } from './checkers/order.ts';
import { parcels } from './checkers/parcels.ts';
import { queues } from './checkers/queues.ts';
import { restored } from './checkers/restored.ts';
import { Rollbacks } from './checkers/rollback.ts';
import { Seams } from './checkers/seams.ts';
import { tasks } from './checkers/tasks.ts';
import { teleports } from './checkers/teleports.ts';
import { timers } from './checkers/timers.ts';
import { views } from './checkers/views.ts';
import { watches } from './checkers/watches.ts';
import { gameOn } from './game.ts';
import { pests } from './lasting.ts';
import { Townsman } from './player.ts';
import { stageOf, taskFailure } from './stage.ts';
import { streets as streetIds } from './world.ts';

export class Streets implements Scenario {
  /** Each ask's mark, and whether it was acknowledged. */
  readonly marks = new Map<string, boolean>();
  /** The keys with which each audit has begun, and the probes that have reported. */
  readonly audits = new Map<string, Set<string>>();
  readonly probed = new Set<string>();
  readonly rollbacks = new Rollbacks();
  readonly seams = new Seams(() => !this.run.isGentle);
  isStormy = false;
  readonly reports = new RegExp(taskFailure);
  readonly invariants = { oneCopy: doubled };
  readonly checkers = {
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
    unseen: (findings) => this.recuts.unseen(findings),
  };
  readonly verdicts = {
    rollback: () => {
      Object.assign(this.run.counts, { tasks: this.audits.size, rollbacks: this.rollbacks.all.length });
      return this.rollbacks.check(this.run);
    },
    seams: () => this.seams.faults,
    merged: () => this.recuts.merged(),
  };

  readonly recuts: Recuts;

  constructor(readonly run: Run) {
    this.recuts = new Recuts(run);
  }

  checkExport() {
    return restored(this.run, new Run(streets, this.run.seed, { lasting: null }));
  }

  game(host: string) {
    return this.recuts.watch(gameOn(stageOf(this, host)));
  }

  async prepare() {
    if (this.run.seed % 2 === 1) await storeOldBanks(this.run.mesh.store, startMs + 6000);
  }

  players() {
    return ['ann', 'bob', 'cy'].map((identity, index) => new Townsman(this, identity, index));
  }

  movable() {
    return [...streetIds, 'square'];
  }

  script() {
    return Promise.all([this.#mark(), this.recuts.play()]);
  }

  /** Marks traders, and retries with the same key until it is answered. */
  async #mark() {
    const { run, marks } = this;
    while (!run.isHalted) {
      await sleep(run.mesh.clock, 700);
      const trader = run.pick<any>(run.pick(run.players).client?.all('trader') ?? []);
      if (!trader) continue;
      const mark = `mark ${marks.size}`;
      marks.set(mark, false);
      const tryOnce = () => run.ask(`entity/${trader.id}`, 'mark', mark, { key: mark, timeoutSeconds: 1 });
      void tryOnce()
        .then((answer) => answer ?? tryOnce())
        .then((answer) => marks.set(mark, answer !== undefined));
    }
  }

  findings() {
    const tables = this.run.leader?.node.work.coordinator.tables;
    // Only an instance's containers are missing from the tables, and only while it is retired.
    const isRetired = (key) =>
      key.startsWith('c') &&
      (!tables?.places.get(key) || (tables.instanceOf(key) !== undefined && !tables.owned.has(key)));
    return { marks: this.marks, audits: this.audits, isGentle: this.run.isGentle, isRetired };
  }

  /** Every container, loaded or not, fires a timer and commits. */
  probes() {
    const { run } = this;
    const places = [...run.mesh.hosts.values()].flatMap(({ node }) => [...node.context.placement.places.values()]);
    const containers = new Set(places.filter(({ shape }) => shape === 'box').map(({ id }) => id));
    const probes = [...containers].map((id) => {
      const name = `${id} ${run.mesh.clock.now()}`;
      const init = { kind: 'probe', serverState: { name } };
      return [id, insist(run, () => this.probed.has(name), address('container', id), 'sys.spawn', init)];
    });
    return { ...Object.fromEntries(probes), 'the bank': insist(run, Boolean, 'entity/bank:town', 'visit') };
  }
}

export const streets: ScenarioKind = { create: (run) => new Streets(run), lastingFaults: pests };
