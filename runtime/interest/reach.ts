import { type Box, cubeAround } from '../math/box.ts';
import { lengthOf, type Vec3 } from '../math/vector.ts';
import type { Replica } from '../replication/replica.ts';
import type { WorldModel } from '../schema/model.ts';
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

export function reachOf({ tickRate }: WorldModel, { place, track }: Replica, position: Vec3): Reach {
  const metres = standingMetres + leadSeconds * lengthOf(track.velocity(tickRate));
  return { scopeKey: place.scopeKey, box: cubeAround(position, metres) };
}
