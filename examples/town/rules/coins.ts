// A coin is in one purse or in one message. A message is applied once or comes back, so the total never changes.
import type { Id, Returned, Self } from 'seamline';
import type { Town } from '../world.ts';

type Person = Self<Town, 'player' | 'npc'>;

/** The same whether the other is in this container or on another machine. */
export function sendCoin(self: Person, to: Id<'player' | 'npc'>): undefined {
  self.state.coins -= 1;
  self.send(to, 'coin');
}

export function receiveCoin(self: Person): undefined {
  self.state.coins += 1;
  self.emit('paid', {});
}

export function takeCoinBack(self: Person, { message }: Returned<Town>): undefined {
  if (message === 'player.coin' || message === 'npc.coin') self.state.coins += 1;
}
