// The town's behaviour. Run it with: seamline dev examples/town
import { cellMetres, isClear } from './layout.ts';
import { door } from './rules/doors.ts';
import { npc } from './rules/npc.ts';
import { pet } from './rules/pet.ts';
import { player } from './rules/player.ts';
import { scatter } from './scatter.ts';
import { world } from './world.ts';

const npcsPerCell = 20;

export default world.implement({
  firstJoin: (identity) => ({ container: 'town-2-1', position: [-9 + 4 * scatter(identity), 0, 6] }),

  populate(cell) {
    if (cell.scopeKey !== '') return;
    cell.spawn('plot', { state: { host: cell.host } });
    for (let placed = 0; placed < npcsPerCell; ) {
      const [x, z] = [(cell.random() - 0.5) * cellMetres, (cell.random() - 0.5) * cellMetres];
      if (!isClear('town', [cell.center[0] + x, 0, cell.center[2] + z])) continue;
      cell.spawn('npc', { position: [x, 0, z] });
      placed++;
    }
  },

  entities: {
    player,
    npc,
    pet,
    plot: {
      tick(self) {
        if (self.state.host !== self.host) self.state.host = self.host;
      },
    },
  },

  portals: { vault: door, garden: door },
});
