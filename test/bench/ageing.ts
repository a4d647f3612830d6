// Guests come and go on the embedded store, each with an instance of their own: 1,000 and then `--guests`. At each size it
// measures the memory of the host that served them, a start and a failover. Each part has a process of its own.

import { mkdtempSync, rmSync, statSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { dataFiles } from '../../transport/store/data-folder.ts';
import { partsOf } from './parts.ts';
import { report, round } from './report.ts';

const { values: options } = parseArgs({
  options: { guests: { type: 'string', default: '100000' }, repeats: { type: 'string', default: '5' } },
});
const [fewGuests, tolerance] = [1000, 1.2];
const data = mkdtempSync(join(tmpdir(), 'seamline-bench-'));
const { run, medians } = partsOf('ageing-parts.mjs', ['--data', data], Number(options.repeats));

function age(guests: number) {
  const visit = run('visit', '--guests', String(guests));
  const fileMB = round(statSync(join(data, dataFiles.journals)).size / 1e6, 1);
  return { ...visit, fileMB, ...medians('start'), ...medians('failover') };
}

try {
  const [few, many] = [age(fewGuests), age(Number(options.guests) - fewGuests)];
  const fields = ['servingHeapMB', 'heapMB', 'rssMB', 'startMs', 'startCpuMs', 'failoverMs'];
  const ratios = Object.fromEntries(fields.map((field) => [field, round(many[field] / few[field], 2)]));
  const isWhole = few.instances + many.instances === Number(options.guests);
  report({ few, many, ratios }, isWhole && Object.values(ratios).every((ratio) => ratio <= tolerance));
} finally {
  rmSync(data, { recursive: true });
}
