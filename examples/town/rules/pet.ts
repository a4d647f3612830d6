// A pet walks after its player. Being one of the player's `companions` is what takes it through doors.
import { type Behaviour, distance, type Id, rotate, type Self, yaw } from 'seamline';
import type { Town } from '../world.ts';

type Player = Self<Town, 'player'>;

const maxMetresPerSecond = 8;

const petOf = (self: Player): Id<'pet'> | undefined =>
  self.companions.find((id): id is Id<'pet'> => id.startsWith('pet:'));

export function adoptPet(self: Player): undefined {
  self.companions = [self.spawn('pet', { state: { owner: self.id } })];
}

/** Fetches a pet that has lost its player, as after a teleport from across a seam. */
export function callPet(self: Player): undefined {
  const id = petOf(self);
  if (id && !self.see(id)) self.send(id, 'come', self.location);
}

/** A companion logs out with its player only from the same container, and one left over a seam would stay for good. */
export function dismissPet(self: Player): undefined {
  const id = petOf(self);
  if (id) self.send(id, 'dismiss');
  self.companions = [];
}

export const pet: Behaviour<Town, 'pet'> = {
  tick(self) {
    const owner = self.see(self.state.owner);
    self.velocity = [0, 0, 0];
    if (!owner) return;
    self.rotation = owner.rotation;
    const [heelX, , heelZ] = rotate(owner.rotation, [-0.9, 0, 0]);
    const heel = [owner.position[0] + heelX, 0, owner.position[2] + heelZ] as const;
    const gap = distance(self.position, heel);
    if (gap < 0.2) return;
    self.rotation = yaw(Math.atan2(heel[0] - self.position[0], heel[2] - self.position[2]));
    self.velocity = rotate(self.rotation, [0, 0, Math.min(maxMetresPerSecond, 5 * gap)]);
  },
  messages: {
    come(self, location) {
      if (!self.see(self.state.owner)) self.teleport(location);
    },
    dismiss: (self) => self.despawn(),
  },
};
