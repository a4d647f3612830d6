// A crowd in one container. Each member steers by its neighbours on every tick, tires, and gives one a coin now and then.
// Each process that loads it prints how many of their ticks it has run.

import { defineEntity, defineWorld } from 'seamline';
import { z } from 'zod';

export const coinsEach = 10;
/** The crowd is off the middle of the square, at one member to 20 m². */
export const gathering = [150, 0, -100];
const radiusOf = (members) => Math.sqrt((20 * members) / Math.PI);

let ticks = 0;
if (process.env.BENCH_PRINTS) setInterval(() => console.log(`ticks ${process.pid} ${ticks}`), 100).unref();

export const world = defineWorld({
  pawn: 'player',
  interest: { viewRadius: 30 },
  containers: [{ id: 'square', center: [0, 0, 0], size: [1024, 20, 1024] }],
  entities: {
    player: defineEntity({}),
    member: defineEntity({
      state: z.object({ coins: z.int().default(coinsEach) }),
      serverState: z.object({ radius: z.number(), usher: z.string(), walked: z.number().default(0) }),
      messages: { coin: {}, give: {}, leave: {}, go: {} },
    }),
    usher: defineEntity({
      serverState: z.object({
        members: z.array(z.string()).default([]),
        left: z.int().default(0),
        coins: z.int().default(0),
      }),
      messages: { admit: z.object({ count: z.int(), inside: z.int() }), dismiss: {}, left: z.int() },
    }),
  },
});

export default world.implement({
  firstJoin: () => ({ container: 'square', position: gathering }),
  entities: {
    usher: {
      messages: {
        // In a ring around those who are inside already.
        admit(self, { count, inside }) {
          const radius = radiusOf(inside + count);
          const members = Array.from({ length: count }, () => {
            const [away, angle, heading] = [
              radiusOf(inside + count * self.random()),
              7 * self.random(),
              7 * self.random(),
            ];
            return self.spawn('member', {
              position: [gathering[0] + away * Math.cos(angle), 0, gathering[2] + away * Math.sin(angle)],
              velocity: [Math.cos(heading), 0, Math.sin(heading)],
              serverState: { radius, usher: self.id },
            });
          });
          self.serverState.members = members;
        },
        dismiss(self) {
          for (const id of self.serverState.members) self.send(id, 'leave');
        },
        left(self, coins) {
          self.serverState.left++;
          self.serverState.coins += coins;
        },
      },
    },
    member: {
      spawned: (self) => self.after(2 * self.random(), 'give'),
      tick(self, dt) {
        const [x, , z] = self.position;
        let [towardsX, , towardsZ] = self.velocity;
        for (const { position } of self.near('member', 6)) {
          towardsX += ((x - position[0]) * dt) / 4;
          towardsZ += ((z - position[2]) * dt) / 4;
        }
        const isOut = Math.hypot(x - gathering[0], z - gathering[2]) > self.serverState.radius;
        if (isOut) [towardsX, towardsZ] = [gathering[0] - x, gathering[2] - z];
        const speed = Math.hypot(towardsX, towardsZ) || 1;
        self.velocity = [towardsX / speed, 0, towardsZ / speed];
        if (self.random() < dt) self.serverState.walked += 1;
        ticks++;
      },
      undeliverable: (self) => void (self.state.coins += 1),
      messages: {
        coin: (self) => void (self.state.coins += 1),
        give(self) {
          const [other] = self.near('member', 6);
          self.after(2, 'give');
          if (!other || self.state.coins === 0) return;
          self.state.coins--;
          self.send(other.id, 'coin');
        },
        // It stops giving first, so that no coin is on its way when the crowd goes.
        leave(self) {
          self.cancel('give');
          self.after(3, 'go');
        },
        go(self) {
          self.send(self.serverState.usher, 'left', self.state.coins);
          self.despawn();
        },
      },
    },
  },
});
