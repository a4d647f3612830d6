import { existsSync } from 'node:fs';
import { type Problem, SeamlineError } from '../runtime/base/error.ts';
import type { Access } from '../transport/store/store.ts';
import { type Backend, openBackend } from './host/backend.ts';
import type { HostOptions } from './host/options.ts';
import * as archive from '../transport/store/archive.ts';

export type StoreOptions = Pick<HostOptions, 'nats' | 'data'>;

const logError = ({ level, message }: Problem): unknown => level === 'error' && console.error(message);

async function withBackend<T>(at: StoreOptions, access: Access, work: (backend: Backend) => Promise<T>): Promise<T> {
  const backend = await openBackend(at, access, logError);
  return work(backend).finally(() => backend.store.close());
}

/** Writes a stopped world to one file, and gives the number of its journals. */
export async function exportWorld(file: string, from: StoreOptions): Promise<number> {
  if (from.data !== undefined && !existsSync(from.data))
    throw new SeamlineError('NotFound', `There is no data folder ${from.data}.`);
  return withBackend(from, 'read', async (backend) => {
    // A running world may commit nothing while it is read, and its export would then lack all that is played next.
    if (await backend.isRunning())
      throw new SeamlineError('Refused', 'That world is running. Stop every host, and export again.');
    return archive.exportWorld(backend.store, file);
  });
}

/** Reads such a file into an empty store of either kind. */
export const importWorld = (file: string, into: StoreOptions): Promise<number> =>
  withBackend(into, 'write', ({ store }) => archive.importWorld(store, file));
