import { connect } from 'seamline/client';
import { startHost } from 'seamline/host';
import { afterAll, beforeAll, expect, test, vi } from 'vitest';
import { crateSpots } from '../../examples/town/layout.ts';
import { recipientFor } from '../../examples/town/recipient.ts';
import game from '../../examples/town/server.ts';
import { startNats } from '../support/nats.ts';
import { SeamlineProcess, startHostProcess } from '../support/processes.ts';
import { until as untilWithin } from '../support/until.ts';
import { censusOf, coinsOf, idsOf } from './census.ts';

// Seven processes and six clients share the machine with other tests.
const patient = { timeout: 120_000, interval: 100 };
const until = (what, probe) => untilWithin(what, probe, patient.timeout);
vi.setConfig({ testTimeout: 360_000, hookTimeout: 360_000 });

const names = ['a', 'b', 'c'];
const clients = [];
let nats, mesh;
let hosts = [];

async function join(host) {
  const client = await connect(game.world, { url: host.url, predict: false, timeoutSeconds: 120 });
  clients.push(client);
  await until('the whole town to be in view', () => client.all('plot').length === 16 && petOf(client));
  return client;
}

const petOf = (client) => client.all('pet').find(({ state }) => state.owner === client.me.id);
const ask = (to, name, payload?) => mesh.ask(to, name, payload, { timeoutSeconds: 120 });
const hostOf = async (id) => (await ask(`entity/${id}`, 'sys.describe')).host;

beforeAll(async () => {
  nats = await startNats({ nodes: 3 });
  const servers = nats.servers.join();
  hosts = await Promise.all(
    names.map((name) => startHostProcess('examples/town', ['--nats', servers, '--name', name])),
  );
  mesh = await startHost(game, { nats: servers, name: 'test', roles: ['gateway'], port: 0 });
  await until('the town to be spread over the three hosts', async () => {
    const cells = (await ask('mesh', 'sys.describe')).containers.filter(({ id }) => id.startsWith('town-'));
    return cells.every(({ state }) => state === 'Running') && new Set(cells.map(({ host }) => host)).size === 3;
  });
});

afterAll(async () => {
  for (const client of clients) client.close();
  await mesh?.stop();
  await Promise.all(hosts.map((host) => host.stop('SIGKILL')));
  await nats?.stop();
});

/** Counts the handovers that a client sees between containers that different hosts run at that moment. */
function countCrossings(client) {
  const counts = { player: 0, npc: 0 };
  const containers = new Map();
  client.onFrame(() => {
    const owners = new Map(client.all('plot').map(({ location, state }) => [location.containerId, state.host]));
    for (const { id, kind, location } of [...client.all('player'), ...client.all('npc')]) {
      const [from, to] = [owners.get(containers.get(id)), owners.get(location.containerId)];
      if (from && to && from !== to) counts[kind]++;
      containers.set(id, location.containerId);
    }
  });
  return counts;
}

