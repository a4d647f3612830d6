import type { Behaviour, Self } from 'seamline';
import { areaOf, slide } from '../layout.ts';
import { reachMetres, type Town } from '../world.ts';
import { receiveCoin, sendCoin, takeCoinBack } from './coins.ts';
import { holdDoors, releaseDoors } from './doors.ts';
import { adoptPet, callPet, dismissPet } from './pet.ts';

/** The page shows everyone a moment late, so the server allows a little more than the page offers. */
const slackMetres = 1;

function lookAround(self: Self<Town, 'player'>): undefined {
  holdDoors(self);
  callPet(self);
  self.after(0.5, 'lookAround');
}

export const player: Behaviour<Town, 'player'> = {
  login(self) {
    adoptPet(self);
    self.after(0, 'lookAround');
  },
  logout(self) {
    self.cancel('lookAround');
    releaseDoors(self);
    dismissPet(self);
  },
  tick(self, dt) {
    self.velocity = slide(areaOf(self.location.scopeKey), self.position, self.velocity, dt);
    if (self.ownerState.host !== self.host) self.ownerState.host = self.host;
  },
  commands: {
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
