import { once } from 'node:events';
import { createServer } from 'node:http';
import { connect } from 'seamline/client';
import { startHost } from 'seamline/host';
import { expect, onTestFinished, test, vi } from 'vitest';
import { WebSocket } from 'ws';
import { serveWebSockets } from '../../transport/socket/websocket-server.ts';
import { guildhall } from '../game/guildhall.ts';
import { tempFolder } from '../support/temp-folder.ts';
import { until } from '../support/until.ts';

/** A server that echoes each message, and throws on "boom". */
async function echoing(settings = {}) {
  const server = createServer();
  const [closed, problems]: string[][] = [[], []];
  const stop = serveWebSockets(server, {
    path: '/',
    origins: [],
    trustProxy: ['127.0.0.1'],
    connectionsPerAddress: 100,
    guestsPerAddress: 100,
    closed: (reason) => closed.push(reason),
    report: ({ message }) => problems.push(message),
    accept: (socket) =>
      socket.listen({
        message(bytes) {
          const text = String(bytes);
          if (text === 'boom') throw new Error('a bug');
          if (text !== 'guest') return socket.send(Buffer.from(text));
          void Promise.resolve(socket.admitGuest()).then((isAdmitted) => socket.send(Buffer.from(String(isAdmitted))));
        },
        pong() {},
        closed() {},
      }),
    ...settings,
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => (stop(), void server.close()));
  const dial = async (from?: string) => {
    const headers = from ? { 'x-forwarded-for': from } : {};
    const ws = new WebSocket(`ws://127.0.0.1:${(server.address() as any).port}/`, { headers });
    await once(ws, 'open');
    const ask = async (text) => (ws.send(text), String((await once(ws, 'message'))[0]));
    return Object.assign(
      ws.on('error', () => {}),
      { ask },
    );
  };
  return { dial, closed, problems };
}

test.each([
  ['pongs', (ws) => ws.pong(Buffer.alloc(100))],
  ['pings', (ws) => ws.ping()],
  ['fragments', (ws) => ws.send('', { fin: false })],
])('a flood of %s ends that socket alone', async (_, send) => {
  const { dial } = await echoing();
  const [flooder, bystander] = [await dial(), await dial()];

  await until('the socket to be ended', () => {
    for (let count = 0; count < 5000; count++) send(flooder);
    return flooder.readyState === WebSocket.CLOSED;
  });

  expect(await bystander.ask('hello')).toBe('hello');
});

test('messages do not count as a flood, however many and large', async () => {
  const { dial, closed } = await echoing();
  const ws = await dial();

  for (let count = 0; count < 50; count++) expect(await ws.ask('x'.repeat(60_000))).toHaveLength(60_000);

  expect(closed).toEqual([]);
});

test('a throw while serving a socket closes that socket alone', async () => {
  const { dial, closed, problems } = await echoing();
  const [unlucky, bystander] = [await dial(), await dial()];

  unlucky.send('boom');
  await once(unlucky, 'close');

  expect(await bystander.ask('hello')).toBe('hello');
  expect({ closed, problems }).toEqual({ closed: ['ServerError'], problems: [expect.stringContaining('a bug')] });
});

test('connections and guests are counted by the address that a trusted proxy names', async () => {
  const { dial, problems } = await echoing({ connectionsPerAddress: 1, guestsPerAddress: 1 });
  const [ann, bo, local] = [await dial('203.0.113.5'), await dial('203.0.113.6'), await dial()];

  await expect(dial('203.0.113.5')).rejects.toThrow('429');
  const guests: string[] = [];
  for (const ws of [ann, ann, bo, local, local]) guests.push(await ws.ask('guest'));

  expect(guests).toEqual(['true', 'false', 'true', 'true', 'true']);
  expect(problems).toEqual([
    expect.stringMatching(/203.0.113.5 has reached connectionsPerAddress.*trustProxy/),
    expect.stringMatching(/203.0.113.5 has reached guestsPerAddress/),
  ]);
});

test('a meter and an onProblem that throw cost the host nothing', async () => {
  const logged = vi.spyOn(console, 'error').mockImplementation(() => {});
  onTestFinished(() => logged.mockRestore());
  const fail = () => {
    throw new Error('a bug');
  };
  const game = guildhall();
  const meter = { tick: fail, commit: fail, frame: fail, published: fail, event: fail };
  const host = await startHost(game, { port: 0, data: tempFolder(), meter, onProblem: fail });
  onTestFinished(() => host.stop());
  const ada = await connect(game.world, { url: `${host.url}/play` });
  onTestFinished(() => ada.close());

  expect(await ada.command('buy', 3)).toBe(7);

  const lines = logged.mock.calls.map(([line]) => line);
  expect(lines).toContain('mesh: meter.commit failed: a bug');
  expect(lines).toContain('mesh: onProblem failed: a bug');
});
