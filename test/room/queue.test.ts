import { expect, onTestFinished, test, vi } from 'vitest';
import { Authenticator } from '../../actors/gateway/authenticator.ts';
import { limits } from '../../runtime/base/limits.ts';
import { millsOf } from './fixtures.ts';

/** Each gateway has one seat, and a player in it. */
async function fullHouse(hosts = 1) {
  const mesh = await millsOf({ hosts, maxClients: 1 });
  const players = mesh.hosts.map((host) => mesh.visit(`player of ${host}`, { url: [host, '*'] }));
  await mesh.run(1);
  onTestFinished(() => {
    for (const message of mesh.takeProblems()) expect(message).toMatch(/limit of 1 clients|No login waits/);
  });
  const queue = async (name, options?) => {
    const visitor = mesh.visit(name, options);
    await mesh.run(0.3);
    return visitor;
  };
  return { mesh, players, queue };
}

test('at maxClients logins wait in order, past their timeout, and move up as others leave', async () => {
  const { mesh, players, queue } = await fullHouse();
  const quitter = new AbortController();
  const ann = await queue('ann', { timeoutSeconds: 1 });
  await queue('bob', { signal: quitter.signal });
  const cat = await queue('cat');
  await mesh.run(40);
  quitter.abort();
  await mesh.run(2);
  players[0].client.close();
  await mesh.run(3);
  expect([ann.positions, ann.client.status, cat.positions, cat.client]).toEqual([[1], 'playing', [3, 2, 1], undefined]);
  ann.client.close();
  await mesh.run(12);
  expect([cat.client.status, cat.lines.length]).toEqual(['playing', 1]);
  expect(mesh.takeProblems()).toEqual([
    expect.stringMatching(/limit of 1 clients/),
    expect.stringMatching(/^No login/),
  ]);
});

test('a cut socket, a dead gateway and a reloaded page do not put a player in the queue', async () => {
  const { mesh, players, queue } = await fullHouse(2);
  const waiter = await queue('ann', { url: 'host-1' });
  players[0].lines[0].cut();
  await mesh.run(2);
  mesh.killHost('host-2');
  await mesh.run(6);
  for (const { client } of players) expect(await mesh.settle(client.command('count'))).toBe(1);
  players[0].client.close();
  const reloaded = await queue(players[0].identity);
  await mesh.run(1);
  expect([...players, reloaded].map(({ positions }) => positions)).toEqual([[], [], []]);
  expect([reloaded.client.me.state.count, waiter.client]).toEqual([1, undefined]);
});

test('a place outlasts a cut socket and a dead gateway', async () => {
  const { mesh, queue } = await fullHouse(2);
  const ann = await queue('ann', { url: ['host-2', 'host-1'] });
  const bob = await queue('bob', { url: 'host-1' });
  const cat = await queue('cat', { url: 'host-1' });
  await mesh.run(65);
  bob.lines[0].cut();
  mesh.killHost('host-2');
  await mesh.run(6);
  expect([ann, bob, cat].map(({ positions }) => positions.at(-1))).toEqual([1, 2, 3]);
  expect((await mesh.status()).hosts).toMatchObject([{ queued: 3, clients: 2 }]);
});

test('neither a claim to be coming back nor a made-up ticket gets ahead', async () => {
  const { mesh, queue } = await fullHouse();
  await queue('ann');
  const hello = { resume: true, began: 1 };
  const first = mesh.greet({ ...hello, client: 'x', ticket: '1:99999999999999:x' });
  await mesh.run(0.3);
  const second = mesh.greet({ ...hello, client: 'y', ticket: first[0].ticket.replace(/^[^:]+/, '1') });
  await mesh.run(0.3);
  expect([first[0], second[0]]).toMatchObject([2, 3].map((position) => ({ type: 'queued', position })));
});

test('a login goes on to a gateway that has a seat', async () => {
  const { mesh, queue } = await fullHouse();
  const ann = await queue('ann', { url: ['host-1', 'host-2'] });
  await mesh.run(5);
  await mesh.addHost();
  await mesh.run(3);
  expect([ann.client.status, ann.lines.at(-1).host]).toEqual(['playing', 'host-2']);
});

test('a guest that has to dial again in the queue stays the same guest', async () => {
  const { mesh, players, queue } = await fullHouse();
  const guest = await queue('', { token: undefined });
  guest.lines[0].cut();
  const identify = vi.spyOn(Authenticator.prototype, 'identify');
  onTestFinished(() => identify.mockRestore());
  players[0].client.close();
  await mesh.run(0.2);
  guest.lines[0].reap();
  await mesh.run(2);
  expect(identify.mock.calls.map(([, token]) => token.split('.')[0])).toEqual([guest.client.token.split('.')[0]]);
});

test('the timeout runs again once the queue is gone', async () => {
  const { mesh, queue } = await fullHouse();
  const ann = await queue('ann', { timeoutSeconds: 2 });
  await mesh.run(5);
  mesh.killHost('host-1');
  await mesh.virtual.step(25);
  expect(ann.error).toMatchObject({ code: 'Timeout' });
});

test('the queue holds its limit, turns the next away, and still lets a player back', async () => {
  const { mesh, players } = await fullHouse();
  const all = Array.from({ length: limits.queuedLogins + 1 }, (_, index) => mesh.greet({ client: `c${index}` }));
  await mesh.run(0.3);
  expect(all.slice(-2).map(([notice]) => notice)).toMatchObject([
    { position: limits.queuedLogins },
    { reason: 'Busy', message: expect.stringContaining('so is the queue of 10000') },
  ]);
  players[0].lines[0].cut();
  expect(await mesh.settle(players[0].client.command('count'))).toBe(1);
});

test('onQueue must be a function', async () => {
  const mesh = await millsOf({ hosts: 1 });
  await expect(mesh.connect({ onQueue: 3 })).rejects.toThrow('onQueue must be a function, but it is 3.');
});
