import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync, cpSync, readdirSync, statSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import { expect, onTestFinished, test } from 'vitest';
import { systemClock } from '../../transport/clock/system-clock.ts';
import { openLmdbStore } from '../../transport/store/lmdb-store.ts';
import { surveyStore } from '../../transport/store/stamp.ts';
import { tempFolder } from '../support/temp-folder.ts';
import { until } from '../support/until.ts';
import { bytesOf, readAll } from './helpers.ts';

const writerFile = fileURLToPath(new URL('./lmdb-writer.ts', import.meta.url));

function startWriter(folder: string, { entryBytes = 100, maxFileBlocks = 'unlimited' } = {}) {
  const command = [process.execPath, '--import', 'tsx', writerFile, folder, String(entryBytes)];
  const child = spawn('sh', ['-c', `ulimit -f ${maxFileBlocks} && exec "$@"`, 'sh', ...command], {
    stdio: ['ignore', 'pipe', 'ignore'],
  });
  const lines: { acknowledged?: number; failure?: string; message?: string; end?: number }[] = [];
  createInterface(child.stdout).on('line', (line) => lines.push(JSON.parse(line)));
  const exit = once(child, 'close');
  const kill = async () => {
    child.kill('SIGKILL');
    await exit;
  };
  onTestFinished(kill);
  return { pid: child.pid, lines, exit, kill };
}

async function openStore(folder: string) {
  const store = await openLmdbStore(folder);
  onTestFinished(() => store.close());
  return store;
}

test('a folder that is open here is refused, by any path and to any process, until it is closed', async () => {
  const folder = tempFolder();
  const alias = join(tempFolder(), 'alias');
  symlinkSync(folder, alias);
  const store = await openStore(folder);
  await expect(openLmdbStore(folder)).rejects.toThrow(`${folder} is already in use by this process`);
  await expect(openLmdbStore(alias)).rejects.toThrow('already in use by this process');

  const rival = startWriter(folder);
  await until('the rival to report', () => rival.lines.length > 0);
  expect(rival.lines[0].message).toContain(`already in use by process ${process.pid}`);

  const lastAppend = store.append('a', 0, bytesOf('x'));
  await store.close();
  await expect(store.last('a')).rejects.toThrow('is closed');
  expect((await (await openStore(folder)).last('a'))?.sequence).toBe(await lastAppend);
});

test('one of several processes gets the folder, and a SIGKILL frees it and loses no acknowledged append', async () => {
  const folder = tempFolder();
  const writers = [1, 2, 3].map(() => startWriter(folder));
  await until('every writer to report', () => writers.every(({ lines }) => lines.length > 0));
  const holders = writers.filter(({ lines }) => lines[0].acknowledged);
  expect(holders).toHaveLength(1);
  const [holder] = holders;
  await expect(openLmdbStore(folder)).rejects.toThrow(`already in use by process ${holder.pid}`);

  await until('some appends', () => holder.lines.length > 100);
  await holder.kill();
  const entries = await readAll(await openStore(folder), 'a');
  expect(entries.length).toBeGreaterThanOrEqual(holder.lines.length);
  expect(entries.filter(({ bytes }, index) => !Buffer.alloc(100, `${index};`).equals(bytes))).toEqual([]);
});

test('lock files that name a living process which does not hold them, as after a reused pid, are no obstacle', async () => {
  const [folder, copy] = [tempFolder(), tempFolder()];
  const holder = startWriter(folder);
  await until('the holder to open the folder', () => holder.lines[0]?.acknowledged);
  cpSync(folder, copy, { recursive: true, filter: (path) => !path.includes('journals.mdb') });
  expect(await (await openStore(copy)).append('a', 0, bytesOf('x'))).toBe(1);
});

test('a disk that takes no more is a StoreFailure, and the process and the journal live on', async () => {
  const folder = tempFolder();
  const writer = startWriter(folder, { entryBytes: 200_000, maxFileBlocks: '8192' });
  expect(await writer.exit).toEqual([0, null]);
  const end = writer.lines.at(-2)!.acknowledged;
  expect(writer.lines.at(-1)).toEqual({
    failure: 'StoreFailure',
    message: expect.stringContaining('disk is full'),
    end,
  });
  expect(await (await openStore(folder)).append('a', end!, bytesOf('x'))).toBe(end! + 1);
});

test('a data folder that cannot be made is refused by name', async () => {
  const file = join(tempFolder(), 'file');
  writeFileSync(file, '');
  await expect(openLmdbStore(file)).rejects.toThrow(`Could not open the data folder ${file}`);
});

test('the commits of one tick share one flush, whether made in the tick or just after it', async () => {
  const folder = tempFolder();
  const store = await openLmdbStore(folder);
  const appendAll = (prefix) => Promise.all([1, 2, 3].map((index) => store.append(prefix + index, 0, bytesOf('x'))));
  const soon = new Promise((resolve) => systemClock.soon(() => resolve(appendAll('soon'))));
  expect((await Promise.all([appendAll('now'), soon])).flat()).toEqual([1, 1, 1, 1, 1, 1]);
  await store.close();
  expect(surveyStore(join(folder, 'journals.mdb')).transaction).toBe(1);
});

test('only its user can read a store, old or new, and a folder with other things in it keeps its mode', async () => {
  const folder = join(tempFolder(), 'data');
  const modes = () =>
    [folder, ...readdirSync(folder).map((name) => join(folder, name))].map((path) => statSync(path).mode & 0o777);
  const reopen = async () => (await openLmdbStore(folder)).close();
  await reopen();
  expect(modes()).toEqual([0o700, 0o600, 0o600, 0o600, 0o600]);
  for (const path of [folder, join(folder, 'journals.mdb')]) chmodSync(path, 0o755);
  await reopen();
  expect(modes()).toEqual([0o700, 0o600, 0o600, 0o600, 0o600]);
  writeFileSync(join(folder, 'notes.txt'), '');
  chmodSync(folder, 0o755);
  await reopen();
  expect(modes()[0]).toBe(0o755);
});
