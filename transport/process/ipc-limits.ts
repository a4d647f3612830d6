import type { AddressLimits, Allowances } from '../socket/address-limits.ts';
import type { IpcChannel } from './ipc-channel.ts';

/** Counts the other process's clients in `limits`. Its connections stop counting when it ends. */
export function serveLimits(channel: IpcChannel, limits: AddressLimits): void {
  const open = new Map<number, () => void>();
  channel.on<[number, string]>('connect', ([id, address]) => {
    const disconnect = limits.connect(address);
    if (disconnect) open.set(id, disconnect);
    return disconnect !== undefined;
  });
  channel.on<number>('disconnect', (id) => {
    open.get(id)?.();
    open.delete(id);
  });
  channel.on<string>('admitGuest', (address) => limits.admitGuest(address));
  void channel.closed.then(() => open.forEach((disconnect) => disconnect()));
}

/** The limits that the process at the other end keeps. While it cannot be asked, they admit nobody. */
export function ipcLimits(channel: IpcChannel): Allowances {
  const ask = (name: string, value: unknown): Promise<boolean> => channel.call<boolean>(name, value).catch(() => false);
  let lastId = 0;
  return {
    async connect(address) {
      const id = ++lastId;
      return (await ask('connect', [id, address])) ? () => channel.tell('disconnect', id) : undefined;
    },
    admitGuest: (address) => ask('admitGuest', address),
  };
}
