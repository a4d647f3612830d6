import { expect, test } from 'vitest';
import { z } from 'zod';
import { defineEntity, defineWorld, grid } from '../../api/index.ts';
import { containerKey } from '../../runtime/base/actor-key.ts';
import { subjects } from '../../transport/bus/subjects.ts';
import { sleep } from '../../transport/clock/clock.ts';
import { onBus, onStore } from '../support/faults.ts';
import { meshOf } from '../support/mesh.ts';

const log = z.object({ log: z.array(z.string()).default([]), ticks: z.int().default(0) });
const messages = { look: z.number(), note: z.string(), count: { payload: z.number(), reply: z.int() } };
const gate = { id: 'gate', position: [0, 0, 5], far: { scope: 'cellar', origin: [0, 0, 0] } } as const;

const world = defineWorld({
  tickRate: 20,
  unloadSeconds: 5,
  pawn: 'player',
  entities: {
    sheep: defineEntity({ messages: { go: z.number() } }),
    wolf: defineEntity({ state: log, messages: { ...messages, find: { payload: z.string(), reply: z.any() } } }),
    player: defineEntity({ state: log, commands: { look: z.number(), note: z.string() } }),
  },
  containers: grid({ id: 'c', cells: [8, 1], size: [20, 20, 20], center: [70, 0, 0], portals: { 'c-0-0': [gate] } }),
  scopes: { cellar: { containers: [{ id: 'cellar', center: [0, 0, 0], size: [40, 20, 40] }] } },
});

const note = (self, line) => void (self.state.log = [...self.state.log, line]);
const look = (self, radius) => note(self, `saw ${self.near('sheep', radius).length}`);
const count = (self, radius) => self.near('sheep', radius).length;
const find = (self, id) => self.see(id)?.position[0] ?? null;

/** One sheep in the middle of each of eight containers, which have all unloaded. */
async function pasture({ wolf = {}, player = {}, portals = {} }: any = {}) {
  const game = world.implement({
    firstJoin: () => ({ container: 'c-0-0', position: [0, 0, 0] }),
    portals,
    entities: {
      sheep: { messages: { go: (self, speed) => void (self.velocity = [speed, 0, 0]) } },
      wolf: { ...wolf, messages: { look, note, count, find, ...wolf.messages } },
      player: { commands: { look, note }, ...player },
    },
  });
  const farthest = { isSlow: false, losesHandovers: false };
  const wrap = onStore((store, { clock }) => ({
    async append(journal, ...rest) {
      while (farthest.isSlow && journal.includes(containerKey('c-7-0'))) await sleep(clock, 100);
      return store.append(journal, ...rest);
    },
  }));
  const lossy = onBus((bus) => ({
    publish: (subject, bytes) =>
      (farthest.losesHandovers && subject === subjects.handover(containerKey('c-7-0'))) || bus.publish(subject, bytes),
  }));
  const mesh = await meshOf(game, { hosts: 3, wrap: (adapters, host) => lossy(wrap(adapters, host), host) });
  const sheep: string[] = [];
  for (let cell = 0; cell < 8; cell++) sheep.push(await mesh.spawn(`container/c-${cell}-0`, 'sheep'));
  const loaded = async () => (await mesh.status()).containers.filter(({ state }) => state !== 'Unloaded').length;
  const quiet = () => mesh.until(async () => (await loaded()) === 0, 60);
  await quiet();
  const logOf = async (id) => (await mesh.describe(id)).state.log;
  return { mesh, farthest, sheep, quiet, logOf, spawnWolf: (init?) => mesh.spawn('container/c-0-0', 'wolf', init) };
}

test('a handler that waits is undone whatever it catches, and takes effect once', async () => {
  let tries = 0;
  const careful = (self, radius) => {
    tries++;
    note(self, 'began');
    self.send(self.id, 'note', 'sent');
    try {
      look(self, radius);
    } catch {
      note(self, 'caught');
    }
  };
  const { mesh, logOf, spawnWolf } = await pasture({ wolf: { messages: { look: careful } } });
  const wolf = await spawnWolf();
  await mesh.ask(`entity/${wolf}`, 'look', 200);
  await mesh.run(1);
  expect(tries).toBeGreaterThan(1);
  expect(await logOf(wolf)).toEqual(['began', 'saw 8', 'sent']);
});

