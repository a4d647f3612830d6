import { rotate, yaw } from 'seamline';
import { expect, test } from 'vitest';
import { as, door, hall, linkOf, lob, open, yard } from '../support/hall.ts';
import { meshOf } from '../support/mesh.ts';
import { room } from './helpers.ts';

const populate = (container) => {
  if (container.template) container.spawn('crate', { position: [0, 0, -45], state: { label: 'TREASURE' } });
};
const labels = (client) =>
  client
    .all('crate')
    .map(({ state }) => state.label)
    .sort();

test('a member sees the far side from outside and the near side from inside, and walks through with no respawn', async () => {
  const mesh = await meshOf(hall({ rules: { populate } }));
  await mesh.spawn(yard, 'crate', { position: [2, 0, -5], state: { label: 'by the door' } });
  await mesh.spawn(yard, 'crate', { position: [30, 0, -5], state: { label: 'off to the side' } });
  const client = await mesh.connect({ identity: 'ann' });
  await open(mesh, 'ann', [client.me.id]);
  expect(labels(client)).toEqual(['TREASURE', 'by the door', 'off to the side']);
  await mesh.move(
    room('ann'),
    mesh.hosts.find((host) => host !== 'host-1'),
  );
  await mesh.move('yard', 'host-1');

  const events: string[] = [];
  for (const kind of ['player', 'crate']) client.onLeave(kind, ({ state }) => events.push(`left ${state.label}`));
  client.onCrossed((entity, { portal, from, to }) => events.push(`${entity.kind} ${portal} ${from}>${to}`));
  client.input({ z: 4 });
  await mesh.run(2);
  expect(client.me.scopeKey).toBe('vault/ann');
  expect(labels(client)).toEqual(['TREASURE', 'by the door']);
  expect(client.windows).toMatchObject([{ scopeKey: '', party: 'ann', state: 'Open' }]);

  client.input({ z: -4 });
  await mesh.run(2);
  expect(events).toEqual([`player ${door} >vault/ann`, 'left off to the side', `player ${door} vault/ann>`]);
  expect(labels(client)).toEqual(['TREASURE', 'by the door', 'off to the side']);
});

test('a thrown crate stays one replica, and is drawn moving evenly through a turned door', async () => {
  const mesh = await meshOf(hall({ portal: { position: [10, 0, 5], rotation: yaw(Math.PI / 2) } }));
  const client = await mesh.connect({ identity: 'ann' });
  await open(mesh, 'ann', [client.me.id]);
  const id = await mesh.spawn(yard, 'crate', { position: [0, 0, 5], velocity: [10, 0, 0] });
  await mesh.run(0.3);
  const crate = client.get(id);
  const drawn = () => {
    const { origin, rotation } = client.scopePose(crate.scopeKey);
    return rotate(rotation, crate.position).map((part, axis) => part + origin[axis]);
  };
  for (let step = 0; step < 120; step++) {
    const before = drawn();
    await mesh.virtual.clock.runUntil(mesh.virtual.clock.now() + 12.5);
    expect(drawn()[0] - before[0]).toBeCloseTo(0.125, 1);
    expect(drawn()[2]).toBeCloseTo(5, 2);
  }
  expect(client.get(id)).toBe(crate);
  expect(crate.scopeKey).toBe('vault/ann');
  expect(crate.velocity[2]).toBeCloseTo(10, 2);
});

test('the bytes sent to someone who may not look hold nothing of the far side', async () => {
  const mesh = await meshOf(hall({ rules: { populate } }), { hosts: 1 });
  const member = await mesh.wire({ identity: 'ann' });
  const outsider = await mesh.wire({ identity: 'eve' });
  await open(mesh, 'secret-party', [member.client.me.id]);
  const thrown = await lob(mesh, { state: { label: 'thrown' } });
  await as(mesh, thrown.id, (self) => void (self.state.label = 'CHANGED INSIDE'));
  await mesh.run(1);
  const treasure = member.client.all('crate').find(({ state }) => state.label === 'TREASURE');
  expect(outsider.client.all('crate')).toEqual([]);

  await as(mesh, thrown.id, (self) => {
    self.state.label = 'returned';
    self.velocity = [0, 0, -10];
  });
  await mesh.run(2);
  expect(labels(outsider.client)).toEqual(['returned']);

  const secrets = [
    'vault',
    'secret-party',
    'TREASURE',
    'CHANGED INSIDE',
    treasure.id,
    thrown.location.containerId,
    'passage',
  ];
  const found = ({ bytes }) => secrets.filter((secret) => Buffer.concat(bytes).includes(secret));
  expect(found(member)).toEqual(secrets);
  expect(found(outsider)).toEqual([]);
});

test('an observer sees through only while standing in the window, and until it is removed', async () => {
  const mesh = await meshOf(hall({ rules: { populate } }));
  const client = await mesh.connect({ identity: 'ann' });
  const order = (name) => mesh.ask(door, name, { party: 'ann', pawn: client.me.id });
  const standAt = async (position) => {
    await mesh.ask(`entity/${client.me.id}`, 'sys.teleport', { position });
    await mesh.run(0.5);
    return labels(client);
  };
  expect(await order('sys.addObserver')).toBe(false);
  await open(mesh, 'ann');
  expect(await standAt([0, 0, -3])).toEqual([]);
  expect([await order('sys.addObserver'), await order('sys.addObserver')]).toEqual([true, false]);
  expect(await standAt([8.9, 0, -47])).toEqual(['TREASURE']);
  expect(await standAt([9.1, 0, -3])).toEqual([]);
  expect(await standAt([0, 0, -48.1])).toEqual([]);
  expect(await standAt([0, 0, -3])).toEqual(['TREASURE']);

  client.input({ z: 4 });
  await mesh.run(1);
  expect((await mesh.describe(client.me.id)).serverState.log).toContain('NotAdmitted');
  expect(await order('sys.removeObserver')).toBe(true);
  await mesh.step(2);
  expect(labels(client)).toEqual([]);
  expect(client.windows).toEqual([]);
});

