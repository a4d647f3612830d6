import { setTimeout as delay } from 'node:timers/promises';
import { openLine } from '../../api/admin/connect-mesh.ts';
import { seededRandom } from '../../runtime/base/random.ts';
import { until } from '../support/until.ts';
import { Backups } from './backups.ts';
import { replicasAgree } from './checkers.ts';
import { deal, type FaultName, Faults } from './faults.ts';
import { Gauges } from './gauges.ts';
import { Leavers } from './leavers.ts';
import { Load } from './load.ts';
import { longPauses } from './patch.ts';
import type { EmbeddedRig, NatsRig, Rig } from './rig.ts';

export interface Plan {
  readonly seed: string;
  readonly seconds: number;
  readonly bots: number;
  readonly traders: number;
  /** Goes past `seconds` if that is what it takes to do every fault once. */
  readonly isThorough: boolean;
  readonly log: (line: string) => void;
}

/** Runs `abuse`, and checks the world even if that fails, since what is stuck is best explained by what is missing. */
export async function endure(rig: Rig, load: Load, { log, seconds }: Plan, abuse: () => Promise<void>) {
  const failures: string[] = [];
  const note = ({ message }: Error): undefined => {
    log(message);
    failures.push(message);
  };
  const backups = new Backups(rig, load);
  const abused = abuse().catch(note);
  // The pause is no multiple of the faults' rhythm, so that exports meet them at every stage.
  for (
    let pauseMs = 1500;
    !(await Promise.race([abused.then(() => true), delay(pauseMs, false, { ref: false })]));
    pauseMs = 7300
  )
    await backups.take();
  await load.leavers?.rest();
  await load.restBots().catch(note);
  const verdict = await rig.asking((ask) => load.audit(ask)).catch(note);
  const left = load.leavers && (await rig.asking((ask) => load.leavers!.audit(ask)).catch(note));
  failures.push(...(left?.violations ?? []));
  const { violations: inExports, ...exported } = await backups.audit(Math.ceil(seconds / 40));
  const violations = [...rig.crashes, ...failures, ...(verdict?.violations ?? []), ...inExports];
  return {
    counts: verdict?.counts,
    work: verdict && { ...verdict.work, ...exported, erasures: left?.erasures },
    timeouts: load.trades.timeouts.length,
    violations,
  };
}

/** The hosts go first, so that the stream stands still. */
export async function compareReplicas({ hosts, nats }: NatsRig): Promise<string[]> {
  await Promise.all(hosts.map((host) => host.end('SIGKILL')));
  let states: unknown;
  const agree = async () =>
    replicasAgree((states = await Promise.all(nats.nodes.map(async (node) => (await node.stream())!.state))));
  return until('the replicas to agree', agree, 10_000).then(
    () => [],
    () => [`The stream's replicas differ: ${JSON.stringify(states)}`],
  );
}

export async function clusterPhase(rig: NatsRig, plan: Plan, names: readonly FaultName[]) {
  const { seed, seconds, log } = plan;
  const random = seededRandom(`${seed} faults`);
  const load = new Load(rig, seed);
  const faults = new Faults(rig, load, random, log, (seconds * 1000) / 4);
  const done: Partial<Record<FaultName, number>> = {};
  const checkSeams = () => Object.keys(done).length + rig.tap.failovers === 0 && load.checkSeams();
  let readings: ReturnType<Gauges['stop']> | undefined;
  try {
    await load.start(plan);
    await load.postRoamer();
    load.leavers = new Leavers(
      rig.hosts.map(({ url }) => url),
      await openLine({ nats: { servers: rig.nats.servers } }),
    );
    load.leavers.start();
    const verdict = await endure(rig, load, plan, async () => {
      const gauges = new Gauges(rig);
      const endAt = performance.now() + seconds * 1000;
      try {
        for (const name of deal(names, seededRandom(`${seed} order`))) {
          await delay(500 + 2000 * random());
          checkSeams();
          log(name);
          done[name] = (done[name] ?? 0) + 1;
          await load.suffer(() => faults[name]());
          await faults.healed();
          log(
            `healed; ${rig.tap.failovers} failovers, ${rig.tap.moves} moves and ${rig.tap.elections} elections so far`,
          );
          if (performance.now() > endAt && (!plan.isThorough || names.every((each) => done[each]))) break;
        }
        await delay(Math.max(0, endAt - performance.now()));
        checkSeams();
        await load.recovered();
      } finally {
        readings = gauges.stop();
      }
    });
    load.close();
    verdict.violations.push(...(await compareReplicas(rig)));
    const { kills, failoverMs, patchPauseMs, duplicateWindow } = faults;
    verdict.violations.push(...longPauses(patchPauseMs));
    return { ...verdict, ...readings!, faults: done, kills, failoverMs, patchPauseMs, duplicateWindow };
  } finally {
    load.close();
  }
}

export async function embeddedPhase(rig: EmbeddedRig, plan: Plan) {
  const random = seededRandom(`${plan.seed} embedded`);
  const load = new Load(rig, plan.seed);
  const [host] = rig.hosts;
  let kills = 0;
  try {
    await load.start(plan);
    const verdict = await endure(rig, load, plan, async () => {
      const endAt = performance.now() + plan.seconds * 1000;
      do {
        // Containers that lose seven owners in a row, each within 2 s, wait in quarantine. The simulator tests that.
        await delay((kills % 3 === 2 ? 3000 : 500) + 1000 * random());
        plan.log(`SIGKILL ${host.name}, on the embedded store`);
        kills++;
        await host.end('SIGKILL');
        await load.suffer(() => host.start());
        await load.recovered();
      } while (performance.now() < endAt);
    });
    return { ...verdict, kills };
  } finally {
    load.close();
  }
}
