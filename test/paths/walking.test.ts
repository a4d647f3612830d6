import { describe, expect, it, onTestFinished } from 'vitest';
import { Pathfinder } from '../../runtime/systems/navigation/pathfinder.ts';
import { limits } from '../../runtime/base/limits.ts';
import { seededRandom } from '../../runtime/base/random.ts';
import { intoFrame } from '../../runtime/math/frame.ts';
import { yaw } from '../../runtime/math/vector.ts';
import { as } from '../support/hall.ts';
import { course, flat, gapTo, ground, lengthOf, wall } from './course.ts';

const [west, east] = [
  [-10, 0, 1],
  [10, 0, 1],
];
const barrier = wall(0, 0, 1, 20);
/** Round the end of the barrier at z = 10, with no room kept. */
const shortest = 2 * Math.hypot(9.5, 9) + 1;
const hut = [wall(7, 1, 0.4, 6), wall(13, 1, 0.4, 6), wall(10, -2, 6, 0.4), wall(10, 4, 6, 0.4)];
const moving = (trail) => trail.filter((point, index) => index > 0 && flat(point, trail[index - 1]) > 0);

describe.each(['wolf', 'wisp'])('a %s', (kind) => {
  it('goes the short way round a wall at its speed, and stops at its goal', async () => {
    const { walk, mesh, see } = await course({ geometry: [ground, barrier] });
    const { id, trail, at, end } = await walk(kind, west, east);
    expect(end).toBe('arrived');
    expect(flat(at, east)).toBeLessThan(0.03);
    expect(at[1]).toBeCloseTo(kind === 'wolf' ? 0.52 : 0, 2);
    expect(Math.min(...trail.map((point) => gapTo(barrier, point)))).toBeGreaterThan(0.12);
    expect(lengthOf(trail)).toBeLessThan(1.05 * shortest);
    expect(lengthOf(trail) / (moving(trail).length / 20)).toBeCloseTo(5, 0.5);
    await mesh.run(1);
    expect(see(id)!.position).toEqual(at);
    expect(see(id)!.entity.awakeIndex).toBe(-1);
  });

  it('turns aside for a wall that goes up in front of it, in another container', async () => {
    const { walk, build } = await course({ cells: [2, 1], hosts: 2 });
    const late = wall(1, 0, 0.2, 12);
    let isBuilt = false;
    const { trail, end } = await walk(kind, west, east, async ([x]) => {
      if (x > -1 && !isBuilt) isBuilt = await build(late);
    });
    expect(end).toBe('arrived');
    expect(Math.min(...trail.map((point) => gapTo(late, point)))).toBeGreaterThan(0.05);
    expect(Math.max(...trail.map(([, , z]) => z))).toBeGreaterThan(6);
  });

  it('climbs stairs to a floor over its head, and comes down again', async () => {
    const steps = Array.from({ length: 15 }, (_, step) => wall(10.85 - 0.3 * step, 0, 0.3, 2, 0.2 * (step + 1)));
    const loft = { box: [13, 0.2, 8], position: [0, 2.9, 0] };
    const { walk, send, watch } = await course({ geometry: [ground, loft, ...steps] });
    const up = await walk(kind, [0, 0, 2], [0, 3.9, 2]);
    expect(up.end).toBe('arrived');
    expect(up.at[1]).toBeCloseTo(kind === 'wolf' ? 3.52 : 3, 1);
    for (const [x, y] of up.trail.filter(([x, , z]) => x > 6.5 && x < 11 && Math.abs(z) < 1))
      expect(Math.abs(y - (kind === 'wolf' ? 0.52 : 0) - (11 - x) / 1.5)).toBeLessThan(0.45);
    await send(up.id, [0, 0.9, 2]);
    const down = await watch(up.id);
    expect([down.end, Math.floor(down.at[1] + 0.1)]).toEqual(['arrived', 0]);
    expect(Math.max(...down.trail.map(([x]) => x))).toBeGreaterThan(10);
  });

  it('keeps to the ground over hills, and goes round one that is too steep', async () => {
    const heightAt = (x, z) => 2 * Math.sin(x / 6) + Math.cos(z / 5) + Math.max(0, 12 - 2 * Math.hypot(x, z));
    const heights = Array.from({ length: 121 }, (_, z) =>
      Array.from({ length: 121 }, (_, x) => heightAt(x - 60, z - 60)),
    );
    const { walk } = await course({ geometry: [{ heights, size: [120, 120] }] });
    // The goal is under the ground, as it is in a game that does not know the height there.
    const { trail, end, at } = await walk(kind, [-50, heightAt(-50, 1), 1], [50, -5, 1], undefined, 8);
    expect([end, flat(at, [50, 0, 1]) < 0.03]).toEqual(['arrived', true]);
    expect(Math.min(...trail.map(([x, , z]) => Math.hypot(x, z)))).toBeGreaterThan(5);
    const off = trail.map(([x, y, z]) => Math.abs(y - (kind === 'wolf' ? 0.52 : 0) - heightAt(x, z)));
    expect(Math.max(...off)).toBeLessThan(0.4);
  });
});

