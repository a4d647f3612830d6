import { defineEntity, defineWorld } from 'seamline';
import { z } from 'zod';

const world = defineWorld({
  pawn: 'player',
  entities: {
    player: defineEntity({ state: z.object({ isBot: z.boolean().default(false) }), commands: { admit: {} } }),
  },
  containers: [{ id: 'field', center: [100, 0, 0], size: [128, 20, 128] }],
});

export default world.implement({
  firstJoin: () => ({ container: 'field', position: [-50, 0, -50] }),
  entities: { player: { commands: { admit: (self) => void (self.state.isBot = true) } } },
});
