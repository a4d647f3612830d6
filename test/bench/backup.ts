// Imports a world of many journals into each store, exports it while a journal is being written, and lists it.
// Each step is a process of its own with a small heap, so one that held the world in memory would fail.

import { execFile } from 'node:child_process';
import { mkdtempSync, rmSync, statSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { parseArgs, promisify } from 'node:util';
import { setTimeout as delay } from 'node:timers/promises';
import { systemClock } from '../../transport/clock/system-clock.ts';
import { openJetStreamStore } from '../../transport/nats/jetstream-store.ts';
import { type Archived, writeArchive } from '../../transport/store/archive-file.ts';
import { Journal } from '../../transport/store/journal.ts';
import { openLmdbStore } from '../../transport/store/lmdb-store.ts';
import { listJournals } from '../../transport/store/store.ts';
import { startNats } from '../support/nats.ts';
import { report, round } from './report.ts';

const { values: options } = parseArgs({ options: { journals: { type: 'string', default: '1000000' } } });
const count = Number(options.journals);
const heapMb = 96;

function* world(): Generator<Archived> {
  yield ['mesh', 1, []];
  for (let index = 1; index < count; index++) {
    const id = String(index).padStart(9, '0');
    yield [`session-${id}`, 1, [['stored', 0, { id: `player:${id}`, state: { gold: index, bag: [id, id, id] } }]]];
  }
}

async function step(work: 'exportWorld' | 'importWorld', file: string, place: object) {
  const code = `import { ${work} } from 'seamline/host';
    const journals = await ${work}(${JSON.stringify(file)}, ${JSON.stringify(place)});
    const { userCPUTime, systemCPUTime } = process.resourceUsage();
    console.log(JSON.stringify([journals, performance.now() / 1e3, (userCPUTime + systemCPUTime) / 1e6]));`;
  const flags = [`--max-old-space-size=${heapMb}`, '--input-type=module', '--eval', code];
  const [journals, seconds, cpuSeconds] = JSON.parse((await promisify(execFile)(process.execPath, flags)).stdout);
  return { journals, seconds: round(seconds, 1), cpuSeconds: round(cpuSeconds, 1) };
}

async function measure(folder: string, place) {
  const imported = await step('importWorld', join(folder, 'world'), place);
  const store = await (place.data ? openLmdbStore(place.data) : openJetStreamStore(place.nats));
  const journal = new Journal({ store, clock: systemClock, name: 'mesh', activation: 'bench', onRetry() {} });
  await journal.claim();
  const exporting = step('exportWorld', join(folder, 'again'), place);
  let longestCommitMs = 0;
  for (let commits = 1; !(await Promise.race([exporting, delay(10)])); commits++) {
    const start = performance.now();
    await journal.write(commits % 64 ? 'commit' : 'snapshot', { rows: [['meta', 'commits', commits]] });
    longestCommitMs = Math.max(longestCommitMs, Math.round(performance.now() - start));
  }
  const start = performance.now();
  const listed = { journals: (await listJournals(store)).length, seconds: round((performance.now() - start) / 1e3, 1) };
  await store.close();
  return { imported, exported: await exporting, listed, longestCommitMs };
}

const folder = mkdtempSync(join(tmpdir(), 'seamline-bench-'));
const nats = await startNats();
try {
  await writeArchive(join(folder, 'world'), world());
  const embedded = await measure(folder, { data: join(folder, 'data') });
  const onNats = await measure(folder, { nats: { servers: nats.servers } });
  const steps = [embedded, onNats].flatMap(({ imported, exported, listed }) => [imported, exported, listed]);
  const fileMb = round(statSync(join(folder, 'again')).size / 1e6, 1);
  await nats.stop();
  report(
    { journals: count, heapMb, fileMb, embedded, nats: onNats },
    steps.every(({ journals }) => journals === count),
  );
} finally {
  rmSync(folder, { recursive: true });
  await nats.stop();
}
