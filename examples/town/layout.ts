// Where things stand, in metres with +y up. The rules and the page both read it.
import type { Vec3 } from 'seamline';

export const cellsAcross = 4;
export const cellMetres = 20;
export const townRadius = (cellsAcross * cellMetres) / 2;

export const aperture = { halfWidth: 2, halfHeight: 2.25 };

/** A vault's origin is the middle of its door. With every door's middle at y = 0, all floors are at one height. */
export const groundY = -aperture.halfHeight;

/** A position is the middle of a thing, which is this far above the ground that it stands on. */
export const middleHeights = { player: 0.92, npc: 0.92, pet: 0.4, crate: 0.45, cart: 0.8 };
export const standingY = (kind: keyof typeof middleHeights): number => groundY + middleHeights[kind];

/** It passes through four containers. */
export const cartLoop = { x: 0, z: -6, radius: 10 };

/** Where new players stand: rows of four, 2 m apart, facing the doors. */
export const arrivalSpots = Array.from(
  { length: 28 },
  (_, index): Vec3 => [2 + 2 * (index % 4), standingY('player'), -4 - 2 * Math.floor(index / 4)],
);

/** Where the crates start, beside the vault's door: x, how many are below it, and z. */
export const crateSpots: readonly Vec3[] = [
  [6, 0, 8.4],
  [7, 0, 8.6],
  [6.5, 1, 8.5],
  [4.6, 0, 7.8],
  [13, 0, 8.5],
  [14.2, 0, 7.6],
];

/** Each leads to the area of its name. `heading` is the way in: 0 is along +z. */
export const doors = {
  vault: { position: [10, 0, 10], heading: 0, address: 'portal/town-2-2/vault' },
  garden: { position: [-10, 0, 10], heading: -Math.PI / 2, address: 'portal/town-1-2/garden' },
} as const;

export type DoorName = keyof typeof doors;
export type Area = 'town' | DoorName;

/** The public world's scope key is "", the garden's is "garden", and a vault's is "vault/<party>". */
export const areaOf = (scopeKey: string): Area => (scopeKey === '' ? 'town' : (scopeKey.split('/')[0] as DoorName));

/** The far side of each door has the door at its origin, and stretches along +z. */
export const rooms = { vault: { halfWidth: 7, depth: 16 }, garden: { halfWidth: 14, depth: 28 } };

/** The building behind each door in the town. */
export const gatehouse = { halfWidth: 3.5, depth: 5, height: 8.3 };

const elbowMetres = 0.5;

function isInGatehouse({ position, heading }: (typeof doors)[DoorName], [x, , z]: Vec3): boolean {
  const [dx, dz] = [x - position[0], z - position[2]];
  const across = Math.abs(dx * Math.cos(heading) - dz * Math.sin(heading));
  const depth = dx * Math.sin(heading) + dz * Math.cos(heading);
  return across < gatehouse.halfWidth + elbowMetres && depth > -elbowMetres && depth < gatehouse.depth + elbowMetres;
}

/** Whether an NPC may stand at this point of the town. They have no bodies, so no wall would stop them. */
export function isClear(point: Vec3): boolean {
  const isInTown = Math.max(Math.abs(point[0]), Math.abs(point[2])) < townRadius - elbowMetres;
  return isInTown && !Object.values(doors).some((door) => isInGatehouse(door, point));
}
