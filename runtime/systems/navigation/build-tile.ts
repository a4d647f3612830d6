import { maxSlopeRadians } from '../physics/hull.ts';
import { navcat, type Navcat, type Work } from './navcat.ts';
import { boxOf, cellMetres, erosionOf, layerMetres, middleOf, type Piece, type Space, tileMetres } from './space.ts';
import { levelSurface, surfacesIn, voxelise } from './voxels.ts';

/** Open ground has no edges to find, and takes a sixteenth of the work with cells of this size. */
const openCellMetres = 1 / 2;
const maxEdgeErrorCells = 1;
const mergeRegionCells = 400;
const maxPolygonCorners = 6;
const detail = { spacingMetres: 1, maxErrorMetres: 0.1 };

export type TileData = Omit<Navcat.NavMeshTileParams, 'tileLayer'>;

/** Whether every column has one floor, which is no more than `climb` from the next. */
function isOpen({ spans, width }: Navcat.Heightfield, climb: number): boolean {
  return spans.every(
    (span, column) =>
      span?.next === null &&
      (column % width === 0 || Math.abs(span.max - spans[column - 1]!.max) <= climb) &&
      (column < width || Math.abs(span.max - spans[column - width]!.max) <= climb),
  );
}

/** The polygons that the space's agent can walk on in one tile, if there are any. It depends on nothing else. */
export function* buildTile(
  space: Space,
  x: number,
  z: number,
  pieces: Work<readonly Piece[]>,
): Work<TileData | undefined> {
  const { agent, plane } = space;
  const box = boxOf(space, x, z);
  const surfaces = yield* surfacesIn(yield* pieces, box);
  if (plane !== undefined) surfaces.push(levelSurface(box, plane));
  if (surfaces.length === 0) return undefined;

  const gradient = surfaces.reduce((most, surface) => Math.max(most, surface.gradient), 0);
  const slopeClimb = Math.ceil((gradient * openCellMetres) / layerMetres) + 1;
  const isGentle = gradient <= Math.tan(maxSlopeRadians);
  const coarse = isGentle ? yield* voxelise(surfaces, box, openCellMetres, slopeClimb) : undefined;
  const open = coarse && isOpen(coarse, slopeClimb) ? coarse : undefined;
  const climb = open ? slopeClimb : Math.max(2, Math.floor(agent.step / layerMetres));
  const field = open ?? (yield* voxelise(surfaces, box, cellMetres, climb));

  const context = navcat.BuildContext.create();
  const headroom = Math.ceil(agent.height / layerMetres);
  navcat.filterWalkableLowHeightSpans(field, headroom);
  const compact = navcat.buildCompactHeightfield(context, headroom, climb, field);
  const stage = 20 + compact.spanCount / 7;
  yield stage;
  if (!open) navcat.erodeWalkableArea(erosionOf(agent), compact);
  yield stage / 2;
  navcat.buildDistanceField(compact);
  yield stage;
  navcat.buildRegions(context, compact, (field.width - tileMetres / field.cellSize) / 2, 0, mergeRegionCells);
  yield stage;
  const { CONTOUR_TESS_WALL_EDGES } = navcat.ContourBuildFlags;
  const contours = navcat.buildContours(context, compact, maxEdgeErrorCells, 0, CONTOUR_TESS_WALL_EDGES);
  const mesh = navcat.buildPolyMesh(context, contours, maxPolygonCorners);
  yield stage / 2 + 10 * mesh.nPolys;
  if (mesh.nPolys === 0) return undefined;
  const heights = navcat.buildPolyMeshDetail(context, mesh, compact, detail.spacingMetres, detail.maxErrorMetres);
  yield 300 + stage + 30 * mesh.nPolys;

  const { vertices, polys } = navcat.polyMeshToTilePolys(mesh);
  const { detailVertices, ...details } = navcat.polyMeshDetailToTileDetailMesh(polys, heights);
  const middle = middleOf(x, z);
  const placed = (numbers: readonly number[], lift = 0): number[] =>
    numbers.map((metres, at) => metres + middle[at % 3] + (at % 3 === 1 ? lift : 0));
  return {
    ...details,
    polys,
    vertices: placed(vertices),
    // Navcat puts these one layer too high.
    detailVertices: placed(detailVertices, -layerMetres),
    bounds: placed(mesh.bounds) as TileData['bounds'],
    tileX: x,
    tileY: z,
    cellSize: cellMetres,
    cellHeight: layerMetres,
    walkableHeight: agent.height,
    walkableRadius: agent.radius,
    // Edges of neighbouring tiles are joined if they are within twice this, and floors are further apart.
    walkableClimb: Math.max(agent.step, 0.45 * agent.height),
  };
}
