import { defineEntity, defineWorld, grid } from 'seamline';
import { expect, test } from 'vitest';
import { z } from 'zod';
import { connectOn } from '../../client/connect.ts';
import { sleep } from '../../transport/clock/clock.ts';
import { KillableProcess } from '../../transport/process/killable-process.ts';
import { onStore } from '../support/faults.ts';
import { meadow } from '../support/meadow.ts';
import { meshOf } from '../support/mesh.ts';

function lobby(hooks: string[], settings = {}) {
  return defineWorld({
    entities: { player: defineEntity({ events: { gift: z.string() } }) },
    pawn: 'player',
    events: { arrived: z.string() },
    containers: grid({ id: 'room', cells: [2, 2], size: [20, 9, 20] }),
    ...settings,
  }).implement({
    firstJoin: () => ({ container: 'room-0-0' }),
    entities: {
      player: {
        login(self) {
          hooks.push('login');
          self.emit('gift', 'a hat', 'owner');
          self.announce('arrived', self.identity!);
        },
        logout: () => void hooks.push('logout'),
      },
    },
  });
}

test.each([false, true])('what login says is heard once, after connect (a neighbour is late: %s)', async (isLate) => {
  const mesh = await meshOf(lobby([]));
  await mesh.move('room-0-0', 'host-1');
  await mesh.move('room-1-1', 'host-2');
  if (isLate) mesh.pauseHost('host-2');
  const client = await mesh.connect({ identity: 'ann', host: 'host-1' });
  mesh.resumeHost('host-2');
  const heard: string[] = [];
  client.me.on('gift', (gift) => heard.push(gift));
  client.on('arrived', (name) => heard.push(name));
  await mesh.run(1);
  expect(heard.sort()).toEqual(['a hat', 'ann']);
});

/** Begins a login, and gives what has become of it so far. */
function begin(mesh, game, options, platform = {}) {
  const login: any = { outcome: 'pending' };
  connectOn({ ...mesh.virtual.platform(), ...platform }, game.world, { url: 'host-1', ...options }).then(
    (client) => {
      login.outcome = 'playing';
      void client.closed.then(({ reason }) => (login.outcome = reason));
    },
    (error) => (login.outcome = error.cause ?? error),
  );
  return login;
}

test.each([
  ['one gateway', 'host-1'],
  ['two gateways', 'host-2'],
])('of two logins through %s, the one that began last plays, however slow the first is', async (_, url) => {
  let admit!: () => void;
  const slow = new Promise<void>((resolve) => (admit = resolve));
  const authenticate = async (token) => {
    if (token === 'slow') await slow;
    return { identity: 'ann' };
  };
  const game = meadow({}, { authenticate });
  const mesh = await meshOf(game);
  const first = begin(mesh, game, { token: 'slow' });
  await mesh.step(1);
  const second = begin(mesh, game, { token: 'quick', url });
  await mesh.run(1);
  admit();
  await mesh.run(2);
  expect([first.outcome, second.outcome]).toEqual(['Replaced', 'playing']);
});

test('of two logins from one page the second plays, though the first has to dial again', async () => {
  const game = meadow();
  const mesh = await meshOf(game);
  const token = mesh.virtual.tokenFor('ann');
  const first = begin(mesh, game, { token, url: ['nowhere', 'host-1'] }, { turn: ['page', 1] });
  const second = begin(mesh, game, { token }, { turn: ['page', 2] });
  await mesh.run(2);
  expect([first.outcome, second.outcome]).toEqual(['Replaced', 'playing']);
});

test('a client waits for a slow login, but leaves a gateway that freezes during one', async () => {
  let calls = 0;
  const authenticate = () => (calls++ === 0 ? new Promise(() => {}) : { identity: 'ann' });
  const game = meadow({}, { authenticate });
  const mesh = await meshOf(game, { hosts: 3 });
  const login = begin(mesh, game, { token: 'ann', url: ['host-3', 'host-1'], timeoutSeconds: 60 });
  await mesh.run(12);
  expect([login.outcome, calls]).toEqual(['pending', 1]);
  mesh.pauseHost('host-3');
  await mesh.run(5);
  expect(login.outcome).toBe('playing');
});

test.each(['host-1', 'host-2'])(
  'a client is not replaced by its own earlier try, now that it plays on %s',
  async (next) => {
    let finish;
    const authenticate = () => (finish ? { identity: 'ann' } : new Promise((resolve) => (finish = resolve)));
    const game = meadow({}, { authenticate });
    const mesh = await meshOf(game);
    const lines: any[] = [];
    const platform = mesh.virtual.platform({ dialled: (line) => lines.push(line) });
    const connecting = connectOn(platform, game.world, { token: 'ann', url: ['host-1', next], predict: false });
    await mesh.run(0.5);
    lines[0].cut();
    const client = await mesh.settle(connecting);
    finish({ identity: 'ann' });
    await mesh.run(5);
    expect([client.status, await mesh.settle(client.command('note', 'still here'))]).toEqual(['playing', 1]);
  },
);

test('a login that is given up as its session loads does not replace the client that is playing', async () => {
  const wrap = onStore((store, { clock }) => ({ last: (name) => sleep(clock, 300).then(() => store.last(name)) }));
  const game = meadow({}, { authenticate: () => ({ identity: 'ann' }) });
  const mesh = await meshOf(game, { wrap });
  const client = await mesh.connect({ token: 'ann', host: 'host-2' });
  const givenUp = new AbortController();
  begin(mesh, game, { token: 'ann', url: 'host-1', signal: givenUp.signal });
  await mesh.run(0.1);
  givenUp.abort();
  await mesh.run(5);
  expect([client.status, await mesh.settle(client.command('note', 'still here'))]).toEqual(['playing', 1]);
});

test('a signal calls a login off, before it or during it, and closes a client that is playing', async () => {
  const hooks: string[] = [];
  const game = lobby(hooks);
  const mesh = await meshOf(game);
  const [during, after] = [new AbortController(), new AbortController()];
  const signals = [AbortSignal.abort('before'), during.signal, after.signal];
  const logins = signals.map((signal) => begin(mesh, game, { signal }));
  during.abort('during');
  await mesh.run(1);
  expect([logins.map(({ outcome }) => outcome), hooks]).toEqual([['before', 'during', 'playing'], ['login']]);
  after.abort();
  await mesh.step(1);
  expect(logins[2].outcome).toBe('Closed');
  await expect(mesh.connect({ signal: after })).rejects.toThrow('signal must be an AbortSignal');
});

test('a frozen app is logged out once, and logged in again when it wakes', async () => {
  const hooks: string[] = [];
  const mesh = await meshOf(lobby(hooks, { reconnectSeconds: 1 }));
  const process = new KillableProcess(mesh.virtual.clock);
  const { client, lines } = await mesh.wire({ process });
  await mesh.run(5);
  for (const part of [process, lines[0]]) part.pause();
  await mesh.run(25);
  expect(hooks).toEqual(['login', 'logout']);
  for (const part of [process, lines[0]]) part.resume();
  await mesh.run(3);
  expect([hooks, client.status, client.all('player').length]).toEqual([['login', 'logout', 'login'], 'playing', 1]);
});
