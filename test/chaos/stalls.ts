/** The longest wait between two signs of life of any one thing, such as a container that a client sees move. */
export class Stalls {
  longestMs = 0;
  readonly #notedAt = new Map<string, number>();

  note(name: string): void {
    const now = performance.now();
    this.longestMs = Math.max(this.longestMs, now - (this.#notedAt.get(name) ?? now));
    this.#notedAt.set(name, now);
  }

  reset(): void {
    this.longestMs = 0;
  }
}
