// MessagePack can hold anything. A count or a slot that is wrong would have its reader loop or allocate without end,
// which no caller can catch, so decoders check those before anything acts on them.

import { quote } from '../../runtime/base/error.ts';
import { limits } from '../../runtime/base/limits.ts';

/** An entity keeps its slot for a while after it has left, so there can be more slots than entities. */
const maxSlots = 16 * limits.entitiesPerContainer;

export const isCount = (value: unknown): value is number => Number.isSafeInteger(value) && (value as number) >= 0;

export function checkSlot(slot: unknown): void {
  if (!isCount(slot) || slot >= maxSlots) throw new RangeError(`${quote(slot)} is not an entity's slot.`);
}

export function checkRows(rows: unknown): void {
  if (!Array.isArray(rows)) throw new RangeError('Its rows are not a list.');
  for (const row of rows as unknown[]) {
    if (!Array.isArray(row) || typeof row[0] !== 'string') throw new RangeError(`${quote(row)} is not a row.`);
    if (row[0] === 'entities') checkSlot(row[1]);
  }
}
