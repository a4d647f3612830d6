// The rules of the wilds, which only hosts load. Run them with: seamline dev examples/wilds
import { banner, piece, plot } from './rules/building.ts';
import { cart } from './rules/carts.ts';
import { cave, party } from './rules/caves.ts';
import { guild } from './rules/guilds.ts';
import { populate, resource, sky } from './rules/land.ts';
import { bedOf, player } from './rules/player.ts';
import { board, tasks } from './rules/trade.ts';
import { wolf } from './rules/wolves.ts';
import { world } from './world.ts';

export default world.implement({
  firstJoin: (identity) => ({ container: 'wild-0-0', position: bedOf(identity) }),
  populate,
  entities: { player, resource, piece, plot, banner, wolf, cart, guild, party, board, sky },
  portals: { cave },
  tasks,
});
