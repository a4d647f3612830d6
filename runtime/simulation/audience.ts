// Checks what game code asks about who sees and hears what: watches, viewpoints and the reach of events.

import { choose, quote, SeamlineError } from '../base/error.ts';
import { limits } from '../base/limits.ts';
import { checkFields, checkName, checkNumber, seal } from '../base/value.ts';
import type { Entity } from '../entity/entity.ts';
import { type Sight, sightOf, type Spot } from '../entity/sight.ts';
import { checkVector } from '../math/check.ts';
import type { Emitted } from '../replication/packet.ts';
import { checkId } from '../schema/entity-id.ts';
import type { KindModel, WorldModel } from '../schema/model.ts';
import { parse } from '../schema/validate.ts';
import { awaitScope } from './lookups.ts';
import type { Uses } from './parts.ts';

function currentSight({ id, player, traits }: Entity): Sight {
  if (player) return traits.sight ?? {};
  throw new SeamlineError('NotAllowed', `Only a player's pawn has a client to see with, and ${id} is none.`);
}

/** The pawn's sight once it watches the entity, or no longer does. */
export function withWatch(world: WorldModel, pawn: Entity, id: string, isWatched: boolean): Sight | undefined {
  const { watching = [], viewpoint } = currentSight(pawn);
  checkId(world, id, 'What is watched');
  if (watching.includes(id) === isWatched) return pawn.traits.sight;
  if (isWatched && watching.length >= limits.watches) {
    const message = `${pawn.id} watches ${limits.watches} entities, which is the limit. Unwatch one first.`;
    throw new SeamlineError('LimitReached', message);
  }
  return sightOf(isWatched ? [...watching, id] : watching.filter((other) => other !== id), viewpoint);
}

type Surroundings = Pick<Uses<'waits'>, 'world' | 'place' | 'placement' | 'waits'>;

/** The pawn's sight once it sees from `target`, or with null, from where it is. */
export const withViewpoint = (setting: Surroundings, pawn: Entity, target: unknown): Sight | undefined =>
  sightOf(currentSight(pawn).watching, target === null ? undefined : checkViewpoint(setting, target));

function checkViewpoint({ world, place, placement, waits }: Surroundings, target: unknown): string | Spot {
  if (typeof target === 'string') {
    if (!checkId(world, target, 'The viewpoint').keyed) return target;
    throw new SeamlineError('NotAllowed', `${quote(target)} is keyed, so it has no place to see from.`);
  }
  const spot = Array.isArray(target)
    ? { scopeKey: place.scopeKey, position: target }
    : checkFields(target, 'The viewpoint', ['scopeKey', 'position']);
  const scopeKey = spot.scopeKey === '' ? '' : checkName(spot.scopeKey, "The viewpoint's scopeKey");
  awaitScope({ placement, waits }, scopeKey);
  if (scopeKey !== '' && !placement.hasScope(scopeKey))
    throw new SeamlineError('NotFound', `There is no scope ${quote(scopeKey)}. An instance must be activated first.`);
  return seal({ scopeKey, position: checkVector(spot.position, "The viewpoint's position") }, 'The viewpoint');
}

export function checkEvent(world: WorldModel, kind: KindModel, name: string, payload: unknown, to: unknown): Emitted {
  const parsed = parse(choose(kind.events, name, `an event of ${kind.name}`), payload, `${name}'s payload`);
  if (to === 'owner' || to === 'observers') return [name, parsed, to === 'owner'];
  if (typeof to !== 'object' || to === null)
    throw new SeamlineError('BadValue', `An event goes to "owner", "observers" or { radius }, not to ${quote(to)}.`);
  if (kind.keyed) throw new SeamlineError('NotAllowed', `${kind.name} is keyed, so its events have no radius.`);
  const radius = checkNumber(checkFields(to, "An event's reach", ['radius']).radius, 'radius', 0, Infinity);
  const seenFrom = kind.viewRadius ?? world.interest.viewRadius;
  if (radius <= seenFrom || kind.alwaysRelevant) return [name, parsed, false, radius];
  const message = `${name} cannot reach ${radius} m: clients hold a ${kind.name} only within ${seenFrom} m. Give the kind a viewRadius of ${radius}.`;
  throw new SeamlineError('BadValue', message);
}
