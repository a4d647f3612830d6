import { defineEntity, defineWorld } from 'seamline';
import { z } from 'zod';

/** Endless land with a wolf in each cell, which looks over every border. `log` has what the rules have done. */
export function wilds({ populate, ...settings }: any = {}) {
  const log = { populated: [] as string[], thoughts: [] as string[], howls: [] as string[] };
  const world = defineWorld({
    tickRate: 10,
    unloadSeconds: 2,
    interest: { viewRadius: 20, exitMargin: 2 },
    pawn: 'player',
    endless: { id: 'wild', size: [100, 50, 100], activeRadius: 30 },
    entities: {
      player: defineEntity({
        input: z.object({ x: z.number() }),
        move: (body, { x }) => void (body.velocity = [x, 0, 0]),
        messages: { tell: z.object({ to: z.string(), name: z.string() }), visit: z.any() },
      }),
      wolf: defineEntity({
        state: z.object({ pokes: z.int().default(0) }),
        messages: {
          think: {},
          poke: {},
          pin: {},
          howl: {},
          keep: z.boolean(),
          look: { payload: z.number(), reply: z.array(z.any()) },
        },
      }),
      stone: defineEntity({}),
    },
    ...settings,
  });
  const rules: any = {
    firstJoin: () => ({ container: 'wild-0-0' }),
    populate(cell) {
      log.populated.push(cell.id);
      if (populate) populate(cell);
      else cell.spawn('wolf');
    },
    entities: {
      player: {
        messages: {
          tell: (self, { to, name }) => self.send(to, name),
          visit: (self, location) => self.teleport(location),
        },
      },
      wolf: {
        spawned: (self) => self.every(0.5, 'think'),
        messages: {
          think(self) {
            self.near('wolf', 60);
            log.thoughts.push(self.location.containerId);
          },
          poke: (self) => void (self.state.pokes += 1),
          pin: (self) => void (self.pinned = true),
          howl(self) {
            const others = self.near('wolf', 120);
            log.howls.push(self.location.containerId);
            for (const { id } of others) self.send(id, 'howl');
          },
          keep: (self, keeps) => void (self.keepsLandAwake = keeps),
          look: (self, radius) => self.near('stone', radius).map(({ position }) => position),
        },
      },
    },
  };
  return { game: world.implement(rules) as any, log };
}

export const loaded = async (mesh): Promise<string[]> => (await mesh.status()).containers.map(({ id }) => id);

export const running = async (mesh): Promise<string[]> =>
  (await mesh.status()).containers.filter(({ host }) => host).map(({ id }) => id);

export const entitiesIn = (mesh, id: string): Promise<any[]> => mesh.ask(`container/${id}`, 'sys.entities');

export const wolfIn = async (mesh, id: string): Promise<string> =>
  (await entitiesIn(mesh, id)).find(({ kind }) => kind === 'wolf').id;

/** Has a player walk along +x at 50 m/s until they are at `x`. */
export async function walkTo(mesh, client, x: number) {
  client.input({ x: 50 });
  await mesh.until(() => client.me.position[0] >= x - 10, x / 50 + 10);
  client.input({ x: 0 });
  await mesh.run(1);
}
