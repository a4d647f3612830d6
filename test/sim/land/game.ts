import { cartCommands, cartRules } from './carts.ts';
import { caveCommands, caveRules } from './caves.ts';
import { groundRules, populateGround } from './ground.ts';
import { pathRules, type Patrols, populatePaths } from './paths.ts';
import { wallRules } from './walls.ts';
import { world } from './world.ts';

/** What the rules tell the scenario. A crash may undo what they tell of. */
export interface Witness {
  readonly patrols: Patrols;
  readonly hasBodies: boolean;
  readonly hasWalls: boolean;
  thought(containerId: string): void;
  driven(): void;
  fell(what: string): void;
  crossed(scopeKey: string): void;
  misfit: (text: string) => void;
}

/** Huts stand on the players' way, and some across a border. */
const hutAt = (number: number) =>
  ({ name: `hut ${number}`, center: [30 * number - 50, 0, 0], size: [24, 10, 10] }) as const;

export const gameOf = (witness: Witness) =>
  world.implement({
    firstJoin: () => ({ container: 'wild-0-0' }),
    populate(container) {
      if (witness.hasBodies) populateGround(container);
      const speed = container.cell ? 2 + 8 * container.random() : 0;
      container.spawn('wolf', { velocity: [0, 0, speed], serverState: { home: container.id } });
      if (witness.hasWalls && container.center[0] >= 0 && container.center[0] <= 40)
        container.spawn('wall', { position: [4, 0, 3] });
      if (witness.patrols.isOn) populatePaths(container);
    },
    portals: caveRules((scopeKey) => witness.crossed(scopeKey)),
    entities: {
      ...groundRules((what) => witness.fell(what)),
      cart: cartRules(() => witness.driven()),
      wall: wallRules(witness.misfit),
      player: {
        // A crash can undo a wolf that a client has already been shown.
        undeliverable: (self) => void (self.serverState.pokes -= 1),
        commands: {
          ...caveCommands,
          ...cartCommands,
          ping() {},
          poke(self, wolf) {
            self.send(wolf as `wolf:${string}`, 'poke');
            self.serverState.pokes++;
          },
          build: (self, number) => void self.createContainer({ ...hutAt(number), scopeKey: '' }),
          raze(self) {
            const { containerId } = self.location;
            if (containerId.startsWith('rt_') && self.scopeKey === '')
              self.removeContainer(containerId as `rt_${string}`);
          },
        },
      },
      ...pathRules(witness.patrols),
      wolf: {
        spawned: (self) => self.every(1, 'think'),
        messages: {
          think(self) {
            witness.thought(self.location.containerId);
            self.near('wolf', 20);
          },
          poke: (self) => void (self.serverState.pokes += 1),
        },
      },
    },
  });
