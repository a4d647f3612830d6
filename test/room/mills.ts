// A row of fields, each with a mill that costs what the test says.

import { z } from 'zod';
import { defineEntity, defineWorld, grid } from '../../api/index.ts';

export const tickRate = 10;
export const fieldsOf = (count: number) => Array.from({ length: count }, (_, index) => `f-${index}-0`);

export const millWorld = (fields: number, settings = {}) =>
  defineWorld({
    tickRate,
    unloadSeconds: 3600,
    pawn: 'player',
    entities: {
      player: defineEntity({ state: z.object({ count: z.int().default(0) }), commands: { count: { reply: z.int() } } }),
      mill: defineEntity({}),
    },
    containers: grid({ id: 'f', cells: [fields, 1], size: [10, 10, 10] }),
    ...settings,
  }) as any;

/** `costOf` gives a field's cost, in milliseconds a second. */
export const millGame = (world, costOf: (field: string) => number, spend: (ms: number) => void) =>
  world.implement({
    ...(world['~model'].claims && { authenticate: () => null }),
    firstJoin: () => ({ container: 'f-0-0' }),
    populate: (container) => void container.spawn('mill', { position: [0, 0, 0] }),
    entities: {
      player: { commands: { count: (self) => ++self.state.count } },
      mill: { tick: (self) => spend(costOf(self.location.containerId) / tickRate) },
    },
  });
