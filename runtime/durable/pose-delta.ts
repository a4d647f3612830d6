// What a commit says of entities whose rows it does not write again: where they went, and what they wait for.

import { grown } from '../base/grown.ts';
import { type Entity, poseLength } from '../entity/entity.ts';
import { type Pending, pendingOf } from '../entity/pending.ts';
import type { WritableRecord } from '../entity/record.ts';
import { applyRows, type Changes, type Image, type PoseDeltaRecord } from './ledger.ts';

/** In `steps`: the journal needs the whole pose. */
export const rewritten = 255;

/** A packed pose is its slot and then its numbers, as little-endian doubles. */
const packedLength = 1 + poseLength;

// A commit is encoded before anything else runs, so all containers share one working space.
let packed = new Float64Array(0);
let glides = new Uint8Array(0);

/** Since format 3, a row may leave its timers and messages as the row before it had them. */
type Row = WritableRecord & { keepsPending?: true };

function writeItem(list: unknown[], item: Pending, index?: number): void {
  const { due, name, payload, from, isTimer, given, every, version } = item;
  const origin = isTimer ?? from;
  const isPlain = !given && !every && !version && index === undefined;
  list.push(due, name, payload, isPlain ? origin : [origin, given, every, version, index]);
}

function writePending(list: unknown[], { slot, pending }: Entity): void {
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

/** How far a container's entities have drifted from their rows in its journal. */
export class PoseDelta {
  /** By slot: the ticks that it has moved by its velocity alone since the journal had its pose, or `rewritten`. */
  steps = new Uint8Array(0);
  hasMoved = false;
  /** Entities whose timers or messages have changed. */
  readonly #retimed: Entity[] = [];
  readonly #stepSeconds: number;

  constructor(stepSeconds: number) {
    this.#stepSeconds = stepSeconds;
  }

  retime(entity: Entity): void {
    if (!entity.isRetimed) this.#retimed.push(entity);
    entity.isRetimed = true;
  }

  /** An entity's row. One with a long list of timers and messages leaves that to `take`. */
  rowOf(entity: Entity, isSnapshot: boolean): Row {
    const row: Row = entity.toRecord();
    if (isSnapshot || !entity.pending.edits) {
      entity.pending.noteWritten();
      return row;
    }
    delete row.pending;
    row.keepsPending = true;
    this.retime(entity);
    return row;
  }

  /** Call it after the rows are taken. Timers go with their entities' poses, which their handlers may have turned. */
  take(slotCount: number, poses: Float64Array, withMotion: boolean): PoseDeltaRecord {
    const { steps } = this;
    const retimed = this.#retimed;
    const takesAll = withMotion && this.hasMoved;
    packed = grown(packed, slotCount * packedLength);
    let length = 0;
    let pending: unknown[] | undefined;
    while (retimed.length > 0) {
      const entity = retimed.pop()!;
      entity.isRetimed = false;
      if (entity.status !== 'present') continue;
      writePending((pending ??= []), entity);
      if (steps[entity.slot] > 0) length = this.#pack(entity.slot, poses, length);
    }
    let glideCount = 0;
    if (takesAll) {
      this.hasMoved = false;
      glides = grown(glides, slotCount);
      for (let slot = 0; slot < slotCount; slot++) {
        if (steps[slot] === rewritten) length = this.#pack(slot, poses, length);
        glides[slot] = steps[slot];
        if (steps[slot] > 0) glideCount = slot + 1;
        steps[slot] = 0;
      }
    }
    return {
      pending,
      poses: length > 0 ? new Uint8Array(packed.buffer, 0, 8 * length) : undefined,
      glides: glideCount > 0 ? [this.#stepSeconds, glides.subarray(0, glideCount)] : undefined,
    };
  }

  #pack(slot: number, poses: Float64Array, at: number): number {
    packed[at] = slot;
    for (let index = 0; index < poseLength; index++) packed[at + 1 + index] = poses[slot * poseLength + index];
    this.steps[slot] = 0;
    return at + packedLength;
  }
}

type Particulars = [
  origin: true | string | undefined,
  Pending['given'],
  Pending['every'],
  Pending['version'],
  index?: number,
];
type Rows = Map<number, WritableRecord>;

/** Replays one record. It runs no game code. */
export function applyChanges(image: Image, changes: Changes): void {
  for (const [table, slot, value] of changes.rows) {
    const row = value as Row | undefined;
    if (table !== 'entities' || !row?.keepsPending) continue;
    delete row.keepsPending;
    row.pending = (image.get(table) as Rows).get(slot as number)!.pending;
  }
  applyRows(image, changes.rows);
  const rows = image.get('entities') as Rows;
  if (changes.pending) applyPending(rows, changes.pending);
  if (changes.poses) applyPoses(rows, changes.poses);
  if (changes.glides) applyGlides(rows, ...changes.glides);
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

function applyPoses(rows: Rows, bytes: Uint8Array): void {
  // The copy gives the doubles their alignment.
  const numbers = new Float64Array(new Uint8Array(bytes).buffer);
  for (let at = 0; at < numbers.length; at += packedLength) {
    const pose = rows.get(numbers[at])!.pose as number[];
    for (let index = 0; index < poseLength; index++) pose[index] = numbers[at + 1 + index];
  }
}

/** Adds step by step, as the simulation did, so that the result is the same to the bit. */
function applyGlides(rows: Rows, stepSeconds: number, counts: Uint8Array): void {
  counts.forEach((count, slot) => {
    if (count === 0) return;
    const pose = rows.get(slot)!.pose as number[];
    for (let axis = 0; axis < 3; axis++) {
      const step = pose[3 + axis] * stepSeconds;
      let position = pose[axis];
      for (let left = count; left > 0; left--) position += step;
      pose[axis] = position;
    }
  });
}
