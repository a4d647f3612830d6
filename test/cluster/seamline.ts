import { type ChildProcess, execFile, spawn } from 'node:child_process';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { tether } from './tether.ts';

const cli = fileURLToPath(new URL('../../dist/cli/main.js', import.meta.url));
const maxLogLength = 16_384;

/** Without SEAMLINE_NATS and its like, which would point these processes at somebody's real mesh. */
const env = () => Object.fromEntries(Object.entries(process.env).filter(([name]) => !name.startsWith('SEAMLINE_')));

export interface Ending {
  /** Null if a signal ended it. */
  readonly code: number | null;
  /** The end of all that it printed. */
  readonly output: string;
}

function launch(args: readonly string[], onLine: (line: string) => void) {
  const child = tether(spawn(process.execPath, [cli, ...args], { env: env(), stdio: ['ignore', 'pipe', 'pipe'] }));
  let output = '';
  for (const input of [child.stdout, child.stderr]) {
    createInterface({ input }).on('line', (line) => {
      output = `${output}${line}\n`.slice(-maxLogLength);
      onLine(line);
    });
  }
  return { child, ended: new Promise<Ending>((resolve) => child.once('close', (code) => resolve({ code, output }))) };
}

function isRunning(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}

/** Runs the built `seamline` command to its end. */
export const seamline = (...args: string[]): Promise<Ending> => launch(args, () => {}).ended;

/** One `seamline host` process. Its name and port outlast a restart. */
export class HostProcess {
  readonly url: string;
  /** Takes each line that the host prints, other than its greeting. */
  onLine: (line: string) => void = () => {};
  /** Told when the host ends without having been asked to. */
  onCrash: (ending: Ending) => void = () => {};
  readonly #args: readonly string[];
  #running: { child: ChildProcess; ended: Promise<Ending> } | undefined;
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
      this.#running = launch(this.#args, (line) => {
        const [, name, pid] = /The host (\S+) has joined, as process (\d+)/.exec(line) ?? [];
        if (name) this.#pids.set(name, Number(pid));
        if (line.includes(' is serving')) resolve();
        else this.onLine(line);
      });
      void this.#running.ended.then((ending) => {
        this.#running = undefined;
        if (!this.#isEnding) this.onCrash(ending);
        reject(new Error(`The host ${this.name} ended with ${ending.code} before it served:\n${ending.output}`));
      });
    });
  }

  /** From now on it may end by itself, as after a patch. Resolves once it has. */
  async ending(): Promise<Ending | undefined> {
    this.#isEnding = true;
    return this.#running?.ended;
  }

  /** Resolves once the process is gone. */
  async end(signal: 'SIGKILL' | 'SIGTERM'): Promise<Ending | undefined> {
    this.#isEnding = true;
    // One that was left paused would never notice that its supervisor has gone.
    for (const name of this.hostNames) this.signalHost(name, 'SIGCONT');
    this.signal(signal);
    return this.#running?.ended;
  }

  /** With `--hosts`: those that have joined, and whose processes are still there. */
  get hostNames(): string[] {
    for (const [name, pid] of this.#pids) if (!isRunning(pid)) this.#pids.delete(name);
    return [...this.#pids.keys()].sort();
  }

  signal(signal: NodeJS.Signals): void {
    this.#running?.child.kill(signal);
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
    const { stdout } = await promisify(execFile)('ps', ['-o', 'rss=', '-p', String(this.#running!.child.pid)]);
    return Number(stdout) * 1024;
  }
}
