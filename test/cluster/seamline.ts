import { type ChildProcess, execFile, spawn } from 'node:child_process';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { tether } from './tether.ts';

const cli = fileURLToPath(new URL('../../dist/cli/main.js', import.meta.url));
const maxLogLength = 16_384;

/** Without SEAMLINE_NATS and its like, which would point these processes at somebody's real mesh. */
const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !name.startsWith('SEAMLINE_')));

export interface Ending {
  /** Null if a signal ended it. */
  readonly code: number | null;
  /** The end of all that it printed. */
  readonly output: string;
}

function launch(args: readonly string[], onLine: (line: string) => void) {
  const child = tether(spawn(process.execPath, [cli, ...args], { env, stdio: ['ignore', 'pipe', 'pipe'] }));
  let output = '';
  for (const input of [child.stdout, child.stderr]) {
    createInterface({ input }).on('line', (line) => {
      output = `${output}${line}\n`.slice(-maxLogLength);
      onLine(line);
    });
  }
  return { child, ended: new Promise<Ending>((resolve) => child.once('close', (code) => resolve({ code, output }))) };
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
    return new Promise((resolve, reject) => {
      this.#running = launch(this.#args, (line) => (line.includes(' is serving') ? resolve() : this.onLine(line)));
      void this.#running.ended.then((ending) => {
        this.#running = undefined;
        if (!this.#isEnding) this.onCrash(ending);
        reject(new Error(`The host ${this.name} ended with ${ending.code} before it served:\n${ending.output}`));
      });
    });
  }

  /** Resolves once the process is gone. */
  async end(signal: 'SIGKILL' | 'SIGTERM'): Promise<Ending | undefined> {
    this.#isEnding = true;
    this.#running?.child.kill(signal);
    return this.#running?.ended;
  }

  pause(): void {
    this.#running?.child.kill('SIGSTOP');
  }

  resume(): void {
    this.#running?.child.kill('SIGCONT');
  }

  async residentBytes(): Promise<number> {
    const { stdout } = await promisify(execFile)('ps', ['-o', 'rss=', '-p', String(this.#running!.child.pid)]);
    return Number(stdout) * 1024;
  }
}
