import { quote } from '../base/error.ts';
import { type Fields, freeze } from '../base/value.ts';
import { defaultState } from '../entity/record.ts';
import { checkId, homeOf } from '../schema/entity-id.ts';
import type { Uses } from './parts.ts';

export interface KeyedOther {
  readonly id: string;
  readonly kind: string;
  readonly state: Fields;
}

/** Reads a keyed entity from its shard's stream. One that the shard lacks has its default state, and is not created. */
export function seeKeyed(deps: Uses<'entities' | 'neighbourhood' | 'waits'>, id: string): KeyedOther {
  const { world, place, placement, entities, replicas, neighbourhood, waits } = deps;
  const kind = checkId(world, id, 'The id');
  const home = homeOf(world, id);
  if (home !== place.key) {
    const shard = placement.places.get(home);
    if (shard) neighbourhood.require([shard]);
    else waits.miss(`the entity ${quote(id)}`);
  }
  const replica = replicas.find(id);
  // A current stream has lost an entity only if a crash has undone its creation.
  const found = home === place.key ? entities.byId.get(id) : replica?.isLost ? undefined : replica;
  return freeze({ id, kind: kind.name, state: found?.state ?? defaultState(kind) });
}
