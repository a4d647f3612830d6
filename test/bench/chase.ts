// Monsters chase players around a base of 2,000 static bodies, at 20 Hz, while its doors open and shut. One thread runs
// both hosts and the players' clients, and the figures are for all of that.

import { parseArgs } from 'node:util';
import { defineEntity, defineWorld, grid, type Vec3 } from 'seamline';
import { z } from 'zod';
import { startTestMesh } from '../../api/testing/test-mesh.ts';
import { VirtualMesh } from '../../api/testing/virtual-mesh.ts';
import { seededRandom } from '../../runtime/base/random.ts';
import { crosses } from '../../runtime/math/box.ts';
import { Pathfinder } from '../../runtime/systems/navigation/pathfinder.ts';
import { TileCache } from '../../runtime/systems/navigation/tile-cache.ts';
import { piece, pieces, runner } from './base-pieces.ts';
import { quantile, report, round } from './report.ts';

const { values } = parseArgs({
  options: { monsters: { type: 'string', default: '200' }, rounds: { type: 'string', default: '6' } },
});
const [monsters, rounds] = [Number(values.monsters), Math.max(2, Number(values.rounds))];
const [tickRate, playerCount, maxRoundSeconds] = [20, 10, 45];
const random = seededRandom('chase');

const walls = pieces.filter(({ size }) => size[1] > 1).map(({ position, size }) => ({ center: position, size }));
/** Every other gap in the two middle rows of walls has a door. */
const doors = [-4, 4].flatMap((z) => [-29, -9, 11, 31].map((x): Vec3 => [x, 1.7, z]));
const somewhere = (): Vec3 => [70 * random() - 35, 1.2, 8 * Math.floor(5 * random() - 2)];
const bites = new Set<string>();
const failures: Record<string, number> = {};

const game = defineWorld({
  tickRate,
  pawn: 'player',
  entities: {
    player: defineEntity({ ...runner, messages: { flee: {} } }),
    piece,
    door: defineEntity({ body: { type: 'static', box: [2, 3, 0.2] }, messages: { swing: {} } }),
    wolf: defineEntity({
      body: { type: 'character', radius: 0.4, height: 1 },
      serverState: z.object({ prey: z.templateLiteral(['player:', z.string()]) }),
      messages: { think: {} },
    }),
  },
  containers: grid({ id: 'land', cells: [2, 2], size: [64, 40, 64], center: [0, 0, 0] }),
  geometry: [{ box: [400, 2, 400], position: [0, -1, 0] }],
  unloadSeconds: Infinity,
}).implement({
  firstJoin: () => ({ container: 'land-0-0', position: [24, 1.2, 31] }),
  populate(land) {
    const local = ([x, y, z]: Vec3): Vec3 => [x - land.center[0], y, z - land.center[2]];
    const isHere = ([x, , z]: Vec3) => x >= -32 && x < 32 && z >= -32 && z < 32;
    for (const { position, size } of pieces)
      if (isHere(local(position))) land.spawn('piece', { position: local(position), state: { size } });
    for (const position of doors.map(local).filter(isHere)) land.spawn('door', { position });
  },
  entities: {
    player: { messages: { flee: (self) => self.teleport(somewhere()) } },
    door: {
      spawned: (self) => self.every(3 + 4 * self.random(), 'swing'),
      messages: { swing: (self) => void (self.solid = !self.solid) },
    },
    wolf: {
      spawned: (self) => self.every(0.5, 'think'),
      walkFailed: (_, { reason }) => void (failures[reason] = (failures[reason] ?? 0) + 1),
      messages: {
        think(self) {
          const prey = self.see(self.serverState.prey);
          if (prey) self.walkTo(prey.position, 5);
          if (self.near('player', 1.5).some(({ id }) => id === prey?.id)) bites.add(self.id);
        },
      },
    },
  },
});

/** Wall time counts other processes, and CPU time the compiler's threads. The less of the two is nearer to this thread's. */
function stopwatch(): () => number {
  const [wall, cpu] = [performance.now(), process.cpuUsage()];
  return () => {
    const { user, system } = process.cpuUsage(cpu);
    return Math.min(performance.now() - wall, (user + system) / 1000);
  };
}

/** Has each call of a method push the milliseconds that it took. */
function time(prototype, method: string, samples: number[]) {
  const real = prototype[method];
  prototype[method] = function (...args) {
    const stop = stopwatch();
    const result = real.apply(this, args);
    samples.push(stop());
    return result;
  };
}
const searchMs: number[] = [];
const sliceMs: number[] = [];
time(Pathfinder.prototype, 'run', searchMs);
const { finish } = TileCache.prototype as any;
TileCache.prototype.finish = function (tile) {
  const work = finish.call(this, tile);
  time(work, 'next', sliceMs);
  return work;
};

