import type * as Navcat from 'navcat';

export type { Navcat };

/** Set once `loadNavcat` has resolved. */
export let navcat: typeof Navcat;

/** Only a host on which something walks among obstacles ever asks for it. */
export async function loadNavcat(): Promise<void> {
  navcat = await import('navcat');
}

/** Navcat's vectors are mutable. */
export type Point = [x: number, y: number, z: number];

/**
 * Work that is done in slices. After each it gives about how many microseconds that took, worked out from its size,
 * so that runs on a virtual clock are alike. It gives `later` if it can do no more in this tick.
 */
export type Work<Result> = Generator<number, Result, void>;
export const later = -1;
