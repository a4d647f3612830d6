// Where things stand, in metres with +y up. The rules and the page both read it.
import type { Vec3 } from 'seamline';

export const cellsAcross = 4;
export const cellMetres = 20;
export const townRadius = (cellsAcross * cellMetres) / 2;

/** A door's middle is on the ground, so that the floor is at y = 0 on both sides. */
export const aperture = { halfWidth: 2, halfHeight: 4.5 };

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
export const gatehouse = { halfWidth: 3.5, depth: 5 };

const bodyRadius = 0.5;

function isInGatehouse({ position, heading }: (typeof doors)[DoorName], [x, , z]: Vec3): boolean {
  const [dx, dz] = [x - position[0], z - position[2]];
  const across = Math.abs(dx * Math.cos(heading) - dz * Math.sin(heading));
  const depth = dx * Math.sin(heading) + dz * Math.cos(heading);
  const isInDoorway = across < aperture.halfWidth - bodyRadius && depth < 1;
  const isInside = across < gatehouse.halfWidth + bodyRadius && depth > -bodyRadius;
  return isInside && depth < gatehouse.depth + bodyRadius && !isInDoorway;
}

/** Whether someone can stand there. */
export function isClear(area: Area, point: Vec3): boolean {
  const [x, , z] = point;
  if (area === 'town') {
    const isInTown = Math.max(Math.abs(x), Math.abs(z)) < townRadius - bodyRadius;
    return isInTown && !Object.values(doors).some((door) => isInGatehouse(door, point));
  }
  if (z < bodyRadius) return Math.abs(x) < aperture.halfWidth - bodyRadius;
  return Math.abs(x) < rooms[area].halfWidth - bodyRadius && z < rooms[area].depth - bodyRadius;
}

/** What is left of a velocity once the walls have had their say. Someone put inside a wall may walk out. */
export function slide(area: Area, position: Vec3, velocity: Vec3, dt: number): Vec3 {
  if (!isClear(area, position)) return velocity;
  const [x, y, z] = position;
  const choices: Vec3[] = [velocity, [velocity[0], 0, 0], [0, 0, velocity[2]]];
  return choices.find(([vx, , vz]) => isClear(area, [x + vx * dt, y, z + vz * dt])) ?? [0, 0, 0];
}
