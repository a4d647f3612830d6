import { fileURLToPath } from 'node:url';
import type { Game } from 'seamline';
import { type Archive, folderArchive } from './archive.ts';
import { tell } from './rules/belongings.ts';
import { board } from './rules/board.ts';
import { goblin } from './rules/goblin.ts';
import { party } from './rules/party.ts';
import { entrance, player } from './rules/player.ts';
import { trade } from './upgrades.ts';
import { type Dungeon, world } from './world.ts';

export const createDungeon = (archive: Archive): Game<Dungeon> =>
  world.implement({
    firstJoin: () => ({ container: 'hall', position: entrance }),
    populate(container) {
      // A metre from the seam, so that it is fought from both sides.
      if (container.id === 'crypt') container.spawn('goblin', { position: [-9, 0, 0] });
      if (container.template === 'vault') container.spawn('loot', { state: { item: 'crown', gold: 100 } });
    },
    tasks: { record: async (score, { key }) => ({ ...score, number: await archive(key, score) }) },
    portals: {
      door: {
        crossed(self) {
          if (self.kind === 'player') self.state.inVault = self.location.scopeKey !== '';
        },
        refused(self) {
          if (self.kind === 'player') tell(self, 'The door does not open for you.');
        },
      },
    },
    entities: {
      player,
      goblin,
      party,
      trade,
      board,
      loot: {
        messages: {
          // Every later `take` finds nobody, and goes back to its sender.
          take(self, { by }) {
            self.send(by, 'receive', { item: self.state.item, gold: self.state.gold });
            self.despawn();
          },
        },
      },
    },
  });

export default createDungeon(folderArchive(fileURLToPath(new URL('.seamline/records', import.meta.url))));
