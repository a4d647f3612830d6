import { expect, test } from 'vitest';
import type { Vec3 } from '../../runtime/math/vector.ts';
import type { Layout } from './layout.ts';
import { type Stage, stageOf } from './stage.ts';

/** Boxes of 40 m in a row, with seams at x = 0, 40, 80 and so on. */
const row = (count: number, more: Partial<Layout> = {}): Layout => ({
  containers: Array.from({ length: count }, (_, n) => ({
    id: `c${n}`,
    center: [40 * n - 20, 0, 0],
    size: [40, 40, 40],
  })),
  hosts: 3,
  ghostMargin: 1,
  ...more,
});

const tagsNear = (radius: number) => (self) => self.near('sheep', radius).map(({ state }) => state.tag);
const drive = (stage: Stage, tag: string, velocity: Vec3) => stage.as(tag, (self) => (self.velocity = velocity));

/** Puts an eye there that looks on every tick, and gives the set to which it adds what it sees. */
async function watch(stage: Stage, at: Vec3, look: (self) => unknown): Promise<Set<unknown>> {
  const seen = new Set();
  stage.scripts.set('eye', { tick: (self) => seen.add(String(look(self))) });
  await stage.put('eye', 'eye', at);
  await stage.mesh.run(1);
  return seen;
}

test('entities that are equally near come in the order of their positions', async () => {
  const stage = await stageOf(row(2));
  for (const [tag, x] of Object.entries({ east: 3, west: -1 })) {
    await stage.put('sheep', tag, [x, 0, 0]);
    await stage.put('post', tag, [x, 0, 0]);
  }
  await stage.put('eye', 'eye', [1, 0, 0]);
  const bodies = (self) => [...self.overlap('post', 2), self.sweep('post', 2, [0, 0, 1], 1)];
  expect(await stage.as('eye', tagsNear(2))).toEqual(['west', 'east']);
  expect((await stage.as('eye', bodies)).map(({ state }) => state.tag)).toEqual(['west', 'east', 'west']);
});

test('what one ask spawns or despawns, the next sees from over a seam in the same tick', async () => {
  const stage = await stageOf(row(2));
  await stage.put('eye', 'eye', [-5, 0, 0]);
  expect(await stage.as('eye', tagsNear(20))).toEqual([]);
  await stage.put('sheep', 'dolly', [5, 0, 0]);
  expect(await stage.as('eye', tagsNear(20))).toEqual(['dolly']);
  await stage.as('dolly', (self) => self.despawn());
  expect(await stage.as('eye', tagsNear(20))).toEqual([]);
});

test('an entity that teleports away from its looker stays in sight', async () => {
  const stage = await stageOf(row(2, { latencyMs: 10 }));
  await stage.put('sheep', 'dolly', [-5, 0, 0]);
  const seen = await watch(stage, [-10, 0, 0], tagsNear(30));
  await stage.as('dolly', (self) => self.teleport([10, 0, 0]));
  await stage.mesh.run(1);
  expect([...seen]).toEqual(['dolly']);
});

test('a body that has just left is not found at the entity that takes its slot', async () => {
  const distances: number[] = [];
  for (const ticks of [2, 3, 4, 5]) {
    const stage = await stageOf(row(2, { hosts: 1 }));
    await stage.put('post', 'post', [-5, 0, 0]);
    await stage.as('post', (self) => self.overlap('post', 30));
    await stage.mesh.run(1);
    await stage.as('post', (self) => self.teleport([10, 0, 0]));
    await stage.mesh.step(ticks);
    stage.scripts.set('eye', { spawned: (self) => distances.push(self.overlap('post', 30)[0].distance) });
    await stage.put('eye', 'eye', [-10, 0, 0]);
    await stage.mesh.run(0.5);
  }
  expect(distances).toEqual([20, 20, 20, 20]);
});

