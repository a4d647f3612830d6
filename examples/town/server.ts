// The town's behaviour. Run it with: seamline dev examples/town
import type { Vec3 } from 'seamline';
import { cartLoop, cellMetres, crateSpots, isClear, middleHeights, standingY } from './layout.ts';
import { cart } from './rules/cart.ts';
import { crate, restock, wearOut } from './rules/crate.ts';
import { door } from './rules/doors.ts';
import { npc } from './rules/npc.ts';
import { pet } from './rules/pet.ts';
import { player } from './rules/player.ts';
import { world } from './world.ts';

const npcsPerCell = 20;

export default world.implement({
  firstJoin: () => ({ container: 'town-2-1', position: [-8, standingY('player'), 6] }),

  populate(cell) {
    if (cell.scopeKey !== '') return;
    cell.spawn('plot', { state: { host: cell.host } });
    for (let placed = 0; placed < npcsPerCell; ) {
      const [x, z] = [(cell.random() - 0.5) * cellMetres, (cell.random() - 0.5) * cellMetres];
      if (!isClear([cell.center[0] + x, 0, cell.center[2] + z])) continue;
      cell.spawn('npc', { position: [x, standingY('npc'), z] });
      placed++;
    }
    const local = (x: number, y: number, z: number): Vec3 => [x - cell.center[0], y, z - cell.center[2]];
    if (cell.id === 'town-2-1')
      cell.spawn('cart', { position: local(cartLoop.x + cartLoop.radius, standingY('cart'), cartLoop.z) });
    if (cell.id === 'town-2-2') {
      for (const [x, below, z] of crateSpots)
        cell.spawn('crate', { position: local(x, standingY('crate') + 2 * middleHeights.crate * below, z) });
    }
  },

  entities: {
    player,
    npc,
    pet,
    crate,
    cart,
    plot: {
      tick(self) {
        if (self.state.host !== self.host) self.state.host = self.host;
        restock(self);
      },
    },
  },

  portals: { vault: { ...door, crossed: wearOut }, garden: { ...door, crossed: wearOut } },
});
