import { carry, type Passage, turnOf } from '../runtime/math/frame.ts';
import {
  add,
  blend,
  lerp,
  multiply,
  type Quat,
  rotate,
  scale,
  subtract,
  type Vec3,
  zero,
} from '../runtime/math/vector.ts';
import { type Track, unitsPerMetre } from '../runtime/replication/track.ts';
import { easeSeconds, remainder } from './easing.ts';

/** A track, in the scope's frame. */
interface Leg {
  readonly tick: number;
  readonly start: Vec3;
  readonly step: Vec3;
  readonly rotation: Quat;
}

/** A correction that comes too late to be interpolated fades with this time constant. */
const fadeSeconds = 0.08;
/** Turns that come less often than each tick are spread over up to this many. */
const turnTicks = 3;

const along = ({ tick, start, step }: Leg, at: number): Vec3 => add(start, scale(step, at - tick));

/** An entity's recent motion, from which its pose at any moment being drawn is worked out. */
export class Path {
  #legs: Leg[] = [];
  #error = zero;
  #errorAt = 0;
  /** Steps onto and off carriers, each with the way back to where it was, which fades from `tick` on. */
  #hops: { readonly tick: number; readonly back: Vec3 }[] = [];
  #isHopping = false;
  readonly #fadeTicks: number;
  readonly #hopTicks: number;

  constructor(tickRate: number) {
    this.#fadeTicks = fadeSeconds * tickRate;
    this.#hopTicks = easeSeconds * tickRate;
  }

  /** The next track begins somewhere else, which is to be drawn as a glide. */
  hop(): void {
    this.#isHopping = true;
  }

  /** `shown` is the moment being drawn. */
  extend(track: Track, center: Vec3, shown: number): void {
    const legs = this.#legs;
    const before = legs.length > 0 && track.tick - 1 < shown ? this.positionAt(shown) : undefined;
    while (legs.length > 0 && legs.at(-1)!.tick >= track.tick) legs.pop();
    while (legs.length > 1 && legs[1].tick <= shown - 1) legs.shift();
    const step = scale([track.dx, track.dy, track.dz], 1 / unitsPerMetre);
    legs.push({ tick: track.tick, start: add(center, track.positionAt(track.tick)), step, rotation: track.rotation });
    if (this.#hops.length > 0) this.#hops = this.#hops.filter(({ tick }) => tick + this.#hopTicks > shown);
    if (this.#isHopping && legs.length > 1)
      this.#hops.push({ tick: track.tick, back: subtract(along(legs.at(-2)!, track.tick), legs.at(-1)!.start) });
    this.#isHopping = false;
    if (!before) return;
    this.#error = subtract(before, this.#plainAt(shown));
    this.#errorAt = shown;
  }

  /** For a teleport: there is nothing to interpolate from. */
  clear(): void {
    this.#legs = [];
    this.#hops = [];
    this.#error = zero;
  }

  /** Takes the history through a portal, so that interpolation carries on across the face. */
  carry(passage: Passage): void {
    const turn = turnOf(passage);
    this.#error = rotate(turn, this.#error);
    this.#hops = this.#hops.map(({ tick, back }) => ({ tick, back: rotate(turn, back) }));
    this.#legs = this.#legs.map(({ tick, start, step, rotation }) => ({
      tick,
      start: carry(passage, start),
      step: rotate(turn, step),
      rotation: multiply(turn, rotation),
    }));
  }

  positionAt(at: number): Vec3 {
    const fades = (at - this.#errorAt) / this.#fadeTicks;
    // It is negative if the server's ticks have gone back since.
    return fades > 12 || fades < 0 ? this.#plainAt(at) : add(this.#plainAt(at), scale(this.#error, Math.exp(-fades)));
  }

  rotationAt(at: number): Quat {
    const [leg, next] = this.#around(at);
    if (!next) return leg.rotation;
    const span = Math.min(turnTicks, next.tick - leg.tick);
    return blend(leg.rotation, next.rotation, Math.max(0, 1 - (next.tick - at) / span));
  }

  #plainAt(at: number): Vec3 {
    let position = this.#trackedAt(at);
    // In the tick before a hop, it cancels the interpolation towards the new place.
    for (const { tick, back } of this.#hops)
      position = add(
        position,
        scale(back, at < tick ? Math.max(0, at - tick + 1) : remainder((at - tick) / this.#hopTicks)),
      );
    return position;
  }

  #trackedAt(at: number): Vec3 {
    const [leg, next] = this.#around(at);
    if (at <= leg.tick) return leg.start;
    return next && next.tick - at < 1
      ? lerp(along(leg, next.tick - 1), next.start, at - next.tick + 1)
      : along(leg, at);
  }

  #around(at: number): [Leg, Leg | undefined] {
    const latest = this.#legs.findLastIndex(({ tick }) => tick <= at);
    const index = Math.max(0, latest);
    return [this.#legs[index], this.#legs[index + 1]];
  }
}
