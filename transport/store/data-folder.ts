import { chmodSync, existsSync, readdirSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { open } from 'lmdb';

/** What Seamline keeps in a data folder. */
export const dataFiles = {
  journals: 'journals.mdb',
  journalsLock: 'journals.mdb-lock',
  seal: 'journals.mdb-seal',
  owner: 'owner.mdb',
  ownerLock: 'owner.mdb-lock',
  devMark: 'dev-only',
  setAside: 'set-aside',
} as const;

/** A store's file appears only once it is whole, so one that is empty or short is never the work of a crash. */
export async function createStoreFile(file: string): Promise<void> {
  const partial = `${file}.partial`;
  writeFileSync(partial, '', { mode: 0o600 });
  await open({ path: partial, noSubdir: true, overlappingSync: false }).close();
  // Appending nothing flushes what LMDB wrote.
  writeFileSync(partial, '', { flag: 'a', flush: true });
  rmSync(`${partial}-lock`, { force: true });
  renameSync(partial, file);
}

/**
 * The journals hold private state, and the key that signs players' tokens. A folder that has anything else in it, such
 * as a home or a game's own, is not ours to close.
 */
export function keepPrivate(folder: string): void {
  const ours: readonly string[] = Object.values(dataFiles);
  if (readdirSync(folder).every((name) => ours.includes(name))) restrict(folder, 0o700);
  for (const name of [dataFiles.journals, dataFiles.journalsLock, dataFiles.owner, dataFiles.ownerLock]) {
    if (existsSync(join(folder, name))) restrict(join(folder, name), 0o600);
  }
}

function restrict(path: string, mode: number): void {
  try {
    chmodSync(path, mode);
  } catch (error) {
    // A mounted volume may belong to another user, or have no modes at all.
    if (!['EPERM', 'ENOTSUP'].includes((error as NodeJS.ErrnoException).code ?? '')) throw error;
  }
}