test('messages, timers and asks queue behind a wait, while the entity moves on and others run', async () => {
  function spawned(self) {
    self.send(self.id, 'look', 200);
    self.send(self.id, 'note', 'message');
    self.after(0.05, 'note', 'timer');
  }
  const { mesh, farthest, sheep, logOf, spawnWolf } = await pasture({ wolf: { spawned } });
  farthest.isSlow = true;
  const wolf = await spawnWolf({ velocity: [10, 0, 0] });
  await mesh.run(0.2);
  const asked = mesh.virtual.serving[0].node.asker.ask(`entity/${wolf}`, 'note', 'ask');
  await mesh.ask(`entity/${sheep[0]}`, 'go', 1);
  await mesh.run(3);
  expect(await mesh.describe(wolf)).toMatchObject({ state: { log: [] }, location: { containerId: 'c-2-0' } });
  expect((await mesh.describe(sheep[0])).position[0]).toBeGreaterThan(2.9);
  farthest.isSlow = false;
  await mesh.settle(asked);
  expect(await logOf(wolf)).toEqual(['saw 8', 'message', 'timer', 'ask']);
});

test('commands keep their order behind one that waits', async () => {
  const { mesh, logOf } = await pasture();
  const client = await mesh.connect();
  await mesh.settle(Promise.all([client.command('look', 200), client.command('note', 'after')]));
  expect(await logOf(client.me.id)).toEqual(['saw 8', 'after']);
});

test('spawned, login and logout see into unloaded land, in that order', async () => {
  const hook = (name) => (self) => note(self, `${name} ${count(self, 200)}`);
  const player = { spawned: hook('spawned'), login: hook('login'), logout: hook('logout') };
  const { mesh, logOf, quiet } = await pasture({ player });
  const client = await mesh.connect({ identity: 'ann' });
  const { id } = client.me;
  await mesh.run(20);
  await client.logout();
  await quiet();
  expect(await logOf(id)).toEqual(['spawned 8', 'login 8', 'logout 8']);
});

test('a hook that is waiting outlasts its host', async () => {
  const { mesh, farthest, logOf, spawnWolf } = await pasture({ wolf: { spawned: (self) => look(self, 200) } });
  farthest.isSlow = true;
  const wolf = await spawnWolf();
  await mesh.run(1);
  farthest.isSlow = false;
  const doomed = mesh.hosts;
  await mesh.addHost();
  for (const host of doomed) mesh.killHost(host);
  await mesh.run(8);
  expect(await logOf(wolf)).toEqual(['saw 8']);
  mesh.takeProblems();
});

test('a wait in vain fails the handler after 20 s, and says what it waited for', async () => {
  const { mesh, farthest, spawnWolf } = await pasture();
  farthest.isSlow = true;
  const wolf = await spawnWolf();
  const began = mesh.now();
  const asked = mesh.ask(`entity/${wolf}`, 'count', 200, { timeoutSeconds: 25 });
  await expect(asked).rejects.toThrow('it waited 20 s in vain for the container "c-7-0"');
  expect(mesh.now() - began).toBeCloseTo(20, 0);
  expect(mesh.takeProblems()).toEqual([expect.stringContaining('wolf.count failed, and what it did was undone')]);
  expect(await mesh.ask(`entity/${wolf}`, 'count', 30)).toBe(2);
});

test('a player is told that a command which waited in vain was undone', async () => {
  const { mesh, farthest } = await pasture();
  farthest.isSlow = true;
  const client = await mesh.connect();
  await expect(mesh.settle(client.command('look', 200))).rejects.toMatchObject({
    code: 'Timeout',
    message: 'The command look was undone, since part of the world is down.',
  });
  expect(mesh.takeProblems()).toHaveLength(1);
});

