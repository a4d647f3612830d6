import { z } from 'zod';
import { defineEntity, defineWorld } from '../../../api/index.ts';
import { cart, steering } from './carts.ts';
import { groundKinds, hills } from './ground.ts';
import { pathKinds } from './paths.ts';
import { wall } from './walls.ts';

const cellSize = [40, 20, 80] as const;

export const world = defineWorld({
  tickRate: 10,
  unloadSeconds: 2,
  interest: { viewRadius: 12, exitMargin: 2 },
  pawn: 'player',
  endless: { id: 'wild', size: cellSize, geometry: hills, activeRadius: 15 },
  scopes: { under: { endless: { id: 'deep', size: cellSize, activeRadius: 15 } } },
  templates: { den: { containers: [{ id: 'room', center: [0, 0, 0], size: [200, 20, 20] }] } },
  runtimePortals: ['cave'],
  entities: {
    ...groundKinds,
    wall,
    cart,
    player: defineEntity({
      serverState: z.object({ pokes: z.int().default(0) }),
      ...steering,
      commands: {
        ping: {},
        poke: z.string(),
        build: z.int(),
        raze: {},
        mount: {},
        dismount: {},
        dig: z.int(),
        fill: z.string(),
        surface: {},
      },
    }),
    ...pathKinds,
    /** Each container is populated with one. It looks over every border, and in the end walks out of the running land. */
    wolf: defineEntity({
      serverState: z.object({ home: z.string(), pokes: z.int().default(0) }),
      messages: { think: {}, poke: {} },
    }),
  },
});
