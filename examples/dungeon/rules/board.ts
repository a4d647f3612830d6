import type { Behaviour } from 'seamline';
import type { Dungeon } from '../world.ts';

const places = 10;

export const board: Behaviour<Dungeon, 'board'> = {
  messages: {
    score(self, score) {
      const before = self.serverState.top;
      // Gold only grows, so a lower score is an older one that was overtaken in the mail.
      if (before.some(({ id, gold }) => id === score.id && gold >= score.gold)) return;
      const others = before.filter(({ id }) => id !== score.id);
      const top = [...others, score].sort((a, b) => b.gold - a.gold).slice(0, places);
      if (!top.includes(score)) return;
      self.serverState.top = top;
      self.announce('top', top);
      if (top[0] === score) self.run('record', score, 'recorded');
    },
    show: (self, player) => self.send(player, 'top', self.serverState.top),
    recorded: (self, { name, gold, number }) => self.announce('news', `Record ${number}: ${name}, with ${gold} gold.`),
  },
};
