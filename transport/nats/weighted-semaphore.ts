interface Waiting {
  readonly cost: () => number;
  readonly start: (cost: number) => void;
  next?: Waiting;
}

/** Limits the cost of the work that is under way. The rest waits its turn, and a lone piece may cost anything. */
export class WeightedSemaphore {
  #used = 0;
  #first: Waiting | undefined;
  #last: Waiting | undefined;

  constructor(private readonly capacity: number) {}

  /** `cost` gives a whole number, and is asked when the work's turn comes. */
  async run<T>(cost: () => number, work: () => Promise<T> | T): Promise<T> {
    const taken = await new Promise<number>((start) => {
      const waiting: Waiting = { cost, start };
      if (this.#first) this.#last!.next = waiting;
      else this.#first = waiting;
      this.#last = waiting;
      this.#admit();
    });
    try {
      return await work();
    } finally {
      this.#used -= taken;
      this.#admit();
    }
  }

  #admit(): void {
    for (; this.#first; this.#first = this.#first.next) {
      const cost = this.#first.cost();
      if (this.#used > 0 && this.#used + cost > this.capacity) return;
      this.#used += cost;
      this.#first.start(cost);
    }
  }
}
