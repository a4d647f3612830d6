/** News within one host, told at once to whoever listens. A listener that throws keeps it from no other. */
export class Topic<T> {
  readonly #listeners = new Set<(news: T) => void>();

  constructor(private readonly failed: (error: unknown) => void) {}

  listen(listener: (news: T) => void): () => void {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }

  tell(news: T): void {
    for (const listener of this.#listeners) {
      try {
        listener(news);
      } catch (error) {
        this.failed(error);
      }
    }
  }
}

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
