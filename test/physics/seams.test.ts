// Each scene is played in one container and on cut-up worlds, and must come out the same.

import { defineEntity, defineWorld, grid } from 'seamline';
import { describe, expect, test } from 'vitest';
import { onBus } from '../support/faults.ts';
import { as, handlers, log, messages, note } from '../support/hall.ts';
import { meshOf } from '../support/mesh.ts';
import { z } from 'zod';

const whole = [{ id: 'all', center: [0, 0, 0], size: [120, 60, 120] }];
const cells = grid({ id: 'c', cells: [6, 4], size: [20, 60, 20], center: [0, 0, 0] });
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
const layouts = {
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

async function stage({ containers, ...options }: any, { kinds = {}, populate = undefined, world = {} }: any = {}) {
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
    geometry: [{ box: [400, 2, 400], position: [0, -1, 0], friction: world.friction ?? 0 }],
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
  const all_ = () =>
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
  const see = (id) => all_().find((body) => body.id === id)!;
  const logOf = async (id) => (await mesh.describe(id)).serverState.log;
  return { mesh, put, see, logOf, handovers, simulations, bodies: all_ };
}

const near = (value, tolerance) =>
  typeof value === 'number'
    ? expect.closeTo(value, -Math.log10(2 * tolerance))
    : Array.isArray(value)
      ? value.map((part) => near(part, tolerance))
      : value;

/** `check` is for the one container's result, so that a scene in which nothing happens does not pass. */
function scene(name, tolerance, play, check, setting = {}) {
  describe(name, () => {
    let expected;
    test('one container', async () =>
      check((expected = await play(await stage({ containers: whole, hosts: 1 }, setting)))));
    test.each(Object.entries(layouts))('%s', async (_, layout) => {
      expected ??= await play(await stage({ containers: whole, hosts: 1 }, setting));
      expect(await play(await stage(layout, setting))).toEqual(near(expected, tolerance));
    });
  });
}

/** Spawns them all in one handler, and so in one tick. */
async function together({ mesh, put }, list) {
  const director = await put('director', [-1, 0, -1]);
  return as(mesh, director, (self) =>
    list.map(([kind, position, velocity]) => self.spawn(kind, { position, velocity })),
  );
}

for (const side of [1, -1]) {
  scene(
    `a heavy ball from ${side > 0 ? 'the west' : 'the east'} wakes a light one, and both go on`,
    0.05,
    async ({ mesh, put, see, logOf }) => {
      const light = await put('light', [0.6 * side, 0.5, 10]);
      await mesh.run(4);
      const heavy = await put('heavy', [-6 * side, 0.5, 10], { velocity: [6 * side, 0, 0] });
      await mesh.run(2);
      return [see(heavy).velocity, see(light).velocity, (await logOf(light))[0]];
    },
    ([heavy, , first]) => expect([heavy[0] * side, first]).toEqual([expect.closeTo(5.85, 1), '+heavy']),
  );

  scene(
    `a ball that is kicked ${side > 0 ? 'east' : 'west'} with no warning passes on all of its speed`,
    0.3,
    async ({ mesh, put, see }) => {
      const [a, b] = [await put('ball', [-0.9 * side, 0.5, 10]), await put('ball', [0.9 * side, 0.5, 10])];
      await mesh.run(4);
      await as(mesh, a, (self) => void (self.velocity = [12 * side, 0, 0]));
      await mesh.run(1);
      return [see(a).velocity, see(b).velocity];
    },
    ([a, b]) => expect([a[0], b[0] * side]).toEqual(near([0, 12], 0.3)),
  );
}

scene(
  'four balls meet at a corner, and each is handed over at most three times',
  0.1,
  async (set) => {
    const corners = [
      [1, 1],
      [1, -1],
      [-1, 1],
      [-1, -1],
    ];
    const ids: string[] = [];
    for (const [x, z] of corners) ids.push(await set.put('ball', [4 * x, 0.5, 4 * z]));
    await set.mesh.run(3);
    for (const id of ids) {
      const { entity, position } = set.see(id);
      const sim = set.simulations().find(({ entities }) => entities.byId.has(id));
      entity.velocity = [-position[0], 0, -position[2]];
      sim.entities.wake(entity);
    }
    await Promise.all(ids.map((id) => set.mesh.describe(id)));
    await set.mesh.run(2.5);
    expect(set.handovers.length).toBeLessThanOrEqual(3 * 4);
    return ids.map((id) => set.see(id).velocity);
  },
  (velocities) => expect(velocities[0]).toEqual(near([4, 0, 4], 0.3)),
);

const pyramid = [0, 1, 2, 3].flatMap((row) =>
  Array.from({ length: 4 - row }, (_, index) => [(index - (3 - row) / 2) * 1.05 + 0.1, 0.5 + row, 0.2]),
);
const standing = async ({ mesh, bodies, handovers, simulations }) => {
  await mesh.run(6);
  const found = bodies();
  expect(new Set(found.map((body) => body.in)).size).toBe(1);
  expect(handovers.length).toBeLessThanOrEqual(2 * found.length);
  await mesh.run(30);
  expect(simulations().map(({ place }) => place.id)).toEqual([]);
  const order = ({ position: [x, y] }) => 100 * Math.round(y - 0.5) + x;
  return found.sort((a, b) => order(a) - order(b)).map(({ position }) => position);
};
const stands = (positions) => expect(positions).toEqual(near(pyramid, 0.03));

scene(
  'a stack that one handler spawns across a corner stands, sleeps and unloads',
  0.02,
  async (set) => (
    await together(
      set,
      pyramid.map((at) => ['crate', at]),
    ),
    standing(set)
  ),
  stands,
  { world: { friction: 0.6 } },
);

scene('so does one that each container populates', 0.02, standing, stands, {
  world: { friction: 0.6 },
  populate: (spawn) => pyramid.forEach((at) => spawn('crate', at)),
});

scene(
  'a character pushes two crates over a seam',
  0.25,
  async ({ mesh, put, see }) => {
    const crates = [await put('crate', [-2, 0.5, 10]), await put('crate', [0.7, 0.5, 10])];
    const runner = await put('runner', [-4, 0.92, 10], { velocity: [2, 0, 0] });
    await mesh.run(5);
    return crates.map((id) => see(id).position[0] - see(runner).position[0]);
  },
  (ahead) => expect(ahead).toEqual(near([0.9, 1.9], 0.1)),
  { world: { friction: 0.6 } },
);

scene(
  'a wall whose middle is two containers away, and unloaded, stops a player and a ball',
  0.05,
  async ({ mesh, put, see, logOf }) => {
    const wall = await put('wall', [2, 2, -14]);
    await mesh.run(30);
    const client = await mesh.connect();
    client.input({ x: 5 });
    const ball = await put('ball', [1, 0.5, 13], { velocity: [4, 0, 0] });
    await mesh.run(4);
    return [client.me.latestPosition[0], see(ball).velocity[0] < 0, await logOf(wall)];
  },
  ([x, hasBounced]) => expect([x, hasBounced]).toEqual([expect.closeTo(1.38, 1), true]),
  { kinds: { wall: { box: [0.4, 4, 60], type: 'kinematic' } } },
);

scene(
  'a long trigger in quiet land tells once of each body that passes through',
  0,
  async ({ mesh, put, logOf }) => {
    const zone = await put('zone', [0.2, 2, -14]);
    await mesh.run(30);
    await put('runner', [-6, 0.92, 12], { velocity: [5, 0, 0] });
    await mesh.run(3);
    await put('light', [10, 0.5, 8], { velocity: [-15, 0, 0] });
    await mesh.run(2);
    return logOf(zone);
  },
  (log) => expect(log).toEqual(['+runner', '-runner', '+light', '-light']),
  { kinds: { zone: { box: [2, 4, 60], type: 'trigger' } } },
);

scene(
  'a crate on a platform of another container stays on it through an unload, and falls when that despawns',
  0.02,
  async ({ mesh, put, see, logOf }) => {
    const platform = await put('platform', [-10, 2, 10]);
    const crate = await put('crate', [4, 3, 10]);
    await mesh.run(40);
    const log = await logOf(crate);
    await mesh.run(3);
    const before = see(crate).position[1];
    await as(mesh, platform, (self) => self.despawn());
    await mesh.run(3);
    return [log, before, see(crate).position[1]];
  },
  (result) => expect(result).toEqual(near([['+platform'], 3, 0.5], 0.02)),
  { kinds: { platform: { box: [30, 1, 4], type: 'kinematic' } } },
);

scene(
  'a thrown ball that crosses seams late is where it would have been',
  0.02,
  async (set) => {
    const [thrown, clock] = await together(set, [
      ['ball', [-15, 3, -1], [14, 4, 3]],
      ['runner', [-18, 0.92, -10], [1, 0, 0]],
    ]);
    await set.mesh.until(() => set.see(clock)?.position[0] > -15.01);
    return [set.see(thrown).position, set.see(thrown).velocity];
  },
  ([[x]]) => expect(x).toBeCloseTo(27, 0),
);

for (const side of [1, -1]) {
  scene(
    `a ball goes to one that is pinned in the ${side > 0 ? 'east' : 'west'}`,
    0.1,
    async ({ mesh, put, see }) => {
      const pinned = await put('ball', [0.6 * side, 0.5, 10]);
      await as(mesh, pinned, (self) => void (self.pinned = true));
      const other = await put('ball', [-5 * side, 0.5, 10], { velocity: [4 * side, 0, 0] });
      await mesh.run(2.5);
      return [see(other).velocity[0], see(pinned).velocity[0] * side];
    },
    (speeds) => expect(speeds).toEqual(near([0, 4], 0.1)),
  );
}
