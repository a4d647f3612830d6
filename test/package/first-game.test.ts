import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { connect } from 'nats';
import type { Browser, BrowserContextOptions, Page } from 'playwright-core';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { launchChromium } from '../support/chromium.ts';
import { checkout, run, start } from '../support/shell.ts';
import { until } from '../support/until.ts';
import { buildImage, composeProject } from './compose.ts';

const home = mkdtempSync(join(tmpdir(), 'seamline-test-'));
const game = join(home, `Zoë's "First" Game 游戏`);
// Newer releases of npm run no dependency's install scripts unless told to, so nothing may need one.
const install = ['install', '--ignore-scripts', '--prefer-offline', '--no-audit', '--no-fund'];
let browser: Browser;

beforeAll(async () => {
  // `npm test` has built dist/, and other tests are running from it. With `true` as its shell, `prepare` does nothing.
  const tarball = await run(checkout, 'npm', 'pack', '--silent', '--script-shell=true', '--pack-destination', home);
  const empty = join(home, 'empty');
  mkdirSync(empty);
  writeFileSync(join(empty, 'package.json'), '{}');
  await run(empty, 'npm', ...install, join(home, tarball.trim()));
  await run(empty, 'npx', '--no', 'seamline', 'init', game);
  // The game must stand without what made it.
  rmSync(empty, { recursive: true });
  rmSync(join(home, tarball.trim()));
  await run(game, 'npm', ...install);
  browser = await launchChromium();
}, 240_000);

afterAll(async () => {
  await browser?.close();
  rmSync(home, { recursive: true, force: true });
});

async function newContext(options?: BrowserContextOptions) {
  const context = await browser.newContext(options);
  onTestFinished(() => context.close());
  return context;
}

async function rename(page: Page, name: string) {
  await page.getByLabel('Your name').fill(name);
  await page.keyboard.press('Enter');
}

test('a game made from the packed package type-checks and passes its tests', async () => {
  expect(readdirSync(join(game, 'node_modules'))).not.toContain('react');
  await run(game, 'npm', 'run', 'typecheck');
  expect(await run(game, 'npm', 'test')).toMatch(/Tests +2 passed/);
});

