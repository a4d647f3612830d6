import { type Store, StoreFailure } from '../store/store.ts';
import type { IpcChannel } from './ipc-channel.ts';

/**
 * Lends `store` to the process at the other end. Only this process writes, so the fence is as atomic as in one process,
 * and no other holds a lock that it could die or freeze with.
 */
export function serveStore(channel: IpcChannel, store: Store): void {
  channel.on<[string, number]>('append', (args, bytes) => store.append(...args, bytes));
  channel.on<Parameters<Store['last']>>('last', (args) => store.last(...args));
  channel.on<Parameters<Store['read']>>('read', (args) => store.read(...args));
  channel.on<Parameters<Store['trim']>>('trim', (args) => store.trim(...args));
  channel.on<Parameters<Store['remove']>>('remove', (args) => store.remove(...args));
  channel.on<Parameters<Store['list']>>('list', (args) => store.list(...args));
}

/** The store in the process at the other end, which is also the one to close it. */
export function ipcStore(channel: IpcChannel): Store {
  const call = <T>(name: keyof Store, args: unknown[], body?: Uint8Array): Promise<T> =>
    channel.call<T>(name, args, body).catch((error: Error) => {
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
