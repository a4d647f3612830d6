import { existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';

/** Deletes the embedded store's journals, and nothing else in its folder. Refuses a folder that is in use. */
export async function forgetWorld(folder: string): Promise<void> {
  if (!existsSync(folder)) return;
  const { lockFolder } = await import('../../transport/store/folder-lock.ts');
  const unlock = await lockFolder(folder);
  try {
    for (const name of ['journals.mdb', 'journals.mdb-lock']) rmSync(join(folder, name), { force: true });
  } finally {
    await unlock();
  }
}
