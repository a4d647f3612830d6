import { fileURLToPath } from 'node:url';
import { connect } from 'seamline/client';
import { expect, onTestFinished, test } from 'vitest';
import { SeamlineProcess } from '../support/processes.ts';
import { tempFolder } from '../support/temp-folder.ts';
import { until } from '../support/until.ts';
import { natsForTest } from '../transport/nats-fixtures.ts';
import { game } from './buggy-game.mjs';

const file = fileURLToPath(new URL('buggy-game.mjs', import.meta.url));

async function host(...flags: string[]) {
  const env = { PORT: '0', NODE_OPTIONS: '--max-old-space-size=256' };
  const running = new SeamlineProcess(['host', file, '--log-format', 'text', ...flags], env);
  onTestFinished(() => running.stop('SIGKILL').then(() => {}));
  const [, url] = await running.printed(/serving players at (\S+\/play)/);
  return Object.assign(running, { url });
}

async function player(...hosts: { url: string }[]): Promise<any> {
  const client = await connect(game.world, { url: hosts.map(({ url }) => url), timeoutSeconds: 30 });
  onTestFinished(() => client.close());
  return client;
}

test('a host outlives the errors that a handler leaves behind, and one that allocates without end', async () => {
  const only = await host('--data', tempFolder());
  const ann = await player(only);

  await ann.command('reject');
  await only.printed(/A promise was rejected with nothing to catch it, and the host goes on: no database/);
  await ann.command('throwLater');
  await only.printed(/An error was thrown with nothing to catch it.*only in one of its own handlers/);
  await expect(ann.command('hoard')).rejects.toMatchObject({ code: 'HandlerFailed' });
  await only.printed(new RegExp(`${ann.me.id}.*player.hoard failed.*quarter of the free memory`));

  expect(await ann.command('count')).toBe(1);
});

test('a tick handler that never returns is cut off and named, and its container plays on', async () => {
  const only = await host('--data', tempFolder());
  const [ann, bo] = [await player(only), await player(only)];
  expect(await bo.command('count')).toBe(1);

  void ann.command('stick').catch(() => {});
  await only.printed(new RegExp(`${ann.me.id}.*player.tick ran for over 5 s, and was cut off`));
  await only.printed(/player.tick failed.*not run again for 60 s/);

  expect(await bo.command('count')).toBe(2);
});

test('a visibleTo that never returns counts as no, and both players play on', async () => {
  const only = await host('--data', tempFolder());
  const [ann, bo] = [await player(only), await player(only)];

  void ann.command('blind').catch(() => {});
  await only.printed(/player.visibleTo ran for over 5 s, and was cut off/);

  expect([await ann.command('count'), await bo.command('count')]).toEqual([1, 1]);
  await until('bo to be hidden from ann', () => !ann.get(bo.me.id));
  expect(bo.get(ann.me.id)).toBeDefined();
});

test('a slow handler runs once and is named, and the other host waits for it', async () => {
  const nats = await natsForTest();
  const hosts = [await host('--nats', nats.servers[0]), await host('--nats', nats.servers[0])];
  const ann = await player(...hosts);

  expect(await ann.command('slow')).toBe(1);

  await Promise.any(hosts.map((each) => each.printed(new RegExp(`${ann.me.id}.*player.slow took over [\\d.]+ s`))));
  expect(hosts.flatMap(({ output }) => output.match(/slow has started/g) ?? [])).toHaveLength(1);
});
