import { type ActorKey, pieceKey } from '../base/actor-key.ts';
import type { Box } from '../math/box.ts';
import type { WorldModel } from '../schema/model.ts';
import { placePortal, type Portal } from './face.ts';
import type { Place } from './place.ts';
import { boundsAt, pieceName } from './quadtree.ts';
import type { PlaceRow } from './rows.ts';

type Mutable<T> = { -readonly [Field in keyof T]: T[Field] };

export function buildPlace(world: WorldModel, key: ActorKey, row: PlaceRow, layer: number): Place {
  const { id, center, size, cell, scopeKey = '' } = row;
  const model = row.template ? world.templates.get(row.template)?.get(row.part!) : world.containers.get(id);
  const portals: Portal[] = [];
  const bounds: Box = { center, size: cell ? [size[0], Infinity, size[2]] : size };
  const place: Mutable<Place> = {
    key,
    whole: undefined as never,
    path: '',
    name: id,
    bounds,
    id,
    scopeKey,
    center,
    size: bounds.size,
    cell,
    layer,
    shape: id === '' ? 'outside' : id.startsWith('#') ? 'shard' : 'box',
    template: row.template ?? null,
    part: row.part ?? null,
    removed: row.removed === true,
    portals,
    ignoredPortals: model?.ignoredPortals ?? [],
  };
  place.whole = place;
  for (const spec of model?.portals ?? []) portals.push(placePortal(place, spec));
  return place;
}

export function buildPiece(whole: Place, path: string): Place {
  const { id, scopeKey, center, size, cell, layer, shape, template, part, removed } = whole;
  // Field by field, in the same order: with a spread, V8 would give it another shape, and every use of a place a slow look-up.
  return {
    key: pieceKey(whole.key, path),
    whole,
    path,
    name: pieceName(id, path),
    bounds: boundsAt(whole, path),
    id,
    scopeKey,
    center,
    size,
    cell,
    layer,
    shape,
    template,
    part,
    removed,
    portals: [],
    ignoredPortals: [],
  };
}
