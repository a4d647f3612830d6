import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { SeamlineProcess } from '../support/processes.ts';

export interface Ending {
  /** Null if a signal ended it. */
  readonly code: number | null;
  /** The end of all that it printed. */
  readonly output: string;
}

const endingOf = async (run: SeamlineProcess): Promise<Ending> => ({ code: await run.exited, output: run.output });

function isRunning(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}

/** Runs the built `seamline` command to its end. */
export const seamline = (...args: string[]): Promise<Ending> => endingOf(new SeamlineProcess(args));

/** One `seamline host` process. Its name and port outlast a restart. */
export class HostProcess {
  readonly url: string;
  /** Takes each line that the host prints, other than its greeting. */
  onLine: (line: string) => void = () => {};
  /** Told when the host ends without having been asked to. */
  onCrash: (ending: Ending) => void = () => {};
  readonly #args: readonly string[];
  #running: SeamlineProcess | undefined;
  #isEnding = false;
  /** With `--hosts`: the ids of the processes that it has said are there. */
  readonly #pids = new Map<string, number>();

  constructor(
    readonly name: string,
    port: number,
    args: readonly string[],
  ) {
    this.url = `ws://127.0.0.1:${port}/play`;
    this.#args = ['host', ...args, '--name', name, '--port', String(port), '--log-format', 'text'];
  }

  /** Resolves once it serves. */
  start(): Promise<void> {
    this.#isEnding = false;
    this.#pids.clear();
    return new Promise((resolve, reject) => {
      this.#running = new SeamlineProcess(this.#args);
      this.#running.onLine((line) => {
        const [, name, pid] = /The host (\S+) has joined, as process (\d+)/.exec(line) ?? [];
        if (name) this.#pids.set(name, Number(pid));
        if (line.includes(' is serving')) resolve();
        else this.onLine(line);
      });
      void endingOf(this.#running).then((ending) => {
        this.#running = undefined;
        if (!this.#isEnding) this.onCrash(ending);
        reject(new Error(`The host ${this.name} ended with ${ending.code} before it served:\n${ending.output}`));
      });
    });
  }

  /** From now on it may end by itself, as after a patch. Resolves once it has. */
  async ending(): Promise<Ending | undefined> {
    this.#isEnding = true;
    return this.#running && endingOf(this.#running);
  }

  /** Resolves once the process is gone. */
  async end(signal: 'SIGKILL' | 'SIGTERM'): Promise<Ending | undefined> {
    // One that was left paused would never notice that its supervisor has gone.
    for (const name of this.hostNames) this.signalHost(name, 'SIGCONT');
    this.signal(signal);
    return this.ending();
  }

  /** With `--hosts`: those that have joined, and whose processes are still there. */
  get hostNames(): string[] {
    for (const [name, pid] of this.#pids) if (!isRunning(pid)) this.#pids.delete(name);
    return [...this.#pids.keys()].sort();
  }

  signal(signal: NodeJS.Signals): void {
    this.#running?.signal(signal);
  }

  signalHost(name: string, signal: NodeJS.Signals): void {
    if (this.hostNames.includes(name)) process.kill(this.#pids.get(name)!, signal);
  }

  pause(): void {
    this.signal('SIGSTOP');
  }

  resume(): void {
    this.signal('SIGCONT');
  }

  async residentBytes(): Promise<number> {
    const { stdout } = await promisify(execFile)('ps', ['-o', 'rss=', '-p', String(this.#running!.pid)]);
    return Number(stdout) * 1024;
  }
}
