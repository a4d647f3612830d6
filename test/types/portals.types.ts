// Checked by `npm run typecheck`.

import { type ContractOf, defineEntity, defineWorld, type PortalHandle, type Self } from 'seamline';
import type { Client, NearbyPortal } from 'seamline/client';
import type { TestMesh } from 'seamline/testing';
import { expectTypeOf } from 'vitest';

const size = [64, 64, 64] as const;
const world = defineWorld({
  pawn: 'player',
  endless: { id: 'wild', size },
  templates: { den: { containers: [{ id: 'room', center: [0, 0, 0], size }] } },
  runtimePortals: ['cave'],
  entities: { player: defineEntity({}) },
});
type W = ContractOf<typeof world>;
declare const self: Self<W, 'player'>;
declare const client: Client<W>;
declare const mesh: TestMesh<W>;
const spec = { position: [0, 0, 0], far: { template: 'den' } } as const;

expectTypeOf(self.addPortal({ id: 'cave', ...spec })).toEqualTypeOf<PortalHandle>();
self.addPortal({ id: `cave:${self.id}`, ...spec });
self.open('cave:ann', { party: 'all' });
self.removePortal('portal/wild-0-0/cave:ann');
// @ts-expect-error It is not in runtimePortals.
self.addPortal({ id: 'gate', ...spec });
// @ts-expect-error There is no such template.
self.addPortal({ id: 'cave', position: [0, 0, 0], far: { template: 'pit' } });
expectTypeOf(client.portals).toEqualTypeOf<readonly NearbyPortal[]>();

const { address } = await mesh.ask('container/wild-0-0', 'sys.addPortal', { id: 'cave', ...spec });
await mesh.ask(address, 'sys.open', { party: 'all' });

world.implement({ firstJoin: () => ({ container: 'wild-0-0' }), portals: { cave: { canEnter: () => true } } });
// @ts-expect-error There is no such portal.
world.implement({ firstJoin: () => ({ container: 'wild-0-0' }), portals: { gate: {} } });
