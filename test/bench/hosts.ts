// How much more simulation `--hosts 2` carries than `--hosts 1`. Each host is given the same number of NPCs at the same
// density, more than it can run at the full rate, and the NPCs' ticks are counted. No client takes CPU from the hosts.

import { availableParallelism } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import { parseArgs } from 'node:util';
import { until } from '../support/until.ts';
import { report, round } from './report.ts';
import { startSupervisor } from './supervisor.ts';

const { values } = parseArgs({
  options: {
    npcs: { type: 'string', default: '20000' },
    seconds: { type: 'string', default: '12' },
    stray: { type: 'boolean' },
  },
});
const [npcsEach, seconds] = [Number(values.npcs), Number(values.seconds)];
const [containersEach, tickRate, leastRatio] = [8, 30, 1.6];

async function measure(hosts: number) {
  const env = { BENCH_SIZE: `${hosts * containersEach},${hosts * npcsEach}`, BENCH_STRAY: values.stray ? '1' : '' };
  const { running, ask, metrics, loggedErrors, stop } = await startSupervisor('hosts-game.mjs', hosts, env);
  const sample = async () => {
    const text = await metrics();
    const sum = (pattern: RegExp) => [...text.matchAll(pattern)].reduce((total, [, value]) => total + Number(value), 0);
    const lines = [...running.output.matchAll(/^ticks (\d+) (\S+) (\d+)\n/gm)];
    return {
      ticks: new Map(lines.map(([, pid, ms, count]) => [pid, { ms: Number(ms), count: Number(count) }])),
      hostCpu: sum(/^process_cpu_seconds_total\{host="m-\d+"\} (\S+)/gm),
      supervisorCpu: sum(/^process_cpu_seconds_total\{host="m"\} (\S+)/gm),
      busBytes: sum(/^seamline_bus_bytes_total\S* (\S+)/gm),
      journalBytes: sum(/^seamline_journal_bytes_total\S* (\S+)/gm),
      deaths: sum(/^seamline_host_deaths_total\S* (\S+)/gm),
    };
  };
  try {
    await running.printed(/is serving/);
    await until(
      'every container to run, as many on each host',
      async () => {
        const status = await ask('mesh', 'sys.describe');
        await sleep(250);
        const isEven = status.hosts.every(({ containers }) => Math.abs(containers - containersEach) <= 1);
        return isEven && status.containers.every(({ state }) => state === 'Running');
      },
      60_000,
    );
    await sleep(500 * seconds);
    const before = await sample();
    await sleep(1000 * seconds);
    const after = await sample();
    const rates = [...before.ticks].map(([pid, from]) => {
      const to = after.ticks.get(pid)!;
      return (1000 * (to.count - from.count)) / (to.ms - from.ms);
    });
    const npcTicksPerSecond = rates.reduce((total, rate) => total + rate, 0);
    const perSecond = (name: Exclude<keyof typeof after, 'ticks'>) => (after[name] - before[name]) / seconds;
    return {
      npcTicksPerSecond: Math.round(npcTicksPerSecond),
      tickRate: round(npcTicksPerSecond / (hosts * npcsEach), 1),
      hostCores: round(perSecond('hostCpu')),
      supervisorCores: round(perSecond('supervisorCpu')),
      cpuMicrosPerNpcTick: round((1e6 * (perSecond('hostCpu') + perSecond('supervisorCpu'))) / npcTicksPerSecond),
      busKbPerSecond: Math.round(perSecond('busBytes') / 1000),
      journalKbPerSecond: Math.round(perSecond('journalBytes') / 1000),
      problems: after.deaths + loggedErrors(),
    };
  } finally {
    await stop();
  }
}

const [one, two] = [await measure(1), await measure(2)];
const ratio = two.npcTicksPerSecond / one.npcTicksPerSecond;
// A host that keeps up has shown only what it was given, and not what it can carry.
const isSaturated = one.tickRate < 0.95 * tickRate;
if (!isSaturated) console.error('One host kept up with its load. Give it more with --npcs.');
report(
  { cores: availableParallelism(), npcsEach, one, two, ratio: round(ratio, 2) },
  isSaturated && ratio >= leastRatio && one.problems + two.problems === 0,
);
