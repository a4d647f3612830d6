import type { ActorKey } from '../base/actor-key.ts';
import type { WorldModel } from '../schema/model.ts';
import { placePortal, type Portal } from './face.ts';
import type { Place } from './place.ts';
import type { PlaceRow } from './rows.ts';

export function buildPlace(world: WorldModel, key: ActorKey, row: PlaceRow, layer: number): Place {
  const { id, center, size, cell, scopeKey = '' } = row;
  const model = row.template ? world.templates.get(row.template)?.get(row.part!) : world.containers.get(id);
  const portals: Portal[] = [];
  const place: Place = {
    key,
    id,
    scopeKey,
    center,
    size: cell ? [size[0], Infinity, size[2]] : size,
    cell,
    layer,
    shape: id === '' ? 'outside' : id.startsWith('#') ? 'shard' : 'box',
    template: row.template ?? null,
    part: row.part ?? null,
    removed: row.removed === true,
    portals,
    ignoredPortals: model?.ignoredPortals ?? [],
  };
  for (const spec of model?.portals ?? []) portals.push(placePortal(place, spec));
  return place;
}
