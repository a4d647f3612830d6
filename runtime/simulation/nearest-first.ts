import type { Vec3 } from '../math/vector.ts';

export interface Ranked {
  readonly id: string;
  readonly position: Vec3;
  readonly distance: number;
}

/** Poses are kept relative to their containers, so the last bits of a length depend on the layout. */
export const roundingMetres = 1e-7;

const compare = (a: number, b: number): number => (Math.abs(a - b) > roundingMetres ? a - b : 0);

/** Those that are equally near go by their positions, so that the order does not depend on who holds them. */
export const nearestFirst = (a: Ranked, b: Ranked): number =>
  compare(a.distance, b.distance) ||
  compare(a.position[0], b.position[0]) ||
  compare(a.position[1], b.position[1]) ||
  compare(a.position[2], b.position[2]) ||
  (a.id < b.id ? -1 : 1);

/** In place. Most queries find a handful, for which the engine's sort takes longer to start than this takes to finish. */
export function sortNearestFirst<T extends Ranked>(list: T[]): T[] {
  if (list.length > 16) return list.sort(nearestFirst);
  for (let next = 1; next < list.length; next++) {
    const item = list[next];
    let at = next;
    for (; at > 0 && nearestFirst(list[at - 1], item) > 0; at--) list[at] = list[at - 1];
    list[at] = item;
  }
  return list;
}
