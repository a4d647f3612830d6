import { storedWorld } from '../../census.ts';
import { restore } from '../../export.ts';
import type { Run } from '../../run.ts';
import { coins } from './coins.ts';
import { oneCopy } from './one-copy.ts';

/** The run's export, played on by one host of `after` until its mail and loans have come home, has everything once. */
export async function restored(run: Run, after: Run): Promise<string[]> {
  const { journals } = run.exports;
  if (!journals) return [];
  const { mesh } = after;
  await restore(mesh.store, mesh.clock, journals);
  await mesh.clock.runUntil(run.mesh.clock.now());
  await mesh.settle(after.addHost().node.ready);
  let found: string[] = [];
  for (let tries = 0; tries < 12; tries++) {
    // A pawn whose login was under way waits in its session's outbox, until something wakes the session.
    for (const { client } of run.players) if (client) void after.ask(`entity/${client.me.id}`, 'sys.describe');
    await mesh.clock.runUntil(mesh.clock.now() + (tries === 0 ? 1500 : 3000));
    const findings = { stored: await storedWorld(mesh.store), players: [] };
    found = [...oneCopy(findings), ...coins(findings)];
    if (found.length === 0) break;
  }
  return found;
}
