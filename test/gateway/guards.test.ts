import { once } from 'node:events';
import { startHost } from 'seamline/host';
import { describe, expect, onTestFinished, test } from 'vitest';
import { WebSocket } from 'ws';
import { issueGuestToken } from '../../actors/gateway/guest-token.ts';
import { meadow, west } from '../support/meadow.ts';
import { meshOf } from '../support/mesh.ts';
import { hello, message as encode } from '../support/raw-client.ts';
import { tempFolder } from '../support/temp-folder.ts';
import { dialRaw } from './raw-socket.ts';

/** A raw socket that has had time to log in. `last` waits for the gateway's answer, and gives its latest notice. */
async function raw(mesh, greeting: Uint8Array | null = hello()) {
  const { notices, send } = dialRaw(mesh, greeting);
  await mesh.step(3);
  return { notices, send, last: () => mesh.step(2).then(() => notices.at(-1)) };
}

test.each([
  [Buffer.from('[not JSON'), /not JSON/],
  [Buffer.from('["input",0,{"x":1}]'), /Only a hello is JSON/],
  [Buffer.from('{"type":"input"}'), /not one MessagePack value/],
  [Buffer.from('80', 'hex'), /must be an array/],
  [Buffer.from('9109', 'hex'), /9 is not a type/],
  [Buffer.from('930000ddffffffff', 'hex'), /cut off/],
  [Buffer.from('930000d47200', 'hex'), /type 0xd4/],
  [Buffer.from('930000810101', 'hex'), /key that is not text/],
  [Buffer.from(`930000${'91'.repeat(20_000)}00`, 'hex'), /nested over 32 deep/],
  [encode('input', 0, { x: Infinity }), /input\.x is Infinity/],
  [encode('input', -1, {}), /tick must be a whole number/],
  [encode('command', 1, 0, 0, 'note', JSON.parse('{"__proto__":{}}')), /cannot be stored under that key/],
  [hello(), /only the first/],
])('a malformed message closes the connection with the cause (%#)', async (bytes, message) => {
  const mesh = await meshOf(meadow(), { hosts: 1 });
  const socket = await raw(mesh);
  socket.send(bytes);
  expect(await socket.last()).toEqual({ type: 'bye', reason: 'BadMessage', message: expect.stringMatching(message) });
});

