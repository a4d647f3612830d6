import { type ChildProcess, spawn } from 'node:child_process';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import { tether } from './tether.ts';

const root = fileURLToPath(new URL('../../', import.meta.url));
const maxOutputLength = 65_536;

/** Without SEAMLINE_NATS and its like, which would point these processes at somebody's real mesh. */
const inherited = () => Object.entries(process.env).filter(([name]) => !name.startsWith('SEAMLINE_'));

/** One run of the built `seamline` command, from the repository's root. */
export class SeamlineProcess {
  /** Its exit code, or null if a signal ended it. */
  readonly exited: Promise<number | null>;
  readonly #child: ChildProcess;
  #output = '';
  #onOutput = new Set<() => void>();

  constructor(args: readonly string[], env: Readonly<Record<string, string>> = {}) {
    const child = spawn(process.execPath, ['dist/cli/main.js', ...args], {
      cwd: root,
      env: { ...Object.fromEntries(inherited()), NO_COLOR: '1', ...env },
      stdio: ['ignore', 'pipe', 'pipe'],
    });
    this.#child = tether(child);
    for (const stream of [child.stdout, child.stderr]) {
      stream.setEncoding('utf8').on('data', (text: string) => {
        this.#output = (this.#output + text).slice(-maxOutputLength);
        for (const look of this.#onOutput) look();
      });
    }
    this.exited = new Promise((resolve, reject) => child.once('error', reject).once('close', resolve));
  }

  get pid(): number {
    return this.#child.pid!;
  }

  /** The end of what it printed, on both streams. */
  get output(): string {
    return this.#output;
  }

  onLine(take: (line: string) => void): void {
    for (const input of [this.#child.stdout!, this.#child.stderr!]) createInterface({ input }).on('line', take);
  }

  /** Waits for a line. If the process ends first or stays silent, the error has what it did print. */
  printed(pattern: RegExp, timeoutMs = 60_000): Promise<RegExpExecArray> {
    return new Promise((resolve, reject) => {
      const fail = (why: string): void =>
        reject(new Error(`seamline ${why} without printing ${pattern}:\n${this.#output}`));
      const timer = setTimeout(() => fail(`ran for ${timeoutMs} ms`), timeoutMs).unref();
      const look = (): void => {
        const match = pattern.exec(this.#output);
        if (!match) return;
        clearTimeout(timer);
        this.#onOutput.delete(look);
        resolve(match);
      };
      this.#onOutput.add(look);
      look();
      this.exited.then(() => fail('ended'), reject);
    });
  }

  signal(signal: NodeJS.Signals): void {
    this.#child.kill(signal);
  }

  /** Resolves once it has gone. SIGKILL also ends one that is paused. */
  stop(signal: NodeJS.Signals = 'SIGTERM'): Promise<number | null> {
    this.signal(signal);
    return this.exited;
  }
}

export type Serving = SeamlineProcess & { readonly url: string };

async function serving(running: SeamlineProcess, line: RegExp): Promise<Serving> {
  try {
    const [, url = ''] = await running.printed(line);
    return Object.assign(running, { url });
  } catch (error) {
    await running.stop('SIGKILL');
    throw error;
  }
}

/** `seamline dev`, on a free port unless given one. Its `url` is the page's. */
export const startDev = (game: string, { data, port = 0 }: { data: string; port?: number }): Promise<Serving> =>
  serving(new SeamlineProcess(['dev', game, '--data', data], { PORT: String(port) }), /Play at (\S+)\n/);

/** `seamline host`, on a free port unless the flags give one. Its `url` is for `connect`, and "" with no gateway. */
export const startHostProcess = (game: string, flags: readonly string[]): Promise<Serving> =>
  serving(new SeamlineProcess(['host', game, ...flags], { PORT: '0' }), /is serving(?: players at (\S+\/play))?\./);
