// Stalls, and the board of the richest.
import type { Behaviour, Rules } from 'seamline';
import type { Wilds } from '../world.ts';
import { ownPiece } from './building.ts';
import { type Commands, gain, pay, reach, refuse } from './common.ts';

export const trading = {
  // It replaces the offer, so sending it twice does no harm.
  stock(self, { stall, ...offer }) {
    const { state } = ownPiece(self, stall);
    if (state.type !== 'stall') refuse('That is no stall.');
    if (state.offer) gain(self, { [state.offer.item]: state.offer.count });
    pay(self, { [offer.item]: offer.count });
    state.offer = offer.count > 0 ? offer : null;
  },
  // Three entities, on up to three hosts, and the seller may be logged out. All of it happens, or none.
  buy(self, { stall, item, count, price }) {
    const { state } = reach(self, 'piece', stall);
    const { offer, owner } = state;
    if (owner.id === self.id) refuse('That is your own stall.');
    if (!offer || offer.count < count) refuse('It is sold out.');
    if (offer.item !== item || offer.price !== price) refuse('The offer has changed.');
    pay(self, { coins: count * price });
    gain(self.borrow(owner.id)!, { coins: count * price });
    gain(self, { [item]: count });
    state.offer = offer.count > count ? { ...offer, count: offer.count - count } : null;
    self.send(owner.id, 'sold', { buyer: self.state.name, item, count, price });
  },
  rank: (self) => self.send('board:richest', 'refresh'),
} satisfies Commands;

/** However many players ask, it makes one query at a time, and rests for 2 s after it. */
export const board: Behaviour<Wilds, 'board'> = {
  messages: {
    refresh(self) {
      if (!self.serverState.isAsking) self.run('richest', 10, 'ranked');
      self.serverState.isAsking = true;
    },
    ranked(self, rows) {
      self.state.richest = rows;
      self.after(2, 'rested');
    },
    rested: (self) => void (self.serverState.isAsking = false),
  },
};

export const tasks: Rules<Wilds>['tasks'] = {
  richest: (count, { query }) =>
    query('select id, name, coins, online from player order by coins desc, id limit $1', [count]),
};
