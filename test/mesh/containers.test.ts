import { containerKind } from 'seamline';
import { expect, test } from 'vitest';
import { Handovers } from '../../runtime/simulation/handovers.ts';
import { StepClock } from '../../runtime/simulation/step-clock.ts';
import { as, hall, yard } from '../support/hall.ts';
import { east, meadow, west } from '../support/meadow.ts';
import { meshOf } from '../support/mesh.ts';

const containerOf = async (mesh, id) => (await mesh.describe(id)).location.containerId;

/** Where along x the entity was each time that it changed container. */
async function changes(mesh, id, ticks) {
  const found: unknown[] = [];
  for (let before = await containerOf(mesh, id), tick = 0; tick < ticks; tick++) {
    await mesh.step(1);
    const { location, position } = await mesh.describe(id);
    if (location.containerId !== before) found.push([location.containerId, Number(position[0].toFixed(3))]);
    before = location.containerId;
  }
  return found;
}

test('an entity changes container 0.35 m past a border, and loses no tick', async () => {
  const mesh = await meshOf(meadow());
  const id = await mesh.spawn(west, 'walker', { position: [49, 0, 0], velocity: [2, 0, 0] });
  expect(await changes(mesh, id, 20)).toEqual([['field-1-0', 0.4]]);
  await mesh.ask(`entity/${id}`, 'steer', [-2, 0, 0]);
  expect(await changes(mesh, id, 20)).toEqual([['field-0-0', -0.4]]);
  expect((await mesh.describe(id)).position[0]).toBeCloseTo(-1, 9);
});

test('the deepest container owns a point, even with its floor on the entity’s path', async () => {
  const containers = [
    { id: 'field-0-0', center: [0, 0, 0], size: [100, 20, 100] },
    { id: 'house', center: [0, 2, 0], size: [8, 4, 8] },
    { id: 'closet', center: [0, 1, 0], size: [2, 2, 2] },
  ];
  const mesh = await meshOf(meadow({ containers }));
  const id = await mesh.spawn(west, 'walker', { position: [-5, 0, 0], velocity: [2, 0, 0] });
  expect(await changes(mesh, id, 100)).toEqual([
    ['house', -3.6],
    ['closet', -0.6],
    ['house', 1.4],
    ['field-0-0', 4.4],
  ]);
  const placed = await mesh.spawn(west, 'walker', { position: [0.99, 0, 0] });
  await mesh.step(2);
  expect(await containerOf(mesh, placed)).toBe('closet');
});

test('an entity outside every container is simulated, seen, and taken back in', async () => {
  const populated: string[] = [];
  const mesh = await meshOf(meadow({}, { populate: ({ id }) => void populated.push(id) }));
  const client = await mesh.connect();
  const id = await mesh.spawn(west, 'walker', { position: [45, 0, 49], velocity: [0, 0, 4] });
  await mesh.run(3);
  expect((await mesh.describe(id)).location).toMatchObject({
    scopeKey: '',
    containerId: '',
    localPosition: [-5, 0, 61],
  });
  expect(client.get(id).location.containerId).toBe('');
  await mesh.ask(`entity/${id}`, 'steer', [0, 0, -4]);
  await mesh.run(4);
  expect(await containerOf(mesh, id)).toBe('field-0-0');
  expect(populated.sort()).toEqual(['field-0-0', 'field-1-0']);
});

test('a container made at run time is populated once, takes the entities in its box, and outlasts a restart', async () => {
  const populate = (container) => {
    if (containerKind(container.id) === 'Runtime') container.spawn('crate', { state: { label: 'new' } });
  };
  const game = hall({ rules: { populate } });
  const mesh = await meshOf(game);
  const sleeper = await mesh.spawn(yard, 'crate', { position: [51, 0, 50] });
  const spec = { name: 'camp', center: [50, 0, 50], size: [10, 10, 10] };
  const id = await as(mesh, sleeper, (self) => self.createContainer(spec));
  expect(await mesh.ask('mesh', 'sys.createContainer', spec)).toEqual({ id });
  await mesh.run(1);
  await expect(mesh.ask('mesh', 'sys.createContainer', { ...spec, size: [1, 1, 1] })).rejects.toThrow(
    /exists with another box/,
  );
  await mesh.stop();

  const again = await meshOf(game, { store: mesh.virtual.store, startMs: (mesh.now() + 100) * 1000 });
  expect((await again.ask(`container/${id}`, 'sys.entities')).map(({ position }) => position)).toEqual([
    [50, 0, 50],
    [51, 0, 50],
  ]);
});

