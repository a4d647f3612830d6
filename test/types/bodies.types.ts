// Checked by `npm run typecheck`.

import { type ContractOf, defineEntity, defineWorld, type Id, type Self } from 'seamline';
import type { Client } from 'seamline/client';
import { expectTypeOf } from 'vitest';
import { z } from 'zod';

const input = z.object({ throttle: z.number() });
const state = z.object({ length: z.number().default(2) });

const world = defineWorld({
  pawn: 'player',
  containers: [{ id: 'yard', center: [0, 0, 0], size: [9, 9, 9] }],
  entities: {
    player: defineEntity({ input, body: { radius: 0.4, height: 1.8 } }),
    wall: defineEntity({
      state,
      body: {
        type: 'static',
        shape({ length }) {
          expectTypeOf(length).toEqualTypeOf<number>();
          return { box: [length, 3, 0.2] };
        },
      },
    }),
    cart: defineEntity({
      interior: { size: [2, 1, 4] },
      input,
      move: (body, { throttle }) => void (body.velocity = [0, 0, throttle]),
    }),
  },
});
declare const self: Self<ContractOf<typeof world>, 'player'>;
declare const client: Client<ContractOf<typeof world>>;

// @ts-expect-error Only a static body is sized by its state.
defineEntity({ state, body: { type: 'dynamic', shape: () => ({ radius: 1 }) } });
// @ts-expect-error The state has no such field.
defineEntity({ state, body: { type: 'static', shape: ({ width }) => ({ radius: width }) } });

const [obstacle] = self.obstacles('wall', { position: [0, 0, 0], state: { length: 4 } });
expectTypeOf(obstacle.kind).toEqualTypeOf<'player' | 'wall' | 'cart'>();
if (obstacle.kind === 'wall') expectTypeOf(obstacle.state.length).toEqualTypeOf<number>();
// @ts-expect-error A length is a number.
self.obstacles('wall', { state: { length: 'long' } });

expectTypeOf(self.driver).toEqualTypeOf<Id<'player'> | null>();
expectTypeOf(client.me.driving).toEqualTypeOf<boolean>();
expectTypeOf(client.all('wall')[0].solid).toEqualTypeOf<boolean>();