test('its Dockerfile and compose file serve it over TLS, through a restart, a backup and a restore', {
  timeout: 300_000,
}, async () => {
  const image = await buildImage(game);
  expect([image.USER, statSync(join(game, '.env')).mode & 0o777]).toEqual(['node', 0o600]);
  expect(readdirSync(image.folder)).not.toContain('.env');
  const context = await newContext({ ignoreHTTPSErrors: true });
  const page = await context.newPage();
  const sockets: string[] = [];
  page.on('websocket', (socket) => sockets.push(socket.url()));
  const startNats = (project) => ['nats-1', 'nats-2', 'nats-3'].map((name) => project.up(name));
  const startHost = async (project, name) => {
    const host = project.up(name);
    await host.prints(/is serving/);
    await project.exec(name, ...image.HEALTHCHECK);
    return host;
  };

  const live = await composeProject(game, image);
  const services = Object.entries<any>(live.services);
  expect(services.filter(([, { ports }]) => ports).map(([name]) => name)).toEqual(['proxy']);
  expect(services.filter(([, { user }]) => user !== '1000:1000').map(([name]) => name)).toEqual(['volumes']);
  const servers = startNats(live);
  const proxy = live.up('proxy');
  await Promise.all([
    ...servers.map((server) => server.prints(/Server is ready/)),
    proxy.prints(/certificate obtained/),
  ]);
  await expect(connect({ servers: `127.0.0.1:${live.portOf('nats-1:4222')}` })).rejects.toThrow(/authorization/i);
  const first = await startHost(live, 'host-1');
  const address = `localhost:${live.portOf('proxy:443')}`;
  await page.goto(`https://${address}`);
  const playAs = async (name: string) => {
    await page.getByText('playing').waitFor();
    await rename(page, name);
    await page.getByText(name).first().waitFor();
  };
  await playAs('Ann');
  expect(sockets).toEqual([`wss://${address}/play`]);

  const second = await startHost(live, 'host-2');
  await first.stop();
  await expect.poll(() => sockets.length, { timeout: 30_000 }).toBeGreaterThan(1);
  await playAs('Anna');
  const [pawn] = /player:[^"']+/.exec(await live.exec('host-2', 'seamline', 'send', 'container/west', 'sys.entities'))!;
  const file = join(home, 'world.seamline');
  const backUp = async () => {
    await live.exec('host-2', 'seamline', 'export', file);
    return gunzipSync(readFileSync(file)).includes('Anna');
  };
  await until('the new name to be committed', backUp);
  expect(first.output + second.output).not.toContain('"level":"error"');
  await second.stop();
  await Promise.all(servers.map((server) => server.stop()));

  const restored = await composeProject(game, image);
  await Promise.all(startNats(restored).map((server) => server.prints(/Server is ready/)));
  await restored.exec('host-1', 'seamline', 'import', file);
  await startHost(restored, 'host-1');
  expect(await restored.exec('host-1', 'seamline', 'send', `entity/${pawn}`, 'sys.describe')).toContain('Anna');
});

test('two tabs play it through reloads and typos, and it has the console', { timeout: 180_000 }, async () => {
  const dev = start(game, 'npm', 'start', '--', '--port', '0');
  onTestFinished(() => dev.stop());
  const [, url] = await dev.prints(/Play at (\S+)/);
  const context = await newContext({ viewport: { width: 1100, height: 660 } });
  const pageErrors: string[] = [];
  context.on('weberror', (error) => pageErrors.push(error.error().message));

  const openTab = async (name) => {
    const page = await context.newPage();
    await page.goto(url);
    await page.getByText('playing').waitFor();
    await rename(page, name);
    return page;
  };
  const save = (file, from, to) => {
    const text = readFileSync(join(game, file), 'utf8');
    expect(text).toContain(from);
    writeFileSync(join(game, file), text.replace(from, to));
  };

  const ada = await openTab('Ada');
  const bob = await openTab('<b>Bob</b>');
  await ada.getByText('<b>Bob</b>: 0').waitFor();
  await bob.getByText('Ada: 0').waitFor();
  await ada.bringToFront();
  await ada.keyboard.down('ArrowUp');
  // The next coin lands at random, perhaps under someone's feet.
  await bob.getByText(/^Ada: [1-9]/).waitFor();
  await ada.keyboard.up('ArrowUp');
  await ada.screenshot({ path: join(checkout, 'test-output', 'starter.png') });

  save('server.ts', 'self.state.name = name;', 'self.state.name = name.toUpperCase();');
  await dev.prints(/Reloaded/);
  await rename(ada, 'Countess');
  await bob.getByText(/^COUNTESS: [1-9]/).waitFor();

  save('server.ts', 'name.toUpperCase();', 'name.toLowerCase(;');
  await dev.prints(/old code plays on[^]*server\.ts:\d+:\d+/);
  await rename(bob, 'Robert');
  await ada.getByText(/^ROBERT/).waitFor();

  save('server.ts', 'toLowerCase(;', 'toLowerCase();');
  await dev.prints(/Reloaded/);
  await rename(ada, 'Lovelace');
  await bob.getByText(/^lovelace: [1-9]/).waitFor();

  // The page loads world.ts too. A typo there reaches neither an open tab nor one that loads now.
  let loads = 0;
  ada.on('load', () => loads++);
  for (const [from, to] of [
    ['score: z.int()', 'score: z.itn()'],
    ['z.itn()', 'z.itn('],
  ]) {
    save('world.ts', from, to);
    await dev.prints(/old code plays on[^]*world\.ts:\d+:\d+/);
  }
  await bob.reload();
  await bob.getByText('playing').waitFor();
  await rename(ada, '   ');
  await rename(bob, 'Bobby');
  await ada.getByText(/^bobby/).waitFor();
  await bob.getByText(/^lovelace: [1-9]/).waitFor();
  expect(loads).toBe(0);

  // Once it is mended both tabs reload, and each comes back as the same player.
  const reloads = [ada, bob].map((page) => page.waitForEvent('load'));
  save('world.ts', 'score: z.itn(.default(0)', 'score: z.int().default(0), lives: z.int().default(3)');
  await Promise.all([...reloads, dev.prints(/Reloaded/)]);
  await expect.poll(() => ada.getByLabel('Your name').inputValue(), { timeout: 30_000 }).toBe('lovelace');
  await bob.getByText(/^lovelace: [1-9]/).waitFor();
  expect(await bob.locator('li').count()).toBe(2);
  expect(await (await fetch(`${url}/world.ts`)).text()).toContain('lives');
  expect(pageErrors).toEqual([]);
  expect(dev.output).not.toMatch(/^(warn|error) /m);

  const page = await context.newPage();
  await page.goto(/Console at (\S+)/.exec(dev.output)![1]);
  expect(await page.title()).toBe('Seamline console');
  // Only its script, talking to the mesh, can know this name.
  await page.getByText('host-3').first().waitFor();
});

test('its page builds, and seamline host serves it', async () => {
  await run(game, 'npm', 'run', 'build');
  const host = start(game, 'npx', '--no', 'seamline', 'host', '--page', 'dist', '--port', '0', '--log-format', 'text');
  onTestFinished(() => host.stop());
  const [, url] = await host.prints(/Play at (\S+)/);
  const page = await (await newContext()).newPage();
  await page.goto(url);
  await page
    .getByText(/^Newcomer/)
    .first()
    .waitFor();
  expect(await page.getByRole('status').textContent()).toBe('playing');
});
