import { setImmediate as drainPromises } from 'node:timers/promises';
import type { Clock } from './clock.ts';

interface Timer {
  readonly at: number;
  run: (() => void) | undefined;
}

/** Time that passes only when asked to, and runs the same tasks in the same order each time. */
export class VirtualClock implements Clock {
  /** The next to fire is last. */
  readonly #timers: Timer[] = [];
  #soon: (() => void)[] = [];
  readonly #holds: Promise<unknown>[] = [];

  #spentMs = 0;

  constructor(private nowMs: number) {}

  now(): number {
    return this.nowMs;
  }

  stopwatch(): number {
    return this.#spentMs;
  }

  /** Has the running code count as this much work, though no time passes. */
  spend(ms: number): void {
    this.#spentMs += ms;
  }

  setTimeout(run: () => void, delayMs: number): unknown {
    const timers = this.#timers;
    const timer: Timer = { at: this.nowMs + Math.max(0, delayMs), run };
    let low = 0;
    for (let high = timers.length; low < high; ) {
      const middle = (low + high) >> 1;
      if (timers[middle].at > timer.at) low = middle + 1;
      else high = middle;
    }
    timers.splice(low, 0, timer);
    return timer;
  }

  clearTimeout(timer: unknown): void {
    if (timer) (timer as Timer).run = undefined;
  }

  soon(run: () => void): void {
    this.#soon.push(run);
  }

  /** No time passes until the promise has settled. It is for what takes real time, such as loading a module. */
  hold<T>(promise: Promise<T>): Promise<T> {
    this.#holds.push(promise);
    return promise;
  }

  /** Runs all that is due up to `time`, with the promises that it starts. `isDone` can stop it early. */
  async runUntil(time: number, isDone?: () => boolean): Promise<void> {
    for (;;) {
      await drainPromises();
      if (this.#holds.length > 0) {
        await Promise.allSettled(this.#holds.splice(0));
        continue;
      }
      if (this.#soon.length > 0) {
        const tasks = this.#soon;
        this.#soon = [];
        for (const run of tasks) run();
        continue;
      }
      while (this.#timers.length > 0 && !this.#timers.at(-1)!.run) this.#timers.pop();
      const at = this.#timers.at(-1)?.at ?? Infinity;
      if (at > this.nowMs && isDone?.()) return;
      if (at > time) break;
      this.nowMs = at;
      while (this.#timers.at(-1)?.at === at) this.#timers.pop()!.run?.();
    }
    this.nowMs = Math.max(this.nowMs, time);
  }
}
