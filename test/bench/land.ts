// Endless land on the embedded store. It times a new world's first login, has players visit 1,000 cells and then
// `--cells`, and at each size measures a host's memory, its start and a failover. Each part has a process of its own.

import { mkdtempSync, rmSync, statSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { isCellKey } from '../../runtime/base/actor-key.ts';
import { dataFiles } from '../../transport/store/data-folder.ts';
import { openLmdbStore } from '../../transport/store/lmdb-store.ts';
import { journalNames } from '../../transport/store/store.ts';
import { partsOf } from './parts.ts';
import { report, round } from './report.ts';

const { values: options } = parseArgs({
  options: {
    cells: { type: 'string', default: '100000' },
    trees: { type: 'string', default: '4' },
    /** A portal in every cell: none, shut, or open to an instance of its own. */
    caves: { type: 'string', default: 'none' },
    repeats: { type: 'string', default: '5' },
  },
});
const fewCells = 1000;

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
  const { run, medians } = partsOf(
    'land-parts.mjs',
    ['--data', data, '--trees', options.trees, '--caves', options.caves],
    Number(options.repeats),
  );
  const grow = async (from: number, to: number) => {
    const visit = run('visit', '--from', String(from), '--cells', String(to));
    return { visit, ...(await stored(data)), ...medians('start'), ...medians('failover') };
  };
  try {
    const firstLoginMs = Math.round(run('start').startMs);
    const [few, many] = [await grow(0, fewCells), await grow(fewCells, Number(options.cells))];
    const ratios = Object.fromEntries(
      ['heapMB', 'rssMB', 'startMs', 'startCpuMs', 'failoverMs'].map((field) => [
        field,
        round(many[field] / few[field], 2),
      ]),
    );
    const visited = few.visit.populates + many.visit.populates;
    report({ firstLoginMs, few, many, ratios }, visited >= Number(options.cells) && visited <= many.cells);
  } finally {
    rmSync(data, { recursive: true });
  }
}

await measure();
