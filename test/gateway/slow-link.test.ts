import { once } from 'node:events';
import { type AddressInfo, connect as dial, createServer } from 'node:net';
import { defineEntity, defineWorld } from 'seamline';
import { connect } from 'seamline/client';
import { startHost } from 'seamline/host';
import { expect, onTestFinished, test } from 'vitest';
import { z } from 'zod';
import { connectOn } from '../../client/connect.ts';
import { meshOf } from '../support/mesh.ts';
import { tempFolder } from '../support/temp-folder.ts';
import { until } from '../support/until.ts';

const kbit256 = 32_000;
const text = z.object({ text: z.string().default('') });

/** `count` signs of `size` letters, each further from the origin than the last. A player starts at `x`. */
function signs({ count = 2000, size = 60, x = 0, ownSize = 0, ...settings }) {
  const sign = defineEntity({ state: text, events: { rang: z.int() }, messages: { ring: z.int() } });
  const player = defineEntity({ ownerState: text, commands: { echo: { payload: z.string(), reply: z.int() } } });
  const containers = [{ id: 'land', center: [0, 0, 0], size: [2000, 20, 2000] }] as const;
  return defineWorld({ tickRate: 20, entities: { player, sign }, pawn: 'player', containers, ...settings }).implement({
    firstJoin: () => ({ container: 'land', position: [x, 0, 0], ownerState: { text: 'p'.repeat(ownSize) } }),
    populate(land) {
      for (let n = count; n > 0; n--)
        land.spawn('sign', { position: [0, 0, (100 * n) / count], state: { text: 's'.repeat(size) } });
    },
    entities: {
      player: { commands: { echo: (_, line) => line.length } },
      sign: { messages: { ring: (self, times) => self.emit('rang', times) } },
    },
  });
}

async function join(game, bytesPerSecond, { latencyMs = 40, ...options }: any = {}) {
  const mesh = await meshOf(game, { hosts: 1 });
  const lines: any[] = [];
  const link = { bytes: 0 };
  const tap = ({ length }) => (link.bytes += length);
  const dialled = (line) => lines.push(Object.assign(line, { bytesPerSecond, tap }));
  const platform = mesh.virtual.platform({ latencyMs, dialled });
  const client: any = await mesh.settle(connectOn(platform, game.world, { url: '*', ...options }));
  const seconds = async (promise) => {
    const startedAt = mesh.now();
    await mesh.settle(promise);
    return mesh.now() - startedAt;
  };
  const holds = async (count) => {
    const startedAt = mesh.now();
    await mesh.until(() => client.all('sign').length === count, 60);
    return mesh.now() - startedAt;
  };
  return { mesh, client, lines, link, seconds, holds };
}

const depths = (client) => client.all('sign').map(({ latestPosition }) => latestPosition[2]);

test.each([kbit256, 125_000])('a crowd comes nearest first at %d bytes a second, and fills the link', async (rate) => {
  const { client, lines, link, holds } = await join(signs({}), rate);
  expect(client.all('sign').length).toBeLessThan(500);
  expect(await holds(2000)).toBeLessThan((1.1 * link.bytes) / rate);
  expect(depths(client)).toEqual(depths(client).sort((a, b) => a - b));
  expect(lines).toHaveLength(1);
});

test('a player who comes upon a crowd at 256 kbit/s is answered while it loads', async () => {
  const { mesh, client, lines, seconds, holds } = await join(signs({ x: 900 }), kbit256);
  await mesh.run(5);
  await mesh.ask(`entity/${client.me.id}`, 'sys.teleport', { position: [0, 0, 0] });
  await mesh.run(3);
  expect(await seconds(client.command('echo', 'hello'))).toBeLessThan(0.8);
  expect(client.all('sign').length).toBeLessThan(1000);
  await holds(2000);
  expect(lines).toHaveLength(1);
});