test('an entity that despawns as its container loads is not seen again', async () => {
  const stage = await stageOf(row(2, { reloaded: [] }));
  await stage.put('sheep', 'dolly', [5, 0, 0]);
  await stage.put('eye', 'eye', [-5, 0, 0]);
  expect(await stage.as('eye', tagsNear(20))).toEqual(['dolly']);
  // Asks keep the looker's container loaded, and with it the last that it heard of its neighbour.
  for (let asks = 0; asks < 20; asks++)
    await stage.mesh.ask('container/c0', 'sys.entities').then(() => stage.mesh.run(0.5));
  await stage.as('dolly', (self) => self.despawn());
  await stage.mesh.step(2);
  expect(await stage.as('eye', tagsNear(20))).toEqual([]);
});

test('the first entity to leave all the boxes stays in sight', async () => {
  const stage = await stageOf(row(1, { latencyMs: 10 }));
  await stage.put('sheep', 'dolly', [-2, 0, 0]);
  const seen = await watch(stage, [-5, 0, 0], tagsNear(30));
  await drive(stage, 'dolly', [5, 0, 0]);
  await stage.mesh.run(2);
  expect([...seen]).toEqual(['dolly']);
  expect((await stage.mesh.describe(stage.ids.get('dolly'))).location.containerId).toBe('');
});

test('a rider far from the middle of its carrier stays in sight while that crosses a seam', async () => {
  const stage = await stageOf(row(4, { latencyMs: 10 }));
  await stage.put('barge', 'barge', [41, 0, 0]);
  await stage.put('sheep', 'dolly', [41, 0, 0]);
  await stage.as('dolly', (self) => self.ride(stage.ids.get('barge'), [60, 0, 0]));
  await stage.mesh.run(1);
  const seen = await watch(stage, [100, 0, 0], tagsNear(5));
  await drive(stage, 'barge', [-2, 0, 0]);
  await stage.mesh.run(2);
  expect([...seen]).toEqual(['dolly']);
  expect((await stage.mesh.describe(stage.ids.get('barge'))).location.containerId).toBe('c1');
});

test('a fast pinned entity stays in sight as it leaves its box behind', async () => {
  const stage = await stageOf(row(4, { latencyMs: 20 }));
  await stage.put('sheep', 'dolly', [-1, 0, 0]);
  await stage.as('dolly', (self) => (self.pinned = true));
  let x = 0;
  stage.scripts.set('dolly', { tick: (self) => ([x] = self.position) });
  const seen = await watch(stage, [60, 0, 0], (self) => tagsNear(48)(self).length === 0 && x > 13 && x < 100);
  await drive(stage, 'dolly', [60, 0, 0]);
  await stage.mesh.run(2);
  expect([...seen]).toEqual(['false']);
});

test('a first look finds an entity that has just left its container', async () => {
  const counts: number[] = [];
  for (let ticks = 0; ticks < 6; ticks++) {
    const stage = await stageOf(row(4, { hosts: 4, latencyMs: 3 }));
    for (const n of [0, 1, 2, 3]) await stage.mesh.move(`c${n}`, `host-${n + 1}`);
    await stage.put('eye', 'eye', [-5, 0, 0]);
    await stage.put('sheep', 'dolly', [-1, 0, 0]);
    await stage.mesh.step(5);
    await drive(stage, 'dolly', [10, 0, 0]);
    await stage.mesh.step(ticks);
    counts.push((await stage.as('eye', tagsNear(120))).length);
    await stage.mesh.stop();
  }
  expect(counts).toEqual([1, 1, 1, 1, 1, 1]);
});

test('an entity boards a carrier that is just being handed over', async () => {
  const stage = await stageOf(row(1, { hosts: 1 }));
  await stage.put('eye', 'loads the outside', [100, 0, 0]);
  await stage.mesh.run(1);
  await stage.put('barge', 'barge', [50, 0, 0]);
  await stage.put('sheep', 'dolly', [-5, 0, 0]);
  await stage.as('dolly', (self) => self.ride(stage.ids.get('barge')));
  await stage.mesh.run(1);
  expect((await stage.mesh.describe(stage.ids.get('dolly'))).carrier).toBe(stage.ids.get('barge'));
});
