import type { Behaviour } from 'seamline';
import { upgrades } from '../upgrades.ts';
import type { Dungeon } from '../world.ts';

const places = 10;

export const board: Behaviour<Dungeon, 'board'> = {
  migrations: { 2: upgrades.board },
  messages: {
    score(self, score) {
      const others = self.state.top.filter(({ id }) => id !== score.id);
      const top = [...others, score].sort((a, b) => b.gold - a.gold).slice(0, places);
      if (!top.includes(score)) return;
      self.state.top = top;
      if (top[0] === score) self.run('record', score, 'recorded');
    },
    recorded: (self, { name, gold, number }) => self.announce('news', `Record ${number}: ${name}, with ${gold} gold.`),
  },
};
