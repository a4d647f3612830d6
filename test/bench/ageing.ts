// Guests come and go on the embedded store, each with an instance of their own: 1,000 in one world, and `--guests` in
// another. It measures the memory of the host that served them, a start and a failover. Each part has a process of its own.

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
const folder = mkdtempSync(join(tmpdir(), 'seamline-bench-'));

/** Gives a function that measures the world, so that both can be measured in the same minute. */
function age(name: string, guests: number) {
  const data = join(folder, name);
  const { run, medians } = partsOf('ageing-parts.mjs', ['--data', data], Number(options.repeats));
  const visit = run('visit', '--guests', String(guests));
  console.error(`${guests} guests have come and gone.`);
  const fileMB = round(statSync(join(data, dataFiles.journals)).size / 1e6, 1);
  return () => ({ ...visit, fileMB, ...medians('start'), ...medians('failover') });
}

try {
  const [few, many] = [age('few', fewGuests), age('many', Number(options.guests))].map((measure) => measure());
  const fields = ['servingHeapMB', 'heapMB', 'rssMB', 'startMs', 'startCpuMs', 'failoverMs'];
  const ratios = Object.fromEntries(fields.map((field) => [field, round(many[field] / few[field], 2)]));
  const isWhole = few.instances === fewGuests && many.instances === Number(options.guests);
  report({ few, many, ratios }, isWhole && Object.values(ratios).every((ratio) => ratio <= tolerance));
} finally {
  rmSync(folder, { recursive: true });
}
