import { existsSync } from 'node:fs';
import type { RequestListener } from 'node:http';
import { join, resolve, sep } from 'node:path';
import { serveFiles } from '../api/host/files.ts';

/** Serves a built page, unless its folder holds one of the `secrets`. */
export async function staticPage(path: string, secrets: readonly (string | undefined)[]): Promise<RequestListener> {
  const folder = resolve(path);
  if (!existsSync(join(folder, 'index.html')))
    throw new Error(`--page needs a folder with an index.html, and ${folder} has none. Build the page first.`);
  const exposed = secrets.find((secret) => secret !== undefined && `${resolve(secret)}${sep}`.startsWith(folder + sep));
  if (exposed !== undefined)
    throw new Error(`--page would publish ${exposed}. Give the folder of the built page alone, such as dist.`);
  return serveFiles(folder, 'There is no such file.');
}
