// Checked by `npm run typecheck`.

import { defineEntity, defineWorld } from 'seamline';
import { createTestMesh } from 'seamline/testing';
import { expectTypeOf } from 'vitest';

const game = defineWorld({
  pawn: 'player',
  entities: { player: defineEntity({}) },
  containers: [{ id: 'yard', center: [0, 0, 0], size: [10, 10, 10] }],
}).implement({
  firstJoin: () => ({ container: 'yard' }),
  entities: {
    player: {
      erase(_, { reason }) {
        expectTypeOf(reason).toEqualTypeOf<'asked' | 'expired'>();
      },
    },
  },
});

const mesh = await createTestMesh(game);
await mesh.ask('session/ann', 'sys.erase');
await mesh.ask('session/ann', 'sys.erase', { force: true });
await mesh.ask('mesh', 'sys.rotateKey', { honourDays: 30 });
// @ts-expect-error It is a number of days.
await mesh.ask('mesh', 'sys.rotateKey', { honourDays: '30' });
