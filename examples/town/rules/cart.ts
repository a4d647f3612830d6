import { type Behaviour, rotate, type Self, yaw } from 'seamline';
import { cartLoop } from '../layout.ts';
import type { Town } from '../world.ts';

const metresPerSecond = 2.5;
const boardMetres = 5;

/** Gets on at the nearest spot of the deck, or off where the player stands. */
export function boardOrLeave(self: Self<Town, 'player'>): 'boarded' | 'left' | 'noCart' {
  if (self.carrier) {
    self.ride(null);
    return 'left';
  }
  const [cart] = self.near('cart', boardMetres);
  if (!cart) return 'noCart';
  self.ride(cart.id);
  return 'boarded';
}

export const cart: Behaviour<Town, 'cart'> = {
  // It steers by where it is, and back towards its loop, so it needs no state and cannot drift.
  tick(self) {
    const [x, z] = [self.position[0] - cartLoop.x, self.position[2] - cartLoop.z];
    self.rotation = yaw(Math.atan2(x, z) + Math.PI / 2 + Math.atan(Math.hypot(x, z) - cartLoop.radius));
    self.velocity = rotate(self.rotation, [0, 0, metresPerSecond]);
  },
};
