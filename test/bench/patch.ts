// Rolls patches through three host processes on one NATS server, and measures for how long any container stands still.

import { setTimeout as delay } from 'node:timers/promises';
import { parseArgs } from 'node:util';
import { openLine } from '../../api/admin/connect-mesh.ts';
import { longPauses, rollPatch } from '../chaos/patch.ts';
import { NatsRig } from '../chaos/rig.ts';
import { until } from '../support/until.ts';
import { report } from './report.ts';

const { values: options } = parseArgs({
  options: { npcs: { type: 'string', default: '5000' }, patches: { type: 'string', default: '3' } },
});
process.env.BENCH_NPCS = options.npcs;
const url = new URL('patch-game.mjs', import.meta.url).href;
const source = await import(url);
const rig = new NatsRig({ ...source, url });
const pausesMs: number[] = [];

try {
  await rig.prepare({ nodes: 1 });
  await rig.open(async () => {});
  const line = await openLine({ nats: { servers: rig.nats.servers } });
  const ask = (to: string, name: string): Promise<any> => line.ask(to, name, undefined, {});
  const stopwatchIn = async ({ id }) =>
    (await ask(`container/${id}`, 'sys.entities')).find(({ kind }) => kind === 'stopwatch')?.id;
  const stopwatches: string[] = [];
  for (const cell of source.cells) stopwatches.push(await until('a stopwatch', () => stopwatchIn(cell)));
  const take = async () => Math.max(...(await Promise.all(stopwatches.map((id) => ask(`entity/${id}`, 'take')))));
  while (pausesMs.length < Number(options.patches)) {
    await delay(3000);
    await take();
    await rollPatch(rig, console.error);
    pausesMs.push(await take());
  }
  await line.close();
} finally {
  await rig.stop();
}
report({ npcs: Number(options.npcs), pausesMs }, rig.crashes.length + longPauses(pausesMs).length === 0);
