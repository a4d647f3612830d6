// Wolves hunt near their dens, and further by night. Nothing here knows of borders or hosts.
import { type Behaviour, distance, type Self, type Vec3 } from 'seamline';
import { wolfBounty, wolfHealth } from '../catalog.ts';
import { isInCamp, isNight } from '../terrain.ts';
import type { Wilds } from '../world.ts';
import { type Commands, gain, pace, reach, refuse } from './common.ts';

const biteMetres = 1.8;
const roamMetres = 40;
const reviveSeconds = 120;

function preyOf(self: Self<Wilds, 'wolf'>) {
  const range = isNight(self.now, self.see('sky:sun').state.dawnAt) ? 28 : 12;
  const isFair = (at: Vec3) =>
    distance(at, self.serverState.home) < roamMetres && (self.scopeKey !== '' || !isInCamp(at));
  return self.near('player', range).find(({ position }) => isFair(position));
}

export const wolf: Behaviour<Wilds, 'wolf'> = {
  spawned: (self) => self.every(0.7, 'think'),
  messages: {
    think(self) {
      if (self.state.health === 0) return;
      const prey = preyOf(self);
      if (prey) {
        // It is a little slower than a player, so running away works.
        self.walkTo(prey.position, 5);
        // A ray, so that it cannot bite through a wall.
        const [[x, y, z], [toX, toY, toZ]] = [self.position, prey.position];
        const metres = distance(prey.position, self.position);
        const isInJaws =
          metres < 0.6 || (metres < biteMetres && self.clearance([toX - x, toY - y, toZ - z], biteMetres) >= metres);
        if (isInJaws) self.send(prey.id, 'bitten');
      } else if (self.state.isHunting) self.walkTo(self.serverState.home, 2);
      self.state.isHunting = prey !== undefined;
    },
    slain(self) {
      self.stopWalking();
      self.state.isHunting = false;
      self.after(reviveSeconds, 'revive');
    },
    revive(self) {
      self.teleport(self.serverState.home);
      self.state.health = wolfHealth;
    },
  },
};

export const fighting = {
  strike(self, id) {
    pace(self);
    const { state } = reach(self, 'wolf', id);
    if (state.health === 0) refuse('It is dead.');
    self.emit('swung', { at: id });
    if (--state.health > 0) return { bounty: 0 };
    self.send(id, 'slain');
    gain(self, { coins: wolfBounty });
    return { bounty: wolfBounty };
  },
} satisfies Commands;
