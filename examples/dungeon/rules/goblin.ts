import type { Behaviour } from 'seamline';
import { type Dungeon, reach } from '../world.ts';

const clawSeconds = 1;
const restSeconds = 15;

export const goblin: Behaviour<Dungeon, 'goblin'> = {
  spawned: (self) => self.after(clawSeconds, 'claw'),
  messages: {
    claw(self) {
      const [victim] = self.near('player', reach);
      if (victim) self.send(victim.id, 'wound', 1);
      self.after(clawSeconds, 'claw');
    },
    hit(self, { by }) {
      // Two last blows can be on their way at once. Only the first earns anything.
      if (self.state.health === 0 || --self.state.health > 0) return;
      self.send(by, 'receive', { gold: 10 });
      self.spawn('loot', { state: { item: 'key' } });
      self.cancel('claw');
      self.after(restSeconds, 'rise');
    },
    rise(self) {
      self.spawn('goblin');
      self.despawn();
    },
  },
};
