import { existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { open } from 'lmdb';
import { dataFiles } from './data-folder.ts';
import { checkLmdbFile, unlessDamaged } from './lmdb-file.ts';

export class FolderInUse extends Error {
  override readonly name = 'FolderInUse';

  constructor(folder: string, pid: number) {
    const holder = pid === process.pid ? 'this process' : `process ${pid}`;
    super(`The data folder ${folder} is already in use by ${holder}. Stop the mesh on it, or choose another folder.`);
  }
}

/**
 * Takes `folder` for this caller alone, and returns the function that gives it back.
 *
 * Node has no file locks, but LMDB does: it backs each entry in its table of readers with a lock that the kernel
 * drops when the process dies, and asks the kernel, not the process list, which entries are stale. So the holder
 * is whoever keeps a read open on an empty database. A pid file would outlive a kill, and be fooled by a reused pid.
 */
export async function lockFolder(folder: string): Promise<() => Promise<void>> {
  const path = join(folder, dataFiles.owner);
  // The database holds nothing, and its readers are in the file beside it, so a new one does as well.
  if (existsSync(path) && unlessDamaged(() => checkLmdbFile(path)) === undefined) rmSync(path, { force: true });
  const lock = open({ path, noSubdir: true, overlappingSync: false });
  try {
    // The write transaction makes rivals take turns, so that of two that start together exactly one wins.
    const { reader } = lock.transactionSync(() => {
      lock.readerCheck();
      // A row is "<pid> <thread> <transaction>", with "-" for a reader that has finished.
      const holder = /^\s*(\d+) \w+ \d+$/m.exec(lock.readerList())?.[1];
      if (holder !== undefined) throw new FolderInUse(folder, Number(holder));
      return { reader: lock.useReadTransaction() };
    });
    return async () => {
      reader.done();
      await lock.close();
    };
  } catch (error) {
    await lock.close();
    throw error;
  }
}
