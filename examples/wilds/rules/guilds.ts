// A guild has no seats to run out of: it lists only who is playing, and goes when nobody has played for a week.
import { type Behaviour, edit } from 'seamline';
import type { Wilds } from '../world.ts';
import { type Commands, type Player, pace, personOf, refuse } from './common.ts';

const linesKept = 30;
const disbandSeconds = 7 * 24 * 3600;

export function leaveGuild(self: Player): undefined {
  if (!self.state.guild) return;
  self.send(self.state.guild, 'went', self.id);
  self.unwatch(self.state.guild);
  self.state.guild = null;
}

export const guilds = {
  joinGuild(self, name) {
    pace(self);
    leaveGuild(self);
    self.state.guild = `guild:${name.toLowerCase()}`;
    self.send(self.state.guild, 'came', personOf(self));
    self.watch(self.state.guild);
  },
  leaveGuild,
  say(self, text) {
    pace(self);
    self.send(self.state.guild ?? refuse('Join a guild first.'), 'say', { name: self.state.name, text });
  },
} satisfies Commands;

export const guild: Behaviour<Wilds, 'guild'> = {
  messages: {
    came(self, { id, name }) {
      edit(self.state, 'online', (online) => (online[id] = name));
      self.cancel('disband');
    },
    went(self, id) {
      edit(self.state, 'online', (online) => delete online[id]);
      if (Object.keys(self.state.online).length > 0) return;
      self.cancel('disband');
      self.after(self.state.chat.length > 0 ? disbandSeconds : 0, 'disband');
    },
    say(self, line) {
      const number = (self.state.chat.at(-1)?.number ?? 0) + 1;
      self.state.chat = [...self.state.chat, { ...line, number }].slice(-linesKept);
    },
    disband: (self) => self.despawn(),
  },
};
