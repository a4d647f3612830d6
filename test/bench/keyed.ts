// Keyed entities on three worker processes over a real nats-server. It stores as many as `--entities` or `--seconds`
// allow, lets every shard unload, wakes cold ones, and then keeps 1,000 in use. With `--migrate`, the entities start in
// the 16 shards of 0.4.0, and are not made by messages.

import { fork } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { parseArgs } from 'node:util';
import { defineEntity, defineWorld } from 'seamline';
import { importWorld, startHost } from 'seamline/host';
import { z } from 'zod';
import { shardKeyOf } from '../../runtime/base/actor-key.ts';
import { seededRandom } from '../../runtime/base/random.ts';
import { exportWorld } from '../../transport/store/archive.ts';
import { MemoryStore } from '../../transport/store/memory-store.ts';
import { startNats } from '../support/nats.ts';
import { storeInFormerShards } from '../support/old-store.ts';
import { quantile, report, round } from './report.ts';

const { values: options } = parseArgs({
  options: {
    entities: { type: 'string', default: '1000000' },
    seconds: { type: 'string', default: '120' },
    migrate: { type: 'boolean' },
    worker: { type: 'string' },
    servers: { type: 'string' },
  },
});
const [workerNames, inUse, coldAsks, founders] = [['a', 'b', 'c'], 1000, 100, 32];

const game = defineWorld({
  unloadSeconds: 15,
  entities: {
    guild: defineEntity({
      keyed: true,
      state: z.object({ motto: z.string().default(''), visits: z.int().default(0) }),
      messages: { found: z.array(z.string()), visit: { reply: z.string() } },
    }),
  },
  containers: [{ id: 'yard', center: [0, 0, 0], size: [20, 20, 20] }],
}).implement({
  entities: {
    guild: {
      messages: {
        found(self, others) {
          self.state.motto = `Long live ${self.id}`;
          for (const id of others) self.send(id as `guild:${string}`, 'found', []);
        },
        visit(self) {
          self.state.visits++;
          return self.state.motto;
        },
      },
    },
  },
});

async function serve(name, servers) {
  await startHost(game, { name, roles: ['worker'], nats: { servers } });
  process.on('disconnect', () => process.exit());
  process.on('message', () => {
    globalThis.gc!();
    const { heapUsed, arrayBuffers } = process.memoryUsage();
    process.send!(round((heapUsed + arrayBuffers) / 1e6, 1));
  });
  process.send!('ready');
}

/** Runs `work` on each item, `width` at a time, until it gives false. */
async function inLanes(items, width, work) {
  const rest = items.values();
  const lane = async () => {
    for (let next = rest.next(); !next.done && (await work(next.value)) !== false; next = rest.next());
  };
  await Promise.all(Array.from({ length: width }, lane));
}

async function importOldWorld(ids, servers) {
  const store = new MemoryStore();
  const folder = mkdtempSync(join(tmpdir(), 'seamline-bench-'));
  await storeInFormerShards(
    store,
    ids.map((id) => ({ id, state: { motto: `Long live ${id}`, visits: 0 } })),
  );
  await exportWorld(store, join(folder, 'world'));
  await importWorld(join(folder, 'world'), { nats: { servers } });
  rmSync(folder, { recursive: true });
}

async function measure() {
  const ids = Array.from({ length: Number(options.entities) }, (_, index) => `guild:${index}`);
  const byShard = new Map<string, string[]>();
  for (const id of ids) {
    const shard = shardKeyOf(id);
    if (!byShard.get(shard)?.push(id)) byShard.set(shard, [id]);
  }
  const nats = await startNats();
  const { servers } = nats;
  if (options.migrate) await importOldWorld(ids, servers);
  const workers = workerNames.map((name) =>
    fork(import.meta.filename, ['--worker', name, '--servers', servers.join()], {
      execArgv: [...process.execArgv, '--expose-gc'],
      stdio: ['ignore', 2, 2, 'ipc'],
    }),
  );
  await Promise.all(workers.map((worker) => once(worker, 'message')));
  const script: any = await startHost(game, { name: 'script', roles: ['gateway'], port: 0, nats: { servers } });
  const ask = (to, name, payload?) => script.ask(to, name, payload, { timeoutSeconds: 60 });
  const shards = async () => (await ask('mesh', 'sys.describe')).containers.filter(({ id }) => id.startsWith('#'));
  const survey = async () => {
    const loaded = await shards();
    const heapMB: number[] = [];
    for (const worker of workers) {
      worker.send('heap');
      heapMB.push((await once(worker, 'message'))[0]);
    }
    return { heapMB, shards: workerNames.map((name) => loaded.filter(({ host }) => host === name).length) };
  };
  const rest = async () => {
    while ((await shards()).length > 0) await sleep(1000);
  };

  const empty = options.migrate ? undefined : await survey();
  const startedAt = performance.now();
  const stored = options.migrate ? ids : [];
  if (options.migrate) await rest();
  else
    await inLanes([...byShard.values()], founders, async ([first, ...others]) => {
      await ask(`entity/${first}`, 'found', others);
      stored.push(first, ...others);
      return performance.now() - startedAt < Number(options.seconds) * 1000;
    });
  const storingSeconds = round((performance.now() - startedAt) / 1000, 1);
  await rest();
  const atRest = await survey();

  let wrong = 0;
  const visit = async (id) => {
    const askedAt = performance.now();
    if ((await ask(`entity/${id}`, 'visit')) !== `Long live ${id}`) wrong++;
    return performance.now() - askedAt;
  };
  const random = seededRandom('keyed');
  const pick = () => stored[Math.floor(random() * stored.length)];
  const [coldMs, warmMs]: number[][] = [[], []];
  for (const id of new Map(Array.from({ length: coldAsks }, pick).map((each) => [shardKeyOf(each), each])).values()) {
    coldMs.push(await visit(id));
    warmMs.push(await visit(id));
  }
  await rest();

  const used = new Set<string>();
  while (used.size < Math.min(inUse, stored.length)) used.add(pick());
  for (let pass = 0; pass < 2; pass++) await inLanes([...used], founders, visit);
  const whileInUse = await survey();
  const isAllLoaded = whileInUse.shards.reduce((a, b) => a + b) === new Set([...used].map(shardKeyOf)).size;
  for (const worker of workers) worker.kill('SIGKILL');
  await nats.stop();
  const spread = (times) => ({ median: round(quantile(times, 0.5), 1), p95: round(quantile(times, 0.95), 1) });
  const times = { coldMs: spread(coldMs), warmMs: spread(warmMs) };
  report(
    {
      stored: stored.length,
      shardsUsed: new Set(stored.map(shardKeyOf)).size,
      storingSeconds,
      empty,
      atRest,
      inUse: used.size,
      whileInUse,
      ...times,
    },
    wrong === 0 && isAllLoaded,
  );
}

if (options.worker) await serve(options.worker, options.servers!.split(','));
else await measure();
