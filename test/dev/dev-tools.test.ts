import { cpSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { connect, devTools } from 'seamline/client';
import { connectMesh } from 'seamline/host';
import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from 'vitest';
import { statusOf } from '../admin/http.ts';
import { startDev, startHostProcess } from '../support/processes.ts';
import { tempFolder } from '../support/temp-folder.ts';
import { until } from '../support/until.ts';
import game from './plain/server.mjs';

const folder = 'test/dev/plain';
const realFetch = fetch;

/** Stands in for the page that `url` serves: its document, and the origin of its requests. */
async function openPage(url) {
  const html = await (await realFetch(url)).text();
  vi.stubGlobal('document', { querySelector: () => /<meta name="seamline-dev"/.exec(html) });
  vi.stubGlobal('fetch', (path, init) =>
    path.startsWith('/') ? realFetch(url + path, { ...init, headers: { origin: url } }) : realFetch(path, init),
  );
  const client = await connect(game.world, { url: `${url}/play` });
  onTestFinished(() => {
    vi.unstubAllGlobals();
    return client.logout();
  });
  return { client, tools: devTools(client) };
}

describe('under seamline dev', () => {
  let data, dev, mesh;

  beforeAll(async () => {
    data = mkdtempSync(join(tmpdir(), 'seamline-test-'));
    dev = await startDev(folder, { data });
    const [, url, token] = await dev.printed(/Console at (\S+)\/#token=(\S+)/);
    mesh = await connectMesh(game.world, { admin: { url, token } });
  });

  afterAll(async () => {
    await mesh?.close();
    await dev?.stop();
    rmSync(data, { recursive: true, force: true });
  });

  test('a crowd gathers around the player and splits the land, and leaves nothing behind', async () => {
    const { client, tools } = await openPage(dev.url);
    await mesh.ask(`entity/${client.me.id}`, 'sys.teleport', { container: 'field', position: [40, 0, 40] });
    await expect(tools.callCrowd({ bots: 201 })).rejects.toThrow('bots must be a whole number from 1 to 200');
    await tools.callCrowd({ bots: 4, radius: 5 });
    await expect(tools.callCrowd()).rejects.toThrow('There is a crowd already.');

    const bots = await until('the bots to run their script', () => {
      const found = client.all('player').filter(({ state }) => state.isBot);
      return found.length === 4 && found;
    });
    for (const { latestPosition } of bots)
      expect(Math.hypot(latestPosition[0] - 140, latestPosition[2] - 40)).toBeLessThan(5.1);
    await until('two cuts', async () => (await tools.mesh()).regions.length === 9);
    const view = await until('the pieces to be spread', async () => {
      const now = await tools.mesh();
      const mine = now.regions.find(({ id }) => id === 'field#33');
      return (
        now.host && mine.host === now.host && new Set(now.regions.flatMap(({ host }) => host ?? [])).size > 1 && now
      );
    });
    expect(view.crowd).toBe(4);
    expect(view.regions.map(({ size }) => size[0])).toEqual([128, 64, 64, 64, 64, 32, 32, 32, 32]);

    const { identity } = await mesh.ask(`entity/${bots[0].id}`, 'sys.describe');
    await tools.dismissCrowd();
    await expect(mesh.ask(`session/${identity}`, 'sys.erase')).rejects.toMatchObject({ code: 'NotFound' });
    await until('the bots to go', () => client.all('player').length === 1);
    await expect.poll(tools.mesh, { timeout: 30_000 }).toMatchObject({ crowd: null, regions: [{ id: 'field' }] });
  });

  test("another site's page can kill no host", async () => {
    const kill = `${dev.url}/__seamline/killHost?name=host-1`;
    const { port } = new URL(dev.url);
    expect(await statusOf(kill)).toBe(403);
    for (const origin of ['https://example.test', 'http://127.0.0.1:1', 'null'])
      expect(await statusOf(kill, { method: 'POST', headers: { origin } })).toBe(403);
    const rebound = { host: `example.test:${port}`, origin: `http://example.test:${port}` };
    expect(await statusOf(kill, { method: 'POST', headers: rebound })).toBe(403);
    const { tools } = await openPage(dev.url);
    expect((await tools.mesh()).hosts.filter(({ isUp }) => isUp)).toHaveLength(3);
  });

  test('the player plays on when their host is killed, and the host comes back', async () => {
    const { client, tools } = await openPage(dev.url);
    await expect(tools.killHost('host-9')).rejects.toThrow('There is no host "host-9".');
    const name = await until('a host', async () => (await tools.mesh()).host);
    await tools.killHost(name);
    expect((await tools.mesh()).hosts).toContainEqual({ name, isUp: false });
    await client.command('admit');
    await until('the host to come back', async () => (await tools.mesh()).hosts.every(({ isUp }) => isUp));
    const { hosts } = await mesh.ask('mesh', 'sys.describe');
    expect(hosts.map((host) => host.name).sort()).toEqual(['host-1', 'host-2', 'host-3']);
  });
});

test('seamline host has no dev tools', async () => {
  const page = tempFolder();
  cpSync(join(folder, 'index.html'), join(page, 'index.html'));
  const host = await startHostProcess(folder, ['--data', tempFolder(), '--page', page]);
  onTestFinished(() => host.stop());
  const url = new URL(host.url.replace('ws', 'http')).origin;
  const { tools } = await openPage(url);
  expect(tools).toBeNull();
  for (const action of ['mesh', 'killHost', 'callCrowd', 'dismissCrowd'])
    expect(await statusOf(`${url}/__seamline/${action}`, { method: 'POST', headers: { origin: url } })).toBe(404);
});
