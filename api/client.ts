import { connectOn } from '../client/connect.ts';
import { BrowserGuests } from '../client/guests.ts';
import { addressOf, platformWith } from '../client/platform.ts';
import { pageReloads } from '../client/reload.ts';
import type { Client, ConnectOptions } from '../client/types.ts';
import type { Contract } from '../runtime/schema/contract.ts';
import type { World } from '../runtime/schema/define-world.ts';

export * from '../client/exports.ts';

/** Logs a player in, and resolves once their pawn is in view. From then on the client resumes by itself. */
export const connect = <W extends Contract>(world: World<W>, options: ConnectOptions): Promise<Client<W>> =>
  connectOn(
    {
      ...platformWith(WebSocket, (url) => new BrowserGuests(url, addressOf(url))),
      reloads: pageReloads,
      isPatient: true,
    },
    world,
    options,
  );
