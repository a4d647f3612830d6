// Each seed draws its own set of fault kinds, so that some runs have much of one and some a little of all.

import { sleep } from '../../transport/clock/clock.ts';
import type { Run } from './run.ts';

/** Those under which no stream has a gap, so that a client has no excuse for losing sight of anything. */
export const gentleFaults = ['moves', 'drains', 'repeatStorms'];

const during = async (run: Run, maxSeconds: number, start, end) => {
  start();
  await sleep(run.mesh.clock, run.random() * maxSeconds * 1000);
  end();
};

const storm = (field: string, maxChance: number) => (run: Run) =>
  during(
    run,
    4,
    () => (run.weather[field] = run.random() * maxChance),
    () => (run.weather[field] = 0),
  );

async function replace(run: Run, maxSeconds: number) {
  await sleep(run.mesh.clock, run.random() * maxSeconds * 1000);
  run.addHost();
}

export const faults: Record<string, (run: Run) => unknown> = {
  crashes(run) {
    run.pickHost()?.process.kill();
    return replace(run, 3);
  },
  coordinatorCrashes(run) {
    run.leader?.process.kill();
    return replace(run, 3);
  },
  blackouts(run) {
    // A host with a lasting fault is spared, or few such faults would last.
    for (const [name, { process }] of run.mesh.hosts) if (!run.weather.ailments.has(name)) process.kill();
    return Promise.all([replace(run, 1), replace(run, 1), replace(run, 2)]);
  },
  pauses(run) {
    const host = run.pickHost();
    return during(
      run,
      5,
      () => host && run.pause(host),
      () => host && run.resume(host),
    );
  },
  drains(run) {
    void run.pickHost()?.node.drain();
    return replace(run, 1);
  },
  moves(run) {
    const container = run.pick(run.scenario.movable());
    return run.ask('mesh', 'sys.move', { container, host: run.pickHost()?.node.name });
  },
  partitions(run) {
    const side = run.pick(['island', 'storeless', 'both']);
    const start = () => {
      const cut = new Set([run.pickHost()?.node.name ?? '']);
      if (side !== 'storeless') run.weather.island = cut;
      if (side !== 'island') run.weather.storeless = cut;
    };
    return during(run, 5, start, () => Object.assign(run.weather, { island: new Set(), storeless: new Set() }));
  },
  clockSkews(run) {
    const name = run.pickHost()?.node.name ?? '';
    run.weather.skewMs.set(name, (run.weather.skewMs.get(name) ?? 0) + (run.random() - 0.3) * 2000);
  },
  storeStalls(run) {
    run.weather.storeStalledUntil = run.mesh.clock.now() + run.random() * 5000;
  },
  cutSockets: (run) => run.pick(run.players).line?.cut(),
  lossStorms: storm('loss', 0.4),
  delayStorms: storm('late', 0.4),
  repeatStorms: storm('repeat', 0.3),
  timeoutStorms: storm('unknownOutcome', 0.5),
};
