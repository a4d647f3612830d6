// A crow that circles over the seam, and says in its state where each tick takes it.

import { z } from 'zod';
import { defineEntity, yaw } from '../../../api/index.ts';
import type { Run } from '../run.ts';

const [speed, lifeTicks, toleranceMetres] = [4, 120, 0.007];
const number = z.number().default(0);

export const crowKind = defineEntity({ state: z.object({ tick: number, x: number, z: number, age: number }) });

export const crowRules = {
  tick(self, dt) {
    const { state, position } = self;
    if (++state.age > lifeTicks) return self.despawn();
    // Every 3 s it takes another curve, so that arcs begin and end on both sides of the seam.
    const heading = Math.atan2(self.velocity[0], self.velocity[2]) + (Math.floor(state.age / 30) % 2 ? 2.5 : 2) * dt;
    const [east, north] = [speed * Math.sin(heading), speed * Math.cos(heading)];
    self.velocity = [east, 0, north];
    self.rotation = yaw(heading);
    // After a handover its time can stand still, and then does not tell the tick.
    const tick = Math.round(self.now / dt);
    state.tick = tick > Math.abs(state.tick) ? tick : -tick;
    state.x = position[0] + east * dt;
    state.z = position[2] + north * dt;
  },
};

/** Adds to `faults` whenever the client has a crow's state for the tick of a frame, and its track leads elsewhere. */
export function watchCrows(run: Run, client, faults: string[]) {
  client.onFrame((tick) => {
    for (const { state, latestPosition, velocity } of client.all('crow')) {
      // A gateway whose clock is behind halts the entities of a silent stream before it reaches their last tick.
      if (state.tick !== tick || velocity.every((part) => part === 0)) continue;
      run.count('arcTicks');
      const error = Math.hypot(latestPosition[0] - state.x, latestPosition[2] - state.z);
      if (error > toleranceMetres) faults.push(`a crow was shown ${error.toFixed(3)} m from where it was`);
    }
  });
}
