// npm run sim -- --seeds 1-100 [--scenario <name>] [--trace] [--lasting <fault>]

import { parseArgs } from 'node:util';
import { lastingFaultsOf, runSeed } from './run.ts';
import { scenarios } from './scenarios.ts';

function refuse(message: string): never {
  console.error(message);
  process.exit(2);
}

const text = { type: 'string' } as const;
const { values } = parseArgs({
  options: { seeds: { ...text, default: '1-100' }, scenario: text, trace: { type: 'boolean' }, lasting: text },
});
const { seeds, scenario, lasting } = values;
const [, from, to = from] = /^(\d+)(?:-(\d+))?$/.exec(seeds) ?? [];
if (from === undefined || Number(to) < Number(from))
  refuse(`--seeds must be a number, or a range such as 1-100, but it is ${JSON.stringify(seeds)}.`);
if (scenario !== undefined && !Object.hasOwn(scenarios, scenario))
  refuse(`--scenario must be one of ${Object.keys(scenarios).join(', ')}.`);
const named = scenario === undefined ? Object.keys(scenarios) : [scenario];
const lastingOf = (name: string) => Object.keys(lastingFaultsOf(scenarios[name]));
const chosen = named.filter((name) => lasting === undefined || lastingOf(name).includes(lasting));
if (chosen.length === 0) refuse(`--lasting must be one of ${[...new Set(named.flatMap(lastingOf))].join(', ')}.`);

for (const name of chosen) {
  const again = `--scenario ${name}${lasting ? ` --lasting ${lasting}` : ''} --trace`;
  const slowestRecoverySeconds: Record<string, number> = {};
  const startedAt = performance.now();
  const failed: number[] = [];
  const totals: Record<string, number> = {};
  for (let seed = Number(from); seed <= Number(to); seed++) {
    const trace = values.trace ? console.error : undefined;
    const { failures, counts, recovery } = await runSeed(scenarios[name], seed, { trace, lasting });
    if (recovery)
      slowestRecoverySeconds[recovery.fault] = Math.max(recovery.seconds, slowestRecoverySeconds[recovery.fault] ?? 0);
    for (const [what, count] of Object.entries(counts)) totals[what] = (totals[what] ?? 0) + count;
    if (failures.length > 0) {
      failed.push(seed);
      process.exitCode = 1;
      const first = [...new Set(failures)].slice(0, 5);
      console.error(`Seed ${seed} failed. Replay it with --seeds ${seed} ${again}.\n  ${first.join('\n  ')}`);
    }
    if (seed % 500 === 0) console.error(`${name}, up to seed ${seed}: ${failed.length} failed.`);
  }
  const seconds = Math.round((performance.now() - startedAt) / 1000);
  const count = Number(to) - Number(from) + 1;
  console.log(
    JSON.stringify({ scenario: name, seeds: count, failed, counts: totals, slowestRecoverySeconds, seconds }),
  );
}
