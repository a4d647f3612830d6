// Accounts that trade by loans. Each opens at 0 and may go below it, so together they always hold 0.

import { z } from 'zod';
import { SeamlineError } from '../../../api/index.ts';

const ids = z.array(z.string()).default([]);

/** `peers` are the accounts that it knows of; the registry's are all of them. `deals` are those that it has made. */
export const accountState = { gold: z.int().default(0), peers: ids, deals: ids };
export const deal = z.object({ name: z.string(), backsOut: z.boolean() });

const registry = 'fund:registry';
const funds = ['fund:north', 'fund:south'];

function join(self) {
  const { serverState } = self.borrow(registry);
  serverState.peers = [...new Set([...funds, ...serverState.peers, self.id])];
  self.serverState.peers = serverState.peers;
}

/** Gold goes round a ring of up to three others. Two accounts that pick each other borrow in opposite orders. */
export function makeDeal(self, { name, backsOut }) {
  const { peers, deals } = self.serverState;
  if (peers.length === 0 || deals.length % 3 === 0) join(self);
  const others = self.serverState.peers.filter((id) => id !== self.id);
  const ring = [1, 2, 3].slice(deals.length % 3).map(() => others[Math.floor(self.random() * others.length)]);
  let payer = self;
  for (const [index, id] of ring.entries()) {
    const payee = self.borrow(id);
    payer.serverState.gold -= index + 1;
    payee.serverState.gold += index + 1;
    payer = payee;
  }
  if (backsOut) throw new SeamlineError('Refused', 'It backs out.');
  self.serverState.deals = [...deals, name];
}

/** What all the accounts hold together. */
export function audit(self): number {
  const accounts = self.borrow(self.borrow(registry).serverState.peers);
  return accounts.reduce((sum, { serverState }) => sum + serverState.gold, 0);
}