const problems: any[] = [];
const virtual = new VirtualMesh(game['~model'], { seed: 1, report: (problem) => problems.push(problem) });
const mesh: any = await startTestMesh(game as any, virtual, 2, problems);
const players: any[] = [];
for (let index = 0; index < playerCount; index++) players.push(await mesh.connect());
await mesh.step(5 * tickRate);
for (let index = 0; index < monsters; index++) {
  const serverState = { prey: players[index % playerCount].me.id };
  const [x, , z] = somewhere();
  await mesh.ask('container/land-0-0', 'sys.spawn', { kind: 'wolf', position: [x + 32, 0.8, z + 32], serverState });
}

const nodes = [...virtual.hosts.values()].map(({ node }): any => node);
// A real host holds paths to their budget by its clock. A virtual one is given what the slices were timed at.
let [timed, timedMs] = [0, 0];
function slicesSoFar(): number {
  while (timed < sliceMs.length) timedMs += sliceMs[timed++];
  return timedMs;
}
for (const { context } of nodes) context.pathfinder.clock = { stopwatch: slicesSoFar };
const lastSeen = new Map<string, Vec3>();
let [throughWalls, metres] = [0, 0];
function checkWolves() {
  for (const actor of nodes.flatMap((node) => node.work.reconciler.actors)) {
    const { sim } = actor.getSnapshot().context.work;
    for (const entity of sim?.entities?.byId.values() ?? []) {
      if (entity.kind.name !== 'wolf') continue;
      const to: Vec3 = sim.positionOf(entity);
      const from = lastSeen.get(entity.id) ?? to;
      lastSeen.set(entity.id, to);
      metres += Math.hypot(to[0] - from[0], to[2] - from[2]);
      if (walls.some((wall) => Math.abs(wall.center[2] - to[2]) < 2 && crosses(wall, from, to, 0.2))) throughWalls++;
    }
  }
}

// A round begins with the players' flight, and ends once every wolf has caught its own. The first has no tile built.
const tickMs: number[] = [];
const pathMs: number[] = [];
const roundSeconds: number[] = [];
const caught: number[] = [];
for (let index = 0; index < rounds; index++) {
  for (const { me } of players) await mesh.ask(`entity/${me.id}`, 'flee');
  lastSeen.clear();
  let tick = 0;
  for (; tick < maxRoundSeconds * tickRate && (tick <= tickRate || bites.size < monsters); tick++) {
    if (tick === tickRate) bites.clear();
    for (const client of tick % (2 * tickRate) === 0 ? players : []) {
      const [x, , z] = client.me.position;
      const heading = Math.abs(x) > 32 || Math.abs(z) > 18 ? Math.atan2(-z, -x) : 2 * Math.PI * random();
      client.input({ x: 3 * Math.cos(heading), z: 3 * Math.sin(heading) });
    }
    searchMs.length = 0;
    const stop = stopwatch();
    await mesh.step(1);
    tickMs.push(stop());
    pathMs.push(searchMs.reduce((sum, ms) => sum + ms, 0));
    checkWolves();
  }
  caught.push(bites.size);
  roundSeconds.push(tick / tickRate);
}

const cold = Math.round(roundSeconds[0] * tickRate);
const spread = (samples: number[]) => ({
  mean: round(samples.reduce((sum, ms) => sum + ms, 0) / samples.length),
  p99: round(quantile(samples, 0.99)),
  worst: round(quantile(samples, 1)),
});
report(
  {
    firstRound: { cpuMsPerTick: spread(tickMs.slice(0, cold)), pathMsPerTick: spread(pathMs.slice(0, cold)) },
    laterRounds: { cpuMsPerTick: spread(tickMs.slice(cold)), pathMsPerTick: spread(pathMs.slice(cold)) },
    tileSliceMs: spread(sliceMs.filter((ms) => ms > 0.02)),
    tilesBuilt: nodes.reduce((sum, { context }) => sum + context.pathfinder.cache.builtCount, 0),
    metresPerSecond: round(metres / monsters / (tickMs.length / tickRate)),
    caught,
    roundSeconds,
    throughWalls,
    failures,
    problems: problems.slice(0, 3).map(({ message }) => message),
  },
  caught.every((count) => count === monsters) && throughWalls === 0 && problems.length === 0,
);
