import { defineEntity, type Vec3 } from 'seamline';
import { z } from 'zod';

export const piece = defineEntity({
  state: z.object({ size: z.tuple([z.number(), z.number(), z.number()]) }),
  body: { type: 'static', shape: ({ size }) => ({ box: size }), maxSize: 8 },
});

/** The fields of a player who runs about in the base. */
export const runner = {
  body: { radius: 0.4, height: 1.8 },
  input: z.object({ x: z.number(), z: z.number() }),
  move: (body, input) => void (body.velocity = [input.x, 0, input.z]),
};

/** 80 by 50 m over four containers: 1,000 floor tiles, and as many walls with gaps between them and roof tiles. */
export const pieces = Array.from({ length: 2000 }, (_, index): { position: Vec3; size: Vec3 } => {
  const [x, z] = [2 * (index % 40) - 39, 2 * Math.floor((index % 1000) / 40) - 24];
  if (index < 1000) return { position: [x, 0.1, z], size: [2, 0.2, 2] };
  const isWall = Math.abs(z) % 8 === 4 && index % 5 > 0;
  return isWall ? { position: [x, 1.7, z], size: [2, 3, 0.2] } : { position: [x, 3.3, z], size: [2, 0.2, 2] };
});
