// A crate may be on another host than the player beside it, so the player only ever sends it messages.
import { type Behaviour, distance, type Id, type PortalRules, rotate, type Self, type Vec3 } from 'seamline';
import { crateSpots, doors, standingY, townRadius } from '../layout.ts';
import type { Town } from '../world.ts';
import { partyOf } from './doors.ts';

type Player = Self<Town, 'player'>;

const armMetres = 2;
const restockSeconds = 10;
const crumbleSeconds = 30;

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

/** The plot at the vault's door counts the town's crates, and replaces one that has gone through a door. */
export function restock(self: Self<Town, 'plot'>): void {
  if (self.now < self.serverState.restocksAt || distance(self.position, doors.vault.position) > 1) return;
  self.serverState.restocksAt = self.now + restockSeconds;
  // A look across the whole town is costly, and needless while the crates are all at home.
  if (self.near('crate', 7).length >= crateSpots.length) return;
  const crates = self.near('crate', 2 * townRadius);
  if (crates.length >= crateSpots.length) return;
  const inTheWay = [...crates, ...self.near('player', 10)];
  const position = crateSpots
    .map(([x, , z]): Vec3 => [x, standingY('crate'), z])
    .find((spot) => inTheWay.every((other) => distance(other.position, spot) > 1.3));
  if (position) self.spawn('crate', { position });
}

/** A crate that has left the town does not last, or replacements would pile up. */
export const wearOut: PortalRules<Town>['crossed'] = (self) => {
  if (self.kind !== 'crate') return;
  self.cancel('crumble');
  self.after(crumbleSeconds, 'crumble');
};

export const crate: Behaviour<Town, 'crate'> = {
  messages: {
    crumble: (self) => self.despawn(),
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
