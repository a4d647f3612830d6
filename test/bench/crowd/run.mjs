// Runs one measurement and prints one JSON line. Exits 1 if the clients saw the wrong world.

import { setTimeout as sleep } from 'node:timers/promises';
import { startChild } from './common/ipc.mjs';
import { parseOptions, USAGE } from './common/options.mjs';
import { summarise } from './common/report.mjs';
import { verify } from './common/verify.mjs';

const VERIFIED_TICKS = 20;
const GRACE_SECONDS = 180;
// With tiers, only the near band is current on every tick: 30 m, less what two pawns close between refreshes.
const NEAR_BAND = 28;

function fail(message, code = 1) {
  console.error(message);
  process.exit(code);
}

async function measure(options) {
  const isSeamline = options.target === 'seamline';
  const serverModule = !isSeamline ? 'common/server' : options.cluster ? 'seamline/cluster' : 'seamline/server';
  const server = startChild(new URL(`./${serverModule}-process.mjs`, import.meta.url));
  const bots = startChild(new URL('./common/bots-process.mjs', import.meta.url));

  const { port, slack } = await server('listen', options);
  await bots('connect', { ...options, port });
  await Promise.all([server('play'), bots('play', options)]);
  await sleep(options.warmup * 1000);

  await server('openWindow');
  await bots('openWindow');
  await sleep(options.seconds * 1000);
  const counters = { server: await server('closeWindow'), bots: await bots('closeWindow') };

  const truths = await server('recordTruth', VERIFIED_TICKS);
  const views = await bots('collectViews', truths.at(-1).tick);
  if (isSeamline) await server('end');
  const { handovers, handoversOnTime, cpuByProcess } = counters.server;
  const coastingPoses = truths.reduce((sum, { coasting }) => sum + coasting, 0);
  return {
    ...options,
    node: process.version,
    ...summarise({ clients: options.clients, ...counters }),
    ...(isSeamline && { handovers, handoversOnTime, cpuByProcess, coastingPoses }),
    verified: verify({ truths, views, options, slack, exactWithin: options.tiers ? NEAR_BAND : Infinity }),
  };
}

let options;
try {
  options = parseOptions();
} catch (error) {
  fail(`${error.message}\n${USAGE}`, 2);
}

// Every way out goes through process.exit, which ends the children.
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => fail(`stopped by ${signal}`));
setTimeout(fail, (options.warmup + options.seconds + GRACE_SECONDS) * 1000, 'timed out');

const result = await measure(options).catch((error) => fail(error.message));
process.stdout.write(`${JSON.stringify(result)}\n`, () => process.exit(result.verified.ok ? 0 : 1));
