// Journals an entity's timers and waiting messages without writing its whole row again, and replays such commits.

import { applyRows, type Changes, type Image } from '../durable/ledger.ts';
import { applyCoasting, applyPoses } from '../durable/pose-delta.ts';
import type { Entity } from './entity.ts';
import { type Pending, pendingOf } from './pending.ts';
import type { WritableRecord } from './record.ts';

/** Since format 3, a row may leave its timers and messages as the row before it had them. */
export type Row = WritableRecord & { keepsPending?: true };

function writeItem(list: unknown[], item: Pending, index?: number): void {
  const { due, name, payload, from, isTimer, given, every, version } = item;
  const origin = isTimer ?? from;
  const isPlain = !given && !every && !version && index === undefined;
  list.push(due, name, payload, isPlain ? origin : [origin, given, every, version, index]);
}

/** Appends in the layout of `PoseDeltaRecord.pending`. */
export function writePending(list: unknown[], { slot, pending }: Entity): void {
  const { edits } = pending;
  if (!edits) {
    list.push(slot, pending.length);
    for (const item of pending.items) writeItem(list, item);
  } else if (edits.length > 0) {
    const start = list.push(slot, 0);
    list.push(0, null, null, null);
    for (const edit of edits) {
      if (edit) writeItem(list, edit[1], edit[0]);
      else if (list.at(-3) === null) (list[list.length - 4] as number)++;
      else list.push(1, null, null, null);
    }
    list[start - 1] = (list.length - start) / 4;
  }
  pending.noteWritten();
}

type Origin = true | string | undefined;
type Particulars = [Origin, Pending['given'], Pending['every'], Pending['version'], index?: number];
type Rows = Pick<Map<number, Pick<WritableRecord, 'pose' | 'pending'>>, 'get'>;

/** Stands in for the entities' rows, and gives a throwaway one for each that is missing. */
const orBlank = (rows: Rows | undefined): Rows => ({ get: (slot) => rows?.get(slot) ?? { pose: [], pending: [] } });

/**
 * Replays one record. It runs no game code. An image `isPartial` while it is built from a snapshot in slices: changes to
 * a row that it lacks are then left out, since a later slice has all of that row.
 */
export function applyChanges(image: Image, changes: Changes, isPartial = false): void {
  const isApplicable = ([table, slot, value]: Changes['rows'][number]): boolean =>
    table !== 'entities' || !(value as Row | undefined)?.keepsPending || image.get(table)?.has(slot) === true;
  const applicable = isPartial ? changes.rows.filter(isApplicable) : changes.rows;
  for (const [table, slot, value] of applicable) {
    const row = value as Row | undefined;
    if (table !== 'entities' || !row?.keepsPending) continue;
    delete row.keepsPending;
    row.pending = (image.get(table) as Rows).get(slot as number)!.pending;
  }
  applyRows(image, applicable);
  const stored = image.get('entities') as Rows;
  const rows = isPartial ? orBlank(stored) : stored;
  if (changes.pending) applyPending(rows, changes.pending);
  if (changes.poses) applyPoses(rows, changes.poses);
  if (changes.glides) applyCoasting(rows, ...changes.glides);
}

function applyPending(rows: Rows, list: readonly unknown[]): void {
  for (let at = 0; at < list.length; ) {
    const record = rows.get(list[at++] as number)!;
    const count = list[at++] as number;
    const isEdits = count > 0 && list[at + 1] === null;
    const pending = (isEdits ? record.pending : []) as Pending[];
    for (let left = count; left > 0; left--, at += 4) {
      const [due, name, payload, rest] = list.slice(at, at + 4) as [number, string | null, unknown, unknown];
      if (name === null) {
        pending.splice(0, due);
        continue;
      }
      const [origin, given, every, version, index] = (Array.isArray(rest) ? rest : [rest]) as Particulars;
      const item = pendingOf(due, name, { payload, given }, origin);
      pending.splice(index ?? pending.length, 0, { ...item, ...(every && { every }), ...(version && { version }) });
    }
    record.pending = pending;
  }
}