describe('a path', () => {
  const maze = [ground, wall(-6, 4, 1, 24), wall(0, -4, 1, 24), { ...wall(6, 2, 0.5, 14), rotation: yaw(0.4) }];

  it('is the same on any layout, and 5,000 km out', async () => {
    const trails: number[][][] = [];
    for (const layout of [{}, { cells: [6, 6], hosts: 3 }, { cells: [2, 2], hosts: 2, origin: [5e6, 0, -5e6] }]) {
      const { walk, build } = await course({ geometry: maze, size: 72, ...layout });
      await build(wall(-3, -2, 3, 1));
      const { trail, end } = await walk('wolf', [-12, 0, 1], [12, 0, 1]);
      expect(end).toBe('arrived');
      trails.push(moving(trail));
    }
    for (const trail of trails.slice(1)) {
      const away = trail.map((point) => Math.min(...trails[0].map((other) => flat(point, other))));
      expect(Math.max(...away)).toBeLessThan(0.02);
      expect(Math.abs(trail.length - trails[0].length)).toBeLessThan(12);
    }
  });

  it('is taken in the same ticks in every run', async () => {
    const run = async () => (await (await course({ geometry: maze })).walk('wisp', west, east)).trail;
    expect(await run()).toEqual(await run());
  });

  it('fits the walker: its width, its height and its step', async () => {
    const geometry = [
      ground,
      // A doorway 1 m wide and 2 m high at z = 1, a hole 1.2 m high at z = -3, and a sill of 0.6 m at z = 5.
      wall(0, -1.25, 0.3, 1.5),
      wall(0, 0, 0.3, 1),
      wall(0, 2.75, 0.3, 2.5),
      wall(0, 5, 0.3, 2, 0.6),
      wall(0, -10, 0.3, 12),
      wall(0, 9, 0.3, 6),
      { box: [0.3, 1, 1], position: [0, 2.5, 1] },
      { box: [0.3, 1.8, 2], position: [0, 2.1, -3] },
    ];
    const { walk } = await course({ geometry });
    const crossing = async (kind, z) => {
      const { trail, end } = await walk(kind, [-4, 0, z], [4, 0, z]);
      return [end, Math.round(trail.find(([x]) => x > 0)![2])];
    };
    expect(await crossing('wolf', -3)).toEqual(['arrived', -3]);
    expect(await crossing('guard', -3)).toEqual(['arrived', 1]);
    expect(await crossing('guard', 5)).toEqual(['arrived', 1]);
    expect(await crossing('ogre', 1)).toEqual(['arrived', 13]);
  });

  it('goes through a door once it opens, and round it once it shuts', async () => {
    const { walk, build, mesh, caches } = await course({ geometry: [ground, wall(0, -10, 1, 20), wall(0, 12, 1, 20)] });
    const door = await build(wall(0, 1, 0.2, 2));
    const toggleAt = (metres) => {
      let isDone = false;
      return async ([x]) => {
        if (x > metres && !isDone) isDone = await as(mesh, door, (self) => ((self.solid = !self.solid), true));
      };
    };
    const opened = await walk('wolf', west, east, toggleAt(-9));
    expect([opened.end, lengthOf(opened.trail) < 25]).toEqual(['arrived', true]);
    const built = caches()[0].builtCount;
    const shut = await walk('wolf', west, east, toggleAt(-5));
    expect([shut.end, lengthOf(shut.trail) > 45]).toEqual(['arrived', true]);
    expect(caches()[0].builtCount - built).toBeLessThan(built / 2);
  });

  it('leads through a random wood on a slope, and into no tree', async () => {
    const random = seededRandom('wood');
    const jitter = (metres) => metres * (2 * random() - 1);
    const trees = Array.from({ length: 64 }, (_, tree) => ({
      ...wall(6 * (tree % 8) - 21 + jitter(0.7), 6 * (tree >> 3) - 21 + jitter(0.7), 1.6 + jitter(1.4), 1, 30),
      rotation: yaw(jitter(3)),
    }));
    // It is wound to face down.
    const slope = {
      mesh: { vertices: [-60, 0, -60, 60, 12, -60, 60, 12, 60, -60, 0, 60], indices: [0, 1, 2, 0, 2, 3] },
    };
    const { put, send, see, mesh } = await course({ geometry: [slope, ...trees] });
    const glade = () => {
      const [x, z] = [6 * Math.round(jitter(4)), 6 * Math.round(jitter(4))];
      return [x, 6 + x / 10, z];
    };
    const walks: any[] = [];
    for (let index = 0; index < 40; index++)
      walks.push({ id: await put(index % 2 ? 'wolf' : 'wisp', glade()), to: glade() });
    await Promise.all(walks.map(({ id, to }) => send(id, to, 9 + jitter(6))));
    let nearest = Infinity;
    await mesh.until(() => {
      const all = walks.map(({ id }) => see(id)!);
      for (const { position, rotation, box } of trees)
        for (const each of all.filter((each) => flat(each.position, position) < 3)) {
          const local = intoFrame({ origin: position as any, rotation }, each.position);
          nearest = Math.min(nearest, gapTo({ box, position: [0, 0, 0] }, local));
        }
      return all.every(({ entity }) => !entity.traits.walk);
    }, 40);
    expect(nearest).toBeGreaterThan(0.1);
    expect(walks.map(({ id }) => see(id)!.entity.serverState.log[0])).toEqual(walks.map(() => 'arrived'));
    expect(Math.max(...walks.map(({ id, to }) => flat(see(id)!.position, to)))).toBeLessThan(0.03);
  });

  it('reaches as far as its limit', async () => {
    const { put, send, watch } = await course({ size: 800, geometry: [{ ...ground, box: [900, 2, 900] }, barrier] });
    const id = await put('wolf', [-250, 0, 1]);
    await send(id, [250, 0, 1], 40);
    const { end, trail } = await watch(id);
    expect([end, lengthOf(trail) < 505]).toEqual(['arrived', true]);
  });
});

