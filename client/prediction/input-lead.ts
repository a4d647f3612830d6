/** An input is sent this many ticks early, which covers its way on from the gateway and one handover. */
const marginTicks = 2;
const tripsKept = 8;
/** How fast the lead may shrink, and grow, as a share of real time. */
const [maxShrink, maxGrowth] = [0.05, 0.5];

/** How far ahead of the newest frame the client must run for its input to reach the server in time. */
export class InputLead {
  readonly #tickRate: number;
  readonly #tripsMs: number[] = [];
  #ticks = 0;
  #readAtMs = 0;

  constructor(tickRate: number) {
    this.#tickRate = tickRate;
  }

  get isKnown(): boolean {
    return this.#tripsMs.length > 0;
  }

  hear(roundTripMs: number): void {
    if (this.#tripsMs.push(roundTripMs) > tripsKept) this.#tripsMs.shift();
    if (this.#tripsMs.length === 1) this.#ticks = this.#target();
  }

  ticksAt(nowMs: number): number {
    const elapsed = ((nowMs - this.#readAtMs) * this.#tickRate) / 1000;
    this.#readAtMs = nowMs;
    this.#ticks += Math.max(-maxShrink * elapsed, Math.min(maxGrowth * elapsed, this.#target() - this.#ticks));
    return this.#ticks;
  }

  /** The slowest recent trip but one, since a stall of the page itself looks like one slow trip. */
  #target(): number {
    const slowest = this.#tripsMs.toSorted((a, b) => b - a);
    return Math.min(this.#tickRate, (slowest[slowest.length > 3 ? 1 : 0] * this.#tickRate) / 1000 + marginTicks);
  }
}
