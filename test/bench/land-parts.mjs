// The parts of land.ts, each run as a process. It is plain JavaScript, so that a start is timed with no loader in it.

import { setTimeout as sleep } from 'node:timers/promises';
import { parseArgs } from 'node:util';
import { defineEntity, defineWorld } from 'seamline';
import { z } from 'zod';
import { cpuMs, failover, heapMB, openHost, start } from './host-parts.mjs';

const names = ['part', 'data', 'trees', 'from', 'cells', 'caves'];
const { values: options } = parseArgs({ options: Object.fromEntries(names.map((name) => [name, { type: 'string' }])) });
const [cellMetres, explorers] = [128, 16];
/** A player on a corner of four cells runs and sees the 16 around it, and goes on to the next 16. */
const [stride, cellsPerVisit] = [4, 16];

const den = { containers: [{ id: 'room', center: [0, 0, 10], size: [20, 10, 20] }] };

const populated = new Map();
let populates = 0;
const world = defineWorld({
  tickRate: 20,
  unloadSeconds: 1,
  pawn: 'player',
  endless: { id: 'wild', size: [cellMetres, 256, cellMetres], activeRadius: 200 },
  ...(options.caves !== 'none' && { templates: { den }, runtimePortals: ['cave'] }),
  entities: {
    player: defineEntity({ commands: { ping: {}, go: z.tuple([z.number(), z.number(), z.number()]) } }),
    tree: defineEntity({ state: z.object({ height: z.number() }) }),
  },
});
const game = world.implement({
  authenticate: (identity) => ({ identity }),
  firstJoin: () => ({ container: 'wild-0-0', position: [64, 0, 64] }),
  populate(cell) {
    if (!cell.cell) return;
    populates++;
    populated.get(cell.id)?.();
    const anywhere = () => (cell.random() - 0.5) * cellMetres;
    for (let tree = 0; tree < Number(options.trees); tree++)
      cell.spawn('tree', { position: [anywhere(), 0, anywhere()], state: { height: 5 + cell.random() } });
    if (options.caves === 'none') return;
    const cave = cell.addPortal({ id: 'cave', position: [0, 2, 0], far: { template: 'den' } });
    if (options.caves === 'open') cave.open(cell.id);
  },
  entities: { player: { commands: { ping() {}, go: (self, to) => self.teleport(to) } } },
});

const open = () => openHost(game, { data: options.data });

const parts = {
  start: async () => start(await open(), 'ann', 'tree'),
  failover: async () => failover(await open(), 'ann'),

  async visit() {
    const mesh = await open();
    const [first, last] = [options.from, options.cells].map((cells) => Math.ceil(Number(cells) / cellsPerVisit));
    let next = first;
    const explore = async (_, index) => {
      const client = await mesh.logIn(`explorer ${index}`);
      for (let visit = next++; visit < last; visit = next++) {
        const [column, row] = [stride * (visit % 100), stride * (1 + Math.floor(visit / 100))];
        const ids = Array.from(
          { length: cellsPerVisit },
          (__, at) => `wild-${column - 1 + (at % 4)}-${row - 1 + (at >> 2)}`,
        );
        const made = Promise.all(ids.map((id) => new Promise((resolve) => populated.set(id, resolve))));
        await client.command('go', [(column + 0.5) * cellMetres, 0, (row + 0.5) * cellMetres]);
        await made;
        for (const id of ids) populated.delete(id);
        // Land unloads some seconds behind a player, and these are faster than any.
        while ((await mesh.ask('host/host-1', 'sys.describe')).containers > 3000) await sleep(200);
      }
      await client.logout();
    };
    await Promise.all(Array.from({ length: explorers }, explore));
    while ((await mesh.ask('mesh', 'sys.describe')).containers.length > 0) await sleep(500);
    // What a host remembers of recent wakes and senders is swept by then.
    await sleep(21_000);
    const result = { populates, heapMB: await heapMB(), cpuSeconds: Math.round(cpuMs() / 1000) };
    await mesh.close();
    return result;
  },
};

process.stdout.write(JSON.stringify(await parts[options.part]()), () => process.exit(0));
