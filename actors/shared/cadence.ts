/** The longest that a handover or a regular commit waits for others. */
export const maxGapMs = 200;
/** With fewer handovers a second than this, nothing waits. */
const minPerSecond = 20;
/** A larger batch saves little more, and lengthens its tick. */
const batchSize = 32;

/**
 * The ticks on which a host hands entities over seams and makes its regular commits. A flush to disk costs more than
 * what is in it, so a host that would have a few handovers on every tick gathers them on one tick in several.
 */
export class Cadence {
  /** The running tick is one of them. */
  isOn = true;
  /** How long the ticks between the last of them and the next take. */
  offMs = 0;
  readonly #tickRate: number;
  #gapTicks = 1;
  #onAt = 0;
  #countedFrom = 0;
  #handovers = 0;

  constructor(tickRate: number) {
    this.#tickRate = tickRate;
  }

  countHandover(): void {
    this.#handovers++;
  }

  /** Call it at the start of each tick. */
  advance(tick: number): void {
    const tickRate = this.#tickRate;
    this.isOn = tick >= this.#onAt;
    if (!this.isOn) return;
    if (tick - this.#countedFrom >= tickRate) {
      const perTick = this.#handovers / (tick - this.#countedFrom);
      const gapTicks = Math.min((maxGapMs * tickRate) / 1000, batchSize / perTick);
      this.#gapTicks = perTick * tickRate < minPerSecond ? 1 : Math.max(1, Math.floor(gapTicks));
      this.#countedFrom = tick;
      this.#handovers = 0;
    }
    this.#onAt = tick + this.#gapTicks;
    this.offMs = ((this.#gapTicks - 1) * 1000) / tickRate;
  }
}
