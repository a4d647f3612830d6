import { type Store, StoreFailure } from '../store/store.ts';
import type { Link } from './link.ts';

/**
 * Lends `store` to the process at the other end. Only this process writes, so the fence is as atomic as in one process,
 * and no other holds a lock that it could die or freeze with.
 */
export function serveStore(link: Link, store: Store): void {
  link.on<[string, number]>('append', (args, bytes) => store.append(...args, bytes));
  link.on<Parameters<Store['last']>>('last', (args) => store.last(...args));
  link.on<Parameters<Store['read']>>('read', (args) => store.read(...args));
  link.on<Parameters<Store['trim']>>('trim', (args) => store.trim(...args));
  link.on<Parameters<Store['remove']>>('remove', (args) => store.remove(...args));
  link.on<Parameters<Store['list']>>('list', (args) => store.list(...args));
}

/** The store in the process at the other end, which is also the one to close it. */
export function linkedStore(link: Link): Store {
  const call = <T>(name: keyof Store, args: unknown[], body?: Uint8Array): Promise<T> =>
    link.call<T>(name, args, body).catch((error: Error) => {
      throw error.name === 'StoreFailure' ? new StoreFailure(error.message) : error;
    });
  return {
    append: (journal, after, bytes) => call('append', [journal, after], bytes),
    last: (...args) => call('last', args),
    read: (...args) => call('read', args),
    trim: (...args) => call('trim', args),
    remove: (...args) => call('remove', args),
    list: (...args) => call('list', args),
    close: async () => {},
  };
}
