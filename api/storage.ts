import { existsSync } from 'node:fs';
import { SeamlineError } from '../runtime/error.ts';
import * as archive from '../transport/store/archive.ts';
import type { Store } from '../transport/store/store.ts';
import { openBackend } from './host/backend.ts';
import type { HostOptions } from './host/options.ts';

export type StoreOptions = Pick<HostOptions, 'nats' | 'data'>;

async function withStore<T>(options: StoreOptions, work: (store: Store) => Promise<T>): Promise<T> {
  const { store } = await openBackend(options);
  try {
    return await work(store);
  } finally {
    await store.close();
  }
}

/** Writes a stopped world to one file, and gives the number of its journals. */
export async function exportWorld(file: string, from: StoreOptions): Promise<number> {
  if (from.data !== undefined && !existsSync(from.data))
    throw new SeamlineError('NotFound', `There is no data folder ${from.data}.`);
  return withStore(from, (store) => archive.exportWorld(store, file));
}

/** Reads such a file into an empty store of either kind. */
export const importWorld = (file: string, into: StoreOptions): Promise<number> =>
  withStore(into, (store) => archive.importWorld(store, file));
