// When an entity needs a new track, and which. This is on the hot path.

import { advance, expectAfter, rotationUnits, round, Track, unitsPerMetre } from './track.ts';
import type { TurnMeter } from './turn-meter.ts';

/** 3.9 mm on each axis, so a replica is within 7 mm of its entity at every tick that it is current for. */
export const toleranceUnits = 32;

const scratch = new Track();

/** What does not turn is rounded to the nearest unit. What turns was rounded at its start too, and may be a unit out. */
export const isNear = (tracked: number, actual: number, rate: number): boolean =>
  rate === 0 ? tracked === round(actual) : Math.abs(tracked - actual) <= 1;

/** Each leaves out a correction too small to matter, which saves its byte. */
const settle = (guess: number, actual: number, rate: number): number =>
  isNear(guess, actual, rate) ? guess : round(actual);
const settlePosition = (guess: number, actual: number): number =>
  Math.abs(actual - guess) <= toleranceUnits / 2 ? guess : round(actual);

/** `track` if the pose at `at` is still on it, or else the next track. With no meter, that is straight. */
export function follow(
  track: Track,
  poses: Float64Array,
  at: number,
  tick: number,
  dt: number,
  meter?: TurnMeter,
): Track {
  const perTick = dt * unitsPerMetre;
  const x = poses[at] * unitsPerMetre;
  const y = poses[at + 1] * unitsPerMetre;
  const z = poses[at + 2] * unitsPerMetre;
  const dx = poses[at + 3] * perTick;
  const dy = poses[at + 4] * perTick;
  const dz = poses[at + 5] * perTick;
  const rx = Math.fround(poses[at + 6]) * rotationUnits;
  const ry = Math.fround(poses[at + 7]) * rotationUnits;
  const rz = Math.fround(poses[at + 8]) * rotationUnits;
  const rw = Math.fround(poses[at + 9]) * rotationUnits;
  const now = advance(track, tick, scratch);
  if (
    isNear(now.dx, dx, track.turn) &&
    isNear(now.dy, dy, 0) &&
    isNear(now.dz, dz, track.turn) &&
    isNear(now.rx, rx, track.spin) &&
    isNear(now.ry, ry, track.spin) &&
    isNear(now.rz, rz, track.spin) &&
    isNear(now.rw, rw, track.spin) &&
    Math.abs(now.x - x) <= toleranceUnits &&
    Math.abs(now.y - y) <= toleranceUnits &&
    Math.abs(now.z - z) <= toleranceUnits
  ) {
    meter?.note(poses, at, tick, track.turn, track.spin);
    return track;
  }
  meter?.measure(track, poses, at, tick);
  const turn = meter && (round(dx) !== 0 || round(dz) !== 0) ? meter.turn : 0;
  const spin = meter ? meter.spin : 0;
  const next = expectAfter(track, tick, turn, spin, new Track());
  // A curve that has lasted is likely to again, and lasts longer from the best start.
  const isBrief = tick - track.tick < 4;
  const turning = isBrief ? turn : 0;
  const spinning = isBrief ? spin : 0;
  next.dx = settle(next.dx, dx, turning);
  next.dy = round(dy);
  next.dz = settle(next.dz, dz, turning);
  next.rx = settle(next.rx, rx, spinning);
  next.ry = settle(next.ry, ry, spinning);
  next.rz = settle(next.rz, rz, spinning);
  next.rw = settle(next.rw, rw, spinning);
  next.x = settlePosition(next.x + next.dx, x);
  next.y = settlePosition(next.y + next.dy, y);
  next.z = settlePosition(next.z + next.dz, z);
  return next;
}

function leeway(poses: Float64Array, at: number, tracked: number, step: number, dt: number): number {
  const error = poses[at] * unitsPerMetre - tracked;
  const errorPerTick = poses[at + 3] * dt * unitsPerMetre - step;
  return (toleranceUnits - Math.sign(errorPerTick) * error) / Math.abs(errorPerTick);
}

/** The first tick at which the rounding of the track's step could have carried it out of tolerance. */
export function strayingTick(track: Track, poses: Float64Array, at: number, tick: number, dt: number): number {
  if (track.isCurved) return tick + 1;
  const ticks = tick - track.tick;
  const least = Math.min(
    leeway(poses, at, track.x + track.dx * ticks, track.dx, dt),
    leeway(poses, at + 1, track.y + track.dy * ticks, track.dy, dt),
    leeway(poses, at + 2, track.z + track.dz * ticks, track.dz, dt),
  );
  return tick + Math.max(1, Math.min(1000, Math.floor(least) + 1));
}
