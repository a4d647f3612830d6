// The game of the admin tests: four fields, a door to a vault for each party, and sheep that wander.
// It is a module of its own so that `seamline dev` can run it.

import { defineEntity, defineWorld } from 'seamline';
import { z } from 'zod';

const vec3 = z.tuple([z.number(), z.number(), z.number()]);
const size = [60, 20, 60] as const;

export const secret = 'swordfish';
export const door = 'portal/north-east/door';

export const world = defineWorld({
  tickRate: 20,
  pawn: 'player',
  unloadSeconds: 600,
  entities: {
    player: defineEntity({ serverState: z.object({ password: z.string().default(secret) }) }),
    crate: defineEntity({
      state: z.object({ gold: z.int().default(0), label: z.string().default('') }),
      messages: { deposit: { payload: z.int(), reply: z.int() }, steer: vec3, fail: {}, post: z.string() },
    }),
    sheep: defineEntity({ messages: { turn: {} } }),
  },
  containers: [
    { id: 'north-west', center: [-30, 0, -30], size },
    {
      id: 'north-east',
      center: [30, 0, -30],
      size,
      portals: [
        { id: 'door', position: [0, 0, 0], aperture: { halfWidth: 2, halfHeight: 2 }, far: { template: 'vault' } },
      ],
    },
    { id: 'south-west', center: [-30, 0, 30], size },
    { id: 'south-east', center: [30, 0, 30], size },
  ],
  templates: { vault: { containers: [{ id: 'hall', center: [0, 0, 20], size: [20, 20, 40] }] } },
});

/** The vault of the party "slow" goes on loading until a crate is sent `fail`, which calls this. */
let finishLoading = () => {};

export const game = world.implement({
  firstJoin: () => ({ container: 'south-west', position: [0, 0, 0] }),
  async loadContent({ scopeKey }) {
    if (scopeKey === 'vault/broken') throw new Error(`the key is ${secret}`);
    if (scopeKey === 'vault/slow') await new Promise<void>((resolve) => (finishLoading = resolve));
  },
  entities: {
    crate: {
      messages: {
        deposit: (self, amount) => (self.state.gold += amount),
        steer(self, velocity) {
          self.velocity = velocity;
        },
        fail() {
          finishLoading();
          throw new Error('it broke\nerror mesh: forged\x1b[2J');
        },
        post(self, to) {
          self.send(to as never, 'fail' as never);
          self.despawn();
        },
      },
    },
    sheep: {
      spawned: (self) => self.after(0.1, 'turn'),
      messages: {
        turn(self) {
          const [x, , z] = self.position;
          self.velocity = [(self.random() * 110 - 55 - x) / 6, 0, (self.random() * 110 - 55 - z) / 6];
          self.after(2 + self.random() * 3, 'turn');
        },
      },
    },
  },
});
