// Checked by `npm run typecheck`.

import { type ContractOf, defineEntity, defineWorld, type Self, type Vec3, type WalkFailure } from 'seamline';
import { expectTypeOf } from 'vitest';

const world = defineWorld({
  containers: [{ id: 'cave', center: [0, 0, 0], size: [9, 9, 9] }],
  entities: { wolf: defineEntity({}), guild: defineEntity({ keyed: true }) },
});

world.implement({
  entities: {
    wolf: {
      spawned: (self) => self.walkTo([1, 0, 1], 5),
      arrived: (self, { position }) => self.walkTo(position, 2),
      walkFailed(self, { reason }) {
        expectTypeOf(reason).toEqualTypeOf<WalkFailure>();
        expectTypeOf(self.walkingTo).toEqualTypeOf<Vec3 | null>();
        self.stopWalking();
      },
    },
  },
});

expectTypeOf<Self<ContractOf<typeof world>, 'guild'>>().not.toHaveProperty('walkTo');
