// One world of bodies, on any layout.

import { defineEntity, defineWorld } from 'seamline';
import { z } from 'zod';
import { as, handlers, log, messages, note } from '../support/hall.ts';
import { meshOf } from '../support/mesh.ts';
import { locate, simulationsOf, spawnerOn } from './layouts.ts';

const bodies = {
  heavy: { radius: 0.5, mass: 200, friction: 0 },
  light: { radius: 0.5, mass: 5, friction: 0 },
  ball: { radius: 0.5, friction: 0, restitution: 1 },
  crate: { box: [1, 1, 1] },
  runner: { radius: 0.4, height: 1.8, type: 'character' },
};
const touched = (self, { other, began }) => other && note(self, `${began ? '+' : '-'}${other.split(':')[0]}`);

export async function stage({ containers, ...options }: any, { kinds = {}, populate, friction = 0 }: any = {}) {
  const all = { ...bodies, ...kinds };
  const each = (make) => Object.fromEntries(Object.entries(all).map(([name, body]) => [name, make(body)]));
  const player = defineEntity({
    body: { radius: 0.4, height: 1.8 },
    input: z.object({ x: z.number().default(0) }),
    move: (body, { x }) => void (body.velocity = [x, 0, 0]),
  });
  const game = defineWorld({
    tickRate: 30,
    pawn: 'player',
    entities: {
      ...each((body) => defineEntity({ body, serverState: log, messages })),
      director: defineEntity({ serverState: log, messages }),
      player,
    },
    containers,
    geometry: [{ box: [400, 2, 400], position: [0, -1, 0], friction }],
    unloadSeconds: 10,
  } as any).implement({
    firstJoin: () => locate(containers, [-9, 0.92, 10]),
    populate:
      populate &&
      ((box) =>
        populate((kind, point) => {
          const { container, position } = locate(containers, point);
          if (container === box.id) box.spawn(kind, { position });
        })),
    entities: { ...each(() => ({ messages: handlers, touched })), director: { messages: handlers } },
  } as any);
  const handovers: any[] = [];
  const meter = { event: (event) => event.type === 'handover' && handovers.push(event) };
  const mesh = await meshOf(game, { ...options, meter });
  await mesh.run(1);
  const put = spawnerOn(mesh, containers);
  const simulations = () => simulationsOf(mesh);
  const present = () =>
    simulations().flatMap((sim) =>
      [...sim.entities.byId.values()]
        .filter(({ kind }) => kind.body)
        .map((entity) => ({
          id: entity.id,
          entity,
          position: sim.positionOf(entity),
          velocity: entity.velocity,
          in: sim.place.id,
        })),
    );
  const see = (id) => present().find((body) => body.id === id)!;
  const logOf = async (id) => (await mesh.describe(id)).serverState.log;
  return { mesh, put, see, logOf, handovers, simulations, bodies: present };
}

/** Spawns them all in one handler, and so in one tick. */
export async function together({ mesh, put }, list) {
  const director = await put('director', [-1, 0, -1]);
  return as(mesh, director, (self) =>
    list.map(([kind, position, velocity]) => self.spawn(kind, { position, velocity })),
  );
}
