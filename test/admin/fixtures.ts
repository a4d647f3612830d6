import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { connect } from 'seamline/client';
import { connectMesh, type HostOptions, type MeshOptions, startHost } from 'seamline/host';
import { onTestFinished } from 'vitest';
import { seamline } from '../support/shell.ts';
import { tempFolder } from '../support/temp-folder.ts';
import { until } from '../support/until.ts';
import { game, world } from './keep.ts';

// Each of these lasts until the running test ends.

export const gameFile = fileURLToPath(new URL('keep.ts', import.meta.url));

export async function hostForTest(options: HostOptions = {}, played = game) {
  const store = options.nats ? {} : { data: tempFolder() };
  const host = await startHost(played, { port: 0, onProblem: () => {}, ...store, ...options });
  onTestFinished(() => host.stop());
  return host;
}

/** A player, at a host's `url`. */
export async function clientForTest(url: string, played = world) {
  const client = await connect(played, { url: `${url}/play` });
  onTestFinished(() => client.close());
  return client;
}

export async function meshForTest(options?: MeshOptions) {
  const mesh = await connectMesh(world, options);
  onTestFinished(() => mesh.close());
  return mesh;
}

/** A user's terminal, which finds only the meshes that were started from it. */
export function terminal(variables = {}) {
  const folder = tempFolder();
  const env = { ...process.env, SEAMLINE_RUN_DIR: join(folder, 'run'), ...variables };
  let count = 0;

  const run = (...words: string[]) =>
    new Promise<{ code: unknown; out: string; err: string }>((resolve) =>
      execFile(process.execPath, [seamline, ...words], { env, cwd: folder, timeout: 50_000 }, (error, out, err) =>
        resolve({ code: error?.code ?? 0, out, err }),
      ),
    );

  async function start(command: 'dev' | 'host', words: string[] = [], path = gameFile) {
    const store = words.includes('--data') ? [] : ['--data', join(folder, `data-${++count}`)];
    const child = spawn(process.execPath, [seamline, command, path, '--port', '0', ...store, ...words], {
      env,
      cwd: folder,
    });
    const printed = { out: '', err: '' };
    child.stdout.on('data', (text) => (printed.out += text));
    child.stderr.on('data', (text) => (printed.err += text));
    const exited = once(child, 'close');
    onTestFinished(async () => {
      child.kill('SIGKILL');
      await exited;
    });
    const served = /(?:Play|serving players) at (http:\/\/[\d.:]+)/;
    await until(`seamline ${command} to start`, () => served.test(printed.out) || child.exitCode !== null);
    const url = served.exec(printed.out)?.[1];
    if (url === undefined) throw new Error(`seamline ${command} did not start:\n${printed.err}`);
    return { child, printed, exited, url, consoleUrl: /Console at (\S+)/.exec(printed.out)?.[1] ?? '' };
  }

  return { folder, env, run, start };
}
