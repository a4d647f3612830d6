// Ways to cut one piece of land into containers, and to use it without knowing how it is cut.

import { grid } from 'seamline';
import { onBus } from '../support/faults.ts';

export const whole = [{ id: 'all', center: [0, 0, 0], size: [120, 60, 120] }];
export const cells = grid({ id: 'c', cells: [6, 4], size: [20, 60, 20], center: [0, 0, 0] });
const nested = [
  ...whole,
  { id: 'yard', center: [10, 0, 10], size: [20, 40, 20] },
  { id: 'shed', center: [3, 0, 3], size: [4, 20, 4] },
];
/** Delays every message between hosts by `ms`. */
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

/** The container that holds a point of the world, and the point's position in it. */
export function locate(containers, point) {
  const { id, center } = containers.findLast((box) =>
    [0, 2].every((axis) => Math.abs(point[axis] - box.center[axis]) <= box.size[axis] / 2),
  );
  return { container: id, position: point.map((metres, axis) => metres - center[axis]) };
}

/** Gives a function that spawns at a point of the world. */
export const spawnerOn =
  (mesh, containers) =>
  (kind, point, init = {}) => {
    const { container, position } = locate(containers, point);
    return mesh.spawn(`container/${container}`, kind, { position, ...init });
  };

/** The running containers, read from the hosts, since asking takes time and loads the container. */
export const simulationsOf = (mesh) =>
  [...mesh.virtual.hosts.values()].flatMap(({ node }) =>
    node.work.reconciler.actors
      .map((actor) => actor.getSnapshot().context.work)
      .flatMap((work) => (work?.isRunning && work.sim?.place ? [work.sim] : [])),
  );
