import { defineEntity, defineWorld } from 'seamline';
import { z } from 'zod';

export const tally = z.int();

const spec = {
  pawn: 'player',
  containers: [{ id: 'field', center: [0, 0, 0], size: [40, 20, 40] }],
  entities: {
    player: defineEntity({ state: z.object({ count: z.int().default(0) }), commands: { add: { reply: z.int() } } }),
  },
};

export const world = defineWorld(spec);

/** A game in which each command counts `step` further. `more` is added to the player's kind. */
export const counter = (step, more = {}) =>
  defineWorld({ ...spec, entities: { player: defineEntity({ ...spec.entities.player, ...more }) } }).implement({
    firstJoin: () => ({ container: 'field' }),
    entities: { player: { commands: { add: (self) => (self.state.count += step) } } },
  });
