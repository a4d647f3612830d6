// What stands between each host and the bus, the store and the clock.

import type { Adapters } from '../../api/testing/virtual-mesh.ts';
import { sleep } from '../../transport/clock/clock.ts';
import { StoreFailure } from '../../transport/store/store.ts';

/** The longest that a healthy store takes over a call. */
const slowestMs = 60;

/** What is wrong with one host for long. A deaf one has no broker, so it does not even hear itself. */
export interface Ailment {
  readonly deaf?: boolean;
  readonly island?: boolean;
  readonly storeless?: boolean;
  readonly hangs?: boolean;
}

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
  /** `clear` leaves these three. The latency is between any two hosts, and puts a seam's two sides in different ticks. */
  latencyMs = 0;
  readonly ailments = new Map<string, Ailment>();
  isDiskFull = false;
  /** By host and journal: each spell from a call that failed or was slow until one was answered. */
  readonly #stalls = new Map<string, { from: number; to: number }[]>();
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

  /** For how long between two times the store kept one host from writing one journal. */
  stalledMs(host: string, journal: string, since: number, until: number) {
    return (this.#stalls.get(`${host} ${journal}`) ?? []).reduce(
      (sum, { from, to }) => sum + Math.max(0, Math.min(to, until) - Math.max(from, since)),
      0,
    );
  }

  readonly wrap = ({ clock, bus, store }: Adapters, host: string): Adapters => {
    let latest = 0;
    const timed = (journal, call) => this.#timed(clock, `${host} ${journal}`, call);
    return {
      clock: {
        // A process's own clock never goes back: one that is set back stands still until it has caught up.
        now: () => (latest = Math.max(latest, clock.now() + (this.skewMs.get(host) ?? 0))),
        stopwatch: () => clock.stopwatch(),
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
        append: (...args) => timed(args[0], () => this.#append(clock, host, () => store.append(...args))),
        last: (...args) => this.#call(clock, host, () => store.last(...args)),
        // A writer reads to learn what became of an append.
        read: (...args) => timed(args[0], () => this.#call(clock, host, () => store.read(...args))),
        trim: (...args) => this.#call(clock, host, () => store.trim(...args)),
        remove: (...args) => this.#call(clock, host, () => store.remove(...args)),
        list: (...args) => this.#call(clock, host, () => store.list(...args)),
        close: () => store.close(),
      },
    };
  };

  #happens(chance: number, fault: string) {
    const happens = chance > 0 && this.#random() < chance;
    if (happens) this.#count(fault);
    return happens;
  }

  #isCut(from: string, to: string) {
    const [sender, receiver] = [this.ailments.get(from), this.ailments.get(to)];
    if (sender?.deaf || receiver?.deaf) return true;
    return from !== to && (sender?.island || receiver?.island || this.island.has(from) !== this.island.has(to));
  }

  #deliver(clock, host, bytes, receive) {
    const sender = this.#senders.get(bytes)!;
    if (this.#isCut(sender, host)) return;
    if (this.#happens(this.loss, 'lostMessages')) return;
    const later = () => clock.setTimeout(() => receive(bytes), Math.ceil(this.#random() ** 3 * 2000));
    if (this.#happens(this.repeat, 'repeatedMessages')) later();
    if (this.#happens(this.late, 'lateMessages')) later();
    else if (this.latencyMs > 0 && sender !== host) clock.setTimeout(() => receive(bytes), this.latencyMs);
    else receive(bytes);
  }

  async #append(clock, host, work) {
    if (!this.isDiskFull) return this.#call(clock, host, work, true);
    await sleep(clock, 2);
    throw new StoreFailure('the disk is full');
  }

  async #timed(clock, key, call) {
    const stalls = this.#stalls.get(key) ?? [];
    this.#stalls.set(key, stalls);
    if (stalls.at(-1)?.to !== Infinity) stalls.push({ from: clock.now(), to: Infinity });
    const stall = stalls.at(-1)!;
    const result = await call();
    stall.to = clock.now();
    if (stall.to - stall.from <= slowestMs && stall === stalls.at(-1)) stalls.pop();
    return result;
  }

  async #call(clock, host, work, isAppend = false) {
    const stallMs = this.storeStalledUntil - clock.now();
    if (this.storeless.has(host) || this.ailments.get(host)?.storeless) {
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
    await sleep(clock, this.#random() < 0.9 ? 2 : slowestMs);
    return result;
  }
}
