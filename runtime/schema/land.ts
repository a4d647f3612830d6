import { instanceContainerId } from '../base/ids.ts';
import type { Vec3 } from '../math/vector.ts';
import type { ContainerInfo, Location } from './location.ts';
import type { WorldModel } from './model.ts';
import type { PieceSpec } from './physics-spec.ts';

/** One square of endless land. Columns run along +x and rows along +z, and either may be negative. */
export interface Cell {
  /** `<id>-<column>-<row>` */
  readonly id: string;
  readonly column: number;
  readonly row: number;
  readonly center: Vec3;
  readonly size: Vec3;
}

/** Land without end, in cells that are made as players come near. */
export interface EndlessSpec<Id extends string = string> {
  readonly id: Id;
  /** Of each cell. A cell also holds what is above or below it. */
  readonly size: Vec3;
  /** A cell's terrain, in the scope's frame. Hosts and pages each call it, so it must depend on nothing but the cell. */
  readonly geometry?: (cell: Cell) => readonly PieceSpec[];
  /** Land runs within this distance of a player. As far as players see, if left out. */
  readonly activeRadius?: number;
}

export interface LandModel extends EndlessSpec {
  readonly activeRadius: number;
}

/** What cells are worked out from. */
export type Lattice = Pick<EndlessSpec, 'id' | 'size'>;
export type CellIndexes = readonly [column: number, row: number];

/** `cellsIn` gives no more than this many on each side of an area's middle. */
const maxCellsEachWay = 64;

/** `lands` is by scope key, and for a template by its name and a slash. */
export function landOf({ lands }: Pick<WorldModel, 'lands'>, scopeKey: string): LandModel | undefined {
  return lands.get(scopeKey) ?? (scopeKey.includes('/') ? lands.get(`${scopeKey.split('/')[0]}/`) : undefined);
}

/** The lands of the public world and of the authored scopes, by scope key. Those of templates are left out. */
export const authoredLands = ({ lands, templates }: Pick<WorldModel, 'lands' | 'templates'>): [string, LandModel][] =>
  [...lands].filter(([key]) => !(key.endsWith('/') && templates.has(key.slice(0, -1))));

/** What the ids of a scope's cells start with, as containers. Each instance needs its own. */
export const cellPrefix = (land: Lattice, scopeKey: string, isInstance: boolean): string =>
  isInstance ? instanceContainerId(scopeKey, land.id) : land.id;

export const cellId = (prefix: string, column: number, row: number): string => `${prefix}-${column}-${row}`;

export function parseCellId(id: string): { prefix: string; column: number; row: number } | undefined {
  const match = /^(.*[^-])-(0|-?[1-9]\d{0,14})-(0|-?[1-9]\d{0,14})$/s.exec(id);
  return match ? { prefix: match[1], column: Number(match[2]), row: Number(match[3]) } : undefined;
}

export const cellOf = ({ id, size }: Lattice, column: number, row: number): Cell => ({
  id: cellId(id, column, row),
  column,
  row,
  center: [column * size[0], 0, row * size[2]],
  size,
});

/** The cell that a location names, for a page, which has no list of places. */
export function cellIn(
  world: Pick<WorldModel, 'lands'>,
  { scopeKey, containerId: id }: Location,
): ContainerInfo | undefined {
  const [land, cell] = [landOf(world, scopeKey), parseCellId(id)];
  if (!land || !cell || (world.lands.has(scopeKey) ? cell.prefix !== land.id : !id.startsWith('rt_'))) return undefined;
  return { ...cellOf(land, cell.column, cell.row), id, scopeKey };
}

const indexAt = (metres: number, extent: number): number => Math.floor(metres / extent + 0.5);

export const cellAt = ({ size }: Lattice, point: Vec3): CellIndexes => [
  indexAt(point[0], size[0]),
  indexAt(point[2], size[2]),
];

/** The cells that a rectangle on the ground touches. It reaches `halfX` and `halfZ` from `center`. */
export function cellsIn(land: Lattice, center: Vec3, halfX: number, halfZ: number): CellIndexes[] {
  const [[west, east], [south, north]] = [0, 2].map((axis) => {
    const extent = land.size[axis];
    const half = Math.min(axis === 0 ? halfX : halfZ, maxCellsEachWay * extent);
    return [indexAt(center[axis] - half, extent), indexAt(center[axis] + half, extent)];
  });
  const cells: CellIndexes[] = [];
  for (let row = south; row <= north; row++)
    for (let column = west; column <= east; column++) cells.push([column, row]);
  return cells;
}

/** The cells within `radius` of the point, along the ground. The nearest is first. */
export function cellsNear(land: Lattice, point: Vec3, radius: number): CellIndexes[] {
  const gap = (index: number, axis: number): number =>
    Math.max(0, Math.abs(point[axis] - index * land.size[axis]) - land.size[axis] / 2);
  const distanceTo = ([column, row]: CellIndexes): number => Math.hypot(gap(column, 0), gap(row, 2));
  return cellsIn(land, point, radius, radius)
    .filter((cell) => distanceTo(cell) <= radius)
    .sort((a, b) => distanceTo(a) - distanceTo(b));
}
