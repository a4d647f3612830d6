import { once } from 'node:events';
import { type AddressInfo, connect, createServer, type Socket } from 'node:net';
import { expect, onTestFinished, test } from 'vitest';
import { hostForTest } from '../admin/fixtures.ts';
import { meadow, west } from '../support/meadow.ts';
import { until } from '../support/until.ts';
import { natsForTest } from '../transport/nats-fixtures.ts';

/** Passes connections on to a NATS server, and while `isCut` ends those that are for the store. */
async function proxyTo(server: string) {
  const proxy = { url: '', isCut: false };
  const sockets = new Set<Socket>();
  const listener = createServer((inner) => {
    const outer = connect(Number(server.split(':').at(-1)), '127.0.0.1');
    let isStore = false;
    inner.on('data', (bytes) => {
      isStore ||= /^CONNECT .*"name":"[^"]*store/.test(String(bytes));
      if (isStore && proxy.isCut) inner.destroy();
      else outer.write(bytes);
    });
    outer.pipe(inner);
    for (const [one, other] of [
      [inner, outer],
      [outer, inner],
    ]) {
      sockets.add(one.on('error', () => {}).on('close', () => other.destroy()));
    }
  });
  await once(listener.listen(0, '127.0.0.1'), 'listening');
  proxy.url = `127.0.0.1:${(listener.address() as AddressInfo).port}`;
  onTestFinished(() => {
    listener.close();
    for (const socket of sockets) socket.destroy();
  });
  return proxy;
}

test('a coordinator that keeps its bus and loses JetStream leaves its work to the other host', async () => {
  const { servers } = await natsForTest();
  const proxy = await proxyTo(servers[0]);
  const hostOn = (server, name): Promise<any> => hostForTest({ name, nats: { servers: [server] } }, meadow());
  await hostOn(proxy.url, 'cut');
  const whole = await hostOn(servers[0], 'whole');
  await whole.ask('mesh', 'sys.move', { container: 'field-0-0', host: 'cut' });
  const { id } = await whole.ask(west, 'sys.spawn', { kind: 'walker', velocity: [0, 0, 0.1] });
  const cutHost = async () => (await whole.ask('mesh', 'sys.describe')).hosts[0];

  proxy.isCut = true;
  await until('the host to withdraw', async () => (await cutHost()).state === 'Withdrawn');
  expect(await whole.ask(`entity/${id}`, 'add', 1)).toBe(1);
  expect(await cutHost()).toMatchObject({ name: 'cut', leading: false, containers: 0 });

  proxy.isCut = false;
  await until('the host to serve again', async () => (await cutHost()).state === 'Serving');
  await whole.ask('mesh', 'sys.move', { container: 'field-0-0', host: 'cut' });
  expect(await whole.ask(`entity/${id}`, 'add', 1)).toBe(2);
}, 90_000);
