// What a commit says of the poses in rows that it does not write again.

import { grown } from '../base/grown.ts';
import type { PoseDeltaRecord } from './ledger.ts';

/** Position, velocity and rotation. */
export const poseLength = 10;

/** In `steps`: the journal needs the whole pose. */
export const rewritten = 255;

/** A packed pose is its slot and then its numbers, as little-endian doubles. */
const packedLength = 1 + poseLength;

// A commit is encoded before anything else runs, so all containers share one working space.
let packed = new Float64Array(0);
let coastTicks = new Uint8Array(0);

/** How far the pose in each slot has moved from the one in the journal. */
export class PoseDelta {
  /** By slot: the ticks that it has moved by its velocity alone since the journal had its pose, or `rewritten`. */
  steps = new Uint8Array(0);
  hasMoved = false;
  #packedCount = 0;

  constructor(private readonly stepSeconds: number) {}

  /** Puts the slot's whole pose, if it has moved, in the `take` that must follow at once. */
  include(slot: number, poses: Float64Array): void {
    if (this.steps[slot] === 0) return;
    const at = packedLength * this.#packedCount++;
    if (at + packedLength > packed.length) packed = grown(packed, at + packedLength);
    packed[at] = slot;
    for (let index = 0; index < poseLength; index++) packed[at + 1 + index] = poses[slot * poseLength + index];
    this.steps[slot] = 0;
  }

  /** Call it after the rows are taken. Without `withMotion`, it gives only the poses that were included. */
  take(slotCount: number, poses: Float64Array, withMotion: boolean): PoseDeltaRecord {
    const { steps } = this;
    let coastCount = 0;
    if (withMotion && this.hasMoved) {
      this.hasMoved = false;
      coastTicks = grown(coastTicks, slotCount);
      for (let slot = 0; slot < slotCount; slot++) {
        if (steps[slot] === rewritten) this.include(slot, poses);
        coastTicks[slot] = steps[slot];
        if (steps[slot] > 0) coastCount = slot + 1;
        steps[slot] = 0;
      }
    }
    const bytes = 8 * packedLength * this.#packedCount;
    this.#packedCount = 0;
    return {
      poses: bytes > 0 ? new Uint8Array(packed.buffer, 0, bytes) : undefined,
      glides: coastCount > 0 ? [this.stepSeconds, coastTicks.subarray(0, coastCount)] : undefined,
    };
  }
}

type Rows = Pick<ReadonlyMap<number, { readonly pose: readonly number[] }>, 'get'>;

export function applyPoses(rows: Rows, bytes: Uint8Array): void {
  // The copy gives the doubles their alignment.
  const numbers = new Float64Array(new Uint8Array(bytes).buffer);
  for (let at = 0; at < numbers.length; at += packedLength) {
    const pose = rows.get(numbers[at])!.pose as number[];
    for (let index = 0; index < poseLength; index++) pose[index] = numbers[at + 1 + index];
  }
}

/** Adds step by step, as the simulation did, so that the result is the same to the bit. */
export function applyCoasting(rows: Rows, stepSeconds: number, counts: Uint8Array): void {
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
