import { once } from 'node:events';
import { type AddressInfo, connect, createServer } from 'node:net';
import { join } from 'node:path';
import { pipeline } from 'node:stream';
import { expect, onTestFinished, test } from 'vitest';
import { exportWorld } from '../../api/storage.ts';
import { Journal } from '../../transport/store/journal.ts';
import { systemClock as clock } from '../../transport/clock/system-clock.ts';
import { tempFolder } from '../support/temp-folder.ts';
import { natsForTest, storeForTest } from '../transport/nats-fixtures.ts';

/** The same server, but it says that it is 2.9.10. */
async function asOld(url: string): Promise<string> {
  const proxy = createServer((client) => {
    const server = connect(Number(new URL(url).port), '127.0.0.1');
    async function* backdate(chunks: AsyncIterable<Buffer>) {
      for await (const chunk of chunks)
        yield Buffer.from(chunk.toString('latin1').replace(/(?<=^INFO .*"version":")[^"]+/gm, '2.9.10'), 'latin1');
    }
    pipeline(client, server, backdate, client, () => {});
  });
  await once(proxy.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void proxy.close());
  return `nats://127.0.0.1:${(proxy.address() as AddressInfo).port}`;
}

test('NATS 2.9 gets no replicated journals, but those that it has can be exported', async () => {
  const nats = await natsForTest({ nodes: 3 });
  const servers = await asOld(nats.servers[0]);
  await expect(storeForTest({ servers })).rejects.toThrow(/NATS 2\.9\.10 can damage.*2\.10 or later.*`replicas` to 1/);
  await storeForTest({ servers, mesh: 'alone', replicas: 1 });

  const store = await storeForTest({ servers: nats.servers });
  await new Journal({ store, clock, name: 'a', activation: 'test', onRetry() {} }).claim();
  await expect(storeForTest({ servers })).rejects.toThrow('nats stream edit seamline-default --replicas 1');
  expect(await exportWorld(join(tempFolder(), 'world.seamline'), { nats: servers })).toBe(1);
});
