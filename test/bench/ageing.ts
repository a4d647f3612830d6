// Guests come and go on the embedded store, each with an instance of their own: 1,000 and then `--guests`. At each size it
// measures the memory of the host that served them, a start and a failover. Each part has a process of its own.
// Playing a guest takes about 11 ms of CPU, so those beyond `--played` are copies of the journals that played ones left.

import { mkdtempSync, rmSync, statSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { containerKey } from '../../runtime/base/actor-key.ts';
import { dataFiles } from '../../transport/store/data-folder.ts';
import { openLmdbStore } from '../../transport/store/lmdb-store.ts';
import { listJournals } from '../../transport/store/store.ts';
import { partsOf } from './parts.ts';
import { report, round } from './report.ts';

const { values: options } = parseArgs({
  options: {
    guests: { type: 'string', default: '100000' },
    played: { type: 'string', default: '15000' },
    repeats: { type: 'string', default: '5' },
  },
});
const [fewGuests, tolerance] = [1000, 1.2];
const isCopied = (name: string) => /^[scip][0-9a-v]{16}$/.test(name) && name !== containerKey('town');
const data = mkdtempSync(join(tmpdir(), 'seamline-bench-'));
const { run, medians } = partsOf('ageing-parts.mjs', ['--data', data], Number(options.repeats));

const played = Math.min(Number(options.played), Number(options.guests));

/** Stores `share` copies of each journal, under names that nothing refers to. */
async function copyJournals(share: number) {
  const store = await openLmdbStore(data);
  const names = share > 0 ? (await listJournals(store)).filter(isCopied) : [];
  const copy = async (number: number) => {
    const name = names[number % names.length];
    const copyName = name[0] + containerKey(`copy ${number}`).slice(1);
    let end = 0;
    for (const { bytes } of await store.read(name, 0, 1000)) end = (await store.append(copyName, end, bytes))!;
  };
  for (let first = 0; first < share * names.length; first += 1000)
    await Promise.all(Array.from({ length: 1000 }, (_, index) => copy(first + index)));
  await store.close();
}

async function age(guests: number, copied: number) {
  const visit = run('visit', '--guests', String(guests));
  await copyJournals(copied / played);
  const fileMB = round(statSync(join(data, dataFiles.journals)).size / 1e6, 1);
  return { ...visit, copied, fileMB, ...medians('start'), ...medians('failover') };
}

try {
  const [few, many] = [await age(fewGuests, 0), await age(played - fewGuests, Number(options.guests) - played)];
  const fields = ['servingHeapMB', 'heapMB', 'rssMB', 'startMs', 'startCpuMs', 'failoverMs'];
  const ratios = Object.fromEntries(fields.map((field) => [field, round(many[field] / few[field], 2)]));
  const isWhole = few.instances + many.instances === played;
  report({ few, many, ratios }, isWhole && Object.values(ratios).every((ratio) => ratio <= tolerance));
} finally {
  rmSync(data, { recursive: true });
}
