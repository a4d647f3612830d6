import { choose, SeamlineError } from '../../base/error.ts';
import { limits } from '../../base/limits.ts';
import { checkFields, checkNumber, type Fields } from '../../base/value.ts';
import type { Entity } from '../../entity/entity.ts';
import { initFields } from '../../entity/record.ts';
import { checkRotation, checkVector } from '../../math/check.ts';
import { identity, scale } from '../../math/vector.ts';
import { bodyOf } from '../../schema/static-shape.ts';
import { parse } from '../../schema/validate.ts';
import type { Uses } from '../../simulation/parts.ts';
import type { Sensing } from '../../simulation/system.ts';
import type { Queries, Query } from './queries.ts';

type Deps = Uses<'neighbourhood' | 'players'>;

function queryOf(deps: Deps, asker: Entity, names: unknown, radius: unknown, options: unknown): Query {
  const { from, rewind = false } = checkFields(options ?? {}, "The query's options", ['from', 'rewind']);
  const { tickRate, physics } = deps.world;
  const kinds = [names].flat().map((name) => choose(deps.world.kinds, name, 'a kind of entity'));
  const bodiless = kinds.find((kind) => !kind.body);
  if (bodiless)
    throw new SeamlineError(
      'NotAllowed',
      `Queries find bodies, and ${bodiless.name} has none. Give it one, or use near.`,
    );
  const asked =
    typeof rewind === 'boolean'
      ? rewind
        ? deps.players.seenTick
        : undefined
      : deps.clock.posedTick - checkNumber(rewind, 'rewind', 0, Infinity) * tickRate;
  if (asked !== undefined) deps.neighbourhood.need(deps.place.key);
  return {
    asker,
    kinds,
    from: from === undefined ? deps.positionOf(asker) : checkVector(from, 'from'),
    radius: checkNumber(radius, 'radius', 0, limits.queryMetres),
    at:
      asked &&
      Math.max(deps.clock.posedTick - physics!.rewindSeconds * tickRate, Math.min(deps.clock.posedTick, asked)),
  };
}

/** Checks the arguments of `self`'s queries, and passes them on. */
export const sensingOf = (deps: Deps, queries: Queries): Sensing => ({
  cast(asker, kinds, radius, direction, range, options) {
    const heading = checkVector(direction, 'direction');
    const length = Math.hypot(...heading);
    if (length === 0) throw new SeamlineError('BadValue', 'direction is [0, 0, 0], which points nowhere.');
    const query = queryOf(deps, asker, kinds, radius, options);
    return queries.cast(query, scale(heading, 1 / length), checkNumber(range, 'range', 0, limits.queryMetres));
  },
  overlap: (asker, kinds, radius, options) => queries.overlap(queryOf(deps, asker, kinds, radius, options)),
  obstacles(asker, name, init) {
    const kind = choose(deps.world.kinds, name, 'a kind of entity');
    if (!kind.body) throw new SeamlineError('NotAllowed', `${kind.name} has no body, so nothing can be in its way.`);
    const {
      position = deps.positionOf(asker),
      rotation,
      state,
    } = checkFields(init ?? {}, 'The new entity', initFields);
    const what = `${kind.name}.state`;
    const { solid, type } = kind.body.shape ? bodyOf(kind, parse(kind.state, state ?? {}, what) as Fields) : kind.body;
    const turn = checkRotation(rotation ?? identity, 'rotation');
    const pose = { origin: checkVector(position, 'position'), rotation: type === 'character' ? identity : turn };
    return queries.obstacles(asker, solid, pose);
  },
});