test('a timer or a spawned hook that has waited in vain is tried again', async () => {
  const spawned = (self) => (self.state.ticks ? self.after(0.1, 'look', 200) : look(self, 200));
  const { mesh, farthest, logOf, spawnWolf } = await pasture({ wolf: { spawned } });
  farthest.isSlow = true;
  const wolves = [await spawnWolf(), await spawnWolf({ state: { ticks: 1 } })];
  await mesh.run(25);
  expect(mesh.takeProblems()).toEqual(
    ['spawned', 'look'].map((name) => expect.stringContaining(`wolf.${name} failed`)),
  );
  farthest.isSlow = false;
  await mesh.run(3);
  for (const wolf of wolves) expect(await logOf(wolf)).toEqual(['saw 8']);
});

test('see finds an entity at any distance in its scope, and nothing that has gone', async () => {
  const { mesh, sheep, quiet, spawnWolf } = await pasture();
  const wolf = await spawnWolf();
  const seen = (id) => mesh.ask(`entity/${wolf}`, 'find', id);
  await mesh.ask(`entity/${sheep[5]}`, 'sys.teleport', { container: 'c-3-0', position: [1, 0, 0] });
  await mesh.ask(`entity/${sheep[6]}`, 'sys.teleport', { container: 'cellar', position: [0, 0, 0] });
  await mesh.ask(`entity/${sheep[4]}`, 'sys.despawn');
  await quiet();
  expect(await seen(sheep[7])).toBeCloseTo(140, 1);
  expect(await seen(sheep[5])).toBeCloseTo(61, 1);
  expect([await seen(sheep[6]), await seen(sheep[4]), await seen('no id')]).toEqual([null, null, null]);
});

test('a pinned entity is found where it is, far outside its container', async () => {
  const spawned = (self) => {
    self.pinned = true;
    self.after(0.01, 'look', 0);
  };
  const roam = (self) => {
    self.velocity = self.velocity[0] ? [0, 0, 0] : [100, 0, 0];
    if (self.velocity[0]) self.after(1.2, 'look', 0);
  };
  const wolf = { spawned: (self) => self.state.ticks && spawned(self), messages: { look: roam, count: wolves } };
  const { mesh, quiet, spawnWolf } = await pasture({ wolf });
  const stray = await spawnWolf({ state: { ticks: 1 } });
  const looker = await mesh.spawn('container/c-6-0', 'wolf');
  await quiet();
  expect(await mesh.ask(`entity/${looker}`, 'count', 8)).toBe(1);
  expect((await mesh.describe(stray)).location.containerId).toBe('c-0-0');

  function wolves(self, radius) {
    return self.near('wolf', radius).length;
  }
});

test('a portal’s policy waits too, and nobody is refused meanwhile', async () => {
  const refusals: unknown[] = [];
  const portals = {
    gate: { canEnter: (self) => count(self, 200) === 8, refused: (_, refusal) => void refusals.push(refusal) },
  };
  const { mesh, spawnWolf } = await pasture({ portals });
  await mesh.ask('portal/c-0-0/gate', 'sys.open', { party: 'all' });
  await mesh.run(1);
  const wolf = await spawnWolf({ party: 'all', position: [0, 0, 4.5], velocity: [0, 0, 5] });
  await mesh.run(1);
  expect(refusals).toEqual([]);
  expect((await mesh.describe(wolf)).location.scopeKey).toBe('cellar');
});

test('a portal’s links are read from any distance', async () => {
  const stateOf = (self, party) => self.portal('gate').stateOf(party);
  const { mesh } = await pasture({ wolf: { messages: { find: stateOf } } });
  await mesh.ask('portal/c-0-0/gate', 'sys.open', { party: 'all' });
  await mesh.run(1);
  const wolf = await mesh.spawn('container/c-7-0', 'wolf');
  expect(await mesh.ask(`entity/${wolf}`, 'find', 'all')).toBe('Open');
});

