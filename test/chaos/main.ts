// npm run chaos -- --seconds 600. Progress goes to stderr; the last line of stdout is the result, as JSON.

import { loadavg } from 'node:os';
import { Command, InvalidArgumentError, Option } from 'commander';
import { list, wholeNumber } from '../../cli/flags.ts';
import { faultNames } from './faults.ts';
import { median } from './gauges.ts';
import { clusterPhase, embeddedPhase } from './phases.ts';
import { EmbeddedRig, NatsRig } from './rig.ts';
import { SupervisedRig, supervisedPhase } from './supervised.ts';
import { wildsPhase } from './wilds/phase.ts';
import { WildsRig } from './wilds/rig.ts';

/** A shorter run is all warm-up, so its memory and stored bytes are reported but not judged. */
const levelSeconds = 300;
const allFaults = [...faultNames, 'killEmbedded', 'hosts'];

function faultList(text: string): string[] {
  if (text === 'none') return [];
  if (list(text).length > 0 && list(text).every((name) => allFaults.includes(name))) return list(text);
  throw new InvalidArgumentError(`Give "none", or some of these with commas between: ${allFaults.join(', ')}.`);
}

const { game, seconds, seed, faults, bots, traders } = new Command('npm run chaos --')
  .description('Runs three hosts and three NATS servers under load and faults, then checks that nothing was lost.')
  .option(
    '--seconds <number>',
    'on NATS; a tenth as long on one embedded host, and a quarter on --hosts',
    wholeNumber(1, 86_400),
    120,
  )
  .option('--seed <text>', "decides the faults and the bots' choices, but not the processes' timing", '1')
  .addOption(
    new Option('--faults <names>', `"none", or some of these, each done at least once: ${allFaults.join(', ')}`)
      .argParser(faultList)
      .default(allFaults, 'all'),
  )
  .addOption(
    new Option('--game <name>', 'the wilds are played on NATS only').choices(['traders', 'wilds']).default('traders'),
  )
  .option('--bots <number>', 'clients that play', wholeNumber(1, 1000), 12)
  .option('--traders <number>', 'NPCs that cross seams and pay each other', wholeNumber(1, 10_000), 48)
  .parse()
  .opts();

const log = (line: string) => console.error(`${(performance.now() / 1000).toFixed(1).padStart(6)}  ${line}`);
const plan = { seed, seconds, bots, traders, log, isThorough: faults !== allFaults };
const [onNats, onEmbedded, onSupervised] = [
  game === 'wilds' ? new WildsRig() : new NatsRig(),
  new EmbeddedRig(),
  new SupervisedRig(),
];
const rigs = [onNats, onEmbedded, onSupervised];
const stop = () => Promise.all(rigs.map((rig) => rig.stop()));
for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => void stop().finally(() => process.exit(130)));

async function run() {
  await Promise.all(rigs.map((rig) => rig.prepare()));
  for (const host of rigs.flatMap(({ hosts }) => hosts)) host.onLine = (line) => log(`  ${host.name}: ${line}`);
  const natsFaults = faults.filter((name) => name !== 'killEmbedded' && name !== 'hosts');
  if (game === 'wilds') return { seed, seconds, ...(await wildsPhase(onNats, plan, natsFaults)) };
  const { counts, violations, kills, ...cluster } = await clusterPhase(onNats, plan, natsFaults);
  const { failovers, moves, elections } = onNats.tap;
  await onNats.stop();
  const embedded = faults.includes('killEmbedded')
    ? await embeddedPhase(onEmbedded, { ...plan, seconds: seconds / 10 })
    : null;
  const supervised = faults.includes('hosts')
    ? await supervisedPhase(onSupervised, { ...plan, seconds: seconds / 4 })
    : null;

  violations.push(...(embedded?.violations ?? []).map((violation) => `On the embedded store, ${violation}`));
  violations.push(...(supervised?.violations ?? []).map((violation) => `Under --hosts, ${violation}`));
  const isHealthy = natsFaults.length === 0;
  if (isHealthy && failovers + elections > 0)
    violations.push(`With no fault, there were ${failovers} failovers and ${elections} elections.`);
  for (const gauge of seconds >= levelSeconds ? (['rssMb', 'storedBytes'] as const) : []) {
    const { isLevel, early, late } = cluster[gauge];
    if (!isLevel) violations.push(`${gauge} rose from ${early} to ${late}.`);
  }
  const totals = Object.entries(counts ?? {}).map(([name, count]) => [
    name,
    count + (embedded?.counts?.[name] ?? 0) + (supervised?.counts?.[name] ?? 0),
  ]);
  return {
    seed,
    seconds,
    kills: kills + (embedded?.kills ?? 0) + (supervised?.kills ?? 0),
    ...Object.fromEntries(totals),
    failoverMsMedian: median(cluster.failoverMs),
    failoverMsMax: cluster.failoverMs.length > 0 ? Math.max(...cluster.failoverMs) : null,
    // The timings mean little on a machine that has more to do than it has cores.
    loadAverage: Math.round(loadavg()[0] * 10) / 10,
    falseFailovers: isHealthy ? failovers : null,
    failovers,
    moves,
    elections,
    ...cluster,
    embedded: embedded && { kills: embedded.kills, work: embedded.work },
    supervised: supervised && { faults: supervised.faults, work: supervised.work },
    violations,
  };
}

const result = await run()
  .catch((error: Error) => ({ seed, seconds, violations: [`The run could not go on: ${error.stack}`] }))
  .finally(stop);
for (const violation of result.violations) log(`VIOLATION ${violation}`);
process.stdout.write(`${JSON.stringify(result)}\n`, () => process.exit(result.violations.length > 0 ? 1 : 0));
