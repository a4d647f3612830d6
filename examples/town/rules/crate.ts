// A crate may be on another host than the player beside it, so the player only ever sends it messages.
import { type Behaviour, type Id, rotate, type Self } from 'seamline';
import type { Town } from '../world.ts';
import { partyOf } from './doors.ts';

type Player = Self<Town, 'player'>;

const armMetres = 2;

/** With several parties' links open, a door must know whose vault a crate is bound for. */
export function claim(self: Player, crate: Id<'crate'>): undefined {
  self.send(crate, 'claim', { party: partyOf(self) });
}

/** Sends the nearest crate in front flying, the way that the player faces. */
export function throwCrate(self: Player): 'thrown' | 'noCrate' {
  // A rider's rotation is in the cart's frame, and the crates are on the ground.
  if (self.carrier) return 'noCrate';
  const [x, , z] = rotate(self.rotation, [0, 0, 1]);
  const found = self
    .overlap('crate', armMetres)
    .filter(({ scopeKey }) => scopeKey === self.scopeKey)
    .find(({ position }) => (position[0] - self.position[0]) * x + (position[2] - self.position[2]) * z > 0);
  if (!found) return 'noCrate';
  self.send(found.id, 'fling', { party: partyOf(self), velocity: [8 * x, 5, 8 * z], spin: [3 * z, 0, -3 * x] });
  return 'thrown';
}

export const crate: Behaviour<Town, 'crate'> = {
  messages: {
    claim(self, { party }) {
      self.party = party;
    },
    fling(self, { party, velocity, spin }) {
      self.party = party;
      self.velocity = velocity;
      self.spin = spin;
    },
  },
};
