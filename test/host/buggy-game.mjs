// A game with the bugs that could take a host down. It prints a line each time that its slow handler starts.

import { defineEntity, defineWorld } from 'seamline';
import { z } from 'zod';

const block = (ms) => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms);

const player = defineEntity({
  state: z.object({
    count: z.int().default(0),
    isStuck: z.boolean().default(false),
    isBlind: z.boolean().default(false),
  }),
  commands: {
    count: { reply: z.int() },
    slow: { reply: z.int() },
    hoard: {},
    stick: {},
    blind: {},
    reject: {},
    throwLater: {},
  },
});

export const game = defineWorld({
  entities: { player },
  pawn: 'player',
  containers: [{ id: 'hall', center: [0, 0, 0], size: [9, 9, 9] }],
}).implement({
  firstJoin: () => ({ container: 'hall' }),
  entities: {
    player: {
      visibleTo(_, viewer) {
        while (viewer.state.isBlind) block(1000);
        return true;
      },
      tick(self) {
        while (self.state.isStuck) block(1000);
      },
      commands: {
        count: (self) => ++self.state.count,
        slow(self) {
          console.log('slow has started');
          block(3000);
          return ++self.state.count;
        },
        hoard(self) {
          self.state.count = 100;
          for (const all = []; ; ) all.push(Array.from({ length: 1e4 }, () => 0.5));
        },
        stick: (self) => void (self.state.isStuck = true),
        blind: (self) => void (self.state.isBlind = true),
        reject: () => void Promise.reject(new Error('no database')),
        throwLater: (self) => void setTimeout(() => self.state.count++),
      },
    },
  },
});
