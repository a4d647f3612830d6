import { once } from 'node:events';
import { createServer } from 'node:http';
import { connect } from 'seamline/client';
import { startHost } from 'seamline/host';
import { expect, onTestFinished, test } from 'vitest';
import { WebSocket, WebSocketServer } from 'ws';
import { tempFolder } from '../support/temp-folder.ts';
import { guildhall } from './guildhall.ts';

test("startHost shares an application's server, and leaves it serving", async () => {
  const server = createServer((_, response) => response.end('my site'));
  const chat = new WebSocketServer({ noServer: true });
  server.on('upgrade', (request, stream, head) => {
    if (request.url === '/chat') chat.handleUpgrade(request, stream, head, (socket) => socket.close(1000, 'my chat'));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  const site = `127.0.0.1:${(server.address() as any).port}`;
  const expectOwnRoutes = async () => {
    expect(await (await fetch(`http://${site}/`)).text()).toBe('my site');
    expect(String((await once(new WebSocket(`ws://${site}/chat`), 'close'))[1])).toBe('my chat');
  };
  const game = guildhall();
  const options = { server, path: '/game', data: tempFolder() };

  const first = await startHost(game, options);
  onTestFinished(() => first.stop());
  const ada = await connect(game.world, { url: `ws://${site}/game` });
  onTestFinished(() => ada.close());
  expect(await ada.command('buy', 3)).toBe(7);
  await expectOwnRoutes();

  await first.stop();
  await expectOwnRoutes();
  const second = await startHost(game, options);
  onTestFinished(() => second.stop());
  expect(await ada.command('buy', 3)).toBe(4);
});

test('a server and a port together are refused', async () => {
  await expect(startHost(guildhall(), { server: createServer(), port: 0 })).rejects.toThrow('Leave out port');
});
