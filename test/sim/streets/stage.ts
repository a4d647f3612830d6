// The outside world, as game code on one host finds it.

import { sleep } from '../../../transport/clock/clock.ts';
import type { Stage } from './game.ts';
import type { Streets } from './scenario.ts';

export const taskFailure = 'the auditor is out';

export function stageOf(streets: Streets, name: string): Stage {
  const { run } = streets;
  const host = () => run.mesh.hosts.get(name);
  /** A host that is paused or dead meanwhile hears of it late, or never. */
  const wait = async (mostMs: number) => {
    await sleep(run.mesh.clock, Math.ceil(run.random() ** 2 * mostMs));
    await new Promise<void>((resolve) => host()?.process.enter(resolve));
  };
  const epochOf = (container: string) =>
    host()!
      .node.work.reconciler.actors.map((actor) => actor.getSnapshot().context.work)
      .find(({ place }) => place.name === container)!.epoch;
  return {
    isHalted: () => run.isHalted,
    ticked(self, count) {
      const now = { real: run.mesh.clock.now(), own: host()!.node.context.clock.now() };
      streets.rollbacks.ticked(self, count, now, epochOf);
    },
    count: (what) => run.count(what),
    isStormy: () => streets.isStormy,
    fail(fault) {
      run.trace(`${fault}, on ${name}`);
      run.fail(fault);
    },
    async audit(payload, key) {
      const audit = `${payload.trader} ${payload.number}`;
      streets.audits.set(audit, (streets.audits.get(audit) ?? new Set<string>()).add(key));
      await wait(1500);
      if (run.random() < 0.1) throw new Error(taskFailure);
      return payload;
    },
    probed: (probe) => streets.probed.add(probe),
    loadContent: () => (run.weather.ailments.get(name)?.hangs ? new Promise(() => {}) : wait(200)),
  };
}
