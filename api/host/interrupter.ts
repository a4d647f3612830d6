import { randomBytes } from 'node:crypto';
import { Session } from 'node:inspector';
import { isMainThread, Worker } from 'node:worker_threads';

const pollMs = 20;
const name = `seamline_${randomBytes(8).toString('hex')}`;

/** Given as text, so that it survives a bundler. The count is odd while work runs. */
const threadSource = `
  const { Session } = require('node:inspector/promises');
  const count = require('node:worker_threads').workerData;
  let seen = 0;
  async function poll() {
    const now = Atomics.load(count, 0);
    if (now === seen && now & 1) {
      // A session that stayed open would keep the process from exiting.
      const session = new Session();
      const keepAlive = setInterval(() => {}, 1000);
      session.connectToMainThread();
      const { result } = await session.post('Runtime.evaluate', { expression: '${name}.check()', silent: true });
      if (result.value === true) await session.post('Runtime.terminateExecution');
      session.disconnect();
      clearInterval(keepAlive);
    }
    seen = now;
    setTimeout(poll, ${pollMs});
  }
  poll();`;

/**
 * Watches synchronous work on the main thread, and can end work that does not return.
 * V8 can end running JavaScript only from another thread, and then unwinds to the nearest inspector call. So work
 * runs inside one, which costs about 20 µs, and a second thread interrupts through the inspector when it runs long.
 */
export class Interrupter {
  readonly #count = new Int32Array(new SharedArrayBuffer(4));
  readonly #checks = new Set<(busyMs: number) => boolean>();
  readonly #session = new Session();
  #thread: Worker | undefined;
  #work: () => void = () => {};
  #depth = 0;
  #startedAt = 0;

  constructor() {
    const check = (): boolean =>
      this.#depth > 0 && [...this.#checks].filter((each) => each(performance.now() - this.#startedAt)).length > 0;
    Object.defineProperty(globalThis, name, { value: { work: () => this.#work(), check } });
    this.#session.connect();
  }

  /** Whether `work` ran to its end. What it throws is thrown on. Calls may nest, and the innermost is the one ended. */
  run(work: () => void): boolean {
    let outcome: { readonly error?: unknown } | undefined;
    this.#work = () => {
      try {
        work();
        outcome = {};
      } catch (error) {
        outcome = { error };
      }
    };
    if (this.#depth++ === 0) {
      this.#startedAt = performance.now();
      Atomics.add(this.#count, 0, 1);
    }
    this.#session.post('Runtime.evaluate', { expression: `${name}.work()` });
    if (--this.#depth === 0) Atomics.add(this.#count, 0, 1);
    if (outcome && 'error' in outcome) throw outcome.error;
    return outcome !== undefined;
  }

  /** `check` is called in the middle of long work, with how long that has run. It answers whether to end the work. */
  watch(check: (busyMs: number) => boolean): () => void {
    this.#checks.add(check);
    // A worker thread can reach only the main thread's inspector.
    if (isMainThread) this.#thread ??= new Worker(threadSource, { eval: true, execArgv: [], workerData: this.#count });
    this.#thread?.unref();
    return () => {
      if (!this.#checks.delete(check) || this.#checks.size > 0) return;
      void this.#thread?.terminate();
      this.#thread = undefined;
    };
  }
}

let shared: Interrupter | undefined;

/** The hosts of a process share one thread, so they share one interrupter. */
export const processInterrupter = (): Interrupter => (shared ??= new Interrupter());
