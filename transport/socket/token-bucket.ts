/** Allows a burst of `size`, and from then on `perSecond`. Times are in milliseconds. */
export class TokenBucket {
  readonly #size: number;
  readonly #perMs: number;
  #tokens: number;
  #filledAt = -Infinity;

  constructor(size: number, perSecond: number) {
    this.#size = this.#tokens = size;
    this.#perMs = perSecond / 1000;
  }

  /** Takes nothing unless it has them all. */
  take(count: number, now: number): boolean {
    this.#refill(now);
    if (count > this.#tokens) return false;
    this.#tokens -= count;
    return true;
  }

  giveBack(count: number): void {
    this.#tokens = Math.min(this.#size, this.#tokens + count);
  }

  isFull(now: number): boolean {
    this.#refill(now);
    return this.#tokens === this.#size;
  }

  #refill(now: number): void {
    this.giveBack((now - this.#filledAt) * this.#perMs);
    this.#filledAt = now;
  }
}
