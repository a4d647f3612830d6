import type { AddressLimits, Allowances } from '../socket/address-limits.ts';
import type { Link } from './link.ts';

/** Counts the other process's clients in `limits`. Its connections stop counting when it ends. */
export function serveLimits(link: Link, limits: AddressLimits): void {
  const open = new Map<number, () => void>();
  link.on<[number, string]>('connect', ([id, address]) => {
    const disconnect = limits.connect(address);
    if (disconnect) open.set(id, disconnect);
    return disconnect !== undefined;
  });
  link.on<number>('disconnect', (id) => {
    open.get(id)?.();
    open.delete(id);
  });
  link.on<string>('admitGuest', (address) => limits.admitGuest(address));
  void link.closed.then(() => open.forEach((disconnect) => disconnect()));
}

/** The limits that the process at the other end keeps. While it cannot be asked, they admit nobody. */
export function linkedLimits(link: Link): Allowances {
  const ask = (name: string, value: unknown): Promise<boolean> => link.call<boolean>(name, value).catch(() => false);
  let lastId = 0;
  return {
    async connect(address) {
      const id = ++lastId;
      return (await ask('connect', [id, address])) ? () => link.tell('disconnect', id) : undefined;
    },
    admitGuest: (address) => ask('admitGuest', address),
  };
}
