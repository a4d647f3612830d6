// Lasting faults that the game itself causes.

import { type LastingFault, sleepBetween } from '../lasting.ts';
import type { Run } from '../run.ts';
import type { Streets } from './scenario.ts';

async function spawnPest(run: Run, serverState = {}) {
  const spawn = () => run.ask('container/street-1-0', 'sys.spawn', { kind: 'pest', serverState }, { key: 'pest' });
  while (!(await spawn())) await sleepBetween(run, 0.1, 0.1);
}

export const pests: Record<string, LastingFault> = {
  /** Fills the queue of a pawn that is offline. Its player must still get back in. */
  flood: {
    async start(run) {
      const player = run.pick(run.players);
      while (!player.client) await sleepBetween(run, 0.1, 0.1);
      player.staysOut = true;
      void player.client.logout();
      await sleepBetween(run, 0, 1);
      await spawnPest(run, { victim: player.client.me.id });
      await sleepBetween(run, 1, 2);
      player.staysOut = false;
    },
  },
  /** The metronome is its bystander. A storm costs real time, so it lasts only until it has met its limits. */
  storm: {
    async start(run) {
      (run.scenario as Streets).isStormy = true;
      await spawnPest(run);
      await sleepBetween(run, 1, 1.6);
      (run.scenario as Streets).isStormy = false;
    },
  },
};
