import { grown } from '../base/grown.ts';
import { poseLength } from '../entity/entity.ts';
import { rateUnits, round, type Track } from './track.ts';

/** A tick, the velocity's x and z, the rotation, and the two rates. */
const sampleLength = 9;
/** About 45 degrees a tick. Anything faster is taken for a jolt. */
const maxRate = rateUnits / 5;
/** A rate that has held for this many ticks outlives one jolt, such as a bounce. */
const provenTicks = 4;

/** The rate that turns by twice the angle whose cosine and sine these are, at any scale. */
const rateOf = (cosine: number, sine: number): number =>
  cosine > 0 ? round((rateUnits * sine) / (Math.sqrt(cosine * cosine + sine * sine) + cosine)) : 0;

/** A turn is expected to go on once two ticks in a row roughly agree on it. */
function choose(rate: number, before: number, proven: number): number {
  if (rate === 0) return 0;
  return Math.abs(rate - before) <= Math.abs(rate) / 4 && Math.abs(rate) <= maxRate ? rate : proven;
}

/** Measures how fast a container's entities turn, from each one's pose on the tick before. */
export class TurnMeter {
  /** The rates for the next track of the entity that was last measured. */
  turn = 0;
  spin = 0;
  #samples = new Float64Array(0);

  /** Keeps the pose at `at`, and the rates that led to it. */
  note(poses: Float64Array, at: number, tick: number, turn: number, spin: number): void {
    const to = this.#sampleOf(at);
    const samples = this.#samples;
    samples[to] = tick;
    samples[to + 1] = poses[at + 3];
    samples[to + 2] = poses[at + 5];
    for (let part = 0; part < 4; part++) samples[to + 3 + part] = poses[at + 6 + part];
    samples[to + 7] = turn;
    samples[to + 8] = spin;
  }

  /** For an entity that has strayed from `track`. */
  measure(track: Track, poses: Float64Array, at: number, tick: number): void {
    const from = this.#sampleOf(at);
    const last = this.#samples;
    let turn = 0;
    let spin = 0;
    if (last[from] === tick - 1) {
      const along = poses[at + 3] * last[from + 1] + poses[at + 5] * last[from + 2];
      const across = poses[at + 3] * last[from + 2] - poses[at + 5] * last[from + 1];
      turn = rateOf(along + Math.sqrt(along * along + across * across), across);
      const x = poses[at + 6];
      const y = poses[at + 7];
      const z = poses[at + 8];
      const w = poses[at + 9];
      const cosine = x * last[from + 3] + y * last[from + 4] + z * last[from + 5] + w * last[from + 6];
      const sine = y * last[from + 6] - w * last[from + 4] + x * last[from + 5] - z * last[from + 3];
      // A quaternion and its negative are one rotation.
      spin = cosine < 0 ? rateOf(-cosine, -sine) : rateOf(cosine, sine);
    }
    const isProven = tick - track.tick > provenTicks;
    this.turn = choose(turn, last[from + 7], isProven ? track.turn : 0);
    this.spin = choose(spin, last[from + 8], isProven ? track.spin : 0);
    this.note(poses, at, tick, turn, spin);
  }

  #sampleOf(at: number): number {
    const index = ((at / poseLength) | 0) * sampleLength;
    if (index >= this.#samples.length) this.#samples = grown(this.#samples, index + sampleLength);
    return index;
  }
}
