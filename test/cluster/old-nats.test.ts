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

/** The same server, but it gives another version. */
async function asOld(url: string, version: string): Promise<string> {
  const proxy = createServer((client) => {
    const server = connect(Number(new URL(url).port), '127.0.0.1');
    async function* backdate(chunks: AsyncIterable<Buffer>) {
      for await (const chunk of chunks)
        yield Buffer.from(chunk.toString('latin1').replace(/(?<=^INFO .*"version":")[^"]+/gm, version), 'latin1');
    }
    pipeline(client, server, backdate, client, () => {});
  });
  await once(proxy.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void proxy.close());
  return `nats://127.0.0.1:${(proxy.address() as AddressInfo).port}`;
}

test('NATS before 2.10.23 gets no replicated journals, but those that it has can be exported', async () => {
  const nats = await natsForTest({ nodes: 3 });
  const servers = await asOld(nats.servers[0], '2.9.10');
  await expect(storeForTest({ servers })).rejects.toThrow(
    /NATS 2\.9\.10 can damage.*2\.10\.23 or later.*`replicas` to 1/,
  );
  await storeForTest({ servers, mesh: 'alone', replicas: 1 });

  const store = await storeForTest({ servers: nats.servers });
  await new Journal({ store, clock, name: 'a', activation: 'test', onRetry() {} }).claim();
  await expect(storeForTest({ servers })).rejects.toThrow('nats stream edit seamline-default --replicas 1');
  await expect(storeForTest({ servers: await asOld(nats.servers[0], '2.10.22') })).rejects.toThrow('2.10.23 or later');
  for (const version of ['2.10.23', '2.11.0-RC.1', '3.0.0'])
    await storeForTest({ servers: await asOld(nats.servers[0], version) });
  expect(await exportWorld(join(tempFolder(), 'world.seamline'), { nats: servers })).toBe(1);
});
