import type { Vec3 } from 'seamline';

/** 80 by 50 m over four containers: 1,000 floor tiles, and as many walls with gaps between them and roof tiles. */
export const pieces = Array.from({ length: 2000 }, (_, piece): { position: Vec3; size: Vec3 } => {
  const [x, z] = [2 * (piece % 40) - 39, 2 * Math.floor((piece % 1000) / 40) - 24];
  if (piece < 1000) return { position: [x, 0.1, z], size: [2, 0.2, 2] };
  const isWall = Math.abs(z) % 8 === 4 && piece % 5 > 0;
  return isWall ? { position: [x, 1.7, z], size: [2, 3, 0.2] } : { position: [x, 3.3, z], size: [2, 0.2, 2] };
});