test.each([1, 2])('near sees over the border, nearest first, on %d hosts', async (hosts) => {
  const mesh = await meshOf(meadow(), { hosts });
  const looker = await mesh.spawn(west, 'walker', { position: [49, 0, 0] });
  const [ghost, local] = [
    await mesh.spawn(east, 'walker', { position: [-46.1, 0, 0] }),
    await mesh.spawn(west, 'walker', { position: [43, 0, 0] }),
  ];
  const far = await mesh.spawn(east, 'walker', { position: [-5, 0, 0] });
  await mesh.run(0.5);
  expect(await mesh.ask(`entity/${looker}`, 'look', 50)).toEqual([ghost, local, far]);
  expect(await mesh.ask(`entity/${looker}`, 'look', 5)).toEqual([ghost]);
});

test('an entity that walks over the seam is seen exactly once on every tick, from both sides', async () => {
  const counts: number[] = [];
  const game = hall({
    world: {
      containers: [-10, 10].map((x) => ({
        id: x < 0 ? 'yard' : 'east',
        center: [x, 0, 0],
        size: [20, 20, 20],
        portals: [{ id: 'door', position: [0, 0, 9], far: { template: 'vault' } }],
      })),
    },
  });
  const mesh = await meshOf(game);
  const lookers = [
    await mesh.spawn(yard, 'crate', { position: [9, 0, 1] }),
    await mesh.spawn('container/east', 'crate', { position: [-9, 0, 1] }),
  ];
  const walker = await mesh.spawn(yard, 'crate', { position: [7, 0, 0], velocity: [2, 0, 0] });
  await mesh.step(2);
  for (let tick = 0; tick < 50; tick++) {
    for (const id of lookers)
      counts.push(await as(mesh, id, (self) => self.near('crate', 9).filter((other) => other.id === walker).length));
    await mesh.step(1);
  }
  expect(new Set(counts)).toEqual(new Set([1]));
});

test('a seam does not part a companion from its leader', async () => {
  const mesh = await meshOf(hall());
  const client = await mesh.connect({ identity: 'ann' });
  await mesh.ask(`entity/${client.me.id}`, 'sys.teleport', { position: [9, 0, 98] });
  await mesh.step(2);
  const pet = await as(
    mesh,
    client.me.id,
    (self) => (self.companions = [self.spawn('crate', { position: [9, 0, 96] })])[0],
  );
  client.input({ z: 4 });
  await mesh.until(() => client.me.location.containerId === '');
  expect(await containerOf(mesh, pet)).toBe('');
  await client.logout();
  expect(await mesh.census()).toEqual([]);
  expect((await mesh.connect({ identity: 'ann' })).get(pet).latestPosition).toEqual([9, 0, 96]);
});

test('the same seed gives the same run, ids included, and another seed does not', async () => {
  const populate = (container) => void container.spawn('walker', { velocity: [container.random() * 40 - 20, 0, 0] });
  const runs = [];
  for (const seed of [7, 7, 8]) {
    const mesh = await meshOf(meadow({}, { populate }), { seed, hosts: 3 });
    await mesh.connect();
    await mesh.run(4);
    runs.push(await mesh.census());
  }
  expect(runs[1]).toEqual(runs[0]);
  expect(runs[2]).not.toEqual(runs[0]);
});

test('an entity that comes late makes up its ticks with its timers in their places', async () => {
  const mesh = await meshOf(hall());
  await mesh.move('yard', 'host-1');
  await mesh.move('', 'host-2');
  const id = await mesh.spawn(yard, 'crate', { position: [94, 0, 50] });
  await as(mesh, id, (self) => {
    self.velocity = [6, 0, 0];
    self.after(1.2, 'steer', [0, 0, 0]);
  });
  await mesh.step(20);
  mesh.pauseHost('host-2');
  await mesh.step(9);
  mesh.resumeHost('host-2');
  await mesh.run(2);
  expect(await mesh.describe(id)).toMatchObject({
    location: { containerId: '' },
    position: [expect.closeTo(100.9, 6), 0, 50],
  });
});

test('an entity that has left is not handed over again', () => {
  const handovers = new Handovers({ clock: new StepClock({ tick: () => 7 }, 20) } as any);
  const traveller: any = { entity: { status: 'leaving', behind: 0 } };
  expect(() => handovers.send('elsewhere', [traveller])).toThrow('only an entity that is here is handed over');
});
