import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { freePorts } from '../support/free-port.ts';
import { SeamlineProcess } from '../support/processes.ts';

const token = 'the-benchmark-token';

/** Runs a game of this folder under `seamline host --hosts`, in a new world. The supervisor is "m", and its hosts "m-1" on. */
export async function startSupervisor(file: string, hosts: number, env: Record<string, string>) {
  const data = mkdtempSync(join(tmpdir(), 'seamline-bench-'));
  const [port, adminPort] = await freePorts(2);
  const game = fileURLToPath(new URL(file, import.meta.url));
  const flags = ['--hosts', `${hosts}`, '--name', 'm', '--data', data];
  const ports = ['--port', `${port}`, '--admin-port', `${adminPort}`];
  const running = new SeamlineProcess(['host', game, ...flags, ...ports], { ...env, SEAMLINE_ADMIN_TOKEN: token });
  const admin = (path: string, init?: RequestInit) =>
    fetch(`http://127.0.0.1:${adminPort}${path}`, { ...init, headers: { authorization: `Bearer ${token}` } });

  return {
    running,
    url: `ws://127.0.0.1:${port}/play`,
    metrics: async () => (await admin('/metrics')).text(),
    loggedErrors: () => running.output.match(/"level":"error"/g)?.length ?? 0,

    ask: async (to: string, name: string, payload?: unknown) => {
      const response = await admin('/ask', { method: 'POST', body: JSON.stringify({ to, name, payload }) });
      const answer: any = await response.json();
      if (answer.error) throw new Error(`${name}: ${answer.error.message}`);
      return answer.value;
    },

    stop: async () => {
      await running.stop();
      rmSync(data, { recursive: true, force: true });
    },
  };
}
