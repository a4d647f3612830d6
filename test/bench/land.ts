// Endless land on the embedded store. It times a new world's first login, has players visit 1,000 cells and then
// `--cells`, and at each size measures a host's memory, its start and a failover. Each part has a process of its own.

import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync, statSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { parseArgs } from 'node:util';
import { defineEntity, defineWorld } from 'seamline';
import { connect } from 'seamline/client';
import { z } from 'zod';
import { DevHosts } from '../../dist/api/host/dev-hosts.js';
import { openHostProcess } from '../../dist/api/host-process.js';
import { isCellKey } from '../../runtime/base/actor-key.ts';
import { dataFiles } from '../../transport/store/data-folder.ts';
import { openLmdbStore } from '../../transport/store/lmdb-store.ts';
import { journalNames } from '../../transport/store/store.ts';
import { quantile, report, round } from './report.ts';

const { values: options } = parseArgs({
  options: {
    cells: { type: 'string', default: '100000' },
    trees: { type: 'string', default: '4' },
    repeats: { type: 'string', default: '5' },
    part: { type: 'string' },
    data: { type: 'string' },
    from: { type: 'string', default: '0' },
  },
});
const [cellMetres, fewCells, explorers] = [128, 1000, 16];
/** A player on a corner of four cells runs and sees the 16 around it, and goes on to the next 16. */
const [stride, cellsPerVisit] = [4, 16];

const populated = new Map<string, () => void>();
let populates = 0;
const world = defineWorld({
  tickRate: 20,
  unloadSeconds: 1,
  pawn: 'player',
  endless: { id: 'wild', size: [cellMetres, 256, cellMetres], activeRadius: 200 },
  entities: {
    player: defineEntity({ commands: { ping: {}, go: z.tuple([z.number(), z.number(), z.number()]) } }),
    tree: defineEntity({ state: z.object({ height: z.number() }) }),
  },
});
const game = world.implement({
  authenticate: (identity) => ({ identity }),
  firstJoin: () => ({ container: 'wild-0-0', position: [64, 0, 64] }),
  populate(cell) {
    populates++;
    populated.get(cell.id)?.();
    const anywhere = () => (cell.random() - 0.5) * cellMetres;
    for (let tree = 0; tree < Number(options.trees); tree++)
      cell.spawn('tree', { position: [anywhere(), 0, anywhere()], state: { height: 5 + cell.random() } });
  },
  entities: { player: { commands: { ping() {}, go: (self, to) => self.teleport(to) } } },
});

async function open(hosts: number) {
  const lineTo = (local) => new DevHosts(local, hosts);
  const running = await openHostProcess({ data: options.data, port: 0 }, { killable: true, lineTo });
  await running.line.run(game['~model']);
  const ask = (to, name, payload?): Promise<any> => running.line.ask(to, name, payload, { timeoutSeconds: 60 });
  const logIn = (token) => connect(world, { url: `${running.url}/play`, token, predict: false, timeoutSeconds: 60 });
  return { ask, logIn, close: () => running.close() };
}

function heapMB() {
  globalThis.gc!();
  const { heapUsed, arrayBuffers } = process.memoryUsage();
  return round((heapUsed + arrayBuffers) / 1e6, 1);
}

const parts = {
  /** From the start of the process until a player has been shown their first tree. */
  async start() {
    const openedAt = performance.now();
    const mesh = await open(1);
    const client = await mesh.logIn('ann');
    while (client.all('tree').length === 0) await sleep(2);
    const [startMs, openMs] = [performance.now(), performance.now() - openedAt];
    const result = { startMs, openMs, heapMB: heapMB(), rssMB: process.memoryUsage.rss() / 1e6 };
    await client.logout();
    await mesh.close();
    return result;
  },

  /** From killing the host of a player's cell, which also leads, until that player's command is acknowledged. */
  async failover() {
    const mesh = await open(1);
    const client = await mesh.logIn('ann');
    await mesh.ask('mesh', 'sys.addHost');
    await sleep(500);
    const killedAt = performance.now();
    await mesh.ask('host/host-1', 'sys.kill');
    await client.command('ping');
    const failoverMs = performance.now() - killedAt;
    await client.logout();
    await mesh.close();
    return { failoverMs };
  },

  async visit() {
    const mesh = await open(1);
    const [first, last] = [options.from, options.cells].map((cells) => Math.ceil(Number(cells) / cellsPerVisit));
    let next = first;
    const explore = async (_, index: number) => {
      const client = await mesh.logIn(`explorer ${index}`);
      for (let visit = next++; visit < last; visit = next++) {
        const [column, row] = [stride * (visit % 100), stride * (1 + Math.floor(visit / 100))];
        const ids = Array.from({ length: cellsPerVisit }, (__, at) => `wild-${column - 1 + (at % 4)}-${row - 1 + (at >> 2)}`);
        const made = Promise.all(ids.map((id) => new Promise<void>((resolve) => populated.set(id, resolve))));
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
    const { user, system } = process.cpuUsage();
    const result = { populates, heapMB: heapMB(), cpuSeconds: round((user + system) / 1e6, 1) };
    await mesh.close();
    return result;
  },
};

async function stored(data: string) {
  const store = await openLmdbStore(data);
  let [cells, bytes] = [0, 0];
  for await (const name of journalNames(store)) {
    if (!isCellKey(name)) continue;
    cells++;
    for (const entry of await store.read(name, 0, 1000)) bytes += entry.bytes.length;
  }
  await store.close();
  const fileBytes = statSync(join(data, dataFiles.journals)).size;
  return { cells, recordBytesPerCell: Math.round(bytes / cells), fileBytesPerCell: Math.round(fileBytes / cells) };
}

async function measure() {
  const data = mkdtempSync(join(tmpdir(), 'seamline-bench-'));
  const run = (part: string, ...more: string[]) => {
    const program = [...process.execArgv, '--expose-gc', fileURLToPath(import.meta.url)];
    const given = ['--part', part, '--data', data, '--trees', options.trees, ...more];
    return JSON.parse(execFileSync(process.execPath, [...program, ...given], { stdio: ['ignore', 'pipe', 2] }).toString());
  };
  const medians = (part: string) => {
    const runs = Array.from({ length: Number(options.repeats) }, () => run(part));
    const median = (field) => round(quantile(runs.map((each) => each[field]), 0.5), 1);
    return Object.fromEntries(Object.keys(runs[0]).map((field) => [field, median(field)]));
  };
  const grow = async (from: number, to: number) => {
    const visit = run('visit', '--from', String(from), '--cells', String(to));
    return { visit, ...(await stored(data)), ...medians('start'), ...medians('failover') };
  };
  try {
    const firstLoginMs = Math.round(run('start').startMs);
    const [few, many] = [await grow(0, fewCells), await grow(fewCells, Number(options.cells))];
    const ratios = Object.fromEntries(
      ['heapMB', 'rssMB', 'startMs', 'failoverMs'].map((field) => [field, round(many[field] / few[field], 2)]),
    );
    const visited = few.visit.populates + many.visit.populates;
    report({ firstLoginMs, few, many, ratios }, visited >= Number(options.cells) && visited <= many.cells);
  } finally {
    rmSync(data, { recursive: true });
  }
}

if (options.part) process.stdout.write(JSON.stringify(await parts[options.part]()), () => process.exit(0));
else await measure();
