import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';

export const checkout = fileURLToPath(new URL('../..', import.meta.url));
export const seamline = join(checkout, 'dist', 'cli', 'main.js');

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
  const child = spawn(program, args, { cwd, env, detached: true });
  const closed = once(child, 'close');
  const running = {
    output: '',
    async stop() {
      if (child.exitCode === null && child.signalCode === null) process.kill(-child.pid!, 'SIGINT');
      await closed;
    },
  };
  for (const stream of [child.stdout, child.stderr]) stream.on('data', (text) => (running.output += text));
  return running;
}