test('1,000 crossings between processes lose and double nothing, and no client sees a despawn', async () => {
  const players = await Promise.all([...hosts, ...hosts].map(join));
  const everyone = (client) => ['player', 'npc', 'pet', 'crate', 'cart', 'plot'].flatMap((kind) => client.all(kind));
  const population = 320 + 16 + crateSpots.length + 1 + 2 * players.length;
  await until('each client to see everyone', () => players.every((client) => everyone(client).length === population));
  const ids = idsOf(everyone(players[0]));
  const coins = 3 * 320 + 10 * players.length;

  const despawns = [];
  const crossings = countCrossings(players[0]);
  for (const [index, client] of players.entries()) {
    for (const kind of ['player', 'npc', 'pet', 'cart']) client.onLeave(kind, ({ id }) => despawns.push(id));
    // Each circles a corner where four containers meet, away from the doors.
    await ask(`entity/${client.me.id}`, 'sys.teleport', { position: [20 * (index % 3) - 22.3, 0, -20] });
    client.input({ forward: 1, turn: 1 });
  }
  const setPace = (metresPerSecond) =>
    Promise.all(players[0].all('npc').map(({ id }) => ask(`entity/${id}`, 'setPace', { metresPerSecond })));
  // At a stroll it would take over a minute.
  await setPace(12);
  let given = 0;
  await until('1,000 crossings, 30 of them by pawns, and 50 gifts', async () => {
    for (const client of players) {
      const to = recipientFor(client)?.id;
      if (to && (await client.command('give', { to })) === 'given') given++;
    }
    return crossings.player + crossings.npc >= 1000 && crossings.player >= 30 && given >= 50;
  });
  for (const client of players) client.input({});
  await setPace(0);

  const tally = (entities) => ({ ids: idsOf(entities), coins: coinsOf(entities) });
  await expect.poll(async () => tally(await censusOf(mesh)), patient).toEqual({ ids, coins });
  for (const client of players) await expect.poll(() => tally(everyone(client)), patient).toEqual({ ids, coins });
  expect(despawns).toEqual([]);

  // The same checks notice an entity that really goes.
  const victim = players[0].all('npc').find(({ state }) => state.coins > 0).id;
  await ask(`entity/${victim}`, 'sys.despawn');
  await expect.poll(() => despawns, patient).toEqual(players.map(() => victim));
  expect(idsOf(await censusOf(mesh))).toEqual(ids.filter((id) => id !== victim));
  await Promise.all(players.map((client) => client.logout()));
  for (const host of hosts) expect(host.output).not.toMatch(/"level":"error"/);
});

test('a player and their pet go through the vault door to another process, and back', async () => {
  const client = await join(hosts[0]);
  const [{ me }, pet] = [client, petOf(client)];
  const scopeKey = `vault/${client.identity}`;
  await ask(`entity/${me.id}`, 'sys.teleport', { position: [10, 0, 6] });
  const isOpen = () => client.windows.some((window) => window.scopeKey === scopeKey && window.state === 'Open');
  await until(
    'the vault to open',
    () => isOpen() && [me, pet].every(({ location }) => location.containerId === 'town-2-2'),
  );

  // Both are pinned by an operator's move, or balancing could bring the door's container over to the vault's host.
  const [near, far] = names;
  await ask('mesh', 'sys.move', { container: 'town-2-2', host: near });
  await expect.poll(() => hostOf(me.id), patient).toBe(near);
  const hall = async () => (await ask(`scope/${scopeKey}`, 'sys.describe')).containers[0];
  await ask('mesh', 'sys.move', { container: (await hall()).id, host: far });
  await expect.poll(hall, patient).toMatchObject({ host: far, state: 'Running' });
  await until('the vault to be open after the moves', isOpen);

  const seen = [];
  client.onCrossed(({ id }, { to }) => seen.push(`${id} to "${to}"`));
  for (const kind of ['player', 'pet']) client.onLeave(kind, ({ id }) => seen.push(`${id} left`));
  for (const [forward, to, host] of [
    [1, scopeKey, far],
    [-1, '', near],
  ]) {
    client.input({ forward });
    await until(`the player to reach "${to}"`, () => me.scopeKey === to && pet.scopeKey === to);
    client.input({});
    expect([await hostOf(me.id), await hostOf(pet.id)]).toEqual([host, host]);
    expect(seen.splice(0).sort()).toEqual([`${pet.id} to "${to}"`, `${me.id} to "${to}"`]);
  }
  await client.logout();
});

test('the bot script plays the town', async () => {
  const flags = [
    '--script',
    'examples/town/bot.ts',
    '--url',
    hosts.map(({ url }) => url).join(),
    '--bots',
    '4',
    '--seconds',
    '5',
    '--json',
  ];
  const run = new SeamlineProcess(['loadtest', 'examples/town', ...flags]);
  expect(await run.exited, run.output).toBe(0);
  const report = JSON.parse(/^{.*}$/m.exec(run.output)[0]);
  expect(report).toMatchObject({ playing: 4, failures: 0 });
  expect(report.commands).toBeGreaterThan(0);
});
