import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { open } from 'lmdb';
import { expect, test } from 'vitest';
import { maxWorldsSetAside, prepareDevFolder } from '../../api/host/dev-folder.ts';
import { openLmdbStore } from '../../transport/store/lmdb-store.ts';
import { tempFolder } from '../support/temp-folder.ts';
import { gameFile, hostForTest, terminal } from './fixtures.ts';

test('dev --fresh forgets the world and nothing else, and leaves a running world alone', async () => {
  const { run, start, folder } = terminal();
  const data = join(folder, 'data');
  const host = await hostForTest({ data });
  await host.ask('container/north-west', 'sys.spawn', { kind: 'crate' });
  writeFileSync(join(data, 'notes.txt'), 'mine');
  const refused = await run('dev', gameFile, '--port', '0', '--data', data, '--fresh');
  expect(refused.err).toContain('already in use');
  expect(readdirSync(data)).toContain('journals.mdb');
  await host.stop();

  await start('dev', ['--data', data, '--fresh', '--hosts', '1']);
  expect((await run('send', 'container/north-west', 'sys.entities')).out).toBe('[]\n');
  expect(readdirSync(data)).toContain('notes.txt');
});

test('--fresh deletes what only dev has run, even if it was killed, and sets aside what a host has run since', async () => {
  const { start, folder } = terminal();
  const data = join(folder, 'data');
  async function dev(...words: string[]) {
    const { child, exited, printed } = await start('dev', ['--data', data, '--hosts', '1', ...words]);
    child.kill('SIGKILL');
    await exited;
    return /was moved to (\S+)\. /.exec(printed.out)?.[1];
  }
  await dev();
  expect([await dev('--fresh'), existsSync(join(data, 'set-aside'))]).toEqual([undefined, false]);

  const host = await hostForTest({ data });
  const { id } = await host.ask('container/north-west', 'sys.spawn', { kind: 'crate' });
  await host.stop();
  await dev();
  const keptIn = await dev('--fresh');
  expect(keptIn).toContain(join(data, 'set-aside'));
  const again = await hostForTest({ data: keptIn });
  expect(await again.ask('container/north-west', 'sys.entities')).toMatchObject([{ id }]);
});

test('a world that a release with no stamp has written to is set aside, whatever its mark', async () => {
  const folder = tempFolder();
  await prepareDevFolder(folder, false);
  const store = await openLmdbStore(folder);
  await store.append('a', 0, Uint8Array.of(1));
  await store.close();
  const database = open({
    path: join(folder, 'journals.mdb'),
    noSubdir: true,
    encoding: 'binary',
    overlappingSync: false,
  });
  await database.put(['a', 2], Uint8Array.of(2));
  await database.close();
  const before = readFileSync(join(folder, 'journals.mdb'));
  const keptIn = await prepareDevFolder(folder, true);
  expect(readFileSync(join(keptIn!, 'journals.mdb')).equals(before)).toBe(true);
});

test('a damaged world is set aside, and when too many have been, --fresh is refused and nothing goes', async () => {
  const folder = tempFolder();
  const file = join(folder, 'journals.mdb');
  writeFileSync(file, 'damaged');
  for (let count = 0; count < maxWorldsSetAside; count++) {
    await prepareDevFolder(folder, true);
    writeFileSync(file, 'damaged');
  }
  await expect(prepareDevFolder(folder, true)).rejects.toThrow('holds 10 already');
  expect([existsSync(file), readdirSync(join(folder, 'set-aside')).length]).toEqual([true, 10]);
});
