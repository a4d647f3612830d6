/** Collects the functions that undo subscriptions and timers, to call them together. */
export class Cleanup {
  readonly #stops: (() => void)[] = [];

  add(...stops: (() => void)[]): void {
    this.#stops.push(...stops);
  }

  run(): void {
    for (const stop of this.#stops.splice(0)) stop();
  }
}
