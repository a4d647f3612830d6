// The parts of ageing.ts, each run as a process.

import { setTimeout as sleep } from 'node:timers/promises';
import { parseArgs } from 'node:util';
import { defineEntity, defineWorld } from 'seamline';
import { z } from 'zod';
import { cpuMs, failover, heapMB, openHost, start } from './host-parts.mjs';

const names = ['part', 'data', 'guests'];
const { values: options } = parseArgs({ options: Object.fromEntries(names.map((name) => [name, { type: 'string' }])) });
const atOnce = 100;

let [instances, joined] = [0, 0];
const game = defineWorld({
  tickRate: 20,
  unloadSeconds: 1,
  pawn: 'player',
  containers: [{ id: 'town', center: [0, 0, 0], size: [8000, 40, 8000] }],
  templates: { home: { containers: [{ id: 'room', center: [0, 0, 0], size: [20, 10, 20] }] } },
  entities: {
    player: defineEntity({ commands: { ping: {}, goHome: {} } }),
    chest: defineEntity({ state: z.object({ coins: z.int().default(10) }) }),
  },
}).implement({
  firstJoin: () => ({ container: 'town', position: [300 * (joined % 10), 0, 300 * (Math.floor(joined++ / 10) % 10)] }),
  populate(container) {
    if (container.template) instances++;
    container.spawn('chest');
  },
  entities: {
    player: {
      commands: {
        ping() {},
        goHome: (self) => self.teleport({ scopeKey: `home/${self.identity}`, part: 'room' }, [0, 0, 0]),
      },
    },
  },
});
const open = () => openHost(game, { data: options.data, guestsPerAddress: 1_000_000 });

const parts = {
  start: async () => start(await open(), undefined, 'chest'),
  failover: async () => failover(await open(), undefined),

  async visit() {
    const mesh = await open();
    let left = Number(options.guests);
    const comeAndGo = async () => {
      while (left-- > 0) {
        const client = await mesh.logIn();
        await client.command('goHome');
        while (client.me.scopeKey === '') await sleep(50);
        await client.logout();
      }
    };
    await Promise.all(Array.from({ length: atOnce }, comeAndGo));
    while ((await mesh.ask('mesh', 'sys.describe')).instances.length > 0) await sleep(500);
    // Sessions have closed by then, and what a host remembers of recent wakes and senders is swept.
    await sleep(21_000);
    const result = { instances, servingHeapMB: await heapMB(), cpuSeconds: Math.round(cpuMs() / 1000) };
    await mesh.close();
    return result;
  },
};

process.stdout.write(JSON.stringify(await parts[options.part]()), () => process.exit(0));
