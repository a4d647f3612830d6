import { SeamlineError } from 'seamline';
import { expect, test } from 'vitest';
import { listJournals } from '../../transport/store/store.ts';
import { as, hall, yard } from '../support/hall.ts';
import { east, meadow, west } from '../support/meadow.ts';
import { meshOf } from '../support/mesh.ts';

const countOf = async (mesh, id) => (await mesh.describe(id)).state.count;

test.each([
  ['the same container', west],
  ['another host', east],
])('a message to an entity in %s is applied on the next tick', async (_, container) => {
  const mesh = await meshOf(meadow());
  const [from, to] = [await mesh.spawn(west, 'walker'), await mesh.spawn(container, 'walker')];
  await mesh.ask(`entity/${from}`, 'relay', { to });
  expect(await countOf(mesh, to)).toBe(0);
  await mesh.step(1);
  expect(await countOf(mesh, to)).toBe(1);
});

test('mail finds an entity that never stops changing container', async () => {
  const containers = [0, 1, 2, 3, 4].map((index) => ({
    id: `field-${index}-0`,
    center: [index * 4, 0, 0],
    size: [4, 20, 100],
  }));
  const mesh = await meshOf(meadow({ containers }), { hosts: 3 });
  const [from, to] = [
    await mesh.spawn('container/field-4-0', 'walker', { position: [0, 0, 40] }),
    await mesh.spawn(west, 'walker'),
  ];
  for (let tick = 0; tick < 120; tick++) {
    if (tick % 10 === 0) await mesh.ask(`entity/${to}`, 'steer', [tick % 20 ? -30 : 30, 0, 0]);
    await mesh.ask(`entity/${from}`, 'relay', { to, times: 2 });
    await mesh.step(1);
  }
  await mesh.ask(`entity/${to}`, 'steer', [0, 0, 0]);
  await mesh.run(3);
  expect(await mesh.describe(to)).toMatchObject({
    state: { count: 240 },
    epoch: expect.toSatisfy((epoch) => epoch > 30),
  });
});

test('mail comes back when its entity is gone, never existed, or its handler throws', async () => {
  const mesh = await meshOf(meadow());
  const [from, living, gone] = [
    await mesh.spawn(west, 'walker'),
    await mesh.spawn(east, 'walker'),
    await mesh.spawn(east, 'walker'),
  ];
  await mesh.ask(`entity/${gone}`, 'sys.despawn');
  const invented = ['c', 's'].map((type) => `${living.slice(0, -17)}${type}${'0'.repeat(16)}`);
  const journals = await listJournals(mesh.virtual.store);
  for (const to of [gone, ...invented]) await mesh.ask(`entity/${from}`, 'relay', { to });
  await mesh.ask(`entity/${from}`, 'relay', { to: living, amount: 13 });
  await mesh.run(3);

  const missing = 'the entity does not exist';
  expect((await mesh.describe(from)).serverState.returned.toSorted()).toEqual([
    'its handler failed: unlucky',
    missing,
    missing,
    missing,
  ]);
  expect(await countOf(mesh, living)).toBe(0);
  expect(mesh.takeProblems()).toEqual([expect.stringContaining('walker.add failed')]);
  expect(await listJournals(mesh.virtual.store)).toEqual(journals);
  for (const id of [gone, ...invented]) await expect(mesh.describe(id)).rejects.toMatchObject({ code: 'NotFound' });
});

test('a bounce whose sender is gone is kept as a dead letter', async () => {
  const mesh = await meshOf(hall(), { hosts: 1 });
  const [from, to] = [await mesh.spawn(yard, 'crate'), await mesh.spawn(yard, 'crate')];
  await as(mesh, from, (self) => {
    self.send(to, 'steer', [1, 2, 3]);
    self.despawn();
  });
  await mesh.ask(`entity/${to}`, 'sys.despawn');
  expect(await mesh.ask(yard, 'sys.deadLetters')).toMatchObject([
    { message: 'crate.steer', from, to, payload: [1, 2, 3] },
  ]);
  expect(mesh.takeProblems()).toEqual([expect.stringContaining('dead letter')]);
});

test('mail for an offline pawn waits with it, even after its session has unloaded', async () => {
  const mesh = await meshOf(meadow());
  const [ann, bob] = [await mesh.connect({ identity: 'ann' }), await mesh.connect({ identity: 'bob' })];
  await bob.logout();
  await mesh.run(10);
  expect(mesh.virtual.serving.flatMap(({ node }) => node.work.gateway.actors.map(({ id }) => id))).toEqual([
    'session/ann',
  ]);
  await mesh.settle(ann.command('give', { to: bob.me.id }));
  await mesh.ask(`entity/${bob.me.id}`, 'told', 'while you were out');
  await mesh.run(10);
  const back = await mesh.connect({ identity: 'bob' });
  await mesh.step(2);
  expect([ann.me.ownerState.coins, back.me.ownerState]).toEqual([9, { coins: 11, log: ['while you were out'] }]);
});

test('an ask with a key is applied once, wherever the entity has gone since', async () => {
  const mesh = await meshOf(meadow());
  const spawn = () =>
    mesh.ask(west, 'sys.spawn', { kind: 'walker', position: [49, 0, 0], velocity: [4, 0, 0] }, { key: 'spawn' });
  const { id } = await spawn();
  const add = (key) => mesh.ask(`entity/${id}`, 'add', 5, { key });
  expect(await add('one')).toBe(5);
  await mesh.run(1);
  mesh.killHost(await mesh.hostOf('field-1-0'));
  expect([await add('one'), await add('two'), await spawn()]).toEqual([5, 10, { id }]);
});

test.each([
  ['entity', 'sys.describe', undefined, /is not an address.*"container\/<id>"/],
  ['container/nowhere', 'sys.describe', undefined, /no container "nowhere".*"field-0-0"/],
  ['container/100%', 'sys.describe', undefined, /stray "%"/],
  ['entity/wlker:1', 'sys.describe', undefined, /"wlker" is not a kind.*"walker"/],
  [west, 'spawn', undefined, /not a message of a container.*"sys.spawn"/],
  [west, 'sys.spawn', { kind: 'dragon' }, /"dragon" is not a kind/],
  [west, 'sys.spawn', { kind: 'walker', state: { count: 'x' } }, /walker\.state\.count: /],
  [west, 'sys.spawn', { kind: 'walker', pos: [0, 0, 0] }, /no field "pos"/],
  ['portal/field-0-0/door', 'sys.open', { party: 'a' }, /"door" is not a portal of "field-0-0"/],
  ['host/host-9', 'sys.drain', undefined, /no host "host-9".*"host-1"/],
  ['session/nobody', 'sys.describe', undefined, /never logged in/],
])('an ask to %s of %s with %j is refused with the cause', async (to, name, payload, message) => {
  const mesh = await meshOf(meadow(), { hosts: 1 });
  await expect(mesh.ask(to, name, payload)).rejects.toThrow(message);
});

test('a refusal reaches its caller and is not logged', async () => {
  const mesh = await meshOf(hall(), { hosts: 1 });
  const refuse = () => {
    throw new SeamlineError('Refused', 'No gold.');
  };
  await expect(as(mesh, await mesh.spawn(yard, 'crate'), refuse)).rejects.toMatchObject({
    code: 'Refused',
    message: 'No gold.',
  });
});
