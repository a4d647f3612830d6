import type { Clock } from '../../transport/clock/clock.ts';

type Receive = (message: unknown) => void;

/**
 * Carries messages within one host, in order and without encoding them, so neither side may change one once it is
 * sent. Like the bus, it never delivers before it returns.
 */
export class Courier {
  readonly #clock: Clock;
  /** Each receiver, then its message. */
  #queue: unknown[] = [];

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  /** `receive` must not throw. */
  carry<T>(receive: (message: T) => void, message: T): void {
    if (this.#queue.push(receive, message) === 2) this.#clock.soon(this.#deliver);
  }

  readonly #deliver = (): void => {
    // Replies wait for the next round, so that two chatty actors cannot starve timers and sockets.
    const queue = this.#queue;
    this.#queue = [];
    for (let at = 0; at < queue.length; at += 2) (queue[at] as Receive)(queue[at + 1]);
  };
}
