// NPCs that wander over the seams of 16 containers. A stopwatch in each container keeps the longest gap between two ticks.

import { defineEntity, defineWorld, grid } from 'seamline';
import { z } from 'zod';

const npcs = Number(process.env.BENCH_NPCS);
/** One NPC to 20 m², however many there are. */
const side = Math.sqrt((20 * npcs) / 16);
export const cells = grid({ id: 'field', cells: [4, 4], size: [side, 20, side] });

const rules = {
  populate(container) {
    const anywhere = () => (container.random() - 0.5) * (side - 1);
    container.spawn('stopwatch');
    for (let index = 0; index < npcs / cells.length; index++) {
      const heading = 2 * Math.PI * container.random();
      const velocity = [Math.cos(heading), 0, Math.sin(heading)];
      container.spawn('npc', { position: [anywhere(), 0, anywhere()], velocity });
    }
  },
  entities: {
    npc: {
      tick(self) {
        const [x, , z] = self.position;
        const distance = Math.hypot(x, z);
        if (distance > 2 * side) self.velocity = [-x / distance, 0, -z / distance];
      },
    },
    stopwatch: {
      tick({ serverState: times }) {
        // Every host is on this machine, and mesh time would hide a pause that is made up for.
        const now = Date.now();
        times.longestMs = Math.max(times.longestMs, now - (times.at || now));
        times.at = now;
      },
      messages: {
        take({ serverState: times }) {
          const { longestMs } = times;
          times.longestMs = 0;
          return longestMs;
        },
      },
    },
  },
};

/** Each patch gives every NPC one more field. */
export function patched(number) {
  const count = z.int().default(0);
  const fields = Array.from({ length: number + 1 }, (_, index) => [`skill${index}`, count]);
  return defineWorld({
    containers: cells,
    entities: {
      npc: defineEntity({ state: z.object(Object.fromEntries(fields)) }),
      stopwatch: defineEntity({
        serverState: z.object({ at: count, longestMs: count }),
        messages: { take: { reply: z.int() } },
      }),
    },
  }).implement(rules);
}

export const game = patched(0);
