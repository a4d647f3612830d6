// What the server and the page agree on. The page loads this file, so keep secrets out of it.
import { defineEntity, defineWorld } from 'seamline';
import { z } from 'zod';

/** Metres from the middle of the field to its edge. */
export const edge = 10;
const speed = 6;

const axis = z.number().min(-1).max(1);
const name = z.string().trim().min(1).max(16);

const player = defineEntity({
  state: z.object({ name: name.default('Newcomer'), score: z.int().default(0) }),
  input: z.object({ x: axis, z: axis }),
  move(body, input) {
    const along = (push: number, at: number): number => (at * Math.sign(push) < edge ? push * speed : 0);
    body.velocity = [along(input.x, body.position[0]), 0, along(input.z, body.position[2])];
  },
  commands: { rename: name },
  messages: { reward: z.object({ points: z.int() }) },
});

const coin = defineEntity({});

export const world = defineWorld({
  entities: { player, coin },
  pawn: 'player',
  // Each half can run on a different host. Players walk between them and notice nothing.
  containers: [
    { id: 'west', center: [-6, 0, 0], size: [12, 10, 24] },
    { id: 'east', center: [6, 0, 0], size: [12, 10, 24] },
  ],
});
