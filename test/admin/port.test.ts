import { once } from 'node:events';
import { createWebSocketReceiver } from '@statelyai/inspect';
import { connectMesh, startHost } from 'seamline/host';
import { expect, test } from 'vitest';
import { WebSocket } from 'ws';
import { meadowWorld } from '../support/meadow.ts';
import { tempFolder } from '../support/temp-folder.ts';
import { until } from '../support/until.ts';
import { natsForTest } from '../transport/nats-fixtures.ts';
import { clientForTest, hostForTest } from './fixtures.ts';
import { metricsOf, statusOf } from './http.ts';
import { door, game, world } from './keep.ts';

const socketStatusOf = (url: string, headers = {}) =>
  once(new WebSocket(url, { headers }), 'open').then(
    () => 101,
    ({ message }) => Number(/\d+/.exec(message)),
  );

test("the admin side wants its token, Host and Origin, and is not on the players' port", async () => {
  const host = await hostForTest({ admin: { hostnames: ['admin.example'] } });
  const { url, token } = host.admin!;
  const bearer = { authorization: `Bearer ${token}` };
  const describe = '{"to": "mesh", "name": "sys.describe"}';
  const tries = async (base: string, headers: object) => [
    await statusOf(`${base}/ask`, { method: 'POST', headers }, describe),
    await statusOf(`${base}/metrics`, { headers }),
    await socketStatusOf(`${base}/inspect`, headers),
    await socketStatusOf(`${base}/events/link`, headers),
  ];
  expect(url).toMatch(/^http:\/\/127\.0\.0\.1:/);
  for (const welcome of [
    {},
    { origin: url },
    { host: 'localhost:1234' },
    { host: 'admin.example', origin: 'https://admin.example' },
  ])
    expect(await tries(url, { ...bearer, ...welcome })).toEqual([200, 200, 101, 101]);
  for (const headers of [{}, { authorization: 'Bearer wrong' }])
    expect(await tries(url, headers)).toEqual([401, 401, 401, 401]);
  for (const stranger of [
    { host: 'game.example' },
    { host: '127.0.0.1.example' },
    { origin: host.url },
    { origin: 'null' },
  ])
    expect(await tries(url, { ...bearer, ...stranger })).toEqual([403, 403, 403, 403]);
  expect(await tries(host.url!, bearer)).toEqual([404, 404, 404, 404]);
  expect(await statusOf(`${url}/metrics?token=${token}`)).toBe(401);
  expect(await statusOf(`${url}/%2e%2e/api/host.js`)).toBe(404);

  const large = await fetch(`${url}/ask`, { method: 'POST', headers: bearer, body: ' '.repeat(3e6) });
  expect(await large.json()).toMatchObject({ error: { code: 'LimitReached' } });
  await expect(connectMesh(world, { admin: { url, token: 'wrong' } })).rejects.toThrow('token is missing or wrong');
  await expect(connectMesh(meadowWorld(), { admin: host.admin! })).rejects.toThrow(
    'lacks the kinds ["item", "walker"]',
  );
  await expect(connectMesh(game as never, { admin: host.admin! })).rejects.toThrow('must be a world');
});

test.each([
  [{ bind: '192.0.2.1' }, 'give it a token of your own'],
  [{ token: 'short' }, '16 to 512'],
  [{ port: 3000 }, 'cannot share port 3000'],
  [{ hostnames: ['https://a.example'] }, 'no scheme or port'],
  [{ prot: 1 }, 'no field "prot"'],
])('the admin options %j are refused', async (admin, why) => {
  await expect(startHost(game, { data: tempFolder(), admin: admin as never })).rejects.toThrow(why);
});

test('metrics count what happens, and readiness follows the bus', async () => {
  const nats = await natsForTest();
  const host = await hostForTest({ name: 'alpha', nats: { servers: nats.servers }, admin: true });
  const { url } = host.admin!;
  const scrape = async () => {
    const text = await metricsOf(host.admin!);
    return Object.fromEntries(
      [...text.matchAll(/^seamline_(\S+) (\S+)$/gm)].map(([, name, value]) => [name, Number(value)]),
    );
  };
  expect(await scrape()).toMatchObject({ handover_seconds_count: 0, client_bytes_total: 0, 'ready{host="alpha"}': 1 });

  await clientForTest(host.url!);
  await host.ask('container/north-east', 'sys.spawn', { kind: 'crate', position: [0, 0, -1], velocity: [0, 0, 4] });
  await host.ask('container/north-west', 'sys.spawn', { kind: 'crate', position: [0, 0, 29], velocity: [0, 0, 4] });
  await socketStatusOf(`${host.url}/play`, { origin: 'https://game.example' });
  const names = [
    'tick_seconds_sum',
    'handover_seconds_sum',
    'commit_seconds_sum',
    'journal_bytes_total',
    'bus_bytes_total',
    'client_bytes_total',
  ];
  const figures = await until('the figures', async () => {
    const now = await scrape();
    return [...names, 'portal_refusals_total{reason="LinkNotOpen"}'].every((name) => now[name] > 0) && now;
  });
  expect(figures).toMatchObject({
    handover_seconds_count: 1,
    'clients{host="alpha"}': 1,
    'connections_closed_total{reason="Origin"}': 1,
  });

  const readiness = async () => fetch(`${url}/readyz`).then(async (reply) => `${reply.status} ${await reply.text()}`);
  nats.nodes[0].pause();
  await until('it to be unready', async () => (await readiness()) === '503 Cut off from the bus\n');
  expect(await statusOf(`${url}/healthz`)).toBe(200);
  nats.nodes[0].resume();
  await until('it to be ready', async () => (await readiness()) === '200 Ready\n');
});

test("the package's WebSocket receiver, opened late, gets the live actors that its filter names", async () => {
  const host = await hostForTest({ admin: true });
  await host.ask(door, 'sys.open', { party: 'alice' });
  await until('the door', async () => (await host.ask(door, 'sys.describe', { party: 'alice' })).state === 'Open');
  const heard: any[] = [];
  const { url, token } = host.admin!;
  createWebSocketReceiver({ server: `${url}/inspect?address=portal/&token=${token}` }).subscribe((event) =>
    heard.push(event),
  );
  const first = await until('the link', () => heard[0]);
  expect(first).toMatchObject({
    type: '@xstate.actor',
    name: `${door}#alice`,
    snapshot: { value: { Open: 'Steady' } },
  });
  expect(Object.keys(JSON.parse(first.definition).states)).toContain('Preparing');
  await host.ask(door, 'sys.close', { party: 'alice' });
  await until('it to close', () => heard.at(-1).snapshot?.value === 'Closed');
  expect(heard).toContainEqual(expect.objectContaining({ type: '@xstate.event', event: { type: 'close' } }));
  expect(new Set(heard.map(({ sessionId }) => sessionId))).toEqual(new Set([first.sessionId]));
});

test("a listener that throws is reported, and the host's other listeners hear on", async () => {
  const problems: string[] = [];
  const host = await hostForTest({ onProblem: ({ message }) => problems.push(message) });
  const states: string[] = [];
  await host.subscribe('link', () => {
    throw new Error('oops');
  });
  await host.subscribe('link', ({ link }) => states.push(link.state));
  await host.ask(door, 'sys.open', { party: 'alice' });
  await until('the door to open', () => states.includes('Open'));
  expect(states[0]).toBe('Preparing');
  expect(problems).toEqual(['A link event could not be handled: oops']);
});
