import type { Frame } from '../runtime/math/frame.ts';
import { add, blend, identity, inverse, multiply, scale, subtract } from '../runtime/math/vector.ts';

/** How long a step onto or off a carrier takes to be drawn. */
export const easeSeconds = 0.5;

/** What is left of an offset after this share of its time. It starts and ends gently. */
export const remainder = (share: number): number => (share >= 1 ? 0 : 1 - share * share * (3 - 2 * share));

/** Hides the jump when a pose comes to be worked out in another way, by an offset that fades. Times are in seconds. */
export class Easing {
  #offset: Frame | undefined;
  #startedAt = 0;

  get isActive(): boolean {
    return this.#offset !== undefined;
  }

  start(from: Frame, to: Frame, now: number): void {
    this.#offset = {
      origin: subtract(from.origin, to.origin),
      rotation: multiply(from.rotation, inverse(to.rotation)),
    };
    this.#startedAt = now;
  }

  stop(): void {
    this.#offset = undefined;
  }

  apply(pose: Frame, now: number): Frame {
    const left = remainder(Math.abs(now - this.#startedAt) / easeSeconds);
    if (left === 0) this.stop();
    if (!this.#offset) return pose;
    const { origin, rotation } = this.#offset;
    return {
      origin: add(pose.origin, scale(origin, left)),
      rotation: multiply(blend(identity, rotation, left), pose.rotation),
    };
  }
}
