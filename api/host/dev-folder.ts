// `seamline dev --fresh` deletes only a world that nothing but `seamline dev` has written to. A store's stamp names
// the process that wrote last, and the dev mark lists the processes of dev that this can be. So a host of any release
// ends the mark by writing, a world that is copied in never has it, and a dev that is killed does not lose it.

import fs from 'node:fs';
import { join } from 'node:path';
import { SeamlineError } from '../../runtime/base/error.ts';
import { dataFiles } from '../../transport/store/data-folder.ts';
import { lockFolder } from '../../transport/store/folder-lock.ts';
import { unlessDamaged } from '../../transport/store/lmdb-file.ts';
import { surveyStore, thisWriter } from '../../transport/store/stamp.ts';

/** Worlds that were set aside are never deleted, so `--fresh` is refused once there are this many. */
export const maxWorldsSetAside = 10;

/**
 * Readies a data folder for `seamline dev` in this process. With `fresh`, it takes the world out, and nothing else.
 * Gives the folder that the world was moved to, if it could not be deleted. Refuses a folder that is in use.
 */
export async function prepareDevFolder(folder: string, fresh: boolean): Promise<string | undefined> {
  fs.mkdirSync(folder, { recursive: true });
  const [file, mark] = [join(folder, dataFiles.journals), join(folder, dataFiles.devMark)];
  const unlock = await lockFolder(folder);
  try {
    const writer = fs.existsSync(file) ? lastWriter(file) : nobody;
    const marked = fs.existsSync(mark) ? fs.readFileSync(mark, 'utf8').split('\n') : [];
    const isDevOnly = writer === nobody || (writer !== undefined && marked.includes(writer));
    const keptIn = fresh && !isDevOnly ? setAside(folder) : undefined;
    if (fresh)
      for (const name of [dataFiles.journals, dataFiles.journalsLock, dataFiles.seal])
        fs.rmSync(join(folder, name), { force: true });
    if (fresh || isDevOnly) fs.writeFileSync(mark, fresh ? thisWriter : `${thisWriter}\n${writer}`);
    else fs.rmSync(mark, { force: true });
    return keptIn;
  } finally {
    await unlock();
  }
}

const nobody = 'nobody';

/** Nothing if the file does not tell. */
function lastWriter(file: string): string | undefined {
  const survey = unlessDamaged(() => surveyStore(file));
  return survey?.transaction === 0 ? nobody : survey?.writer;
}

function setAside(folder: string): string {
  const shelf = join(folder, dataFiles.setAside);
  fs.mkdirSync(shelf, { recursive: true, mode: 0o700 });
  if (fs.readdirSync(shelf).length >= maxWorldsSetAside) {
    throw new SeamlineError(
      'LimitReached',
      `The world in ${folder} may be a real one, so --fresh would set it aside, but ${shelf} holds ${maxWorldsSetAside} already. ` +
        'Delete those that you do not need, or give --data another folder.',
    );
  }
  const kept = fs.mkdtempSync(join(shelf, `${new Date().toISOString().slice(0, 19).replaceAll(':', '')}Z-`));
  fs.renameSync(join(folder, dataFiles.journals), join(kept, dataFiles.journals));
  return kept;
}
