// The camp's carts. Each goes back to its place when it has stood empty for a while.
import type { Behaviour } from 'seamline';
import { reachMetres } from '../catalog.ts';
import type { Wilds } from '../world.ts';
import { type Commands, refuse } from './common.ts';

const waitSeconds = 45;

export const driving = {
  board(self, id) {
    const cart = self.near('cart', reachMetres).find((cart) => cart.id === id) ?? refuse('That is out of reach.');
    self.drive(cart.id);
    self.send(cart.id, 'taken');
  },
  alight: (self) => self.ride(null),
} satisfies Commands;

export const cart: Behaviour<Wilds, 'cart'> = {
  messages: {
    taken(self) {
      // Land freezes behind the last player, and its timers with it. A cart that was left there would never return.
      self.keepsLandAwake = true;
      self.serverState.usedAt = self.now;
      self.every(5, 'check');
    },
    check(self) {
      if (self.riders.length > 0) self.serverState.usedAt = self.now;
      if (self.now < self.serverState.usedAt + waitSeconds) return;
      self.teleport(self.serverState.home);
      self.keepsLandAwake = false;
      self.cancel('check');
    },
  },
};