test('input and commands that do not fit are refused, and the player plays on', async () => {
  const mesh = await meshOf(meadow(), { hosts: 1 });
  const socket = await raw(mesh);
  socket.send(encode('input', 0, { x: 999 }));
  expect(await socket.last()).toEqual({ type: 'badInput', message: expect.stringMatching(/input\.x: /) });
  socket.send(encode('command', 1, 0, 0, 'note', 7));
  expect((await socket.last()).outcomes).toEqual([
    [1, { error: { code: 'BadValue', message: expect.stringMatching(/note's payload/) } }],
  ]);
  socket.send(encode('command', 2, 1, 0, 'note', 'fine'));
  expect((await socket.last()).outcomes).toEqual([[2, { value: 1 }]]);
});

test('a client reaches only its own pawn’s commands: no message, no built-in, and nobody else', async () => {
  const mesh = await meshOf(meadow(), { hosts: 1 });
  const other = await mesh.connect();
  const socket = await raw(mesh);
  const before = await mesh.census();
  ['coin', 'sys.teleport', 'constructor', `entity/${other.me.id}`].forEach((name, index) =>
    socket.send(encode('command', index + 1, 0, 0, name)),
  );
  await mesh.step(2);
  const errors = socket.notices.flatMap(({ outcomes = [] }) => outcomes).map(([, { error }]) => error.code);
  expect(errors).toEqual(['UnknownName', 'UnknownName', 'UnknownName', 'UnknownName']);
  expect(await mesh.census()).toEqual(before);
});

test('a flood of input moves a pawn no faster, and ends in a close', async () => {
  const mesh = await meshOf(meadow(), { hosts: 1 });
  const socket = await raw(mesh);
  for (let count = 0; count < 200; count++) socket.send(encode('input', 0, { x: 1, z: count / 1e6 }));
  await mesh.run(1);
  expect((await mesh.ask(west, 'sys.entities'))[0].position[0]).toBeCloseTo(-4, 6);
  for (let count = 0; count < 300; count++) socket.send(encode('input', 0, { x: 1 }));
  expect(await socket.last()).toMatchObject({
    reason: 'RateLimited',
    message: expect.stringContaining('140 messages'),
  });
});

test('a socket that says nothing is closed after 5 s, and takes no seat', async () => {
  const mesh = await meshOf(meadow(), { hosts: 1, maxClients: 1 });
  const silent = await raw(mesh, null);
  expect((await (await raw(mesh)).last()).type).toBe('welcome');
  await mesh.run(4);
  expect(silent.notices).toEqual([]);
  await mesh.run(1);
  expect(silent.notices).toMatchObject([{ message: 'No hello came within 5 s.' }]);
});

test('a socket past the limit is closed at once', async () => {
  const mesh = await meshOf(meadow(), { hosts: 1, maxClients: 1 });
  for (let count = 0; count < 20_002; count++)
    mesh.virtual.platform().dial('*', { opened() {}, message() {}, closed() {} });
  expect(await (await raw(mesh)).last()).toMatchObject({
    reason: 'Busy',
    message: expect.stringContaining('limit of 20002 sockets'),
  });
});

test('an expired token, another mesh’s token and another protocol are each refused', async () => {
  const [mesh, other] = [await meshOf(meadow(), { hosts: 1 }), await meshOf(meadow(), { hosts: 1, seed: 2 })];
  const { signingKeys } = mesh.virtual.serving[0].node.context.placement;
  const expired = issueGuestToken(signingKeys, 'ann', (mesh.now() - 366 * 86_400) * 1000);
  const refusal = async (fields) => (await (await raw(mesh, hello(fields))).last()).message;
  expect(await refusal({ token: expired })).toMatch(/expired/);
  expect(await refusal({ token: other.virtual.tokenFor('ann') })).toMatch(/not issued by this world/);
  expect(await refusal({ protocol: 99 })).toMatch(/speaks protocol 99/);
  expect(await mesh.census()).toEqual([]);
});

describe('over real sockets', () => {
  async function serving(options = {}) {
    const problems: string[] = [];
    const host = await startHost(meadow(), {
      port: 0,
      data: tempFolder(),
      onProblem: ({ message }) => problems.push(message),
      ...options,
    });
    onTestFinished(() => host.stop());
    const dial = (origin?: string, path = '/play') => new WebSocket(host.url + path, { origin });
    const outcome = (socket) =>
      once(socket, 'open').then(
        () => 'open',
        ({ message }) => message,
      );
    return { host, problems, dial, outcome };
  }

  test('a page may connect from the gateway’s own origin or a listed one, and from no other', async () => {
    const { host, problems, dial, outcome } = await serving({ origins: ['https://game.example'] });
    const origins = [undefined, host.url!, 'https://game.example', 'https://game.example.evil.example', 'null'];
    const forbidden = 'Unexpected server response: 403';
    expect(await Promise.all(origins.map((origin) => outcome(dial(origin))))).toEqual([
      'open',
      'open',
      'open',
      forbidden,
      forbidden,
    ]);
    expect(problems).toContain('A page at "null" was refused. If it is yours, add it to origins.');
    expect(await outcome(dial(undefined, '/admin'))).toBe('Unexpected server response: 404');
  });

  test('a frame over 64 KiB is refused unread', async () => {
    const socket = (await serving()).dial();
    await once(socket, 'open');
    socket.send('x'.repeat(65_537));
    expect((await once(socket, 'close'))[0]).toBe(1009);
  });
});
