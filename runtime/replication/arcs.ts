import { grown } from '../base/grown.ts';
import { poseLength } from '../entity/entity.ts';
import { isNear, toleranceUnits } from './follow.ts';
import { rateUnits, rotationUnits, round, type Track, unitsPerMetre } from './track.ts';
import type { TurnMeter } from './turn-meter.ts';

/** A tick; the position, step and rotation at it, unrounded; the two rates; and a cosine and a sine for each. */
const arcLength = 17;

/**
 * Walks a container's curved tracks a tick at a time. An entity on a curve must be checked on every tick, and this does
 * that in one array: to reach its objects, and work its track out afresh, takes several times as long.
 */
export class Arcs {
  #arcs = new Float64Array(0);

  constructor(
    private readonly meter: TurnMeter,
    private readonly dt: number,
  ) {}

  /** Call it with each new track of the slot. */
  start(slot: number, track: Track | undefined): void {
    const at = slot * arcLength;
    if (!track?.isCurved) {
      if (at < this.#arcs.length) this.#arcs[at] = Number.NaN;
      return;
    }
    const { tick, x, y, z, dx, dy, dz, rx, ry, rz, rw, turn, spin } = track;
    const step = 4 * Math.atan(turn / rateUnits);
    const half = 2 * Math.atan(spin / rateUnits);
    const { cos, sin } = Math;
    this.#arcs = grown(this.#arcs, at + arcLength);
    this.#arcs.set(
      [tick, x, y, z, dx, dy, dz, rx, ry, rz, rw, turn, spin, cos(step), sin(step), cos(half), sin(half)],
      at,
    );
  }

  /** Moves the slot's arc on to `tick`. True if it has one, and the entity is still on it, just as `follow` would say. */
  holds(slot: number, poses: Float64Array, tick: number): boolean {
    const arcs = this.#arcs;
    const at = slot * arcLength;
    if (at >= arcs.length || arcs[at] !== tick - 1 || (arcs[at + 11] === 0 && arcs[at + 12] === 0)) return false;
    const pose = slot * poseLength;
    const perTick = this.dt * unitsPerMetre;
    const turn = arcs[at + 11];
    const spin = arcs[at + 12];
    arcs[at] = tick;
    rotate(arcs, at + 4, at + 6, at + 13);
    rotate(arcs, at + 7, at + 9, at + 15);
    rotate(arcs, at + 8, at + 10, at + 15);
    let isOn = true;
    for (let axis = 0; axis < 3; axis++) {
      const step = arcs[at + 4 + axis];
      const position = (arcs[at + 1 + axis] += step);
      isOn &&= Math.abs(round(position) - poses[pose + axis] * unitsPerMetre) <= toleranceUnits;
      isOn &&= isNear(round(step), poses[pose + 3 + axis] * perTick, axis === 1 ? 0 : turn);
    }
    for (let part = 0; part < 4; part++)
      isOn &&= isNear(round(arcs[at + 7 + part]), Math.fround(poses[pose + 6 + part]) * rotationUnits, spin);
    if (isOn) this.meter.note(poses, pose, tick, turn, spin);
    return isOn;
  }
}

/** Turns two of the numbers by the cosine and the sine at `by`. */
function rotate(numbers: Float64Array, first: number, second: number, by: number): void {
  const a = numbers[first];
  const b = numbers[second];
  numbers[first] = a * numbers[by] + b * numbers[by + 1];
  numbers[second] = b * numbers[by] - a * numbers[by + 1];
}
