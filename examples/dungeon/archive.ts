import { mkdir, readdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Score } from './world.ts';

/** Stores a record, and gives its number. A task may run twice, so the same key must make no second record. */
export type Archive = (key: string, score: Score) => Promise<number>;

/** A file for each key, as a database would have a row. Hosts on several machines would need that database. */
export const folderArchive =
  (folder: string): Archive =>
  async (key, score) => {
    await mkdir(folder, { recursive: true });
    await writeFile(join(folder, `${key}.json`), JSON.stringify(score));
    return (await readdir(folder)).sort().indexOf(`${key}.json`) + 1;
  };
