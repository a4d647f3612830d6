import { messageOf } from '../../runtime/base/error.ts';
import { freeze } from '../../runtime/base/value.ts';
import { queryThrough } from '../../runtime/schema/search.ts';
import type { Assembly } from '../../runtime/simulation/assemble.ts';
import type { HostContext } from '../shared/host-context.ts';

type Context = Pick<HostContext, 'clock' | 'report' | 'search'>;

const maxRunning = 64;
const firstRetryMs = 500;
const maxRetryMs = 60_000;
/** A try that takes longer is left to itself, and the task is tried again. */
const timeoutMs = 60_000;

/** Runs one container's committed tasks, each until it succeeds. */
export class TaskRunner {
  readonly #queue: (() => Promise<void>)[] = [];
  readonly #timers = new Set<unknown>();
  #running = 0;
  #isStopped = false;

  constructor(
    private readonly context: Context,
    private readonly finished: () => void,
  ) {}

  start(sim: Assembly, key: string, tries = 0): void {
    this.#queue.push(() => this.#try(sim, key, tries));
    this.#next();
  }

  /** What is unfinished stays in the journal, for the next owner. */
  stop(): void {
    this.#isStopped = true;
    for (const timer of this.#timers) this.context.clock.clearTimeout(timer);
  }

  #next(): void {
    while (!this.#isStopped && this.#running < maxRunning && this.#queue.length > 0) {
      const run = this.#queue.shift()!;
      this.#running++;
      void run().then(() => {
        this.#running--;
        this.#next();
      });
    }
  }

  async #try(sim: Assembly, key: string, tries: number): Promise<void> {
    const { task, payload } = sim.tasks.unfinished.get(key)!;
    let cancel = (): void => {};
    try {
      const run = sim.game.tasks.get(task);
      if (!run) throw new Error('the world no longer has this task. Put it back until its work is done.');
      const overdue = new Promise((_, reject) => {
        cancel = this.#later(timeoutMs, () => reject(new Error(`it did not end within ${timeoutMs / 1000} s`)));
      });
      const query = queryThrough((request) => this.context.search.query(request));
      const result = await Promise.race([run(freeze(payload), { key, attempt: tries + 1, query }), overdue]);
      if (this.#isStopped) return;
      sim.tasks.finish(key, result);
      this.finished();
    } catch (error) {
      if (this.#isStopped) return;
      const delayMs = Math.min(maxRetryMs, firstRetryMs * 2 ** tries);
      const message = `The task ${task} failed, and will be tried again: ${messageOf(error)}`;
      this.context.report('error', sim.address, message, error);
      this.#later(delayMs, () => this.start(sim, key, tries + 1));
    } finally {
      cancel();
    }
  }

  #later(delayMs: number, run: () => void): () => void {
    const { clock } = this.context;
    const timer = clock.setTimeout(() => {
      this.#timers.delete(timer);
      run();
    }, delayMs);
    this.#timers.add(timer);
    return () => {
      this.#timers.delete(timer);
      clock.clearTimeout(timer);
    };
  }
}
