// One real host on the embedded store: how long a link takes to open, and what portals and instances add to a tick.

import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { defineEntity, defineWorld } from 'seamline';
import { startHost } from 'seamline/host';
import { quantile, report, round } from './report.ts';

const [entities, portals, instances, seconds] = [1000, 50, 1000, 5];
const portalOf = (index) => `portal/field/door-${index % portals}`;

const gameWith = (portalCount) =>
  defineWorld({
    entities: { npc: defineEntity({}), chest: defineEntity({}) },
    containers: [
      {
        id: 'field',
        center: [0, 0, 0],
        size: [2000, 40, 2000],
        portals: Array.from({ length: portalCount }, (_, index) => ({
          id: `door-${index}`,
          position: [(index % 10) * 50 - 250, 0, Math.floor(index / 10) * 100 - 250] as const,
          far: { template: 'vault' as const },
        })),
      },
    ],
    templates: { vault: { containers: [{ id: 'room', center: [0, 0, 10], size: [20, 10, 20] }] } },
  }).implement({
    populate(container) {
      const spread = (extent) => (container.random() - 0.5) * extent;
      if (container.id !== 'field') return void container.spawn('chest');
      for (let index = 0; index < entities; index++)
        container.spawn('npc', { position: [spread(500), 0, spread(500)], velocity: [spread(3), 0, spread(3)] });
    },
  });

async function withHost(portalCount, work) {
  const data = mkdtempSync(join(tmpdir(), 'seamline-bench-'));
  let tickMs: number[] = [];
  const host: any = await startHost(gameWith(portalCount), {
    data,
    roles: ['worker'],
    meter: { tick: (_, ms) => tickMs.push(ms) },
  });
  const sample = async () => {
    await sleep(3000);
    tickMs = [];
    const before = process.cpuUsage();
    await sleep(seconds * 1000);
    const { user, system } = process.cpuUsage(before);
    return {
      tickP50Ms: round(quantile(tickMs, 0.5)),
      tickP99Ms: round(quantile(tickMs, 0.99)),
      cpuMsPerSec: round((user + system) / 1000 / seconds, 0),
    };
  };
  const result = await work(host, sample);
  await host.stop();
  rmSync(data, { recursive: true });
  return result;
}

async function open(host, index) {
  const [portal, party, before] = [portalOf(index), `party-${index}`, performance.now()];
  await host.ask(portal, 'sys.open', { party });
  while ((await host.ask(portal, 'sys.describe', { party })).state !== 'Open') await sleep(2);
  return performance.now() - before;
}

const plain = await withHost(0, (_, sample) => sample());
const { running, ...result } = await withHost(portals, async (host, sample) => {
  const shut = await sample();
  const openMs: number[] = [];
  while (openMs.length < portals) openMs.push(await open(host, openMs.length));
  for (let first = portals; first < instances; first += portals)
    await Promise.all(Array.from({ length: portals }, (_, index) => open(host, first + index)));
  const live = await sample();
  const { containers } = await host.ask('mesh', 'sys.describe');
  return {
    openMsMedian: round(quantile(openMs, 0.5), 0),
    openMsMax: round(Math.max(...openMs), 0),
    shut,
    live,
    rssMiB: round(process.memoryUsage.rss() / 2 ** 20, 0),
    running: containers.filter(({ id, state }) => id.startsWith('rt_') && state === 'Running').length,
  };
});
report({ entities, portals, instances: running, plain, ...result }, running === instances);