describe('with no geometry', () => {
  it('a walk is straight, and builds nothing', async () => {
    const { walk, caches } = await course({ geometry: [], hasBodies: false, cells: [2, 2], hosts: 2 });
    const { at, end, trail } = await walk('wisp', [-10, 0, -10], [10, 5, 10]);
    expect(end).toBe('arrived');
    expect(at.map((metres) => +metres.toFixed(5))).toEqual([10, 5, 10]);
    expect(lengthOf(trail)).toBeLessThan(Math.hypot(20, 20) + 1e-6);
    expect(caches().map(({ builtCount }) => builtCount)).toEqual([0, 0]);
  });

  it.each(['wolf', 'wisp'])('a %s still goes round static bodies', async (kind) => {
    const { walk, build } = await course({ geometry: [], world: { gravity: 0 } });
    await build(barrier);
    const { trail, end, at } = await walk(kind, west, [10, 1, 1]);
    expect([end, flat(at, east) < 0.03, +at[1].toFixed(2)]).toEqual(['arrived', true, 1]);
    expect(Math.min(...trail.map((point) => gapTo(barrier, point)))).toBeGreaterThan(0.12);
  });
});

describe('a walk fails', () => {
  it('as near as it can get to a goal that is shut in, without searching all the land', async () => {
    const { walk, caches } = await course({ geometry: [ground, ...hut] });
    const { at, end } = await walk('wolf', west, east);
    expect(end).toBe('unreachable');
    expect(flat(at, east)).toBeLessThan(4);
    expect(caches()[0].builtCount).toBeLessThan(60);
  });

  it('where there is no ground', async () => {
    const { walk } = await course({ geometry: [{ ...ground, box: [30, 2, 30] }] });
    expect(await walk('wolf', west, [40, 0, 0])).toMatchObject({ end: 'noGround', at: [-10, expect.any(Number), 1] });
  });

  it('at a body that is not on the mesh', async () => {
    const { walk, put } = await course();
    await put('cart', [0, 2, 0]);
    const { at, end } = await walk('wolf', west, east);
    expect([end, Math.round(at[0])]).toEqual(['blocked', -1]);
  });

  it('when a teleport leaves it too far, and goes on after a shorter one', async () => {
    const { put, send, watch, mesh } = await course({ size: 1400, geometry: [{ ...ground, box: [1400, 2, 1400] }] });
    const id = await put('wolf', west);
    const endAfter = async (position) => {
      await send(id, [10, 0, 30]);
      await as(mesh, id, (self) => self.teleport(position));
      return (await watch(id)).end;
    };
    expect(await endAfter([-20, 1, 20])).toBe('arrived');
    await as(mesh, id, (self) => self.teleport([0, 1, 0]));
    expect(await endAfter([600, 1, 0])).toBe('tooFar');
  });

  it('when it boards a carrier, or leaves its scope', async () => {
    const scopes = { cave: { containers: [{ id: 'den', center: [0, 0, 0], size: [50, 50, 50] }] } };
    const { put, send, watch, mesh } = await course({ world: { scopes } });
    const cart = await put('cart', [-10, 2, 30]);
    for (const leave of [(self) => self.ride(cart), (self) => self.teleport('den', [0, 0, 0])]) {
      const id = await put('wisp', west);
      await send(id, east);
      await mesh.run(0.5);
      await as(mesh, id, leave);
      expect((await watch(id)).end).toBe('interrupted');
      expect(await as(mesh, id, (self) => self.velocity)).toEqual([0, 0, 0]);
    }
  });
});

