// Checked by `npm run typecheck`.

import { type Cell, type ContractOf, defineEntity, defineWorld, type Self } from 'seamline';
import { expectTypeOf } from 'vitest';

const size = [64, 64, 64] as const;
const world = defineWorld({
  pawn: 'player',
  endless: { id: 'wild', size, geometry: (cell) => (expectTypeOf(cell).toEqualTypeOf<Cell>(), []) },
  scopes: { moon: { endless: { id: 'dust', size } } },
  templates: { mine: { endless: { id: 'rock', size }, containers: [{ id: 'lift', center: [0, 0, 0], size }] } },
  entities: { player: defineEntity({ body: { radius: 1 } }) },
});
declare const self: Self<ContractOf<typeof world>, 'player'>;

self.keepsLandAwake = true;
self.teleport('wild--3-7', [0, 0, 0]);
self.teleport('dust-0-0', [0, 0, 0]);
self.teleport({ scopeKey: 'mine/ann', part: 'rock-1--1' }, [0, 0, 0]);
self.teleport({ scopeKey: 'mine/ann', part: 'lift' }, [0, 0, 0]);
self.removeContainer(self.createContainer({ name: 'hut', center: [0, 0, 0], size }));
// @ts-expect-error There is no such land.
self.teleport('wold-0-0', [0, 0, 0]);
// @ts-expect-error A cell cannot be removed.
self.removeContainer('wild-0-0');

world.implement({
  firstJoin: () => ({ container: 'wild-0-0' }),
  populate: (container) => void expectTypeOf(container.cell?.column).toEqualTypeOf<number | undefined>(),
});
