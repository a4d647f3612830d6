// The rules, which only hosts load. Save this file while you play: the world and its players stay as they are.
import { edge, world } from './world.ts';

export default world.implement({
  firstJoin: () => ({ container: 'west' }),

  // Once in the life of each container. The position is measured from its centre.
  populate(container) {
    container.spawn('coin', { position: [0, 0, -5] });
  },

  entities: {
    player: {
      commands: {
        rename(self, name) {
          self.state.name = name;
        },
      },
      messages: {
        reward(self, { points }) {
          self.state.score += points;
        },
      },
    },

    coin: {
      tick(self) {
        const [finder] = self.near('player', 1);
        if (!finder) return;
        // An entity changes only itself. The player may be on another host, and gets this exactly once.
        self.send(finder.id, 'reward', { points: 1 });
        const anywhere = (): number => (self.random() * 2 - 1) * edge;
        self.spawn('coin', { position: [anywhere(), 0, anywhere()] });
        self.despawn();
      },
    },
  },
});