describe('a walk goes on', () => {
  it.each(['wolf', 'wisp'])('after a failover and a restart, for a %s', async (kind) => {
    const { put, send, watch, mesh, see } = await course({ geometry: [ground, barrier], hosts: 2 });
    const id = await put(kind, west);
    await send(id, east, 1);
    await mesh.run(4);
    mesh.killHost(await mesh.hostOf(see(id)!.in));
    await mesh.run(8);
    expect(see(id)!.position[2]).toBeGreaterThan(4);
    mesh.killHost(mesh.hosts[0]);
    await mesh.addHost();
    const { trail, end } = await watch(id);
    expect(end).toBe('arrived');
    expect(Math.min(...trail.map((point) => gapTo(barrier, point)))).toBeGreaterThan(0.12);
    expect(see(id)!.entity.serverState.log).toEqual(['arrived']);
  });

  it('with no pause while it is given a new goal twice a second', async () => {
    const { put, send, see, mesh } = await course({ geometry: [ground, barrier], cells: [2, 2], hosts: 2 });
    const id = await put('wolf', west);
    await send(id, east);
    await mesh.until(() => see(id)?.entity.traits.walk.route);
    const start = { at: see(id)!.position, time: mesh.now() };
    const trail = [start.at];
    for (let tick = 0; tick < 120; tick++) {
      if (tick % 10 === 0) void send(id, [10 + tick / 5, 0, 1 + Math.sin(tick)]);
      await mesh.step(1);
      if (see(id)) trail.push(see(id)!.position);
    }
    expect(lengthOf(trail) / (mesh.now() - start.time)).toBeGreaterThan(4.9);
  });
});

