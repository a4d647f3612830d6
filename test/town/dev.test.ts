import { cpSync, mkdirSync, mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { launchChromium } from '../support/chromium.ts';
import { freePort } from '../support/free-port.ts';
import { SeamlineProcess, startDev } from '../support/processes.ts';
import { tempFolder } from '../support/temp-folder.ts';
import { until } from '../support/until.ts';
import { openTab } from './tab.ts';

const patient = { timeout: 30_000 };

async function dev(game, options) {
  const running = await startDev(game, options);
  onTestFinished(() => running.stop('SIGKILL'));
  return running;
}

test('after a stop and a start the world and its coins are as they were, and an open tab plays on', async () => {
  const options = { data: tempFolder(), port: await freePort() };
  const first = await dev('examples/town', options);
  expect(first.url).toBe(`http://127.0.0.1:${options.port}`);
  const browser = await launchChromium();
  onTestFinished(() => browser.close());
  const tab = await openTab(await browser.newContext(), first.url);
  const look = () =>
    tab.page.evaluate(() => ({
      me: town.client.me.id,
      position: town.client.me.latestPosition,
      purses: Object.fromEntries(
        ['player', 'npc'].flatMap((kind) => town.client.all(kind)).map(({ id, state }) => [id, state.coins]),
      ),
    }));

  await tab.walkTo(-3, -3);
  await until('an NPC to come within reach', () =>
    tab.page.evaluate(async () => {
      const { client } = town;
      const away = ({ position }) => Math.hypot(...position.map((metres, axis) => metres - client.me.position[axis]));
      const [nearest] = client.all('npc').sort((a, b) => away(a) - away(b));
      return (await client.command('give', { to: nearest.id })) === 'given';
    }),
  );
  await until('the coin to arrive', async () => Object.values((await look()).purses).includes(4));
  // The page predicts, so the server's pawn walks on for a moment after the page's has stopped.
  const before = await until('the pawn to come to rest', async () => {
    const earlier = await look();
    const tick = await tab.page.evaluate(() => town.client.tick);
    await tab.page.waitForFunction((from) => town.client.tick > from + 30, tick);
    const later = await look();
    return String(later.position) === String(earlier.position) && later;
  });
  expect(Object.keys(before.purses)).toHaveLength(321);
  expect(before.purses[tab.id]).toBe(9);

  expect(await first.stop('SIGINT')).toBe(0);
  await expect.poll(() => tab.hud('status'), patient).toBe('reconnecting');
  await dev('examples/town', options);
  await expect.poll(() => tab.hud('status'), patient).toBe('playing');
  // A client keeps its old replicas for a second after it resumes. What it holds after that, the server has sent.
  const resumedAt = await tab.page.evaluate(() => new Promise((resolve) => town.client.onFrame(resolve)));
  await tab.page.waitForFunction((tick) => window.town?.client.tick > tick + 60, resumedAt);
  await expect.poll(look, patient).toEqual(before);

  await tab.hold('w', () => town.client.me.location.containerId === 'town-1-2');
  await tab.page.reload();
  await expect.poll(() => tab.hud('coins'), patient).toBe('9');
}, 120_000);

test('a data folder is neither served nor shared with a second dev', async () => {
  // The data must lie inside the served folder, and the copy inside this package, to find its imports.
  mkdirSync('test-output', { recursive: true });
  const game = resolve(mkdtempSync('test-output/town-'));
  onTestFinished(() => rmSync(game, { recursive: true, force: true }));
  cpSync('examples/town', game, { recursive: true, filter: (path) => !path.includes('.seamline') });
  const data = join(game, 'saved');
  const { url } = await dev(game, { data });

  const second = new SeamlineProcess(['dev', game, '--data', data], { PORT: '0' });
  onTestFinished(() => second.stop('SIGKILL'));
  expect(await second.exited).toBe(1);
  expect(second.output).toContain(data);
  expect(second.output).toMatch(/in use/);
  expect(second.output).not.toMatch(/^\s+at /m);

  const statusOf = async (path) => (await fetch(url + path)).status;
  expect([await statusOf('/layout.ts'), await statusOf(`/@fs${game}/layout.ts`)]).toEqual([200, 200]);
  const files = readdirSync(data, { withFileTypes: true }).filter((entry) => entry.isFile());
  expect(files.length).toBeGreaterThan(0);
  for (const { name } of files) {
    for (const path of [`/saved/${name}`, `/saved/${name}?raw`, `/@fs${data}/${name}`])
      expect(await statusOf(path), path).toBe(403);
  }
});
