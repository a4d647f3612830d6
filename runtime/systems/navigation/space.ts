import type { Box } from '../../math/box.ts';
import { add, type Vec3, vectorOf } from '../../math/vector.ts';
import type { PieceModel } from '../../schema/physics-spec.ts';
import type { Agent } from './agent.ts';

export const tileMetres = 8;
/** A power of two, so that tiles meet exactly. */
export const cellMetres = 1 / 8;
export const layerMetres = 1 / 16;
/** Navcat's voxels are 8,191 layers tall. */
export const tallMetres = 510;
const originMetres: Vec3 = [2048, 64, 2048];

export type Piece = Pick<PieceModel, 'form' | 'position' | 'rotation'>;

/** What one navigation mesh is of. Its tiles are on the scope's own grid, so the layout has no part in them. */
export interface Space {
  readonly scopeKey: string;
  readonly agent: Agent;
  /** Points and tiles are counted from here, since 5,000 km out navcat confuses points that are 5 m apart. */
  readonly origin: Vec3;
  /** Where there is no ground: the height of a level floor that stands in for it. */
  readonly plane?: number;
}

export const originOf = (point: Vec3): Vec3 =>
  vectorOf((axis) => Math.round(point[axis] / originMetres[axis]) * originMetres[axis] + 0);

export const tileAt = (metres: number): number => Math.floor(metres / tileMetres) + 0;

export const middleOf = (x: number, z: number): Vec3 => [(x + 0.5) * tileMetres, 0, (z + 0.5) * tileMetres];

/** How many cells a walker's middle keeps from the cells of a wall. The narrowest gap that this leaves open fits it. */
export const erosionOf = ({ radius }: Agent): number => Math.max(1, Math.ceil(radius / cellMetres - 0.5));

/** In the scope's frame, all that can shape a tile: it has a border, in half metres, since what stands just outside it narrows it too. */
export function boxOf({ agent, origin }: Space, x: number, z: number): Box {
  const width = tileMetres + Math.ceil(2 * (erosionOf(agent) + 1) * cellMetres);
  return { center: add(origin, middleOf(x, z)), size: [width, tallMetres, width] };
}