describe('self', () => {
  it('tells where it walks to, and stops with no hook', async () => {
    const { put, send, see, mesh } = await course();
    const id = await put('wolf', west);
    for (const stop of [(self) => self.stopWalking(), (self) => void (self.velocity = [0, 0, 0])]) {
      await send(id, east);
      await mesh.run(1);
      expect(await as(mesh, id, (self) => [self.walkingTo, self.velocity[0].toFixed(3)])).toEqual([east, '5.000']);
      expect(await as(mesh, id, (self) => (stop(self), self.walkingTo))).toBeNull();
      const { position } = see(id)!;
      await mesh.run(1);
      expect(see(id)).toMatchObject({ position, entity: { serverState: { log: [] } } });
    }
  });

  it('has walkTo and stopWalking undone with their handler', async () => {
    const { put, send, see, watch, mesh } = await course();
    const id = await put('wolf', west);
    const failing = (act) =>
      expect(
        as(mesh, id, (self) => {
          act(self);
          throw new Error('No.');
        }),
      ).rejects.toThrow();
    await failing((self) => self.walkTo(east, 5));
    await mesh.run(1);
    expect(see(id)!.position[0]).toBe(-10);
    await send(id, east);
    await failing((self) => self.stopWalking());
    await failing((self) => self.walkTo([0, 0, 30], 5));
    expect(flat((await watch(id)).at, east)).toBeLessThan(0.03);
    expect(mesh.takeProblems()).toHaveLength(3);
  });

  it('refuses a walk that cannot be, and says why', async () => {
    const { put, send, mesh } = await course();
    const [wolf, crate] = [await put('wolf', west), await put('crate', [0, 1, 0])];
    await expect(send(crate, east)).rejects.toThrow('crate has a dynamic body, which cannot walk');
    await expect(send(wolf, [600, 0, 1])).rejects.toThrow('walkTo reaches 500 m across');
    await expect(send(wolf, [NaN, 0, 0])).rejects.toThrow('The position to walk to');
    await expect(send(wolf, east, 0)).rejects.toThrow("A walk's speed");
    expect(mesh.takeProblems()).toHaveLength(4);
  });
});

describe('tiles', () => {
  it('are built a few at a time, and a long search holds up no short one', async () => {
    const trees = Array.from({ length: 60 }, (_, tree) => wall(4 * tree - 120, 0, 1, 1));
    const { put, send, see, watch, caches } = await course({ size: 300, geometry: [ground, ...trees] });
    const [far, near] = [await put('wisp', [-125, 0, 0]), await put('wisp', [0, 0, 100])];
    await send(far, [125, 0, 0], 50);
    await send(near, [2, 0, 100]);
    const counts: number[] = [];
    const count = () => counts.push(caches()[0].builtCount);
    expect((await watch(near, count)).end).toBe('arrived');
    expect(see(far)!.position[0]).toBe(-125);
    expect((await watch(far, count)).end).toBe('arrived');
    expect(Math.max(...counts.slice(1).map((built, tick) => built - counts[tick]))).toBeLessThan(
      2 * limits.pathMsPerTick,
    );
  });

  it('stay near their limit however many walk', async () => {
    const before = limits.pathTilesPerHost;
    onTestFinished(() => void Object.assign(limits, { pathTilesPerHost: before }));
    Object.assign(limits, { pathTilesPerHost: 20 });
    const { put, send, watch, caches } = await course();
    const ids: string[] = [];
    for (let z = -52; z < 52; z += 16) ids.push(await put('wisp', [-50, 0, z]));
    await Promise.all(ids.map((id, row) => send(id, [50, 0, 16 * row - 52], 50)));
    let most = 0;
    for (const id of ids)
      expect((await watch(id, () => (most = Math.max(most, caches()[0].size)))).end).toBe('arrived');
    expect(caches()[0].builtCount).toBeGreaterThan(90);
    expect(most).toBeLessThan(40);
  });

  it("are shared by a host's containers, and freed five minutes after their last use", async () => {
    const { walk, caches, mesh } = await course({
      geometry: [ground, barrier],
      cells: [2, 1],
      world: { unloadSeconds: 600 },
    });
    await walk('wolf', west, east);
    const [cache] = caches();
    const { builtCount } = cache;
    await walk('wolf', [2, 0, 1], east);
    expect([cache.builtCount, cache.size]).toEqual([builtCount, builtCount]);
    await mesh.run(302);
    expect(cache.size).toBe(0);
  });
});

it('work that takes far longer than its estimate is held to the budget by the clock', async () => {
  let ms = 0;
  let loading: Promise<void> | undefined;
  const pathfinder = new Pathfinder(20, { stopwatch: () => ms }, (promise) => void (loading = promise));
  function* work() {
    for (;;) {
      ms += 2;
      yield 100;
    }
  }
  pathfinder.add({ work: work(), failed: () => {} });
  await loading;
  pathfinder.run(1);
  expect(ms).toBe(10);
});
