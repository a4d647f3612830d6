/** An event within one host. Listeners are called at once, and one that throws does not stop the others. */
export class Emitter<T> {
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
