import { defineEntity, defineWorld } from 'seamline';
import { z } from 'zod';

export const world = defineWorld({
  pawn: 'player',
  containers: [{ id: 'field', center: [0, 0, 0], size: [40, 20, 40] }],
  entities: {
    player: defineEntity({ state: z.object({ count: z.int().default(0) }), commands: { add: { reply: z.int() } } }),
  },
});

/** A game in which each command counts `step` further. */
export const counter = (step) =>
  world.implement({
    firstJoin: () => ({ container: 'field' }),
    entities: { player: { commands: { add: (self) => (self.state.count += step) } } },
  });
