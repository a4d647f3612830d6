import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, onTestFinished, test } from 'vitest';
import { connectMesh, startHost } from '../../api/host.ts';
import { terminal } from '../admin/fixtures.ts';
import { launchChromium } from '../support/chromium.ts';
import { startNats } from '../support/nats.ts';
import { startPostgres } from '../support/postgres.ts';
import { until } from '../support/until.ts';
import { game } from './bazaar.ts';

const gameFile = fileURLToPath(new URL('bazaar.ts', import.meta.url));

test('seamline dev answers the command and the console from the embedded database', { timeout: 120_000 }, async () => {
  const { run, start } = terminal();
  await start('dev', [], gameFile);
  await run('send', 'entity/listing:a', 'set', '{"item": "<b>axe</b>", "unitPrice": 12.5, "tags": ["iron"]}');
  expect((await run('reindex')).out).toContain('They are rebuilt.');
  const cheap = 'select item, unit_price from listing where unit_price < $1';
  expect((await run('query', cheap, '20')).out).toBe('item        unit_price\n<b>axe</b>  12.5\n(1 row)\n');

  const browser = await launchChromium();
  onTestFinished(() => browser.close());
  const page = await browser.newPage();
  await page.goto((await run('console')).out.trim());
  await page.getByRole('button', { name: 'Query…' }).click();
  const panel = page.locator('#query');
  await panel.getByRole('button', { name: 'List tables' }).click();
  await panel.getByText('id, scope, container, identity, online, name, coins').waitFor();
  await panel.getByLabel('SQL').fill('delete from listing');
  await panel.getByLabel('SQL').press('Control+Enter');
  await panel.getByText('A query is one select').waitFor();
  await panel.getByLabel('SQL').fill('select * from listing where unit_price < $1');
  await panel.getByLabel('Parameters').fill('[20]');
  await panel.getByRole('button', { name: 'Run' }).click();
  await panel.getByText('1 row').waitFor();
  expect(await panel.locator('td').allTextContents()).toEqual([
    'listing:a',
    'a',
    '<b>axe</b>',
    '12.5',
    '["iron"]',
    'null',
    '{}',
  ]);
  if (process.env.SCREENSHOTS) await page.screenshot({ path: join(process.env.SCREENSHOTS, 'query.png') });
});

test('hosts on NATS share a server’s tables, and never log its password', { timeout: 120_000 }, async () => {
  const [cluster, server] = [await startNats(), await startPostgres()];
  onTestFinished(() => Promise.all([cluster.stop(), server.close()]).then(() => {}));
  const problems: string[] = [];
  const nats = { servers: cluster.servers };
  const options = {
    nats,
    port: 0,
    postgres: server.urlOf('postgres'),
    onProblem: ({ message }) => void problems.push(message),
  };
  const first = await startHost(game, { ...options, name: 'first' });
  const second = await startHost(game, { ...options, name: 'second' });
  const script: any = await connectMesh(game.world, { nats });
  onTestFinished(() => Promise.all([script.close(), first.stop(), second.stop()]).then(() => {}));
  const count = async () => (await script.query('select count(*) from listing'))[0].count;
  for (let index = 0; index < 8; index++) await script.ask(`entity/listing:${index}`, 'set', { item: 'axe' });
  await until('eight rows', async () => (await count()) === 8);
  await first.stop();
  await script.ask('entity/listing:0', 'end', null);
  await until('seven rows', async () => (await count()) === 7);
  await server.run(
    `alter role postgres password 'other'; select pg_terminate_backend(pid) from pg_stat_activity where application_name = 'seamline'`,
  );
  await until('a report', () => problems.some((message) => message.includes('password authentication failed')));
  expect(problems.join()).not.toContain(server.password);
  await expect(startHost(game, { postgres: `mysql://a:${server.password}@b` })).rejects.toThrow(
    /^postgres must be a URL[^2]*$/,
  );
});
