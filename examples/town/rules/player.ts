import type { Behaviour, Id, Self } from 'seamline';
import { reachMetres, type Town } from '../world.ts';
import { findRoom } from './arrival.ts';
import { boardOrLeave } from './cart.ts';
import { receiveCoin, sendCoin, takeCoinBack } from './coins.ts';
import { claim, throwCrate } from './crate.ts';
import { holdDoors, releaseDoors } from './doors.ts';
import { adoptPet } from './pet.ts';

/** The page shows everyone a moment late, so the server allows a little more than the page offers. */
const slackMetres = 1;

function lookAround(self: Self<Town, 'player'>): undefined {
  holdDoors(self);
  self.after(0.5, 'lookAround');
}

export const player: Behaviour<Town, 'player'> = {
  spawned: (self) => adoptPet(self, findRoom(self)),
  login(self) {
    self.after(0, 'lookAround');
  },
  logout(self) {
    self.cancel('lookAround');
    releaseDoors(self);
  },
  // A guest's vault is theirs alone. Their pet goes with them, as a companion.
  erase: (self) => self.discard(`vault/${self.identity!}`),
  tick(self) {
    if (self.ownerState.host !== self.host) self.ownerState.host = self.host;
  },
  touched(self, { other, began }) {
    if (began && other?.startsWith('crate:')) claim(self, other as Id<'crate'>);
  },
  commands: {
    throw: throwCrate,
    ride: boardOrLeave,
    give(self, { to }) {
      if (self.state.coins === 0) return 'noCoins';
      const kind = to.startsWith('npc:') ? 'npc' : 'player';
      if (!self.near(kind, reachMetres + slackMetres).some(({ id }) => id === to)) return 'outOfReach';
      sendCoin(self, to);
      return 'given';
    },
  },
  messages: { lookAround, coin: receiveCoin },
  undeliverable: takeCoinBack,
};
