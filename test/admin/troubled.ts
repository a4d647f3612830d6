import { defineEntity, defineWorld } from 'seamline';
import { z } from 'zod';

/** Endless land in which everything that can fail does. */
export function troubled(kinds = {}) {
  const purse = z.object({ gold: z.int().min(0).default(10), name: z.string().default('') });
  const control = { isHeld: true, asked: 0 };
  const world = defineWorld({
    pawn: 'player',
    unloadSeconds: 600,
    endless: { id: 'yard', size: [40, 20, 40], activeRadius: 30 },
    interest: { viewRadius: 20, exitMargin: 2 },
    entities: {
      player: defineEntity({ state: purse, commands: { say: z.string() } }),
      crate: defineEntity({ state: purse, messages: { pay: z.object({ to: z.array(z.string()), gold: z.int() }) } }),
      guild: defineEntity({ keyed: true, state: purse }),
      ...kinds,
    },
    scopes: { cellar: { containers: [{ id: 'cellar', center: [0, 0, 0], size: [9, 9, 9] }] } },
  });
  function pay(self, { to, gold }) {
    for (const payee of self.borrow(to)) {
      payee.state.gold += gold;
      self.state.gold -= gold;
    }
    // Each run wants one more loan, so it keeps waiting, and holds those that it has.
    if (control.isHeld) self.borrow(`guild:${control.asked++}`);
  }
  const fail = (message: string): never => {
    throw new Error(message);
  };
  const game = world.implement({
    firstJoin: () => ({ container: 'yard-0-0', state: { name: 'Ann Shirley' } }),
    populate: ({ id }) => (id === 'yard-1-0' ? fail('no room for the well') : undefined),
    loadContent: () => fail('the cellar is flooded'),
    entities: {
      player: { tick: (self) => fail(`${self.id} is lost`), commands: { say: (_, text) => fail(text) } },
      crate: { messages: { pay } },
    },
  }) as any;
  return { game, control };
}
