// What a base of 2,000 static bodies costs. Each figure is the CPU time of a tick, beside the same world with no base.
// The two take turns, so that a busy machine weighs on both.

import { parseArgs } from 'node:util';
import { defineEntity, defineWorld, grid, type Vec3 } from 'seamline';
import { createTestMesh } from 'seamline/testing';
import { piece, pieces, runner } from './base-pieces.ts';
import { quantile, report, round } from './report.ts';

const { values } = parseArgs({ options: { rounds: { type: 'string', default: '30' } } });
const [tickRate, ticksPerRound, rounds] = [20, 60, Number(values.rounds)];

const world = defineWorld({
  tickRate,
  pawn: 'player',
  entities: {
    player: defineEntity(runner),
    piece,
  },
  containers: grid({ id: 'land', cells: [2, 2], size: [64, 40, 64], center: [0, 0, 0] }),
  geometry: [{ box: [400, 2, 400], position: [0, -1, 0] }],
  unloadSeconds: Infinity,
});

async function start(built: typeof pieces) {
  const game = world.implement({
    firstJoin: () => ({ container: 'land-0-0', position: [24, 1.2, 31] }),
    populate(land) {
      for (const { position, size } of built) {
        const local: Vec3 = [position[0] - land.center[0], position[1], position[2] - land.center[2]];
        if (local[0] >= -32 && local[0] < 32 && local[2] >= -32 && local[2] < 32)
          land.spawn('piece', { position: local, state: { size } });
      }
    },
  });
  const mesh = await createTestMesh(game, { hosts: 2 });
  for (const id of ['0-0', '0-1', '1-0', '1-1']) await mesh.ask(`container/land-${id}`, 'sys.describe');
  await mesh.step(5 * tickRate);
  return mesh;
}

const meshes = { empty: await start([]), base: await start(pieces) };
const names = ['empty', 'base'] as const;

/** The median of the later rounds, in CPU milliseconds a tick. */
async function measure(before = (_name: (typeof names)[number], _round: number) => {}) {
  const samples = { empty: [] as number[], base: [] as number[] };
  for (let index = 0; index < rounds; index++) {
    for (const name of names) {
      before(name, index);
      const started = process.cpuUsage();
      await meshes[name].step(ticksPerRound);
      const { user, system } = process.cpuUsage(started);
      samples[name].push((user + system) / 1000 / ticksPerRound);
    }
  }
  const median = (name: (typeof names)[number]) => round(quantile(samples[name].slice(rounds / 4), 0.5));
  return { empty: median('empty'), base: median('base') };
}

const aloneMs = await measure();
const join = (name: (typeof names)[number]) => meshes[name].connect({ predict: true, latencyMs: 50 });
const clients = { empty: await join('empty'), base: await join('base') };
for (const name of names) {
  clients[name].input({ x: 0, z: 0 });
  await meshes[name].step(5 * tickRate);
}
let corrections = 0;
clients.base.onCorrection(() => corrections++);
const standingMs = await measure();
const runningMs = await measure((name, index) => {
  const [x, , z] = clients[name].me.position;
  const heading = Math.hypot(x, z) > 12 ? Math.atan2(-z, -x) : 2.4 * index;
  clients[name].input({ x: 6 * Math.cos(heading), z: 6 * Math.sin(heading) });
});
const [held, handovers] = [clients.base.all('piece').length, clients.base.me.epoch - 1];
report({ aloneMs, standingMs, runningMs, corrections, held, handovers }, corrections === 0 && held > 1000);
