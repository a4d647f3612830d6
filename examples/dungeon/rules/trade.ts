import type { Behaviour } from 'seamline';
import { type Dungeon, offerSeconds } from '../world.ts';

/**
 * No handler can change two players, so a swap goes through a third entity. At every moment each item is in a bag,
 * in this entity or in the mail, and one handler here decides where both go.
 */
export const trade: Behaviour<Dungeon, 'trade'> = {
  messages: {
    open(self, deal) {
      self.serverState.deal = deal;
      self.after(offerSeconds, 'expire');
    },
    pay(self, { by, item }) {
      // A payment that comes too late brings the trade to life again, with no deal, and is refunded.
      const { deal } = self.serverState;
      self.send(by, 'receive', { item: deal?.give ?? item });
      if (deal) self.send(deal.seller.id, 'receive', { item });
      self.despawn();
    },
    expire(self) {
      const { seller, buyer, give } = self.serverState.deal!;
      self.send(seller.id, 'receive', { item: give });
      self.send(buyer, 'withdrawn', self.id);
      self.despawn();
    },
  },
  // Only `withdrawn` can come back, from a buyer who never existed.
  undeliverable: (self) => self.despawn(),
};
