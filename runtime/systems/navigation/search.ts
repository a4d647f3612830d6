import { navcat, type Navcat, type Point, type Work } from './navcat.ts';
import type { Spot, Survey } from './survey.ts';

/** A search that has taken this many steps also looks whether its goal is shut in, on up to so many polygons. */
const flood = { afterSteps: 48, maxPolygons: 2048 };
const stepMicroseconds = 4;
/** More than a ray's rounding, so that it finds the tile on either side of a border that it runs along. */
const rayMetres = 0.01;

export interface Path {
  /** From the start. */
  readonly corners: Spot[];
  /** If not, it ends as near to the goal as the search came. */
  readonly isComplete: boolean;
}

/** A*, a step at a time, so that tiles are built only where it goes. */
function* findCorridor(survey: Survey, start: Spot, goal: Spot): Work<Navcat.NodeRef[]> {
  const { navMesh, filter } = survey;
  const query = navcat.createSlicedNodePathQuery();
  navcat.initSlicedFindNodePath(navMesh, query, start.ref, goal.ref, start.point, goal.point, filter);
  // A flood fill from the goal ends the search early if the goal is shut in. Otherwise a player in a shut hut would
  // have each wolf search all the land around, twice a second.
  const island = new Set([goal.ref]);
  const shore = island.values();
  let mayBeShutIn = true;
  for (let steps = 0; query.status & navcat.SlicedFindNodePathStatusFlags.IN_PROGRESS; steps++) {
    yield* survey.loadBeyond(query.openList[0].nodeRef);
    navcat.updateSlicedFindNodePath(navMesh, query, 1);
    yield stepMicroseconds;
    if (steps < flood.afterSteps || !mayBeShutIn) continue;
    const { value: ref } = shore.next();
    if (ref === undefined) break;
    mayBeShutIn = !query.nodes[ref] && island.size < flood.maxPolygons;
    yield* survey.loadBeyond(ref);
    for (const link of navcat.getNodeByRef(navMesh, ref).links) {
      const { toNodeRef } = navMesh.links[link];
      if (filter.passFilter(toNodeRef, navMesh)) island.add(toNodeRef);
    }
  }
  const { path } = navcat.finalizeSlicedFindNodePath(navMesh, query);
  return path.length > 0 ? path : [start.ref];
}

/** Whether the straight way between the two is clear. */
export function* sees(survey: Survey, from: Spot, to: Spot): Work<boolean> {
  yield* survey.loadAlong(from.point, to.point, rayMetres);
  yield 3 * stepMicroseconds;
  return survey.isClear(from, to.point);
}

export function* findPath(survey: Survey, start: Spot, goal: Spot): Work<Path> {
  if (yield* sees(survey, start, goal)) return { corners: [start, goal], isComplete: true };
  const corridor = yield* findCorridor(survey, start, goal);
  const { navMesh } = survey;
  const last = corridor.at(-1)!;
  const end: Point = navcat.getClosestPointOnPoly(
    navcat.createGetClosestPointOnPolyResult(),
    navMesh,
    last,
    goal.point,
  ).position;
  const taut = navcat
    .findStraightPath(navMesh, start.point, end, corridor)
    .path.map(({ position, nodeRef }): Spot => ({ point: position, ref: nodeRef ?? last }));
  yield stepMicroseconds * corridor.length;
  // A path that is taut in its corridor still bends at the corners of polygons where nothing is in the way.
  const corners = [start];
  for (let index = 1; index < taut.length - 1; index++)
    if (!(yield* sees(survey, corners.at(-1)!, taut[index + 1]))) corners.push(taut[index]);
  return { corners: [...corners, { point: end, ref: last }], isComplete: last === goal.ref };
}
