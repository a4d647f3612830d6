// What a world that version 1 of this game stored needs. A new game has none of this.

import type { Behaviour, Id, Self } from 'seamline';
import { gain } from './rules/belongings.ts';
import type { Dungeon, Item } from './world.ts';

type Migration = NonNullable<Behaviour<Dungeon, 'player'>['migrations']>[number];

const outdated = ['roster', 'top', 'offered', 'withdrawn'];

export const upgrades: Record<'player' | 'party' | 'board', Migration> = {
  // Each player had copies of the roster and the board, which came by mail. A migration cannot drop waiting mail.
  player: ({ ownerState: { party: _party, top: _top, ...kept }, pending }) => ({
    ownerState: { ...kept, offers: [] },
    pending: pending.map((mail) => (outdated.includes(mail.name) ? { name: 'outdated' } : mail)),
  }),
  party: ({ serverState: { members, ...serverState } }) => ({ state: { members }, serverState }),
  board: ({ serverState }) => ({ state: serverState, serverState: {} }),
};

function refund(self: Self<Dungeon, 'trade'>, to: Id<'player'>, item: Item): undefined {
  const owner = self.borrow(to);
  if (owner) gain(owner, item);
  if (!self.serverState.deal) self.despawn();
}

/** Offered items were held by these entities. Each gives back what it holds and what is on its way to it. */
export const trade: Behaviour<Dungeon, 'trade'> = {
  messages: {
    open: (self, { seller, give }) => refund(self, seller.id, give),
    pay: (self, { by, item }) => refund(self, by, item),
    expire(self) {
      const { seller, give } = self.serverState.deal!;
      self.serverState.deal = undefined;
      refund(self, seller.id, give);
    },
  },
};
