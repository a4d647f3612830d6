import { defineEntity, defineWorld } from 'seamline';
import { z } from 'zod';

/** Its way in is +x. */
export const mouth = {
  id: 'cave',
  position: [20, 0, 0],
  rotation: [0, Math.SQRT1_2, 0, Math.SQRT1_2],
  far: { template: 'den' },
};

/** Endless land in which players and `populate` do whatever a test tells them to. */
export function caves({ populate = (_) => {}, rules = {}, ...settings }: any = {}) {
  const acts: ((self) => unknown)[] = [];
  const world = defineWorld({
    tickRate: 10,
    unloadSeconds: 2,
    interest: { viewRadius: 40, exitMargin: 2 },
    pawn: 'player',
    endless: { id: 'wild', size: [100, 50, 100], activeRadius: 30 },
    scopes: { under: { endless: { id: 'deep', size: [100, 50, 100], activeRadius: 30 } } },
    templates: { den: { containers: [{ id: 'room', center: [0, 0, 100], size: [40, 20, 200] }] } },
    runtimePortals: ['cave'],
    entities: {
      player: defineEntity({
        input: z.object({ velocity: z.tuple([z.number(), z.number(), z.number()]) }),
        move: (body, { velocity }) => void (body.velocity = velocity),
        messages: { act: { payload: z.int(), reply: z.any() } },
      }),
      stone: defineEntity({}),
    },
    ...settings,
  });
  const game: any = world.implement({
    firstJoin: () => ({ container: 'wild-0-0' }),
    populate,
    portals: { cave: { partyOf: () => 'all', canEnter: () => true, ...rules } },
    entities: { player: { messages: { act: (self, index) => acts[index](self) ?? null } } },
  } as any);
  const act = (mesh, client, work: (self) => unknown) => mesh.ask(`entity/${client.me.id}`, 'act', acts.push(work) - 1);
  return { game, act };
}

/** Walks until the pawn is in the scope, and a little on. */
export async function walkInto(mesh, client, scopeKey: string, velocity: number[]) {
  client.input({ velocity });
  await mesh.until(() => client.me.container.scopeKey === scopeKey, 20);
  await mesh.run(0.5);
  client.input({ velocity: [0, 0, 0] });
  await mesh.run(0.5);
}

/** By the far face that its client has been told of. */
export async function walkOut(mesh, client) {
  const [x, y, z] = (await mesh.until(() => client.portals[0])).face.origin;
  await mesh.ask(`entity/${client.me.id}`, 'sys.teleport', { position: [x, y, z + 3] });
  await walkInto(mesh, client, '', [0, 0, -10]);
}
