// A field of NPCs that steer by their neighbours on every tick, and wander over the seams. Each process that loads it
// prints how many of those ticks it has run.

import { defineEntity, defineWorld, grid } from 'seamline';

const [containers, npcs] = process.env.BENCH_SIZE.split(',').map(Number);
/** One NPC to 20 m², however many there are. */
const side = Math.sqrt((20 * npcs) / containers);
/** NPCs turn back this far from the field's middle. Any that stray are all in the outside, which borders every container. */
const [endX, endZ] = process.env.BENCH_STRAY ? [Infinity, Infinity] : [(containers / 4) * side - 1, side - 1];

let ticks = 0;
setInterval(() => console.log(`ticks ${process.pid} ${performance.now()} ${ticks}`), 250).unref();

export default defineWorld({
  containers: grid({ id: 'field', cells: [containers / 2, 2], size: [side, 20, side] }),
  entities: { npc: defineEntity({}) },
}).implement({
  populate(container) {
    const anywhere = () => (container.random() - 0.5) * (side - 1);
    for (let index = 0; index < npcs / containers; index++) {
      const heading = 2 * Math.PI * container.random();
      container.spawn('npc', {
        position: [anywhere(), 0, anywhere()],
        velocity: [Math.cos(heading), 0, Math.sin(heading)],
      });
    }
  },
  entities: {
    npc: {
      tick(self, dt) {
        const [x, , z] = self.position;
        let [towardsX, , towardsZ] = self.velocity;
        for (const { position } of self.near('npc', 4)) {
          towardsX += (x - position[0]) * dt;
          towardsZ += (z - position[2]) * dt;
        }
        if (Math.abs(x) > endX) towardsX = -Math.sign(x);
        if (Math.abs(z) > endZ) towardsZ = -Math.sign(z);
        const speed = Math.hypot(towardsX, towardsZ) || 1;
        self.velocity = [towardsX / speed, 0, towardsZ / speed];
        ticks++;
      },
    },
  },
});
