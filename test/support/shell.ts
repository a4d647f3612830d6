import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { tempFolder } from './temp-folder.ts';
import { until } from './until.ts';

export const checkout = fileURLToPath(new URL('../..', import.meta.url));
export const seamline = join(checkout, 'dist', 'cli', 'main.js');
export const tsc = join(checkout, 'node_modules', '.bin', 'tsc');

/** A user's terminal has none of what npm and Vitest have put in ours. */
const env = {
  ...Object.fromEntries(
    Object.entries(process.env).filter(
      ([name]) => !/^(npm_(package|lifecycle|config_local)|VITEST|NODE_ENV)/.test(name),
    ),
  ),
  NO_COLOR: '1',
};

/** Gives what the program printed, and fails with that if the program does. */
export async function run(cwd: string, program: string, ...args: string[]): Promise<string> {
  const { stdout, stderr } = await promisify(execFile)(program, args, { cwd, env }).catch((error) => {
    throw new Error(`${error.message}${error.stdout}`);
  });
  return stdout + stderr;
}

/** Starts a program in a process group of its own, so that `stop` is a terminal's Ctrl-C. */
export function start(cwd: string, program: string, ...args: string[]) {
  const child = spawn(program, args, { cwd, env: { ...env, SEAMLINE_RUN_DIR: tempFolder() }, detached: true });
  const closed = once(child, 'close');
  let read = 0;
  const running = {
    output: '',
    /** Waits for a match in what has been printed since the last match. */
    async prints(pattern: RegExp) {
      const match = await until(`${pattern}`, () => running.output.slice(read).match(pattern)).catch(() => {
        throw new Error(`${pattern} was not printed after character ${read} of:\n${running.output}`);
      });
      read += match.index! + match[0].length;
      return match;
    },
    async stop() {
      if (child.exitCode === null && child.signalCode === null) process.kill(-child.pid!, 'SIGINT');
      await closed;
    },
  };
  for (const stream of [child.stdout, child.stderr]) stream.on('data', (text) => (running.output += text));
  return running;
}

/** A temporary ES module package in which this checkout, and what a new game has beside it, are installed. */
export function linkedProject(): string {
  const folder = tempFolder();
  mkdirSync(join(folder, 'node_modules'));
  symlinkSync(checkout, join(folder, 'node_modules', 'seamline'));
  for (const name of ['zod', 'vitest', '@types']) {
    symlinkSync(join(checkout, 'node_modules', name), join(folder, 'node_modules', name));
  }
  writeFileSync(join(folder, 'package.json'), '{ "type": "module" }');
  return folder;
}
