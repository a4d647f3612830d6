// A pet walks after its player. Being one of the player's `companions` takes it through doors, and offline.
import { type Behaviour, distance, rotate, type Self, type Vec3, yaw } from 'seamline';
import { standingY } from '../layout.ts';
import type { Town } from '../world.ts';

const maxMetresPerSecond = 8;

export function adoptPet(self: Self<Town, 'player'>, [x, , z]: Vec3): undefined {
  const position = [x, standingY('pet'), z] as const;
  self.companions = [self.spawn('pet', { position, state: { owner: self.id } })];
}

export const pet: Behaviour<Town, 'pet'> = {
  tick(self) {
    const owner = self.see(self.state.owner);
    self.velocity = [0, 0, 0];
    if (!owner) return;
    self.rotation = owner.rotation;
    const [heelX, , heelZ] = rotate(owner.rotation, [-0.9, 0, 0]);
    const heel = [owner.position[0] + heelX, self.position[1], owner.position[2] + heelZ] as const;
    const gap = distance(self.position, heel);
    if (gap < 0.2) return;
    self.rotation = yaw(Math.atan2(heel[0] - self.position[0], heel[2] - self.position[2]));
    self.velocity = rotate(self.rotation, [0, 0, Math.min(maxMetresPerSecond, 5 * gap)]);
  },
};
