import { defineEntity, limits } from 'seamline';
import { expect, test } from 'vitest';
import { z } from 'zod';
import { cellKeyOf } from '../../runtime/topology/cells.ts';
import { meshOf } from '../support/mesh.ts';
import { caves, mouth, walkInto, walkOut } from './caves.ts';
import { loaded, running } from './wilds.ts';

const address = 'portal/wild-0-0/cave';
const below = { scope: 'under', origin: [1000, 0, 0] };
const atHome = (spec) => (cell) => cell.id === 'wild-0-0' && cell.addPortal(spec).open('all');
const stateOf = async (mesh, at = address) => (await mesh.ask(at, 'sys.describe', { party: 'all' })).state;
const portalsIn = async (mesh, id) => (await mesh.ask(`container/${id}`, 'sys.describe')).portals;

async function restart(mesh) {
  for (const name of mesh.hosts) mesh.killHost(name);
  await mesh.addHost();
  await mesh.addHost();
}

test.each([
  ['an instance', mouth, 'den/all'],
  ['a fixed far side', { ...mouth, far: below }, 'under'],
])(
  'a player who logs in behind a portal to %s walks out, after a restart with nothing loaded',
  async (_, spec, far) => {
    const crossings: string[] = [];
    const { game } = caves({ populate: atHome(spec), rules: { crossed: (_, { to }) => void crossings.push(to) } });
    const mesh = await meshOf(game, { hosts: 2 });
    const ann = await mesh.connect({ identity: 'ann' });
    await mesh.until(() => ann.portals.length > 0);
    expect(ann.portals).toMatchObject([{ id: 'cave', address, inward: 1, face: { origin: [20, 0, 0] } }]);
    await walkInto(mesh, ann, far, [10, 0, 0]);
    expect(ann.portals).toMatchObject([{ address, inward: -1 }]);
    await ann.logout();
    await mesh.until(async () => (await running(mesh)).length === 0, 60);
    await restart(mesh);

    const again = await mesh.connect({ identity: 'ann' });
    await mesh.run(3);
    expect(await mesh.ask('container/wild-0-0', 'sys.describe')).toMatchObject({ frozen: false });
    await walkOut(mesh, again);
    expect(crossings).toEqual([far, '']);
    expect(Math.abs(again.me.position[0] - 20)).toBeLessThanOrEqual(1);
  },
);

test.each([
  ['instances', 'den/wild-0-0', () => mouth],
  ['fixed far sides', 'under', (cell) => ({ ...mouth, far: { scope: 'under', origin: cell.center } })],
])('open portals to %s in every cell leave nothing behind once the player has gone', async (_, far, specOf) => {
  const populate = (cell) =>
    cell.scopeKey === '' &&
    cell.addPortal({ ...specOf(cell), position: [0, 0, 20], rotation: undefined }).open(cell.id);
  const mesh = await meshOf(caves({ populate, rules: { partyOf: () => null } }).game, { hosts: 2 });
  const ann = await mesh.connect();
  ann.input({ velocity: [50, 0, 0] });
  await mesh.run(12);
  const { tables, serving } = mesh.virtual;
  expect((await mesh.ask('portal/wild-2-0/cave', 'sys.describe')).links).toMatchObject([{ state: 'Open' }]);
  await ann.logout();
  await mesh.run(40);
  expect(await running(mesh)).toEqual([]);
  expect([...tables.sheets.names()]).toEqual(['']);
  for (const { node } of serving) {
    const { added, doors, instances } = node.context.placement;
    expect([added.size, doors.size, instances.size]).toEqual([0, 0, 0]);
  }
  await walkInto(mesh, await mesh.connect(), far, [0, 0, 10]);
});

test('a handler adds a portal over the border, which is undone with it, and wakes nothing else', async () => {
  const { game, act } = caves();
  const mesh = await meshOf(game, { hosts: 2 });
  const ann = await mesh.connect({ predict: true });
  await act(mesh, ann, (self) => self.teleport([45, 0, 0]));
  await mesh.run(8);
  const spec = { ...mouth, id: 'cave:ann', position: [50.2, 0, 0] };
  const failing = act(mesh, ann, (self) => {
    self.addPortal(spec);
    throw new Error('no');
  });
  await expect(failing).rejects.toThrow('no');
  mesh.takeProblems();
  await mesh.run(1);
  expect(await portalsIn(mesh, 'wild-1-0')).toEqual([]);

  const before = await loaded(mesh);
  const told: number[] = [];
  ann.onPortals((portals) => told.push(portals.length));
  expect(await act(mesh, ann, (self) => self.addPortal(spec).address)).toBe('portal/wild-1-0/cave:ann');
  await mesh.run(1);
  expect([await loaded(mesh), told]).toEqual([before, [1]]);

  // It is shut, for the server and for the prediction, though the pawn is still in the next cell.
  const corrections: number[] = [];
  ann.onCorrection((metres) => corrections.push(metres));
  ann.input({ velocity: [5, 0, 0] });
  await mesh.run(3);
  expect(await mesh.describe(ann.me.id)).toMatchObject({ location: { containerId: 'wild-0-0' } });
  expect(ann.me.position[0]).toBeCloseTo(50.15, 2);
  expect(corrections.filter((metres) => metres > 0.1)).toEqual([]);
  await act(mesh, ann, (self) => self.open('cave:ann', { party: 'all', members: [self.id] }));
  await walkInto(mesh, ann, 'den/all', [5, 0, 0]);
  expect(ann.windows).toMatchObject([{ portal: 'portal/wild-1-0/cave:ann', scopeKey: '', passable: true }]);
});

