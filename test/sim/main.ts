// npm run sim -- --seeds 1-100 [--trace]

import { parseArgs } from 'node:util';
import { runSeed } from './run.ts';

const { values } = parseArgs({ options: { seeds: { type: 'string', default: '1-100' }, trace: { type: 'boolean' } } });
const [, from, to = from] = /^(\d+)(?:-(\d+))?$/.exec(values.seeds) ?? [];
if (from === undefined || Number(to) < Number(from)) {
  console.error(`--seeds must be a number, or a range such as 1-100, but it is ${JSON.stringify(values.seeds)}.`);
  process.exit(2);
}

const startedAt = performance.now();
const failed: number[] = [];
const totals: Record<string, number> = {};
for (let seed = Number(from); seed <= Number(to); seed++) {
  const { failures, counts } = await runSeed(seed, { trace: values.trace && console.error });
  for (const [what, count] of Object.entries(counts)) totals[what] = (totals[what] ?? 0) + count;
  if (failures.length > 0) {
    failed.push(seed);
    console.error(
      `Seed ${seed} failed. Replay it with --seeds ${seed} --trace.\n  ${[...new Set(failures)].slice(0, 5).join('\n  ')}`,
    );
  }
  if (seed % 500 === 0) console.error(`Up to seed ${seed}: ${failed.length} failed.`);
}

const { handovers = 0, crossings = 0, logins = 0, quarantines = 0, ...faults } = totals;
const seconds = Math.round((performance.now() - startedAt) / 1000);
console.log(
  JSON.stringify({
    seeds: Number(to) - Number(from) + 1,
    failed,
    faults,
    handovers,
    crossings,
    logins,
    quarantines,
    seconds,
  }),
);
process.exitCode = failed.length > 0 ? 1 : 0;
