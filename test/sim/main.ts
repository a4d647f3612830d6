// npm run sim -- --seeds 1-100 [--trace] [--lasting <fault>]

import { parseArgs } from 'node:util';
import { lastingFaults } from './lasting.ts';
import { runSeed } from './run.ts';

const { values } = parseArgs({
  options: { seeds: { type: 'string', default: '1-100' }, trace: { type: 'boolean' }, lasting: { type: 'string' } },
});
const [, from, to = from] = /^(\d+)(?:-(\d+))?$/.exec(values.seeds) ?? [];
if (from === undefined || Number(to) < Number(from)) {
  console.error(`--seeds must be a number, or a range such as 1-100, but it is ${JSON.stringify(values.seeds)}.`);
  process.exit(2);
}
if (values.lasting !== undefined && !Object.hasOwn(lastingFaults, values.lasting)) {
  console.error(`--lasting must be one of ${Object.keys(lastingFaults).join(', ')}.`);
  process.exit(2);
}

const again = values.lasting ? ` --lasting ${values.lasting}` : '';
const slowestRecoverySeconds: Record<string, number> = {};
const startedAt = performance.now();
const failed: number[] = [];
const totals: Record<string, number> = {};
for (let seed = Number(from); seed <= Number(to); seed++) {
  const { failures, counts, recovery } = await runSeed(seed, {
    trace: values.trace && console.error,
    lasting: values.lasting,
  });
  if (recovery)
    slowestRecoverySeconds[recovery.fault] = Math.max(recovery.seconds, slowestRecoverySeconds[recovery.fault] ?? 0);
  for (const [what, count] of Object.entries(counts)) totals[what] = (totals[what] ?? 0) + count;
  if (failures.length > 0) {
    failed.push(seed);
    console.error(
      `Seed ${seed} failed. Replay it with --seeds ${seed}${again} --trace.\n  ${[...new Set(failures)].slice(0, 5).join('\n  ')}`,
    );
  }
  if (seed % 500 === 0) console.error(`Up to seed ${seed}: ${failed.length} failed.`);
}

const { handovers = 0, crossings = 0, logins = 0, tasks = 0, rollbacks = 0, quarantines = 0, ...faults } = totals;
const seconds = Math.round((performance.now() - startedAt) / 1000);
console.log(
  JSON.stringify({
    seeds: Number(to) - Number(from) + 1,
    failed,
    faults,
    handovers,
    crossings,
    logins,
    tasks,
    rollbacks,
    quarantines,
    slowestRecoverySeconds,
    seconds,
  }),
);
process.exitCode = failed.length > 0 ? 1 : 0;
