import { expect, test } from 'vitest';
import { limits } from '../../runtime/base/limits.ts';
import { depot, north, numbers, stateOf } from '../support/depot.ts';
import { as } from '../support/hall.ts';
import { meshOf } from '../support/mesh.ts';

const twice = (self, to) => [0, 1].forEach(() => self.send(to, 'hit', self.id));
const crowd: string[] = [];
const anyone = (self) => crowd[Math.floor(self.random() * crowd.length)];
const split = (self, act) => {
  for (const _ of [0, 1]) act(self.spawn('box'));
  self.despawn();
};

test.each<[string, any]>([
  ['two entities', { hit: twice }],
  ['many entities', { hit: (self) => [0, 1].forEach(() => self.send(anyone(self), 'hit', self.id)) }],
  ['spawns', { hit: (self) => split(self, (id) => self.send(id, 'hit', '')) }],
  [
    'bounces',
    {
      hit: (self) => twice(self, `${self.id.slice(0, 4)}${'0'.repeat(26)}${self.id.slice(30)}`),
      undeliverable: (self, { to }) => twice(self, to),
    },
  ],
])('a storm of %s is held to its budget and named, and bystanders are on time', async (_, { hit, undeliverable }) => {
  let handlers = 0;
  const counted = (handler) => handler && ((...details) => void (handlers++, handler(...details)));
  const mesh = await meshOf(depot({ hit: counted(hit), hooks: { undeliverable: counted(undeliverable) } }), {
    hosts: 1,
  });
  const [bystander, other] = [await mesh.spawn(north, 'box'), await mesh.spawn(north, 'box')];
  crowd.splice(0, Infinity, ...(await as(mesh, other, (self) => numbers(500).map(() => self.spawn('box')))));
  await mesh.ask(`entity/${crowd[0]}`, 'hit', crowd[1]);
  await mesh.step(50);

  await as(mesh, bystander, (self) => self.every(0.1, 'count'));
  await as(mesh, bystander, (self) => numbers(100).forEach((number) => self.send(other, 'nth', Number(number))));
  handlers = 0;
  await mesh.step(1);
  expect((await stateOf(mesh, other)).count).toBe(100);
  await mesh.step(8);
  expect((await stateOf(mesh, bystander)).count).toBe(3);
  expect(handlers / 9).toSatisfy((count) => count > 100 && count <= limits.stormWorkPerTick / 3 + 1);
  const problems = mesh.takeProblems();
  expect(problems).toContainEqual(expect.stringMatching(/^box\.\S+ is in a storm/));
  expect(problems.length).toBeLessThan(3);
  await mesh.stop();
  mesh.takeProblems();
});

test('a burst of 10,000 messages to one entity arrives whole and in order', async () => {
  const mesh = await meshOf(depot(), { hosts: 1 });
  const [from, to] = [await mesh.spawn(north, 'box'), await mesh.spawn(north, 'box')];
  await as(mesh, from, (self) => numbers(10_000).forEach((number) => self.send(to, 'nth', Number(number))));
  await mesh.step(1);
  expect((await stateOf(mesh, to)).count).toBe(10_000);
});

test("a crowd's timers all run in the tick that they are due", async () => {
  let count = 0;
  const mesh = await meshOf(depot({ hit: () => count++, hooks: { spawned: (self) => self.every(0.1, 'hit', '') } }), {
    hosts: 1,
  });
  await as(mesh, await mesh.spawn(north, 'box'), (self) => numbers(19_999).forEach(() => self.spawn('box')));
  await mesh.step(6);
  expect(count).toBe(40_000);
});

test('loops that also send something else at each round are no storm', async () => {
  let rounds = 0;
  const hit = (self, hub) => {
    rounds++;
    self.send(self.id, 'hit', hub);
    self.send(hub, 'count');
  };
  const mesh = await meshOf(depot({ hit }), { hosts: 1 });
  const hub = await mesh.spawn(north, 'box');
  await as(mesh, hub, (self) => numbers(1000).forEach(() => self.send(self.spawn('box'), 'hit', hub)));
  await mesh.step(20);
  expect([rounds, (await stateOf(mesh, hub)).count]).toEqual([20_000, 19_000]);
});
