export type Off = () => void;

/** Runs a game's callback. What it throws is reported as uncaught, and does not stop the frame or the others. */
export function safely(run: () => void): void {
  try {
    run();
  } catch (error) {
    queueMicrotask(() => {
      throw error;
    });
  }
}

/** Callbacks by topic. */
export class Listeners {
  readonly #topics = new Map<string, Set<(...details: never[]) => unknown>>();

  on(topic: string, callback: (...details: never[]) => unknown): Off {
    const callbacks = this.#topics.get(topic) ?? new Set();
    this.#topics.set(topic, callbacks.add(callback));
    return () => void callbacks.delete(callback);
  }

  has(topic: string): boolean {
    return (this.#topics.get(topic)?.size ?? 0) > 0;
  }

  emit(topic: string, ...details: unknown[]): void {
    for (const callback of Array.from(this.#topics.get(topic) ?? [])) safely(() => callback(...(details as never[])));
  }
}
