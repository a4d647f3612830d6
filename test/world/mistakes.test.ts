import { defineEntity, defineWorld, grid } from 'seamline';
import { createTestMesh } from 'seamline/testing';
import { expect, test } from 'vitest';

const box = { id: 'a', center: [0, 0, 0], size: [10, 10, 10] };
const portal = { id: 'door', position: [0, 0, 0], far: { template: 'vault' } };
const crate = defineEntity({ messages: { poke: {} } });
const world = (spec) => defineWorld({ entities: { crate }, containers: [box], ...spec }) as any;

test.each([
  [
    { containers: [box, { ...box, center: [20, 0, 0] }] },
    /containers\[1\] repeats the id "a"\. Give each container its own/,
  ],
  [{ scopes: { moon: { containers: [box] } } }, /scopes\["moon"\]\.containers\[0\] repeats the id "a"/],
  [{ containers: [box, { ...box, id: 'b' }] }, /"b"\) has the same box as "a"/],
  [
    { containers: [{ ...box, size: [10, Infinity, 10] }] },
    /containers\[0\] \("a"\)\.size must be .* finite numbers.*\[10, Infinity, 10\]/,
  ],
  [{ containers: [{ ...box, size: [10, 0, 10] }] }, /size must be above 0 on every axis/],
  [{ containers: [{ ...box, centre: [0, 0, 0] }] }, /has no field "centre"\. It takes id, center, size/],
  [{ containers: [{ ...box, id: 'rt_7' }] }, /mark containers made at run time\. Rename it/],
  [{ containers: [grid({ id: 'g', cells: [1, 1], size: [1, 1, 1] })] }, /is an array\. Spread it/],
  [{ containers: [] }, /containers is empty/],
  [
    { containers: [{ ...box, portals: [portal] }] },
    /portals\[0\]\.far\.template is "vault", which is not in templates/,
  ],
  [{ pawn: 'plyer' }, /"plyer" is not one of the entities.*"crate"/],
  [{ tickRate: 5 }, /tickRate must be a whole number from 10 to 120/],
  [{ entities: { crate: { state: { hp: 1 } } } }, /entities\.crate\.state must be a Standard Schema/],
  [{ entities: { crate: { messages: { 'sys.open': {} } } } }, /dots are for built-ins/],
  [{ entities: { crate: { commands: { go: {} } } } }, /only come from a player\. Set pawn: 'crate'/],
  [{ entities: { crate: { priority: 'high' } } }, /"high" is not a priority.*"High"/],
  [{ interest: { nearRadius: 50, farRadius: 40 } }, /interest\.farRadius must be a number from 50/],
])('defineWorld refuses %j', (spec, message) => {
  expect(() => world(spec)).toThrow(message);
  expect(() => world(spec)).toThrow(expect.objectContaining({ code: 'BadWorld' }));
});

test.each([
  [{}, /entities\.crate\.messages\.poke is declared in the world, but has no handler/],
  [{ entities: { barrel: {} } }, /"barrel", which the world does not declare.*"crate"/],
  [{ entities: { crate: { messages: { poke() {}, prod() {} } } } }, /"prod", which the world does not declare/],
  [{ entities: { crate: { messages: { poke: (async () => {}) as unknown } } } }, /poke is async.*task/],
  [{ entities: { crate: { messages: { poke() {} }, onTick() {} } } }, /has no field "onTick"\. It takes spawned, tick/],
])('implement refuses %j', (rules, message) => {
  expect(() => world({}).implement(rules)).toThrow(message);
});

test('a world with a pawn needs firstJoin, and a mesh needs the game', async () => {
  const players = world({ entities: { player: defineEntity({}) }, pawn: 'player' });
  expect(() => players.implement({})).toThrow(/firstJoin must say where a new player starts/);
  await expect(createTestMesh(players)).rejects.toThrow(/world\.implement.*but it is the world/);
});

test('grid lays cells out about its centre, and refuses a portal in no cell', () => {
  const cells = grid({ id: 'g', cells: [2, 2], size: [10, 4, 20], center: [100, 1, 0] });
  expect(cells.map(({ id, center }) => `${id} ${center.join()}`)).toEqual([
    'g-0-0 95,1,-10',
    'g-1-0 105,1,-10',
    'g-0-1 95,1,10',
    'g-1-1 105,1,10',
  ]);
  expect(() => grid({ id: 'g', cells: [1, 1], size: [1, 1, 1], portals: { 'g-1-1': [] } })).toThrow(
    /"g-1-1", which is no cell/,
  );
});
