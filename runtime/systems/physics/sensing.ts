import { choose, SeamlineError } from '../../base/error.ts';
import { limits } from '../../base/limits.ts';
import { checkFields, checkNumber } from '../../base/value.ts';
import type { Entity } from '../../entity/entity.ts';
import { checkVector } from '../../math/check.ts';
import { scale } from '../../math/vector.ts';
import type { Simulation } from '../../simulation/simulation.ts';
import type { Found, Queries, Query } from './queries.ts';

// Checks the arguments of `self`'s queries, and passes them on.

function queriesOf({ queries }: Simulation): Queries {
  if (queries) return queries;
  throw new SeamlineError('NotAllowed', 'Queries find bodies, and this world has none. Give a kind a body.');
}

function queryOf(sim: Simulation, asker: Entity, names: unknown, radius: unknown, options: unknown): Query {
  const { from, rewind = false } = checkFields(options ?? {}, "The query's options", ['from', 'rewind']);
  const { tickRate, physics } = sim.world;
  const kinds = [names].flat().map((name) => choose(sim.world.kinds, name, 'a kind of entity'));
  const bodiless = kinds.find((kind) => !kind.body);
  if (bodiless)
    throw new SeamlineError(
      'NotAllowed',
      `Queries find bodies, and ${bodiless.name} has none. Give it one, or use near.`,
    );
  const asked =
    typeof rewind === 'boolean'
      ? rewind
        ? sim.players.seenTick
        : undefined
      : sim.posedTick - checkNumber(rewind, 'rewind', 0, Infinity) * tickRate;
  if (asked !== undefined) sim.neighbourhood.need(sim.place.key);
  return {
    asker,
    kinds,
    from: from === undefined ? sim.positionOf(asker) : checkVector(from, 'from'),
    radius: checkNumber(radius, 'radius', 0, limits.queryMetres),
    at: asked && Math.max(sim.posedTick - physics!.rewindSeconds * tickRate, Math.min(sim.posedTick, asked)),
  };
}

export function cast(
  sim: Simulation,
  asker: Entity,
  kinds: unknown,
  radius: unknown,
  direction: unknown,
  range: unknown,
  options: unknown,
): ReturnType<Queries['cast']> {
  const queries = queriesOf(sim);
  const heading = checkVector(direction, 'direction');
  const length = Math.hypot(...heading);
  if (length === 0) throw new SeamlineError('BadValue', 'direction is [0, 0, 0], which points nowhere.');
  const query = queryOf(sim, asker, kinds, radius, options);
  return queries.cast(query, scale(heading, 1 / length), checkNumber(range, 'range', 0, limits.queryMetres));
}

export const overlap = (sim: Simulation, asker: Entity, kinds: unknown, radius: unknown, options: unknown): Found[] =>
  queriesOf(sim).overlap(queryOf(sim, asker, kinds, radius, options));
