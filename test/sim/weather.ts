// What stands between each host and the bus, the store and the clock.

import type { Adapters } from '../../api/testing/virtual-mesh.ts';
import { sleep } from '../../transport/clock/clock.ts';

export class Weather {
  /** Chances for each delivery, and for each call to the store. */
  loss = 0;
  late = 0;
  repeat = 0;
  unknownOutcome = 0;
  storeStalledUntil = 0;
  /** Hosts that hear only each other, and those that cannot reach the store. */
  island = new Set<string>();
  storeless = new Set<string>();
  readonly skewMs = new Map<string, number>();
  readonly #random;
  readonly #count;
  readonly #senders = new WeakMap<Uint8Array, string>();

  constructor(random: () => number, count: (fault: string) => void) {
    this.#random = random;
    this.#count = count;
  }

  clear() {
    this.loss = this.late = this.repeat = this.unknownOutcome = this.storeStalledUntil = 0;
    this.island = new Set();
    this.storeless = new Set();
  }

  readonly wrap = ({ clock, bus, store }: Adapters, host: string): Adapters => {
    let latest = 0;
    return {
      clock: {
        // A process's own clock never goes back: one that is set back stands still until it has caught up.
        now: () => (latest = Math.max(latest, clock.now() + (this.skewMs.get(host) ?? 0))),
        setTimeout: (run, ms) => clock.setTimeout(run, ms),
        clearTimeout: (timer) => clock.clearTimeout(timer),
        soon: (run) => clock.soon(run),
      },
      bus: {
        publish: (subject, bytes) => {
          this.#senders.set(bytes, host);
          bus.publish(subject, bytes);
        },
        subscribe: (subject, receive) => bus.subscribe(subject, (bytes) => this.#deliver(clock, host, bytes, receive)),
        close: () => bus.close(),
      },
      store: {
        append: (...args) => this.#call(clock, host, () => store.append(...args), true),
        last: (...args) => this.#call(clock, host, () => store.last(...args)),
        read: (...args) => this.#call(clock, host, () => store.read(...args)),
        trim: (...args) => this.#call(clock, host, () => store.trim(...args)),
        list: () => store.list(),
        close: () => store.close(),
      },
    };
  };

  #happens(chance: number, fault: string) {
    const happens = chance > 0 && this.#random() < chance;
    if (happens) this.#count(fault);
    return happens;
  }

  #deliver(clock, host, bytes, receive) {
    if (this.island.size > 0 && this.island.has(host) !== this.island.has(this.#senders.get(bytes)!)) return;
    if (this.#happens(this.loss, 'lostMessages')) return;
    const later = () => clock.setTimeout(() => receive(bytes), Math.ceil(this.#random() ** 3 * 2000));
    if (this.#happens(this.repeat, 'repeatedMessages')) later();
    if (this.#happens(this.late, 'lateMessages')) later();
    else receive(bytes);
  }

  async #call(clock, host, work, isAppend = false) {
    const stallMs = this.storeStalledUntil - clock.now();
    if (this.storeless.has(host)) {
      await sleep(clock, 1000);
      throw new Error('the store is out of reach');
    }
    if (stallMs > 1000 || this.#happens(this.unknownOutcome, isAppend ? 'unknownAppends' : 'failedReads')) {
      // An append that times out may have landed, may land later, or may never.
      const fate = isAppend ? this.#random() : 1;
      if (fate < 0.6) clock.setTimeout(() => void work(), Math.max(stallMs, fate < 0.3 ? 0 : this.#random() * 3000));
      await sleep(clock, stallMs > 1000 ? 1000 : Math.ceil(this.#random() * 300));
      throw new Error('the store timed out');
    }
    // The wait leaves room for a crash between an append and its acknowledgement, and between a read and its use.
    if (stallMs > 0) await sleep(clock, stallMs);
    const result = await work();
    await sleep(clock, this.#random() < 0.9 ? 2 : 60);
    return result;
  }
}
