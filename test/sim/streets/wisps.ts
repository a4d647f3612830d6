// Entities that roam, change scope and die, and that no client holds unless its pawn watches them.

import { z } from 'zod';
import { defineEntity } from '../../../api/index.ts';

export const wisp = defineEntity({ state: z.object({ drifts: z.int().default(0) }), messages: { drift: {} } });
/** What a pawn has been told to watch, by the game's own account. */
export const watcherState = { watched: z.array(z.string()).default([]) };

export function beckoned(self, id: string) {
  const { watched } = self.serverState;
  const isWanted = !watched.includes(id) || self.random() < 0.8;
  self[isWanted ? 'watch' : 'unwatch'](id);
  self.serverState.watched = [...watched.filter((other) => other !== id), ...(isWanted ? [id] : [])];
}

export function wispRules(isHalted: () => boolean) {
  function drift(self) {
    self.state.drifts++;
    if (isHalted()) return void (self.velocity = [0, 0, 0]);
    const isAway = self.scopeKey !== '';
    self.velocity = [isAway ? 0 : self.position[0] > 0 ? -7 : 7, 0, 0];
    for (const { id } of self.near('player', 15))
      self.send(id, 'beckoned', self.random() < 0.3 ? 'bank:town' : self.id);
    const luck = self.random();
    if (isAway || luck < 0.15) self.teleport(isAway ? 'street-1-0' : 'square', [0, 0, -1]);
    if (isAway || luck < 0.92) return self.after(0.5 + self.random(), 'drift');
    self.spawn('wisp');
    self.despawn();
  }
  return {
    spawned: (self) => self.after(0.3, 'drift'),
    messages: { drift },
    undeliverable: (self, { message }) => (message === 'wisp.drift' ? self.after(0.1, 'drift') : undefined),
    visibleTo: () => false,
  };
}
