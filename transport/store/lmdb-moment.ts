import { existsSync, mkdtempSync, rmSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { open, type RootDatabase, type Transaction } from 'lmdb';
import { attempt, SeamlineError } from '../../runtime/base/error.ts';
import type { Spool } from './copy-log.ts';
import { dataFiles } from './data-folder.ts';
import { FolderInUse } from './folder-lock.ts';
import { unlessDamaged } from './lmdb-file.ts';
import { openLmdbStore } from './lmdb-store.ts';
import type { Moment, NamedEntry } from './moment.ts';
import { surveyStore } from './stamp.ts';

type Database = RootDatabase<Uint8Array, [journal: string, sequence: number]>;

const layout = { noSubdir: true, encoding: 'binary', overlappingSync: false } as const;
const countOf = (database: Database): number => (database.getStats() as { entryCount: number }).entryCount;

function* entriesOf(database: Database, transaction?: Transaction): Generator<NamedEntry> {
  for (const { key, value } of database.getRange({ transaction }))
    yield { journal: key[0], sequence: key[1], bytes: value };
}

/** Reads a data folder beside its host, if it has one. Until it is closed, the file's free space is not used again. */
export async function openLmdbMoment(folder: string): Promise<Moment> {
  const path = resolve(folder, dataFiles.journals);
  if (!existsSync(folder)) throw new SeamlineError('NotFound', `There is no data folder ${folder}.`);
  if (!existsSync(path)) throw new SeamlineError('NotFound', `The folder ${folder} has no world in it.`);
  // LMDB trusts its file. One that seems unsound may only be changing, under a host that has checked it.
  if (unlessDamaged(() => surveyStore(path))?.writer === undefined) {
    const store = await openLmdbStore(folder).catch((error: unknown) => {
      if (!(error instanceof FolderInUse)) throw error;
    });
    await store?.close();
  }
  const database: Database = open({ path, ...layout, readOnly: true });
  const transaction = database.useReadTransaction();
  return {
    entryCount: countOf(database),
    entries: () => entriesOf(database, transaction),
    async close() {
      transaction.done();
      await database.close();
    },
  };
}

/** A spool on the disk of `folder`. Its files have no name while they are open, so not even a kill leaves them behind. */
export function openSpool(folder: string): Spool {
  const own = mkdtempSync(join(folder, '.seamline-export-'));
  const remove = (): void => rmSync(own, { recursive: true, force: true });
  const database: Database = open({ path: join(own, 'spool'), ...layout, noSync: true, mapSize: 2 ** 30 });
  // Windows does not let go of an open file.
  attempt(remove);
  return {
    get entryCount() {
      return countOf(database);
    },
    add: (entries) =>
      database.transactionSync(() => {
        for (const { journal, sequence, bytes } of entries) database.putSync([journal, sequence], bytes);
      }),
    entries: () => entriesOf(database),
    close: () => database.close().then(remove),
  };
}
