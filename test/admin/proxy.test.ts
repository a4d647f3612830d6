import { createServer, request } from 'node:http';
import { connect } from 'node:net';
import { connectMesh } from 'seamline/host';
import { expect, onTestFinished, test } from 'vitest';
import { listen } from '../../api/host/listen.ts';
import { openHttpLine } from '../../transport/admin/http-line.ts';
import { launchChromium } from '../support/chromium.ts';
import { until } from '../support/until.ts';
import { hostForTest, terminal } from './fixtures.ts';
import { game } from './keep.ts';

const prefix = '/games/one';

/** Serves a host's admin port under `prefix` alone. `paths` has all that it was asked for. */
async function proxiedAdmin() {
  const { admin } = await hostForTest({ admin: true });
  const port = Number(new URL(admin!.url).port);
  const paths: string[] = [];
  const route = ({ url }: any) => paths.push(url) && url.startsWith(`${prefix}/`) && url.slice(prefix.length);
  const proxy = createServer((asked, answer) => {
    const path = route(asked);
    if (!path) return void answer.writeHead(404).end();
    const options = { host: '127.0.0.1', port, path, method: asked.method, headers: asked.headers };
    asked.pipe(request(options, (reply) => reply.pipe(answer.writeHead(reply.statusCode!, reply.headers))));
  }).on('upgrade', (asked, down) => {
    const path = route(asked);
    if (!path) return void down.destroy();
    const up = connect(port, '127.0.0.1').on('error', () => {});
    const headers = Object.entries(asked.headers).map((pair) => `${pair.join(': ')}\r\n`);
    up.write(`GET ${path} HTTP/1.1\r\n${headers.join('')}\r\n`);
    down
      .on('error', () => {})
      .pipe(up)
      .pipe(down);
  });
  onTestFinished(() => proxy.close().closeAllConnections());
  return { url: `${await listen(proxy, 0, '127.0.0.1')}${prefix}`, token: admin!.token, paths };
}

test.each(['', '/', '/#token=x'])("a script's asks and events keep a proxy's path, ending in %j", async (end) => {
  const { url, token, paths } = await proxiedAdmin();
  await (await connectMesh(game.world, { admin: { url: url + end, token } })).close();
  const line = openHttpLine(url + end, token);
  await line.listen('handover', () => {});
  await line.close();
  expect(paths).toEqual([`${prefix}/ask`, `${prefix}/events/handover`]);
});

test("--admin-url keeps a proxy's path", async () => {
  const { url, token } = await proxiedAdmin();
  const { out } = await terminal().run('status', '--json', '--admin-url', url, '--admin-token', token);
  expect(JSON.parse(out).hosts).toHaveLength(1);
});

test("the console keeps a proxy's path for its files, asks and sockets", async () => {
  const { url, token, paths } = await proxiedAdmin();
  const browser = await launchChromium(['--disable-gpu']);
  onTestFinished(() => browser.close());
  const page = await browser.newPage();
  await page.goto(`${url}/#token=${token}`);
  await until('the console to ask and to listen', () =>
    [/\/ask/, /\/(events|inspect)/].every((end) => paths.some((path) => end.test(path))),
  );
  await page.close();
  expect(paths.filter((path) => !path.startsWith(`${prefix}/`))).toEqual([]);
});
