// A predicted pawn at 100 ms round trip runs to and fro over a seam and through a turned door. Each of the three
// containers has a host of its own, the bus and the store take time, and the clock is virtual.

import { parseArgs } from 'node:util';
import { rotate, yaw } from 'seamline';
import { startTestMesh } from '../../api/testing/test-mesh.ts';
import { VirtualMesh } from '../../api/testing/virtual-mesh.ts';
import { instanceContainerId } from '../../runtime/base/ids.ts';
import { seededRandom } from '../../runtime/base/random.ts';
import { sleep } from '../../transport/clock/clock.ts';
import { arena, gate } from '../support/arena.ts';
import { onBus, onStore } from '../support/faults.ts';
import { report, round } from './report.ts';

const { values } = parseArgs({ options: { crossings: { type: 'string', default: '200' } } });
const [busMs, storeMs, roundTripMs] = [1, 5, 100];
const game = arena({ portal: { position: [16, 2, 20], rotation: yaw(-Math.PI / 2) } });
const counts = { seams: 0, portals: 0 };
const problems: unknown[] = [];

const slowBus = onBus((bus, { clock }) => ({
  publish: (subject, bytes) => void sleep(clock, busMs).then(() => bus.publish(subject, bytes)),
}));
const slowStore = onStore((store, { clock }) => ({
  append: (...args) => sleep(clock, storeMs).then(() => store.append(...args)),
}));

const virtual = new VirtualMesh(game['~model'], {
  seed: 1,
  report: (problem) => problems.push(problem),
  meter: {
    event: (event) =>
      event.type === 'handover' &&
      event.from &&
      counts[event.from.startsWith('rt_') || event.to.startsWith('rt_') ? 'portals' : 'seams']++,
  },
  wrap: (adapters, host) => slowBus(slowStore(adapters, host), host),
});
const mesh: any = await startTestMesh(game, virtual, 3, []);
const client = await mesh.connect({ identity: 'runner', predict: true, latencyMs: roundTripMs / 2 });
await mesh.ask(`entity/${client.me.id}`, 'sys.teleport', { position: [-2, 0.92, 20] });
await mesh.ask(gate, 'sys.open', { party: 'a', members: [client.me.id] });
await mesh.until(async () => (await mesh.ask(gate, 'sys.describe', { party: 'a' })).state === 'Open');
const containers = ['west', 'east', instanceContainerId('vault/a', 'room')];
for (const [index, container] of containers.entries())
  await mesh.ask('mesh', 'sys.move', { container, host: mesh.hosts[index] });

let heading: any = [0, 0, 0];
client.input(() => ({ x: heading[0], z: heading[2] }));
await mesh.step(60);
const corrections: number[] = [];
client.onCorrection((metres) => corrections.push(metres));
client.onCrossed((_, { turn }) => (heading = rotate(turn, heading)));

// It turns round 2 m past the seam and 2 m past the door, and runs each leg at another speed.
const random = seededRandom('hitch');
const deadline = virtual.clock.now() + Number(values.crossings) * 5000;
let isApart = true;
while (counts.seams + counts.portals < Number(values.crossings) && virtual.clock.now() < deadline) {
  heading = [3 + 6 * random(), 0, 0];
  await mesh.until(() => client.me.scopeKey === '' && client.me.position[0] > 2);
  heading = [-3 - 6 * random(), 0, 0];
  await mesh.until(() => client.me.scopeKey !== '' && client.me.position[2] > 2);
  heading = [0, 0, -3 - 6 * random()];
  await mesh.until(() => client.me.scopeKey === '');
  const status = await mesh.ask('mesh', 'sys.describe');
  isApart &&= new Set(status.containers.filter(({ id }) => containers.includes(id)).map(({ host }) => host)).size === 3;
}

const crossings = counts.seams + counts.portals;
report(
  {
    crossings,
    ...counts,
    roundTripMs,
    busMs,
    storeMs,
    corrections: corrections.length,
    maxCorrectionMetres: round(Math.max(0, ...corrections), 4),
  },
  crossings >= Number(values.crossings) && isApart && problems.length === 0,
);