test('a fast link has 200 kB in the tick after the pawn', async () => {
  const { mesh, client } = await join(signs({ count: 1400 }), Infinity, { latencyMs: 1 });
  await mesh.step(1);
  expect(client.all('sign')).toHaveLength(1400);
});

test('the budget counts real bytes, and large entities come nearest first', async () => {
  const { mesh, client, link, holds } = await join(signs({ count: 40, size: 30_000 }), Infinity);
  await mesh.run(1);
  expect(link.bytes).toBeLessThan(2 * 262_144 + 60_000);
  await holds(40);
  expect(depths(client)).toEqual(depths(client).sort((a, b) => a - b));
});

test('the largest entities get through 256 kbit/s, and no event is lost behind them', async () => {
  const { mesh, client, lines, holds } = await join(signs({ count: 3, size: 260_000, ownSize: 200_000 }), kbit256);
  await holds(1);
  const [sign] = client.all('sign');
  const heard: number[] = [];
  sign.on('rang', (times) => heard.push(times));
  for (const times of [1, 2, 3]) {
    await mesh.ask(`entity/${sign.id}`, 'ring', times);
    await mesh.run(1);
  }
  await mesh.ask(`entity/${sign.id}`, 'sys.despawn');
  await mesh.until(() => !client.get(sign.id), 30);
  await holds(2);
  expect([heard, lines.length]).toEqual([[1, 2, 3], 1]);
});

test('large commands get through 256 kbit/s', async () => {
  const { mesh, client, lines } = await join(signs({ count: 0 }), kbit256);
  const replies = Array.from({ length: 8 }, (_, n) => client.command('echo', 'c'.repeat(60_000 + n)));
  expect(await mesh.settle(Promise.all(replies))).toEqual(replies.map((_, n) => 60_000 + n));
  expect(lines).toHaveLength(1);
});

test('replicas outlast a reconnection whose view takes many seconds to come', async () => {
  const { mesh, client, lines, holds } = await join(signs({ count: 1000 }), kbit256);
  await holds(1000);
  const left: string[] = [];
  const [{ id }] = client.all('sign');
  client.onLeave('sign', (sign) => left.push(sign.id));
  lines[0].close();
  await mesh.ask(`entity/${id}`, 'sys.despawn');
  await mesh.run(10);
  expect([left, lines.length]).toEqual([[id], 2]);
});

test('the timeout runs until the pawn is in view', async () => {
  const joining = join(signs({ count: 0, ownSize: 200_000 }), kbit256, { timeoutSeconds: 3 });
  await expect(joining).rejects.toMatchObject({ code: 'Timeout', message: expect.stringContaining('into view') });
});

test('over a real socket at 256 kbit/s, an entity that takes longer than the silence limit arrives', async () => {
  const game = signs({ count: 1, size: 70_000 });
  const host = await startHost(game, { port: 0, data: tempFolder() });
  onTestFinished(() => host.stop());
  let dials = 0;
  const proxy = createServer((down) => {
    dials++;
    const up = dial(Number(new URL(host.url!).port), '127.0.0.1');
    let queue = Buffer.alloc(0);
    const pump = setInterval(() => {
      if (queue.length > 0) down.write(queue.subarray(0, kbit256 / 50));
      queue = queue.subarray(kbit256 / 50);
    }, 20);
    down.pipe(up).on('data', (bytes) => (queue = Buffer.concat([queue, bytes])));
    const end = () => [clearInterval(pump), up.destroy(), down.destroy()];
    for (const socket of [up, down]) socket.on('error', end).on('close', end);
  }).listen(0, '127.0.0.1');
  onTestFinished(() => void proxy.close());
  await once(proxy, 'listening');
  const url = `http://127.0.0.1:${(proxy.address() as AddressInfo).port}/play`;
  const client = await connect(game.world, { url, timeoutSeconds: 25 });
  onTestFinished(() => client.close());
  await until('the sign', () => client.all('sign').length === 1);
  expect([client.all('sign')[0].state.text.length, dials]).toEqual([70_000, 1]);
});
