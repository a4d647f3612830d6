// A crowd that is too heavy for one core gathers in one container of `--hosts 2`, while a client watches from its middle.

import { availableParallelism } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import { parseArgs } from 'node:util';
import { distance } from 'seamline';
import { connect } from 'seamline/client';
import { report, round } from './report.ts';
import { coinsEach, world } from './split-game.mjs';
import { startSupervisor } from './supervisor.ts';

const { values } = parseArgs({ options: { members: { type: 'string' } } });
const ushers: string[] = [];
let members = 0;
const [tickRate, viewRadius, membersPerUsher] = [30, 30, 1000];
const [splitSeconds, mostSpread, leastTickRate, mergeSeconds] = [10, 0.2, 0.95 * tickRate, 60];
/** Unless its size is given, the crowd grows until it runs this slowly on one host. */
const slowTickRate = 0.9 * tickRate;

const env = { BENCH_PRINTS: '1' };
const { running, url, ask, metrics, loggedErrors, stop } = await startSupervisor('split-game.mjs', 2, env);

const sum = (numbers: number[]) => numbers.reduce((total, each) => total + each, 0);
const square = async () => (await ask('mesh', 'sys.describe')).containers.find(({ id }) => id === 'square');

/** The crowd's tick rate, and each host's use of a core, over that long. */
async function measure(seconds: number) {
  const sample = async () => {
    const text = await metrics();
    const cpu = [...text.matchAll(/^process_cpu_seconds_total\{host="(m-\d+)"\} (\S+)/gm)];
    const ticks = new Map(
      [...running.output.matchAll(/^ticks (\d+) (\d+)\n/gm)].map(([, pid, count]) => [pid, +count]),
    );
    return { at: performance.now() / 1000, cpu: new Map(cpu.map(([, host, used]) => [host, +used])), ticks };
  };
  const before = await sample();
  await sleep(1000 * seconds);
  const after = await sample();
  const took = after.at - before.at;
  return {
    tickRate: round((sum([...after.ticks.values()]) - sum([...before.ticks.values()])) / members / took, 1),
    hostCores: [...after.cpu].map(([host, used]) => round((used - before.cpu.get(host)!) / took, 2)),
  };
}

/** How far the furthest is from the mean, as a share of it. */
const spreadOf = (loads: number[]) =>
  round(Math.max(...loads.map((load) => Math.abs((load * loads.length) / sum(loads) - 1))), 2);

/** Gives the seconds that it took, or null if it did not come true in time. */
async function secondsUntil(isDone: () => Promise<boolean>, most: number, since = performance.now()) {
  for (; performance.now() - since < 1000 * most; await sleep(200))
    if (await isDone()) return round((performance.now() - since) / 1000, 1);
  return null;
}

async function growTo(size: number) {
  while (members < Math.round(size)) {
    ushers.push(`entity/${(await ask('container/square', 'sys.spawn', { kind: 'usher' })).id}`);
    const count = Math.min(membersPerUsher, Math.round(size) - members);
    await ask(ushers.at(-1)!, 'admit', { count, inside: members });
    members += count;
  }
  await sleep(1000);
}

async function play() {
  await running.printed(/is serving/);
  const client: any = await connect(world, { url });
  let [leaves, isWatching] = [0, true];
  client.onLeave('member', ({ position }) => {
    if (isWatching && distance(position, client.me.position) < viewRadius) leaves++;
  });

  // The crowd comes while splitting is forbidden, to show what it does to one host.
  await ask('mesh', 'sys.allowSplit', { container: 'square', allow: false });
  await growTo(Number(values.members ?? membersPerUsher));
  await sleep(5000);
  // Each member costs more in a denser crowd, so a guess at a whole core's worth can come to one and a half.
  if (!values.members) await growTo((members * 700) / (await square()).cost);
  let whole = await measure(3);
  while (!values.members && whole.tickRate >= slowTickRate) whole = await growTo(1.08 * members).then(() => measure(3));

  await ask('mesh', 'sys.allowSplit', { container: 'square', allow: null });
  const allowedAt = performance.now();
  const isOpen = async () => (await square()).pieces.some(({ phase }) => phase === 'Open');
  const splitAfter = await secondsUntil(isOpen, splitSeconds, allowedAt);
  await sleep(Math.max(0, allowedAt + 1000 * splitSeconds - performance.now()));
  const split = await measure(5);
  const { pieces, ...own } = await square();
  const costs = [...new Set([own, ...pieces].map(({ host }) => host))].map((name) =>
    Math.round(sum([own, ...pieces].map(({ host, cost }) => (host === name ? cost : 0)))),
  );
  const counted = (await ask('container/square', 'sys.describe')).entities - ushers.length - 1;
  const inView = client.all('member').length;

  isWatching = false;
  for (const usher of ushers) await ask(usher, 'dismiss');
  const mergedAfter = await secondsUntil(async () => (await square()).pieces.length === 0, mergeSeconds);
  const tally = () => Promise.all(ushers.map(async (usher) => (await ask(usher, 'sys.describe')).serverState));
  await secondsUntil(async () => sum((await tally()).map(({ left }) => left)) === members, 10);
  const tallies = await tally();
  const isPlaying = client.status === 'playing';
  client.close();
  return {
    whole,
    splitAfter,
    split: { ...split, spread: spreadOf(split.hostCores), pieces: pieces.length, costs },
    inView,
    leaves: leaves + Number(!isPlaying),
    miscounted: members - counted,
    membersLost: members - sum(tallies.map(({ left }) => left)),
    coinsLost: members * coinsEach - sum(tallies.map(({ coins }) => coins)),
    mergedAfter,
    errors: loggedErrors(),
  };
}

const result = await play().finally(stop);
const { whole, split, splitAfter, mergedAfter, inView, ...faults } = result;
const isTooHeavy = whole.tickRate < leastTickRate;
if (!isTooHeavy) console.error('One host kept up with the crowd. Make it larger with --members.');
const isRelieved = splitAfter !== null && split.spread <= mostSpread && split.tickRate >= leastTickRate;
report(
  { cores: availableParallelism(), members, ...result },
  isTooHeavy && isRelieved && mergedAfter !== null && inView > 0 && Object.values(faults).every((count) => count === 0),
);
