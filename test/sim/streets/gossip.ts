// Numbered messages between entities that move, log out or are keyed, for the checker of their order.

import { z } from 'zod';

const counts = z.record(z.string(), z.int()).default({});

/** By id, how many rumours it has sent and heard; how many came back, and how many it missed; and each that came out of turn. */
export const gossipState = {
  told: counts,
  heard: counts,
  returned: z.int().default(0),
  missed: z.int().default(0),
  outOfTurn: z.array(z.string()).default([]),
};
export const rumour = z.object({ from: z.string(), number: z.int() });

export function tell(self, to: string) {
  const { told } = self.serverState;
  const number = (told[to] ?? 0) + 1;
  self.serverState.told = { ...told, [to]: number };
  self.send(to, 'rumour', { from: self.id, number });
}

export function hear(self, { from, number }) {
  const { heard, outOfTurn } = self.serverState;
  const due = (heard[from] ?? 0) + 1;
  self.serverState.heard = { ...heard, [from]: number };
  self.serverState.missed += number - due;
  if (number < due && outOfTurn.length === 0)
    self.serverState.outOfTurn = [`${self.id} heard number ${number} from ${from} when ${due} was due`];
}

/** A rumour comes back if its handler has waited in vain, which leaves a gap. */
export function takeBack(self, { message }) {
  if (message.endsWith('.rumour')) self.serverState.returned++;
}

export function hearAndAnswer(self, heard) {
  hear(self, heard);
  tell(self, heard.from);
}

/** Tells the bank, and the first few that it has met, wherever they have gone since. */
export function gossip(self) {
  const met = ['gossip', 'player'].flatMap((kind) => self.near(kind, 8)).map(({ id }) => id);
  for (const to of [...new Set(['bank:town', ...Object.keys(self.serverState.told), ...met])].slice(0, 4))
    tell(self, to);
}
