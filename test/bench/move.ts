// A container of 1,000 moving entities is moved to and fro between two host processes over a real nats-server. The
// pause is the number of ticks in a row in which neither host ran it, by the real clock.

import { fork } from 'node:child_process';
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { defineEntity, defineWorld } from 'seamline';
import { startHost } from 'seamline/host';
import { z } from 'zod';
import { Simulation } from '../../dist/runtime/simulation/simulation.js';
import { startNats } from '../support/nats.ts';
import { quantile, report, round } from './report.ts';

const [count, moves, tickRate] = [1000, 20, 30];
const game = defineWorld({
  tickRate,
  entities: { npc: defineEntity({ state: z.object({ name: z.string(), health: z.int().default(100) }) }) },
  containers: [{ id: 'field', center: [0, 0, 0], size: [2000, 40, 2000] }],
}).implement({
  populate(container) {
    for (let index = 0; index < count; index++)
      container.spawn('npc', {
        state: { name: `npc ${index}` },
        velocity: [container.random() + 0.1, 0, container.random()],
      });
  },
});

/** Tells the parent when each step of the container runs here. */
async function serve(name, servers) {
  // oxlint-disable-next-line typescript/unbound-method -- it is called with its own `this`
  const { step } = Simulation.prototype;
  Simulation.prototype.step = function () {
    if (this.parts.place.id === 'field') process.send!({ name, atMs: performance.timeOrigin + performance.now() });
    step.call(this);
  };
  await startHost(game, { name, roles: ['worker'], nats: { servers } });
  process.on('disconnect', () => process.exit());
  process.send!('ready');
}

async function measure() {
  const nats = await startNats();
  const steps: any[] = [];
  for (const name of ['a', 'b']) {
    const child = fork(import.meta.filename, [name, ...nats.servers], { stdio: ['ignore', 2, 2, 'ipc'] });
    await once(child, 'message');
    child.on('message', (step) => steps.push(step));
  }
  const script = await startHost(game, {
    name: 'script',
    roles: ['gateway'],
    port: 0,
    nats: { servers: nats.servers },
  });
  await sleep(2000);
  const gapsMs: number[] = [];
  for (let move = 0; move < moves; move++) {
    const from = steps.at(-1).name;
    await script.ask('mesh', 'sys.move', { container: 'field', host: from === 'a' ? 'b' : 'a' });
    await sleep(1000);
    const last = steps.findLast(({ name }) => name === from);
    gapsMs.push(steps.find(({ name, atMs }) => name !== from && atMs > last.atMs)?.atMs - last.atMs);
  }
  const entities = (await script.ask('container/field', 'sys.entities')).length;
  const pauses = gapsMs.map((ms) => Math.max(0, Math.round((ms * tickRate) / 1000) - 1));
  await nats.stop();
  report(
    {
      entities,
      moves,
      tickRate,
      gapMsMedian: round(quantile(gapsMs, 0.5), 1),
      pauseTicksMedian: quantile(pauses, 0.5),
      pauseTicksMax: Math.max(...pauses),
    },
    entities === count && gapsMs.every(Number.isFinite),
  );
}

const [name, ...servers] = process.argv.slice(2);
if (name) await serve(name, servers);
else await measure();
