import type { Bus } from '../bus/bus.ts';
import type { Clock } from '../clock/clock.ts';
import { relayed, type Socket } from '../socket/socket.ts';
import type { Store } from '../store/store.ts';

/** Stands between one host and its clock, bus and store, so that the host can be frozen or killed as a process can. */
export class KillableProcess {
  state: 'running' | 'paused' | 'dead' = 'running';
  readonly #onKill = new Set<() => void>();
  #held: (() => void)[] = [];

  constructor(private readonly outerClock: Clock) {}

  /** Runs something that comes to the process: now, when it resumes, or never. */
  enter(run: () => void): void {
    if (this.state === 'running' && this.#held.length === 0) run();
    else if (this.state !== 'dead') this.#held.push(run);
  }

  pause(): void {
    if (this.state === 'running') this.state = 'paused';
  }

  resume(): void {
    if (this.state !== 'paused') return;
    this.state = 'running';
    this.outerClock.soon(() => {
      if (this.state !== 'running') return;
      const held = this.#held;
      this.#held = [];
      for (const run of held) this.enter(run);
    });
  }

  kill(): void {
    this.state = 'dead';
    this.#held = [];
    for (const run of this.#onKill) run();
    this.#onKill.clear();
  }

  /** Returns the function that takes the callback off again. */
  onKill(run: () => void): () => void {
    this.#onKill.add(run);
    return () => this.#onKill.delete(run);
  }

  clock(inner: Clock): Clock {
    return {
      now: () => inner.now(),
      stopwatch: () => inner.stopwatch(),
      setTimeout: (run, delayMs) => {
        const timer = {
          isCleared: false,
          inner: inner.setTimeout(() => this.enter(() => timer.isCleared || run()), delayMs),
        };
        return timer;
      },
      clearTimeout: (given) => {
        const timer = given as { isCleared: boolean; inner: unknown } | undefined;
        if (!timer) return;
        timer.isCleared = true;
        inner.clearTimeout(timer.inner);
      },
      soon: (run) => inner.soon(() => this.enter(run)),
    };
  }

  bus(inner: Bus): Bus {
    this.onKill(() => void inner.close());
    return {
      publish: (subject, bytes) => (this.state === 'dead' ? undefined : inner.publish(subject, bytes)),
      subscribe: (subject, receive) => {
        if (this.state === 'dead') return () => {};
        let isActive = true;
        const unsubscribe = inner.subscribe(subject, (bytes) => this.enter(() => isActive && receive(bytes)));
        return () => {
          isActive = false;
          unsubscribe();
        };
      },
      close: () => inner.close(),
    };
  }

  /** It closes when the process is killed, and the dead process hears no more of it. */
  socket(inner: Socket): Socket {
    const forget = this.onKill(() => inner.close());
    return relayed(inner, (tell) => this.enter(tell), forget);
  }

  store(inner: Store): Store {
    const call = <T>(start: () => Promise<T>): Promise<T> =>
      new Promise((resolve, reject) => {
        if (this.state === 'dead') return;
        start().then(
          (value) => this.enter(() => resolve(value)),
          (error: Error) => this.enter(() => reject(error)),
        );
      });
    return {
      append: (journal, after, bytes) => call(() => inner.append(journal, after, bytes)),
      last: (journal) => call(() => inner.last(journal)),
      read: (journal, after, limit) => call(() => inner.read(journal, after, limit)),
      trim: (journal, sequence) => call(() => inner.trim(journal, sequence)),
      remove: (journal, last) => call(() => inner.remove(journal, last)),
      list: (cursor) => call(() => inner.list(cursor)),
      close: async () => {},
    };
  }
}