test('removal closes the link once the band is empty, and leaves a way out for those inside', async () => {
  const states: string[] = [];
  const { game, act } = caves({
    populate: atHome(mouth),
    rules: { linkChanged: (_, { state }) => void states.push(state) },
  });
  const mesh = await meshOf(game, { hosts: 2 });
  const [ann, bob, cat] = [await mesh.connect({ identity: 'ann' }), await mesh.connect(), await mesh.connect()];
  await walkInto(mesh, ann, 'den/all', [10, 0, 0]);
  await ann.logout();
  await act(mesh, bob, (self) => self.teleport([19, 0, 0]));
  await mesh.run(1);
  await act(mesh, cat, (self) => self.removePortal('cave'));
  await mesh.run(1);
  expect(await stateOf(mesh)).toBe('Closing');
  await expect(mesh.ask(address, 'sys.open', { party: 'b' })).rejects.toThrow('being removed');
  await walkInto(mesh, bob, 'den/all', [10, 0, 0]);
  await mesh.run(1);
  expect([states.slice(-1), await portalsIn(mesh, 'wild-0-0'), cat.portals]).toEqual([['Closed'], [], []]);
  cat.input({ velocity: [10, 0, 0] });
  await mesh.until(() => cat.me.position[0] > 25);
  expect(bob.windows).toMatchObject([{ scopeKey: '', passable: true }]);
  await walkOut(mesh, bob);

  await Promise.all([bob.close(), cat.close()]);
  await mesh.until(async () => (await running(mesh)).length === 0, 90);
  await restart(mesh);
  await walkOut(mesh, await mesh.connect({ identity: 'ann' }));
});

test.each([true, false])('removing a created container removes its portal (endless: %s)', async (isEndless) => {
  const plain = {
    endless: undefined,
    scopes: undefined,
    containers: [{ id: 'wild-0-0', center: [0, 0, 0], size: [100, 50, 100] }],
  };
  const populate = (hut) =>
    hut.id.startsWith('rt_') && !hut.template && hut.addPortal({ ...mouth, position: [0, 0, 0] }).open('all');
  const mesh = await meshOf(caves({ populate, ...(!isEndless && plain) }).game, { hosts: 2 });
  const ann = await mesh.connect();
  const { id } = await mesh.ask('mesh', 'sys.createContainer', { name: 'hut', center: [20, 0, 0], size: [8, 8, 8] });
  await mesh.run(2);
  await walkInto(mesh, ann, 'den/all', [10, 0, 0]);
  await mesh.ask('mesh', 'sys.removeContainer', { container: id });
  await mesh.until(async () => !(await running(mesh)).includes(id), 40);
  await walkOut(mesh, ann);
  expect([ann.me.container.id, ann.portals]).toEqual(['wild-0-0', []]);
});

test('a fixed far face follows setFixedFarSide, outlives the container that it lay in, and goes with its portal', async () => {
  const { game, act } = caves();
  const mesh = await meshOf(game, { hosts: 2 });
  const ann = await mesh.connect();
  const hut = await mesh.ask('mesh', 'sys.createContainer', {
    name: 'a',
    scopeKey: 'under',
    center: [1000, 0, 0],
    size: [4, 4, 4],
  });
  expect(await mesh.ask('container/wild-0-0', 'sys.addPortal', mouth)).toEqual({ address });
  await mesh.ask(address, 'sys.setFixedFarSide', below);
  await mesh.ask(address, 'sys.open', { party: 'all' });
  await walkInto(mesh, ann, 'under', [10, 0, 0]);
  await mesh.ask('mesh', 'sys.removeContainer', { container: hut.id });
  await mesh.run(10);
  expect(await act(mesh, ann, (self) => self.portal('cave').fixedFarScopeKey)).toBe('under');
  expect([ann.portals.length, await stateOf(mesh)]).toEqual([1, 'Open']);
  await mesh.ask('container/wild-0-0', 'sys.removePortal', { id: 'cave' });
  await mesh.run(2);
  expect([ann.portals, ann.me.container.scopeKey]).toEqual([[], 'under']);
});

