import { once } from 'node:events';
import { mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { createRequire } from 'node:module';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Worker } from 'node:worker_threads';
import { attempt } from '../../runtime/base/error.ts';
import { type Database, queryCanceled, type Run, searchLimits } from './sink.ts';

/** It is text so that it runs the same from the sources and from the build. */
const program = `
  const { parentPort, workerData } = require('node:worker_threads');
  const opening = require(workerData.library).PGlite.create(workerData.folder);
  parentPort.on('message', async ({ sql, params }) => {
    const database = await opening;
    parentPort.postMessage(await database.query(sql, params).then(
      ({ rows, fields }) => ({ rows, fields }),
      ({ message, code, hint, severity }) => ({ error: { message, code, hint, severity } }),
    ));
  });`;

/** A host that no longer leads has no use for it. */
const idleMs = 15_000;
/** PGlite has no background workers, so dead rows and its log are cleared after so many writes, or bytes of them. */
const tidyAfter = { sessions: 1000, bytes: 16 * 1024 * 1024 };

type Answer = { rows: never[]; fields: { name: string }[]; error?: { message: string; severity?: string } };

const remove = (folder: string): unknown => attempt(() => rmSync(folder, { recursive: true, force: true }));

/** Also clears away the folders of processes that were killed. */
function makeFolder(): string {
  for (const name of readdirSync(tmpdir())) {
    const pid = /^seamline-search-(\d+)-/.exec(name)?.[1];
    if (pid && attempt(() => process.kill(Number(pid), 0)).error?.message.includes('ESRCH'))
      remove(join(tmpdir(), name));
  }
  return mkdtempSync(join(tmpdir(), `seamline-search-${process.pid}-`));
}

/**
 * PGlite, on a thread that starts at the first use. It ignores `statement_timeout`, so a query that runs too long is
 * ended with its thread. That is why its files are in a temporary folder, and not in the thread's memory.
 */
export class EmbeddedDatabase implements Database {
  readonly #waiting = { write: [] as (() => void)[], query: [] as (() => void)[] };
  readonly #removeFolder = (): void => {
    if (this.#folder) remove(this.#folder);
    this.#folder = undefined;
  };
  #folder: string | undefined;
  #worker: Worker | undefined;
  #ended: Promise<unknown> = Promise.resolve();
  #idleTimer: NodeJS.Timeout | undefined;
  #untidy = { sessions: 0, bytes: 0 };
  #isBusy = false;
  #isClosed = false;

  async session<T>(use: 'write' | 'query', work: (run: Run) => Promise<T>): Promise<T> {
    if (this.#isBusy) await new Promise<void>((resolve) => this.#waiting[use].push(resolve));
    this.#isBusy = true;
    clearTimeout(this.#idleTimer);
    let timer: NodeJS.Timeout | undefined;
    try {
      const worker = this.#worker ?? (await this.#start());
      const run: Run = (sql, params) => this.#run(worker, sql, params);
      worker.ref();
      if (use === 'write') await this.#tidy(run);
      const overdue = Object.assign(new Error('It took too long.'), { code: queryCanceled });
      if (use === 'query') timer = setTimeout(() => worker.emit('error', overdue), searchLimits.querySeconds * 1000);
      return await work(run);
    } finally {
      clearTimeout(timer);
      this.#worker?.unref();
      const next = this.#waiting.write.shift() ?? this.#waiting.query.shift();
      this.#isBusy = next !== undefined;
      if (next) next();
      else this.#idleTimer = setTimeout(() => this.#stop(), idleMs).unref();
    }
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    this.#worker?.emit('error', new Error('It has been closed.'));
    await this.#ended;
    process.off('exit', this.#removeFolder);
    this.#removeFolder();
  }

  async #start(): Promise<Worker> {
    await this.#ended;
    if (this.#isClosed) throw new Error('It has been closed.');
    process.off('exit', this.#removeFolder).once('exit', this.#removeFolder);
    const library = createRequire(import.meta.url).resolve('@electric-sql/pglite');
    const workerData = { library, folder: (this.#folder ??= makeFolder()) };
    const worker = (this.#worker = new Worker(program, { eval: true, execArgv: [], workerData }));
    worker.on('error', () => this.#worker === worker && this.#stop());
    worker.on('exit', () => worker.emit('error', new Error('Its thread has ended.')));
    try {
      await this.#run(worker, 'select');
      return worker;
    } catch (error) {
      // Files that it cannot open are only a copy, and the next start makes new ones.
      await this.#ended;
      this.#removeFolder();
      throw error;
    }
  }

  #stop(): void {
    if (this.#worker) this.#ended = this.#worker.terminate();
    this.#worker = undefined;
  }

  async #run(worker: Worker, sql: string, params: readonly unknown[] = []): Promise<Answer> {
    if (this.#worker !== worker) throw new Error('Its thread has ended.');
    for (const value of params) if (typeof value === 'string') this.#untidy.bytes += value.length;
    worker.postMessage({ sql, params });
    const [answer] = (await once(worker, 'message')) as [Answer];
    if (!answer.error) return answer;
    // PGlite checks some parameters itself, which leaves the database as it was.
    if (answer.error.message.startsWith('Invalid input for')) answer.error.severity = 'ERROR';
    if (answer.error.severity !== 'ERROR') this.#stop();
    throw Object.assign(new Error(), answer.error);
  }

  async #tidy(run: Run): Promise<void> {
    if (++this.#untidy.sessions < tidyAfter.sessions && this.#untidy.bytes < tidyAfter.bytes) return;
    this.#untidy = { sessions: 0, bytes: 0 };
    await run('vacuum analyze');
    await run('checkpoint');
  }
}
