// Endless land has one listed row, which says how large its cells are. A cell's key is that row's key and the cell's
// numbers, so its own row follows from the two. The land's row is a container too, with no box and no entities.

import { type ActorKey, cellKey, containerKey, parseCellKey } from '../base/actor-key.ts';
import { zero } from '../math/vector.ts';
import { cellId, cellOf, cellPrefix, type Lattice, parseCellId } from '../schema/land.ts';
import type { PlaceRow } from './rows.ts';

const landMark = '#land-';

export function landRow({ id, size }: Lattice, scopeKey: string, template?: string): PlaceRow {
  const prefix = cellPrefix({ id, size }, scopeKey, template !== undefined);
  const row = { id: landMark + prefix, scopeKey, center: zero, size: zero, cells: { id, size } };
  return template === undefined ? row : { ...row, template };
}

/** The key that a container with this id has, if it is a cell. */
export function cellKeyOf(id: string): ActorKey | undefined {
  const cell = parseCellId(id);
  return cell && cellKey(containerKey(landMark + cell.prefix), cell.column, cell.row);
}

/** `listed` gives the row of the cell's land. */
export function cellRow(key: ActorKey, listed: (key: ActorKey) => PlaceRow | undefined): PlaceRow | undefined {
  const parsed = parseCellKey(key);
  const land = parsed && listed(parsed.land);
  if (!land?.cells) return undefined;
  const { column, row } = parsed!;
  const { scopeKey, template, removed } = land;
  const cell = cellOf(land.cells, column, row);
  const id = cellId(land.id.slice(landMark.length), column, row);
  return { id, scopeKey, center: cell.center, size: cell.size, template, part: template && cell.id, removed, cell };
}