test('windowMargin and windowDepth bound what is seen', async () => {
  const mesh = await meshOf(hall({ portal: { windowMargin: 2, windowDepth: 10 } }));
  const client = await mesh.connect();
  await open(mesh, 'ann', [client.me.id]);
  for (const [label, position] of Object.entries({ in: [2.9, 0, -40.1], wide: [3.1, 0, -45], deep: [0, 0, -39.9] })) {
    await mesh.spawn(`container/${room('ann')}`, 'crate', { position, state: { label } });
  }
  await mesh.run(0.5);
  expect(labels(client)).toEqual(['in']);
});

test('observeAnyone shows a bystander the nearest four links, their own first', async () => {
  const mesh = await meshOf(hall({ portal: { observeAnyone: true }, rules: { populate } }));
  const client = await mesh.connect();
  for (const party of ['a', 'b', 'c', 'd', 'e']) await open(mesh, party);
  await open(mesh, 'mine', [client.me.id]);
  await mesh.run(0.5);
  expect(client.windows.map(({ party }) => party)).toEqual(['mine', 'a', 'b', 'c']);
  expect(labels(client)).toHaveLength(4);
});

test('a member whom canObserve refuses warms and crosses, but sees nothing beforehand', async () => {
  const mesh = await meshOf(hall({ hooks: { canObserve: () => false }, rules: { populate } }));
  const client = await mesh.connect({ identity: 'ann' });
  expect((await open(mesh, 'ann', [client.me.id])).observers).toEqual([]);
  await mesh.run(0.5);
  expect(labels(client)).toEqual([]);
  client.input({ z: 4 });
  await mesh.run(2);
  expect(labels(client)).toEqual(['TREASURE']);
});

test('a closing link is still seen through, and a closed one is not', async () => {
  const mesh = await meshOf(hall({ portal: { closeHoldSeconds: 1 }, rules: { populate } }));
  const client = await mesh.connect();
  await open(mesh, 'ann', [client.me.id]);
  await mesh.ask(door, 'sys.close', { party: 'ann' });
  await mesh.run(0.8);
  expect([labels(client), client.windows[0].state]).toEqual([['TREASURE'], 'Closing']);
  await mesh.run(0.4);
  expect([labels(client), client.windows]).toEqual([[], []]);
});

test('a window is one portal deep', async () => {
  const inner = { id: 'inner', position: [0, 0, -48], far: { template: 'cellar' }, observeAnyone: true };
  const templates = {
    vault: { containers: [{ id: 'room', center: [0, 0, 50], size: [40, 40, 100], portals: [inner] }] },
    cellar: { containers: [{ id: 'floor', center: [0, 0, 50], size: [40, 40, 100] }] },
  };
  const mesh = await meshOf(hall({ world: { templates }, rules: { populate } }));
  const client = await mesh.connect({ identity: 'ann' });
  await open(mesh, 'ann', [client.me.id]);
  await open(mesh, 'ann', [client.me.id], `portal/${room('ann')}/inner`);
  await mesh.run(0.5);
  expect(client.all('crate').map(({ scopeKey }) => scopeKey)).toEqual(['vault/ann']);

  client.input({ z: 2 });
  await mesh.until(() => client.me.scopeKey === 'vault/ann');
  await mesh.step(4);
  expect(
    client
      .all('crate')
      .map(({ scopeKey }) => scopeKey)
      .sort(),
  ).toEqual(['cellar/ann', 'vault/ann']);
  await mesh.until(() => client.me.scopeKey === 'cellar/ann');
});

test('canObserve is given the pawn and the door’s address, and asked again of one who was elsewhere', async () => {
  const portals = [{ id: 'door', position: [0, 0, 0], far: { template: 'vault' } }];
  const containers = ['yard', 'keep'].map((id, index) => ({
    id,
    center: [300 * index, 0, 0],
    size: [200, 40, 200],
    portals,
  }));
  const keep = 'portal/keep/door';
  const asked: unknown[] = [];
  const canObserve = (_, { address }, { entity }) => {
    asked.push([address, entity?.identity]);
    return entity?.identity === 'ann';
  };
  const mesh = await meshOf(hall({ hooks: { canObserve }, world: { containers } }));
  const { me } = await mesh.connect({ identity: 'ann' });
  expect((await open(mesh, 'a', [me.id])).observers).toEqual([me.id]);
  expect((await open(mesh, 'a', [me.id], keep)).observers).toEqual([]);
  await mesh.ask(`entity/${me.id}`, 'sys.teleport', { position: [300, 0, -5] });
  await mesh.run(1);
  expect((await linkOf(mesh, 'a', keep)).observers).toEqual([me.id]);
  expect(asked).toEqual([
    [door, 'ann'],
    [keep, undefined],
    [keep, 'ann'],
  ]);
});
