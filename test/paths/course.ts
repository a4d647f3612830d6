// A world to walk in, on any layout and anywhere.

import { defineEntity, defineWorld, grid } from 'seamline';
import { z } from 'zod';
import { as, handlers, log, messages, note } from '../support/hall.ts';
import { meshOf } from '../support/mesh.ts';

export const ground = { box: [400, 2, 400], position: [0, -1, 0] };
export const wall = (x, z, width, depth, height = 3) => ({ box: [width, height, depth], position: [x, height / 2, z] });
export const flat = (a, b) => Math.hypot(a[0] - b[0], a[2] - b[2]);
export const lengthOf = (trail) => trail.slice(1).reduce((sum, point, index) => sum + flat(point, trail[index]), 0);
/** From a point to the nearest side of an upright box, seen from above. */
export const gapTo = ({ box, position }, point) =>
  Math.hypot(...[0, 2].map((axis) => Math.max(0, Math.abs(point[axis] - position[axis]) - box[axis] / 2)));

const bodies = {
  wolf: { type: 'character', radius: 0.4, height: 1 },
  guard: { type: 'character', radius: 0.4, height: 1.8 },
  ogre: { type: 'character', radius: 1, height: 3 },
  crate: { box: [1, 1, 1] },
};
/** How far over the floor each kind stands. */
const statures = { wolf: 0.52, guard: 0.92, ogre: 1.52, wisp: 0 };

/** `origin` is added to every position that goes in, and taken from every one that comes out. */
export async function course({
  geometry = [ground],
  cells = [1, 1],
  origin = [0, 0, 0],
  size = 120,
  hosts = 1,
  hasBodies = true,
  world = {},
  ...options
}: any = {}) {
  const out = (point) => point.map((metres, axis) => metres + origin[axis]);
  const back = (point) => point.map((metres, axis) => metres - origin[axis]);
  const containers = grid({ id: 'c', cells, size: [size / cells[0], 100, size / cells[1]], center: origin });
  const walker = (body?) => defineEntity({ body, serverState: log, messages });
  const entities = {
    wisp: walker(),
    ...(hasBodies && {
      ...Object.fromEntries(Object.entries(bodies).map(([name, body]) => [name, walker(body)])),
      cart: defineEntity({ body: { type: 'kinematic', box: [1, 4, 30] }, interior: { size: [1, 4, 30] }, messages }),
      wall: defineEntity({
        state: z.object({ box: z.tuple([z.number(), z.number(), z.number()]) }),
        body: { type: 'static', shape: ({ box }) => ({ box }), maxSize: 40 } as any,
        messages,
      }),
    }),
  };
  const rules = {
    messages: handlers,
    arrived: (self) => note(self, 'arrived'),
    walkFailed: (self, { reason }) => note(self, reason),
  };
  const game = defineWorld({
    tickRate: 20,
    entities,
    containers,
    geometry: geometry.map((piece) => ({ ...piece, position: out(piece.position ?? [0, 0, 0]) })),
    ...world,
  } as any).implement({ entities: Object.fromEntries(Object.keys(entities).map((name) => [name, rules])) } as any);
  const mesh = await meshOf(game, { hosts, ...options });

  const put = (kind, at, init = {}) => {
    const point = out([at[0], at[1] + (statures[kind] ?? 0), at[2]]);
    const { id, center } = containers.find((box) =>
      [0, 2].every((axis) => Math.abs(point[axis] - box.center[axis]) <= box.size[axis] / 2),
    )!;
    return mesh.spawn(`container/${id}`, kind, { position: point.map((metres, i) => metres - center[i]), ...init });
  };
  const nodes = () => [...mesh.virtual.hosts.values()].map(({ node }) => node);
  /** Read from the hosts, since asking takes time. Nothing while it is between two. */
  const see = (id) => {
    for (const actor of nodes().flatMap((node) => node.work.reconciler.actors)) {
      const { work } = actor.getSnapshot().context;
      const entity = work?.isRunning && work.sim?.entities?.byId.get(id);
      if (entity) return { entity, position: back(work.sim.positionOf(entity)), in: work.sim.place.id };
    }
    return undefined;
  };
  /** Runs until its walk has ended, and gives each tick's position and how it ended. */
  async function watch(id, each?, seconds = 40) {
    const trail: number[][] = [];
    await mesh.until(async () => {
      const seen = see(id);
      if (seen) trail.push(seen.position);
      if (seen) await each?.(seen.position, trail.length);
      return seen && !seen.entity.traits.walk;
    }, seconds);
    return { trail, at: trail.at(-1)!, end: see(id)!.entity.serverState.log.at(-1) };
  }
  const send = (id, to, speed = 5) => as(mesh, id, (self) => self.walkTo(out(to), speed));
  return {
    mesh,
    put,
    see,
    send,
    watch,
    caches: () => nodes().map(({ context }) => context.pathfinder.cache),
    build: ({ box, position }) => put('wall', position, { state: { box } }),
    walk: async (kind, from, to, each?, speed?) => {
      const id = await put(kind, from);
      await send(id, to, speed);
      return { id, ...(await watch(id, each)) };
    },
  };
}
