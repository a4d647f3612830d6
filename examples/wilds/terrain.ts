// The land and the sky, in metres with +y up. Hosts and pages work them out alike, so none of it is stored or sent.
import type { EndlessSpec, PieceSpec, Vec3 } from 'seamline';
import { createNoise2D } from 'simplex-noise';

export const cellMetres = 64;
/** The camp is the flat ground around the origin, where players arrive. No wolf hunts there, and nobody builds. */
export const campMetres = 20;
export const daySeconds = 360;

let seed = 7;
const noise = createNoise2D(() => (seed = (seed * 48271) % 2147483647) / 2147483647);
const clamp = (value: number): number => Math.max(0, Math.min(1, value));

export function heightAt(x: number, z: number): number {
  const wildness = clamp((Math.hypot(x, z) - campMetres - 8) / 60);
  return wildness * (9 * noise(x / 190, z / 190) + 1.6 * noise(x / 47, z / 47));
}

/** How thick the woods are, from 0 on a stony heath to 1. */
export const woodsAt = (x: number, z: number): number => clamp(0.55 + noise(x / 110 + 54, z / 110));

export const isInCamp = ([x, , z]: Vec3): boolean => Math.hypot(x, z) < campMetres;

export const sunset = 0.75;
/** From 0 at sunrise, through `sunset`, to 1. `dawnAt` is in the state of `sky:sun`. */
export const timeOfDay = (now: number, dawnAt: number): number => ((now - dawnAt) / daySeconds) % 1;
export const isNight = (now: number, dawnAt: number): boolean => timeOfDay(now, dawnAt) > sunset;

/** The middle of the cave's doorway, in the camp. The way in is along +z. */
export const caveMouth: Vec3 = [0, 2, 16];
export const caveAperture = { halfWidth: 2, halfHeight: 2 };
/** A cave has its doorway at its origin, and stretches along +z. */
export const cave = { floorY: -2, halfWidth: 10, depth: 30 };

/** The rock around a doorway at `[0, y, z]`, which stands behind it along +z if `side` is 1, and along -z if it is -1. */
const porch = (y: number, z: number, side: number, halfWidth: number): PieceSpec[] => [
  { box: [halfWidth - 2, 6, 5], position: [-1 - halfWidth / 2, y + 1, z + side * 2.5] },
  { box: [halfWidth - 2, 6, 5], position: [1 + halfWidth / 2, y + 1, z + side * 2.5] },
  { box: [4, 2, 5], position: [0, y + 3, z + side * 2.5] },
  { box: [4, 4, 2], position: [0, y, z + side * 4] },
];

export const caveGeometry: PieceSpec[] = [
  { id: 'floor', box: [24, 2, 40], position: [0, cave.floorY - 1, 14] },
  { box: [2, 6, cave.depth], position: [-cave.halfWidth - 1, 1, cave.depth / 2] },
  { box: [2, 6, cave.depth], position: [cave.halfWidth + 1, 1, cave.depth / 2] },
  { box: [24, 6, 2], position: [0, 1, cave.depth + 1] },
  ...porch(0, 0, -1, cave.halfWidth + 2),
];

export const endless: EndlessSpec<'wild'> = {
  id: 'wild',
  size: [cellMetres, 256, cellMetres],
  geometry({ id, center }) {
    const steps = Array.from({ length: cellMetres / 2 + 1 }, (_, step) => 2 * step - cellMetres / 2);
    const heights = steps.map((z) => steps.map((x) => heightAt(center[0] + x, center[2] + z)));
    const ground: PieceSpec = { heights, size: [cellMetres, cellMetres], position: center };
    return id === 'wild-0-0' ? [ground, ...porch(caveMouth[1], caveMouth[2], 1, 4)] : [ground];
  },
};
