import { type Box, cubeAround } from '../math/box.ts';
import { lengthOf, type Vec3 } from '../math/vector.ts';
import type { Replica } from '../replication/replica.ts';
import type { KindModel, WorldModel } from '../schema/model.ts';
import { reachOf as bodyReachOf } from '../schema/physics-spec.ts';
import { staticReachOf } from '../schema/static-shape.ts';

/** Where a predicted character can get to before its client hears of what is there. */
export interface Reach {
  readonly scopeKey: string;
  readonly box: Box;
}

const standingMetres = 16;
/** A slow round trip, and the time between two surveys. */
const leadSeconds = 1;

/** How far from a pawn that stands still the middle of a static body can be, that its client must hold. */
export function staticRangeOf(world: WorldModel): number {
  const isPredicted = [...world.kinds.values()].some(({ move, body }) => move && body?.type === 'character');
  return isPredicted ? standingMetres + staticReachOf(world) : -Infinity;
}

/** Nothing if a client that sees from its pawn holds all such bodies as it is. */
export function reachOf(
  world: WorldModel,
  { place, track }: Replica,
  position: Vec3,
  isSpectating: boolean,
): Reach | undefined {
  const metres = standingMetres + leadSeconds * lengthOf(track.velocity(world.tickRate));
  const isSeen = ({ body, viewRadius = world.interest.viewRadius }: KindModel): boolean =>
    body?.type !== 'static' || Math.sqrt(3) * (metres + bodyReachOf(body.solid)) <= viewRadius;
  if (!isSpectating && [...world.kinds.values()].every(isSeen)) return undefined;
  return { scopeKey: place.scopeKey, box: cubeAround(position, metres) };
}