test('a look that has been fetched never waits again, as the looker crosses the world', async () => {
  let tries = 0;
  function tick(self) {
    tries++;
    self.near('sheep', 30);
    self.state.ticks++;
  }
  const { mesh, spawnWolf } = await pasture({ wolf: { tick } });
  const wolf = await spawnWolf({ velocity: [6, 0, 0] });
  const waits = async () => tries - (await mesh.describe(wolf)).state.ticks;
  await mesh.run(1);
  const first = await waits();
  await mesh.run(22);
  expect((await mesh.describe(wolf)).location.containerId).toBe('c-7-0');
  expect(first).toBeGreaterThan(0);
  expect(await waits()).toBe(first);
});

test('a world whose entities look 30 m unloads once they sleep', async () => {
  const tick = (self) => (count(self, 30) > 0 && ++self.state.ticks > 20 ? self.sleep() : undefined);
  const { mesh, quiet } = await pasture({ wolf: { tick } });
  for (let cell = 0; cell < 8; cell++) await mesh.spawn(`container/c-${cell}-0`, 'wolf');
  const began = mesh.now();
  await quiet();
  expect(mesh.now() - began).toBeLessThan(30);
});

/** The seventh sheep has left for the eighth container, on another host, and its handover keeps being lost on the bus. */
async function withLostHandover(wolf?) {
  const { mesh, farthest, sheep, spawnWolf } = await pasture({ wolf });
  const looker = await spawnWolf();
  await mesh.describe(sheep[6]);
  await mesh.describe(sheep[7]);
  const home = await mesh.hostOf('c-0-0');
  for (const [index, host] of mesh.hosts.filter((name) => name !== home).entries())
    await mesh.move(`c-${6 + index}-0`, host);
  farthest.losesHandovers = true;
  await mesh.ask(`entity/${sheep[6]}`, 'go', 10);
  await mesh.step(40);
  expect((await mesh.ask('container/c-6-0', 'sys.describe')).entities).toBe(0);
  expect((await mesh.ask('container/c-7-0', 'sys.describe')).entities).toBe(1);
  const countFrom = (radius) => mesh.ask(`entity/${looker}`, 'count', radius, { timeoutSeconds: 25 });
  const mendIn = (seconds) => mesh.virtual.clock.setTimeout(() => (farthest.losesHandovers = false), 1000 * seconds);
  return { mesh, countFrom, mendIn };
}

test.each([1, 12])('a first look finds an entity whose handover is lost on the bus for %d s more', async (seconds) => {
  const { countFrom, mendIn } = await withLostHandover();
  mendIn(seconds);
  expect(await countFrom(200)).toBe(8);
});

test('a look on every tick never misses an entity whose handover is held up', async () => {
  const counts = new Set<number>();
  const { mesh, mendIn } = await withLostHandover({ tick: (self) => void counts.add(count(self, 200)) });
  mendIn(10);
  await mesh.run(15);
  expect([...counts]).toEqual([8]);
});

test('a handover that is held up for good fails the looks at its destination, and no others', async () => {
  const { mesh, countFrom } = await withLostHandover();
  await expect(countFrom(200)).rejects.toThrow('in vain for entities that have left the container "c-6-0"');
  expect(mesh.takeProblems()).toHaveLength(1);
  expect(await countFrom(110)).toBe(6);
});

test('a container counts as sending just after a late handover has arrived, until the destination can have shown it', async () => {
  const { mesh, mendIn } = await withLostHandover();
  const simOf = (id) =>
    mesh.virtual.serving.flatMap(({ node }) => node.work.simulations).find(({ place }) => place.id === id)!;
  const { publisher, clock } = simOf('c-6-0');
  expect(publisher.isSending(clock.tick)).toBe(false);
  mendIn(0);
  await mesh.until(() => simOf('c-7-0').entities.byId.size === 2);
  expect(publisher.isSending(clock.tick)).toBe(true);
});

test('a look does not wait for an entity that has left for a container which its host does not watch', async () => {
  let tries = 0;
  let ticks = 0;
  function tick(self) {
    tries++;
    count(self, 101);
    ticks++;
  }
  const { mesh, mendIn } = await withLostHandover({ tick });
  const waits = tries - ticks;
  mendIn(0);
  await mesh.until(async () => (await mesh.ask('container/c-7-0', 'sys.describe')).entities === 2);
  await mesh.run(0.5);
  expect(tries - ticks).toBe(waits);
});
