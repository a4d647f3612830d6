import { limits } from '../../base/limits.ts';
import { later, loadNavcat, type Work } from './navcat.ts';
import { TileCache } from './tile-cache.ts';

/** A job runs for this long before the next has a turn, so that a long search holds up no short one. */
const turnMicroseconds = 1000;

export interface Job {
  readonly work: Work<void>;
  /** Called instead of throwing, since a job may run in another container's step. */
  readonly failed: (error: unknown) => void;
}

/** Runs a host's searches, and the building of the tiles that they need, within one budget for each tick. */
export class Pathfinder {
  readonly cache = new TileCache();
  /** In the order of their next turns. */
  readonly #turns = new Set<Job>();
  /** The oldest first. */
  readonly #jobs = new Set<Job>();
  readonly #budget: number;
  #library: 'absent' | 'loading' | 'loaded' | { readonly error: unknown } = 'absent';
  /** Those that can do no more in this tick. */
  #resting: Job[] = [];
  #running: Job | undefined;
  #tick = -Infinity;
  #left = 0;
  #users = 0;

  /** `hold` keeps a virtual clock still while the library loads, so that a test's walk always starts in the same tick. */
  constructor(
    private readonly tickRate: number,
    private readonly clock: { stopwatch(): number },
    private readonly hold?: (loading: Promise<void>) => void,
  ) {
    this.#budget = Math.min(limits.pathMsPerTick * 1000, 1e6 / tickRate / 5);
  }

  /** When the cache is full of tiles that are in use, only the oldest search goes on, and its end makes room. */
  readonly mayGrow = (): boolean =>
    this.cache.size < limits.pathTilesPerHost || this.#jobs.values().next().value === this.#running;

  /** A container calls this before its first job. The tiles are freed when the last has called what it returns. */
  join(): () => void {
    this.#users++;
    return () => {
      if (--this.#users === 0) this.cache.clear();
    };
  }

  add(job: Job): void {
    this.#jobs.add(job);
    this.#turns.add(job);
    if (this.#library !== 'absent') return;
    this.#library = 'loading';
    const loading = loadNavcat().then(
      () => void (this.#library = 'loaded'),
      (error: unknown) => void (this.#library = { error }),
    );
    this.hold?.(loading);
  }

  cancel(job: Job): void {
    this.#jobs.delete(job);
    this.#turns.delete(job);
    job.work.return();
  }

  /** Any container calls it in its step, and they all draw on the tick's budget. */
  run(tick: number): void {
    if (tick !== this.#tick) {
      // A slice that ran over is paid for in the next tick, but a pause of the whole process must not stop walks for long.
      const debt = tick === this.#tick + 1 ? Math.min(this.#budget, Math.max(0, -this.#left)) : 0;
      this.#left = this.#budget - debt;
      this.#tick = tick;
      for (const job of this.#resting.splice(0)) if (this.#jobs.has(job)) this.#turns.add(job);
      this.cache.trim((tick * 1000) / this.tickRate);
    }
    if (this.#library === 'loading') return;
    for (const job of this.#turns) {
      if (this.#left <= 0) return;
      this.#turns.delete(job);
      try {
        if (typeof this.#library === 'object') throw this.#library.error as Error;
        this.#take(job);
      } catch (error) {
        this.#jobs.delete(job);
        job.failed(error);
      }
    }
  }

  #take(job: Job): void {
    this.#running = job;
    const [left, startedAt] = [this.#left, this.clock.stopwatch()];
    for (let estimate = 0; this.#left > Math.max(0, left - turnMicroseconds); ) {
      const { done, value } = job.work.next();
      // Code that has yet to be compiled, or a slow machine, takes many times the estimate.
      estimate += done || value === later ? 0 : value;
      this.#left = left - Math.max(estimate, 1000 * (this.clock.stopwatch() - startedAt));
      if (done) return void this.#jobs.delete(job);
      if (value === later) return void this.#resting.push(job);
    }
    this.#turns.add(job);
  }
}
