// Two pairs of balls that meet again and again at the seams of the streets, on a shelf above everything else.

import { z } from 'zod';
import { defineEntity } from '../../../api/index.ts';

const sum = z.number().default(0);
/** A ball turns back this far from its seam. */
const turnMetres = 4;
/** By side. They differ, or a bounce off an immovable obstacle would look like a true one. */
const ballSpeeds = { west: 3, east: 2 };
export const lanes = [
  { seam: -6, z: -11 },
  { seam: 6, z: -8 },
];
export const shelf = { box: [60, 1, 12], position: [0, 6, -11], friction: 0 } as const;

export const ball = defineEntity({
  body: { radius: 0.5, friction: 0, restitution: 1 },
  serverState: z.object({
    seam: z.number(),
    side: z.enum(['west', 'east']),
    /** Its velocity along the lane, as its handler last left it. */
    last: z.number(),
    /** What contacts have given it, for each kilogram. Its own turns do not count. */
    momentum: sum,
    energy: sum,
    hits: sum,
    hasPassed: z.boolean().default(false),
  }),
});

/** `middle` is the street's x. */
export function spawnBalls(street, middle: number) {
  for (const { seam, z } of lanes.filter((lane) => Math.abs(lane.seam - middle) === 6)) {
    const side = middle < seam ? 'west' : 'east';
    const inwards = Math.sign(seam - middle);
    const last = inwards * ballSpeeds[side];
    const position = [seam - inwards * turnMetres - middle, 7, z];
    street.spawn('ball', { position, velocity: [last, 0, 0], serverState: { seam, side, last } });
  }
}

export function ballRules(stage: { isHalted(): boolean; fail(fault: string): void }) {
  /** A rollback can leave both with the higher speed, and a glancing blow can then give one the energy of both. */
  const mostSpeed = Math.SQRT2 * ballSpeeds.west;
  return {
    tick(self) {
      const { serverState, velocity } = self;
      const { seam, side, last } = serverState;
      const [along, up, across] = velocity;
      const speed = Math.hypot(along, across);
      if (speed > mostSpeed) stage.fail(`balls: the ${side} one at ${seam} goes at ${speed.toFixed(2)} m/s`);
      if (Math.abs(along - last) > 1e-3) {
        serverState.momentum += along - last;
        serverState.energy += (along ** 2 - last ** 2) / 2;
        serverState.hits++;
        serverState.last = along;
      }
      if (stage.isHalted()) {
        // Two that touch give each other a rounding error on every tick.
        if (speed < 1e-9) return self.sleep();
        self.velocity = [0, up, 0];
        serverState.last = 0;
        return;
      }
      const offset = self.position[0] - seam;
      const isAtHome = offset < 0 === (side === 'west');
      if (offset * along <= 0 || Math.abs(offset) < (isAtHome ? 1 : 2) * turnMetres) return;
      if (!isAtHome) serverState.hasPassed = true;
      self.velocity = [-along, up, -across];
      serverState.last = -along;
    },
  };
}
