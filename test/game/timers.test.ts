import { expect, test } from 'vitest';
import { nextFiring } from '../../runtime/entity/pending.ts';
import { depot, north, stateOf } from '../support/depot.ts';
import { as, door, hall, lob, open } from '../support/hall.ts';
import { meshOf } from '../support/mesh.ts';

async function ticking(seconds, options = {}) {
  const mesh = await meshOf(depot(), { hosts: 1, ...options });
  const id = await mesh.spawn(north, 'box');
  await as(mesh, id, (self) => self.every(seconds, 'count'));
  return { mesh, id, count: async (at = mesh) => (await stateOf(at, id)).count };
}

test.each([
  [0.25, 40],
  [0.05, 200],
  [1 / 30, 300],
  [0.004, 2500],
])('every %d s comes %d times in ten seconds, and then is cancelled', async (seconds, times) => {
  const { mesh, id, count } = await ticking(seconds);
  await mesh.run(10);
  await as(mesh, id, (self) => self.cancel('count'));
  await mesh.run(1);
  expect(await count()).toBe(times);
});

test('rounding does not add up over a day', () => {
  let timer: any = { due: 1.8e12, name: 'count', every: [1000 / 7, 0] };
  for (let turn = 0; turn < 7 * 86_400; turn++) timer = nextFiring(timer, timer.due);
  expect(timer.due).toBeCloseTo(1.8e12 + 86_400_000, 2);
});

test('a repeating timer keeps its beat through handovers and a move', async () => {
  const { mesh, id, count } = await ticking(0.25, { hosts: 2 });
  const start = mesh.now();
  for (const container of ['south', 'west', 'north']) {
    await mesh.ask(`entity/${id}`, 'sys.teleport', { container, position: [0, 0, 0] });
    await mesh.step(17);
  }
  await mesh.move('north', (await mesh.hostOf('north')) === 'host-1' ? 'host-2' : 'host-1');
  await mesh.run(start + 10.1 - mesh.now());
  expect(await count()).toBe(40);
});

test('after downtime a repeating timer comes once, and then on its old beat', async () => {
  const { mesh, count } = await ticking(10);
  const start = mesh.now();
  await mesh.run(11);
  await mesh.stop();
  const next = await meshOf(depot(), { hosts: 1, store: mesh.virtual.store, startMs: (start + 1002) * 1000 });
  await count(next);
  await next.run(start + 1009.8 - next.now());
  expect(await count(next)).toBe(2);
  await next.run(0.4);
  expect(await count(next)).toBe(3);
});

test('a repeating timer rests while its pawn is offline, and a login that sets it again does not double it', async () => {
  const mesh = await meshOf(depot({ hooks: { login: (self) => self.every(2, 'count') } }), { hosts: 1 });
  const ann = await mesh.connect({ identity: 'ann' });
  await mesh.run(5);
  await ann.logout();
  await mesh.run(20);
  await mesh.connect({ identity: 'ann' });
  await mesh.run(1.5);
  expect((await stateOf(mesh, ann.me.id)).count).toBe(3);
});

test('a second self.every with another period starts afresh, with the new payload', async () => {
  const mesh = await meshOf(depot(), { hosts: 1 });
  const id = await mesh.spawn(north, 'box');
  await as(mesh, id, (self) => self.every(1, 'parcel', 'slow'));
  await mesh.run(1.5);
  await as(mesh, id, (self) => self.every(0.4, 'parcel', 'fast'));
  await mesh.run(1);
  expect((await stateOf(mesh, id)).got).toEqual(['slow', 'fast', 'fast']);
  await expect(as(mesh, id, (self) => self.every(0, 'count'))).rejects.toThrow(/from 0.001 to/);
  mesh.takeProblems();
});

test('a handler can cancel its repeating timer, and a throw does not', async () => {
  let turns = 0;
  const hit = (self) => {
    if (++turns < 3) throw new Error('jammed');
    self.cancel('hit');
  };
  const mesh = await meshOf(depot({ hit }), { hosts: 1 });
  await as(mesh, await mesh.spawn(north, 'box'), (self) => self.every(0.1, 'hit', ''));
  await mesh.run(1);
  expect(turns).toBe(3);
  expect(mesh.takeProblems()[0]).toContain('box.hit failed');
});

test('a repeating timer rests while its instance is retired', async () => {
  const mesh = await meshOf(hall({ world: { unloadSeconds: 2 } }), { hosts: 1 });
  const scope = 'scope/vault%2Fa';
  const isRetired = async () => (await mesh.ask(scope, 'sys.describe')).state === 'Retired';
  await open(mesh, 'a');
  const { id } = await lob(mesh);
  await as(mesh, id, (self) => self.every(30, 'steer', [0.01, 0, 0]));
  const halt = () => mesh.ask(`entity/${id}`, 'steer', [0, 0, 0]);
  await halt();
  await mesh.ask(door, 'sys.close', { party: 'a' });
  await mesh.until(isRetired, 20);
  await mesh.run(60);
  await open(mesh, 'a');
  const speeds: number[] = [];
  for (const seconds of [5, 25, 30]) {
    await mesh.run(seconds);
    speeds.push((await mesh.describe(id)).velocity[0]);
    await halt();
  }
  expect(speeds).toEqual([0, 0.01, 0.01]);
});
