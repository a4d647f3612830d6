// Endless land has one listed row, which says how large its cells are. A cell's key is that row's key and the cell's
// numbers, so its own row follows from the two. The land's row is a container too, with no box and no entities.

import { type ActorKey, cellKey, containerKey, parseCellKey } from '../base/actor-key.ts';
import { quote, SeamlineError } from '../base/error.ts';
import { zero } from '../math/vector.ts';
import { cellId, cellOf, cellPrefix, landOf, type Lattice, parseCellId } from '../schema/land.ts';
import type { WorldModel } from '../schema/model.ts';
import type { PlaceRow } from './rows.ts';

const landMark = '#land-';

export function landRow({ id, size }: Lattice, scopeKey: string, template?: string): PlaceRow {
  const prefix = cellPrefix({ id, size }, scopeKey, template !== undefined);
  const row = { id: landMark + prefix, scopeKey, center: zero, size: zero, cells: { id, size } };
  return template === undefined ? row : { ...row, template };
}

/** Entities are stored by their cell and their place in it, so cells of another size would scatter them. */
export function checkStoredLand(world: WorldModel, { cells, scopeKey = '' }: PlaceRow): void {
  const land = cells && landOf(world, scopeKey);
  if (!land || land.id !== cells.id || (land.size[0] === cells.size[0] && land.size[2] === cells.size[2])) return;
  const stored = `The endless land ${quote(land.id)} is stored in cells of ${cells.size[0]} by ${cells.size[2]} m`;
  const advice = 'Put its size back, or give it another id to start new land.';
  throw new SeamlineError(
    'StoredData',
    `${stored}, and the game now has ${land.size[0]} by ${land.size[2]} m. ${advice}`,
  );
}

/** Whether two keys are of cells of one land that share a side or a corner. */
export function areAdjacent(a: ActorKey, b: ActorKey): boolean {
  const [first, second] = [parseCellKey(a), parseCellKey(b)];
  if (!first || first.land !== second?.land) return false;
  return Math.abs(first.column - second.column) <= 1 && Math.abs(first.row - second.row) <= 1;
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
