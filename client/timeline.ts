/** A frame this far from the estimate is a new start, not jitter. */
const resetSeconds = 0.5;
/** How much faster or slower than real time the drawn time may run while it adjusts. */
const maxSlew = 0.05;
const maxLagSeconds = 0.1;

/** The moment that the client draws: a little behind the newest frame, and moving evenly whatever the network does. */
export class Timeline {
  /** Of the newest frame. */
  tick = 0;
  readonly tickRate: number;
  readonly #now: () => number;
  readonly #delayTicks: number;
  /** The server's tick, less the local clock in ticks. */
  #estimate = 0;
  /** The same as it is used, which follows the estimate gently. */
  #offset = 0;
  #readAt = 0;
  #shown = 0;

  constructor(tickRate: number, delayMs: number, now: () => number) {
    this.tickRate = tickRate;
    this.#now = now;
    this.#delayTicks = (delayMs * tickRate) / 1000;
  }

  /** In ticks, with a fraction. It never goes back, nor past the newest frame. */
  get shown(): number {
    this.#shown = Math.max(this.#shown, Math.min(this.tick, this.newest - this.#delayTicks));
    return this.#shown;
  }

  /** The tick, with a fraction, of a frame that arrived on time just now. */
  get newest(): number {
    const local = this.#localTicks();
    const slack = maxSlew * (local - this.#readAt);
    this.#readAt = local;
    this.#offset += Math.max(-slack, Math.min(slack, this.#estimate - this.#offset));
    return local + this.#offset;
  }

  hear(tick: number): void {
    const error = tick - this.#localTicks() - this.#estimate;
    if (Math.abs(error) > resetSeconds * this.tickRate) this.#offset = this.#estimate += error;
    // A frame can be late but never early, so an early one says more about the clock.
    else this.#estimate += error * (error > 0 ? 0.1 : 0.02);
    if (tick < this.#shown - resetSeconds * this.tickRate) this.#shown = 0;
    // After a stall the frames come in a burst, and the last of them shows how far behind the first has put us.
    const least = tick - this.#localTicks() - maxLagSeconds * this.tickRate;
    this.#estimate = Math.max(this.#estimate, least);
    this.#offset = Math.max(this.#offset, least);
    this.tick = tick;
  }

  #localTicks(): number {
    return (this.#now() * this.tickRate) / 1000;
  }
}
