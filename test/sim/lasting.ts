// Faults that outlast every timeout, some of them for good. A seed has one at most, beside its short ones.

import { sleep } from '../../transport/clock/clock.ts';
import type { Run } from './run.ts';
import type { Ailment } from './weather.ts';

/** How long a container or a player may go unserved while some host is healthy. */
export const recoverySeconds = 15;

export interface LastingFault {
  /** Resolves once there is a healthy host again, with what ends the fault if it is still there and ever ends. */
  start(run: Run): Promise<(() => void) | void>;
  /** The errors that hosts are right to report. */
  readonly reports?: RegExp;
  /** A wait that the product states for this case, which comes on top of `recoverySeconds`. */
  readonly waitSeconds?: number;
}

/** Sleeps for a random number of seconds between the two. */
export const sleepBetween = (run: Run, least: number, most: number) =>
  sleep(run.mesh.clock, Math.ceil(1000 * (least + run.random() * (most - least))));

/** Half of the time it is the coordinator. */
async function victim(run: Run) {
  while (!run.pickHost()) await sleepBetween(run, 0.1, 0.1);
  const leader = run.mesh.serving.find(({ node }) => node.work.coordinator.leading);
  return (run.random() < 0.5 && leader) || run.pickHost()!;
}

async function afflict(run: Run, ailment: Ailment, given?) {
  const { name } = (given ?? (await victim(run))).node;
  run.weather.ailments.set(name, ailment);
  run.trace(`${name} has ${JSON.stringify(ailment)}`);
  return () => void run.weather.ailments.delete(name);
}

const forGood = (ailment: Ailment) => async (run: Run) => {
  await afflict(run, ailment);
};

async function restartAll(run: Run) {
  run.killAll();
  await sleepBetween(run, 0, 0.3);
  for (let count = 0; count < 3; count++) run.addHost();
}

export const lastingFaults: Record<string, LastingFault> = {
  losesStore: { start: forGood({ storeless: true }) },
  // A gateway that is cut off keeps its clients for 10 s, in case it is only an election.
  losesBus: { waitSeconds: 10, start: (run) => forGood({ deaf: true, storeless: run.random() < 0.5 })(run) },
  longPartition: { waitSeconds: 10, start: (run) => afflict(run, { island: true, storeless: true }) },
  longPause: {
    // A host that is frozen while it loads content finds, when it wakes, that the time for that is up.
    reports: /^loadContent has not succeeded/,
    async start(run) {
      const host = await victim(run);
      run.pause(host);
      const cure = await afflict(run, {}, host);
      return () => {
        cure();
        run.resume(host);
      };
    },
  },
  fullDisk: {
    reports: /the disk is full/,
    async start(run) {
      run.weather.isDiskFull = true;
      await sleepBetween(run, 3, 20);
      run.weather.isDiskFull = false;
    },
  },
  crashLoop: {
    // Suspects are retried after 20 s, and after 60 s more if that retry fell within the loop.
    waitSeconds: 60,
    async start(run) {
      for (let left = 8 + run.random() * 12; left > 0; left--) {
        await restartAll(run);
        await sleepBetween(run, 0.8, 1.9);
      }
    },
  },
  clockSetBack: {
    async start(run) {
      run.clockErrorMs = -1000 * run.pick([5, 60, 3600, 30 * 86_400]);
      if (run.random() < 0.7) return restartAll(run);
      (await victim(run)).process.kill();
      run.addHost();
    },
  },
  hungContent: {
    reports: /^loadContent has not succeeded/,
    waitSeconds: 30,
    async start(run) {
      // Only a new host has its content still to load. It is moved a container, or for a while it is the only host.
      const isAlone = run.random() < 0.6;
      if (isAlone) run.killAll();
      const hung = run.addHost();
      await afflict(run, { hangs: true }, hung);
      await sleepBetween(run, 1, 3);
      if (isAlone) for (let count = 0; count < 2; count++) run.addHost();
      else await run.ask('mesh', 'sys.move', { container: run.scenario.movable().at(-1), host: hung.node.name });
    },
  },
};
