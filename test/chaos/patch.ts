// A patch as docs/patching.md has it for several machines: each host in turn is stopped, and started with the new code.

import type { Ending, HostProcess } from '../cluster/seamline.ts';
import { until } from '../support/until.ts';
import type { NatsRig } from './rig.ts';

const maxPauseMs = 2000;

export const longPauses = (pausesMs: readonly number[]): string[] =>
  pausesMs.filter((ms) => ms > maxPauseMs).map((ms) => `A patch stopped play for ${ms} ms.`);

/** `strike` is called as the drain begins that makes the standbys half of the workers. It may leave old hosts dead. */
export async function rollPatch(
  rig: NatsRig,
  log: (line: string) => void,
  strike?: (patched: HostProcess[], old: HostProcess[]) => Promise<void>,
): Promise<void> {
  const { release } = await until('a status', () => rig.status());
  const half = Math.ceil(rig.hosts.length / 2);
  const [first, rest] = [rig.hosts.slice(0, half), rig.hosts.slice(half)];
  rig.deploy(++rig.patches);
  const endings: (Ending | undefined)[] = [];
  for (const host of rest) void host.ending().then((ending) => endings.push(ending));
  for (const host of first) {
    const struck = host === first.at(-1) && strike?.(first.slice(0, -1), rest);
    const [ending] = await Promise.all([host.end('SIGTERM'), struck]);
    if (ending?.code !== 0) throw new Error(`${host.name} answered SIGTERM with ${ending?.code}: ${ending?.output}`);
    await host.start();
    log(`${host.name} has patch ${rig.patches}`);
  }
  await until('the old hosts to stop by themselves', () => endings.length === rest.length, 60_000);
  // One that was killed has no code.
  const failed = endings.find((ending) => ending?.code);
  if (failed) throw new Error(`An old host ended with ${failed.code}: ${failed.output}`);
  for (const host of rest) await host.start();
  const isWhole = async () => {
    const { hosts } = await rig.status();
    const patched = hosts.filter((host) => host.state === 'Serving' && host.release !== release);
    return patched.length === rig.hosts.length;
  };
  await until('every host to serve the patch', isWhole, 60_000);
}
