import { join } from 'node:path';
import { DiscardPolicy, RetentionPolicy, StorageType, type StreamConfig } from 'nats';
import { expect, test } from 'vitest';
import { exportWorld } from '../../api/storage.ts';
import { StoreFailure } from '../../transport/store/store.ts';
import { tempFolder } from '../support/temp-folder.ts';
import { until } from '../support/until.ts';
import { bytesOf, readAll } from './helpers.ts';
import { natsForTest, reporting, storeForTest, streamsForTest } from './nats-fixtures.ts';

test('a stream that would lose journals is refused with how to fix it, and can still be read', async () => {
  const { servers } = await natsForTest();
  const streams = await streamsForTest(servers);
  const mistakes: [Partial<StreamConfig>, string][] = [
    [{ discard: DiscardPolicy.Old }, '--discard new'],
    [{ max_age: 3600e9 }, '--max-age 0'],
    [{ max_msgs_per_subject: 100 }, 'cuts journals short'],
    [{ max_msg_size: 1000 }, 'max_msg_size is too small'],
    [{ storage: StorageType.Memory }, 'its storage is memory. Export the world'],
    [{ retention: RetentionPolicy.Interest }, 'its retention is interest'],
    [{ retention: RetentionPolicy.Workqueue }, 'its retention is workqueue'],
    [{ deny_purge: true }, 'deny_purge'],
  ];
  for (const [index, [mistake, words]] of mistakes.entries()) {
    const mesh = `m${index}`;
    const subjects = [`seamline.${mesh}.journal.*`];
    await streams.add({ name: `seamline-${mesh}`, subjects, discard: DiscardPolicy.New, ...mistake });
    await expect(storeForTest({ servers, mesh })).rejects.toThrow(words);
    expect(await (await storeForTest({ servers, mesh }, { ...reporting(), access: 'read' })).last('a')).toBeUndefined();
  }
});

test('making a stream is reported, and so is an edit that makes it unsafe', async () => {
  const { servers } = await natsForTest();
  const [first, second] = [reporting(), reporting()];
  await storeForTest({ servers }, first);
  await storeForTest({ servers }, second);
  expect([first.messages, second.messages]).toEqual([[expect.stringContaining('the world starts empty')], []]);
  await (await streamsForTest(servers)).update('seamline-default', { max_age: 3600e9 });
  expect(await until('a report', () => second.messages[0])).toContain('max_age deletes entries');
});

test.each([1, 3])('an account that requires max_bytes gets a stream that fits it, on %i servers', async (nodes) => {
  const account = 'jetstream: { max_file: 100MB, max_bytes_required: true }, users: [{ user: ada, password: x }]';
  const { servers } = await natsForTest({ nodes, config: `accounts { GAME { ${account} } }` });
  const setup = reporting();
  const store = await storeForTest({ servers, user: 'ada', password: 'x' }, setup);
  expect(await store.append('a', 0, bytesOf('x'))).toBe(1);
  expect(setup.messages).toEqual([expect.stringMatching(/it holds (64|32) MiB/)]);
});

test('a stream that is gone or emptied is never taken for a new world', async () => {
  const { servers } = await natsForTest();
  const streams = await streamsForTest(servers);
  const setup = reporting();
  const store = await storeForTest({ servers }, setup);
  await store.append('a', 0, bytesOf('x'));

  await streams.purge('seamline-default');
  await expect(storeForTest({ servers })).rejects.toThrow('held a world, and has been emptied');
  await streams.delete('seamline-default');
  await until('a report', () => setup.messages.some((message) => message.includes('is gone or has been emptied')));
  await expect(store.append('b', 0, bytesOf('x'))).rejects.toThrow('is gone');
  const amongHosts = { ...reporting(), isRunning: async () => true };
  await expect(storeForTest({ servers }, amongHosts)).rejects.toThrow('is gone, though hosts of its mesh are running');
  await expect(exportWorld(join(tempFolder(), 'world'), { nats: { servers } })).rejects.toThrow('has no world');
  expect(await streams.names().next()).toEqual([]);
});

test('exhausted storage is a StoreFailure, and what was acknowledged can still be read', async () => {
  const { servers } = await natsForTest({ maxStorageBytes: 2_000_000 });
  const store = await storeForTest({ servers });
  let end = 0;
  const fill = async () => {
    while (end < 50) end = (await store.append('a', end, new Uint8Array(200_000)))!;
  };
  await expect(fill()).rejects.toThrow(StoreFailure);
  expect((await readAll(store, 'a')).at(-1)?.sequence).toBe(end);
});
