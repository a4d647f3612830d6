import type { Clock } from '../clock/clock.ts';

type Receive = (message: unknown) => void;

/** Messages that one turn of the event loop may queue. More are dropped, as a broker drops for a slow consumer. */
const maxQueuedMessages = 1 << 20;

/**
 * Carries messages within one process, in order and without copying them, so neither side may change one once it is
 * sent. It never delivers before it returns.
 */
export class Courier {
  /** Each receiver, then its message. */
  #queue: unknown[] = [];

  constructor(private readonly clock: Clock) {}

  carry<T>(receive: (message: T) => void, message: T): void {
    if (this.#queue.length >= 2 * maxQueuedMessages) return;
    if (this.#queue.push(receive, message) === 2) this.clock.soon(this.#deliver);
  }

  readonly #deliver = (): void => {
    // Replies wait for the next round, so that two chatty actors cannot starve timers and sockets.
    const queue = this.#queue;
    this.#queue = [];
    for (let at = 0; at < queue.length; at += 2) {
      try {
        (queue[at] as Receive)(queue[at + 1]);
      } catch (error) {
        // One receiver's fault must surface, but not cost the others their messages.
        this.clock.soon(() => {
          throw error;
        });
      }
    }
  };
}
