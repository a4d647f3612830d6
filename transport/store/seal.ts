// Checking a store's file takes time in proportion to its size. A store that closes cleanly leaves a seal instead, with
// what the check would find and the file's identity and times. Whatever writes to the file afterwards changes those.

import { existsSync, readFileSync, rmSync, statSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { crc32 } from 'node:zlib';
import { dataFiles } from './data-folder.ts';
import type { Survey } from './stamp.ts';

/** The kernel's file times advance in steps of up to 10 ms. */
const timeStepMs = 12;

function sealOf(folder: string, survey: string): string {
  const { ino, size, mtimeNs, ctimeNs } = statSync(join(folder, dataFiles.journals), { bigint: true });
  return `${survey}\n${ino} ${size} ${mtimeNs} ${ctimeNs} ${crc32(survey)}`;
}

/** Call it when the file is closed. If the seal cannot be written, as on a full disk, the next start checks the file. */
export async function seal(folder: string, survey: Survey): Promise<void> {
  if (survey.writer === undefined) return;
  const write = async (): Promise<void> => {
    const text = sealOf(folder, JSON.stringify(survey));
    await delay(timeStepMs);
    await writeFile(join(folder, dataFiles.seal), text, { mode: 0o600 });
  };
  await write().catch(() => {});
}

/** Removes the seal, so that a crash leaves none. Gives the survey if nothing has touched the file since it was sealed. */
export function breakSeal(folder: string): Survey | undefined {
  const path = join(folder, dataFiles.seal);
  if (!existsSync(path)) return undefined;
  const text = readFileSync(path, 'utf8');
  // A write within the same step of the file system's clock as the store's last would not show.
  const isLater = statSync(path).mtimeMs > statSync(join(folder, dataFiles.journals)).ctimeMs;
  rmSync(path);
  const [survey] = text.split('\n');
  return isLater && text === sealOf(folder, survey) ? (JSON.parse(survey) as Survey) : undefined;
}
