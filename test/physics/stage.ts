// One world of bodies, on any layout.

import { defineEntity, defineWorld, grid } from 'seamline';
import { z } from 'zod';
import { onBus } from '../support/faults.ts';
import { as, handlers, log, messages, note } from '../support/hall.ts';
import { meshOf } from '../support/mesh.ts';

export const whole = [{ id: 'all', center: [0, 0, 0], size: [120, 60, 120] }];
export const cells = grid({ id: 'c', cells: [6, 4], size: [20, 60, 20], center: [0, 0, 0] });
const nested = [
  ...whole,
  { id: 'yard', center: [10, 0, 10], size: [20, 40, 20] },
  { id: 'shed', center: [3, 0, 3], size: [4, 20, 4] },
];
/** Everything between hosts takes so long. */
const slow = (ms) =>
  onBus((bus, { clock }) => ({
    publish: (subject, bytes) => void clock.setTimeout(() => bus.publish(subject, bytes), ms),
  }));
export const layouts = {
  'a grid on one host': { containers: cells, hosts: 1 },
  'a grid on three hosts': { containers: cells, hosts: 3 },
  'a grid on hosts that are 50 ms apart': { containers: cells, hosts: 4, wrap: slow(50) },
  'nested boxes': { containers: nested, hosts: 3 },
};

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
  const boxAt = (point) =>
    containers.findLast(({ center, size }) => [0, 2].every((i) => Math.abs(point[i] - center[i]) <= size[i] / 2));
  const local = (point) => point.map((metres, axis) => metres - boxAt(point).center[axis]);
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
    firstJoin: () => ({ container: boxAt([-9, 0, 10]).id, position: local([-9, 0.92, 10]) }),
    populate:
      populate &&
      ((box) => populate((kind, at) => boxAt(at).id === box.id && box.spawn(kind, { position: local(at) }))),
    entities: { ...each(() => ({ messages: handlers, touched })), director: { messages: handlers } },
  } as any);
  const handovers: any[] = [];
  const meter = { event: (event) => event.type === 'handover' && handovers.push(event) };
  const mesh = await meshOf(game, { ...options, meter });
  await mesh.run(1);
  const put = (kind, at, init = {}) => mesh.spawn(`container/${boxAt(at).id}`, kind, { position: local(at), ...init });
  /** Read from the hosts, since asking takes time, and loads the container. */
  const simulations = () =>
    [...mesh.virtual.hosts.values()].flatMap(({ node }) =>
      node.work.reconciler.actors
        .map((actor) => actor.getSnapshot().context.work)
        .flatMap((work) => (work?.isRunning && work.sim?.place ? [work.sim] : [])),
    );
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
