// The game whose stored worlds are in released/. Its contract must not change, or they would need migrations.
// For a new format, add its files with: npx tsx test/durability/keepsake.ts

import { writeFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { defineEntity, defineWorld } from 'seamline';
import { z } from 'zod';
import { startTestMesh } from '../../api/testing/test-mesh.ts';
import { VirtualMesh } from '../../api/testing/virtual-mesh.ts';
import { exportWorld } from '../../transport/store/archive.ts';
import { listJournals } from '../../transport/store/store.ts';
import { journalFormat } from '../../transport/wire/journal-record.ts';

export const fileOf = (format, ending) =>
  fileURLToPath(new URL(`released/format-${format}.${ending}`, import.meta.url));

const purse = { state: z.object({ name: z.string().default(''), coins: z.int().default(0) }), messages: { coin: {} } };
const coin = (self) => {
  self.state.coins++;
};

export const keepsake = (audit) =>
  defineWorld({
    pawn: 'hero',
    entities: {
      hero: defineEntity({
        ...purse,
        ownerState: z.object({ bag: z.array(z.string()) }),
        serverState: z.object({ secret: z.string() }),
      }),
      chest: defineEntity({ ...purse, messages: { coin: {}, pay: z.string(), begin: z.string(), audited: {} } }),
      bank: defineEntity({ ...purse, keyed: true }),
      crate: defineEntity({ state: purse.state, body: { box: [1, 1, 1] } }),
      cart: defineEntity({ state: purse.state, interior: { size: [2, 2, 2] } }),
    },
    tasks: { audit: { payload: z.int() } },
    gravity: 0,
    containers: [
      {
        id: 'yard',
        center: [0, 0, 0],
        size: [400, 20, 400],
        portals: [{ id: 'door', position: [0, 0, 50], far: { template: 'vault' } }],
      },
      { id: 'far away', center: [5000, 0, 0], size: [20, 20, 20] },
    ],
    templates: { vault: { containers: [{ id: 'room', center: [0, 0, 10], size: [20, 20, 20] }] } },
  } as any).implement({
    firstJoin: () => ({
      container: 'yard',
      position: [1, 2, 3],
      ownerState: { bag: ['épée'] },
      serverState: { secret: 'moss' },
    }),
    populate: (container) => void container.spawn('chest', { state: { name: `of ${container.part ?? container.id}` } }),
    tasks: { audit },
    entities: {
      hero: { messages: { coin } },
      bank: { messages: { coin } },
      chest: {
        messages: {
          coin,
          audited: coin,
          pay: (self, to) => self.send(to, 'coin'),
          begin(self, cart) {
            self.after(20, 'coin');
            self.run('audit', 1, 'audited');
            self.ride(cart, [0.5, 0, 0]);
            self.createContainer({ name: 'shed', center: [-100, 0, -100], size: [10, 10, 10] });
          },
        },
      },
    },
  } as any);

/** A world whose host is killed with a timer, a task, a link and a letter all unfinished. */
async function record() {
  const game = keepsake(() => new Promise(() => {}));
  const virtual = new VirtualMesh(game['~model'], { seed: 1, report: console.error });
  const mesh: any = await startTestMesh(game, virtual, 1, []);
  const spawn = async (kind, init) => (await mesh.ask('container/yard', 'sys.spawn', { kind, ...init })).id;
  const chestIn = async (id) =>
    (await mesh.ask(`container/${id}`, 'sys.entities')).find(({ id }) => id.startsWith('chest')).id;
  const client = await mesh.connect();
  await client.logout();
  const [chest, farChest] = [await chestIn('yard'), await chestIn('far%20away')];
  await spawn('crate', { position: [0, 0, -9], velocity: [0, 0, -1] });
  await mesh.ask(`entity/${chest}`, 'begin', await spawn('cart', { velocity: [1, 0, 0] }));
  await mesh.ask('portal/yard/door', 'sys.open', { party: 'owls' });
  for (const to of [client.me.id, 'bank:town']) await mesh.ask(`entity/${chest}`, 'pay', to);
  await mesh.step(90);
  await mesh.ask(`entity/${chest}`, 'pay', farChest);
  mesh.killHost('host-1');

  const journals = {};
  for (const name of await listJournals(virtual.store)) {
    const entries = await virtual.store.read(name, 0, 10_000);
    journals[name] = entries.map(({ sequence, bytes }) => [sequence, Buffer.from(bytes).toString('base64')]);
  }
  const stored = { stoppedAtMs: virtual.clock.now(), token: client.token, journals };
  writeFileSync(fileOf(journalFormat, 'json'), JSON.stringify(stored), { flag: 'wx' });
  await exportWorld(virtual.store, fileOf(journalFormat, 'seamline'));
}

if (process.argv[1] === import.meta.filename) await record();