test('a portal is moved by removing it and adding it again, and an occupant reopens one in unloaded land', async () => {
  const { game, act } = caves({ populate: atHome(mouth) });
  const mesh = await meshOf(game, { hosts: 2 });
  const ann = await mesh.connect();
  await mesh.until(async () => (await stateOf(mesh)) === 'Open');
  await act(mesh, ann, (self) => {
    self.removePortal('cave');
    self.addPortal({ ...mouth, position: [30, 0, 0] });
    self.open('cave', { party: 'all' });
  });
  await walkInto(mesh, ann, 'den/all', [10, 0, 0]);
  await act(mesh, ann, (self) => (self.close('cave', { party: 'all' }), self.teleport([0, 0, 150])));
  await mesh.until(async () => !(await running(mesh)).includes('wild-0-0'), 60);
  await act(mesh, ann, (self) => self.open('cave', { party: 'all' }));
  await walkInto(mesh, ann, '', [0, 0, -10]);
  expect(ann.me.position[0]).toBeGreaterThan(20);
});

test('a body leans on an added portal while it is shut, and rolls through when it opens', async () => {
  const entities = {
    player: defineEntity({ messages: { act: { payload: z.int(), reply: z.any() } } }),
    ball: defineEntity({ body: { radius: 0.5 } }),
  };
  const { game, act } = caves({ entities, gravity: 0 });
  const mesh = await meshOf(game);
  const ann = await mesh.connect();
  const roll = () => act(mesh, ann, (self) => self.spawn('ball', { position: [15, 0, 0], velocity: [5, 0, 0] }));
  await act(mesh, ann, (self) => void self.spawn('ball', { position: [0, 0, 9] }));
  await mesh.run(1);
  await act(mesh, ann, (self) => void self.addPortal(mouth));
  const stopped = await roll();
  await mesh.run(3);
  expect((await mesh.describe(stopped)).position[0]).toBeLessThan(19.6);
  await mesh.ask(`entity/${stopped}`, 'sys.despawn');
  await mesh.ask(address, 'sys.open', { party: 'all' });
  await mesh.run(1);
  const through = await roll();
  await mesh.run(3);
  expect((await mesh.describe(through)).location.scopeKey).toBe('den/all');
});

test('bad portals are refused, a second with an id is ignored, and a container holds up to its limit', async () => {
  const { game, act } = caves();
  const mesh = await meshOf(game);
  const ann = await mesh.connect();
  const add = (change) => mesh.ask('container/wild-0-0', 'sys.addPortal', { ...mouth, ...change });
  await expect(add({ id: 'gate' })).rejects.toThrow('"gate" is not in the world\'s runtimePortals');
  await expect(add({ far: { template: 'x' } })).rejects.toThrow('portal.far.template is "x"');
  await expect(add({ position: [51, 0, 0] })).rejects.toThrow('outside the container "wild-0-0"');
  await expect(add({ width: 1 })).rejects.toThrow('width');
  await expect(mesh.ask('container/wild-0-0', 'sys.removePortal', { id: 'cave' })).rejects.toThrow('not a portal of');
  await add({});
  await add({});
  expect(mesh.takeProblems()).toEqual([]);
  await add({ position: [1, 0, 0] });
  expect(mesh.takeProblems()).toEqual([expect.stringContaining('a second is ignored')]);

  const addMany = (count) => (self) => {
    for (let index = 0; index < count; index++) self.addPortal({ ...mouth, id: `cave:${index}` });
  };
  await expect(act(mesh, ann, addMany(limits.portalsPerContainer))).rejects.toThrow('which is the limit');
  mesh.takeProblems();
  await act(mesh, ann, addMany(limits.portalsPerContainer - 1));
  await mesh.run(1);
  expect(ann.portals).toHaveLength(limits.portalsPerContainer);
});

test('the oldest exit in a container gives way, and comes back when its link is opened again', async () => {
  const { game, act } = caves();
  const mesh = await meshOf(game);
  const ann = await mesh.connect();
  const exits = () => [...mesh.virtual.serving[0].node.context.placement.added.rowsOf(cellKeyOf('deep-10-0')).values()];
  const isHeld = (id) => exits().some(({ spec }) => spec.id === id);
  const fill = (column, count) => (self) => {
    for (let index = 0; index < count; index++) {
      const position = [100 * column + 20, 0, 0];
      const portal = self.addPortal({ ...mouth, id: `cave:wild-${column}-0.${index}`, position, far: below });
      portal.open('all');
      portal.close('all');
    }
  };
  for (const column of [0, 1, 2, 3, 4]) await act(mesh, ann, fill(column, column ? limits.exitsPerContainer / 4 : 1));
  await mesh.run(0.5);
  await mesh.ask('container/deep-10-0', 'sys.entities');
  await mesh.run(1);
  expect([exits().length, isHeld('cave:wild-0-0.0')]).toEqual([limits.exitsPerContainer, false]);
  await mesh.ask('portal/wild-0-0/cave:wild-0-0.0', 'sys.open', { party: 'all' });
  await walkInto(mesh, ann, 'under', [10, 0, 0]);
  expect([exits().length, isHeld('cave:wild-0-0.0')]).toEqual([limits.exitsPerContainer, true]);
  await mesh.ask(`entity/${ann.me.id}`, 'sys.teleport', { position: [1000, 0, 3] });
  await walkInto(mesh, ann, '', [0, 0, -10]);
  expect(ann.me.container.id).toBe('wild-0-0');
});
