import { defineEntity, defineWorld } from 'seamline';
import { z } from 'zod';
import { groundKinds, hills } from './ground.ts';
import { pathKinds } from './paths.ts';
import { wall } from './walls.ts';

/** Players keep close to the line z = 0, within this distance of the origin. */
export const roamMetres = 70;
export const cellSize = [40, 20, 80] as const;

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
    player: defineEntity({
      serverState: z.object({ pokes: z.int().default(0) }),
      input: z.object({ x: z.number() }),
      move(body, { x }) {
        body.velocity = [body.position[0] * Math.sign(x) < roamMetres ? x : 0, 0, 0];
      },
      commands: { ping: {}, poke: z.string(), build: z.int(), raze: {}, dig: z.int(), fill: z.string(), surface: {} },
    }),
    ...pathKinds,
    /** Each container is populated with one. It looks over every border, and in the end walks out of the running land. */
    wolf: defineEntity({
      serverState: z.object({ home: z.string(), pokes: z.int().default(0) }),
      messages: { think: {}, poke: {} },
    }),
  },
});
