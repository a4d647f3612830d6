import { crossDepth } from 'seamline';
import { expect, test } from 'vitest';
import { as, door, hall, linkOf, lob, open, yard } from '../support/hall.ts';
import { meshOf } from '../support/mesh.ts';
import { near, room, scopeOf, steer } from './helpers.ts';

test('a shut door puts the entity 5 cm short, and takes only the part of its velocity that pointed through', async () => {
  const mesh = await meshOf(hall());
  const id = await mesh.spawn(yard, 'crate', { position: [0, 0, -0.1], velocity: [1, 0, 4] });
  await mesh.step(1);
  expect(await mesh.describe(id)).toMatchObject({
    position: near([0.025, 0, -crossDepth]),
    velocity: [1, 0, 0],
    serverState: { log: ['LinkNotOpen'] },
  });
});

test('an entity that keeps pushing is refused on every tick, and the hook can bounce it', async () => {
  const mesh = await meshOf(hall());
  const client = await mesh.connect();
  client.input({ z: 4 });
  const refusals = async () => (await mesh.describe(client.me.id)).serverState.log.length;
  await mesh.until(refusals);
  await mesh.step(5);
  expect(await refusals()).toBe(6);

  const bouncy = await meshOf(hall({ hooks: { refused: (self) => void (self.velocity = [0, 0, -2]) } }));
  expect((await lob(bouncy)).position[2]).toBeLessThan(-1);
});

test('with several links open and no party it is ambiguous, and a party’s own link counts even when closed', async () => {
  const links: unknown[] = [];
  const refused = (_, { link, reason }) => void links.push([link?.party ?? null, reason]);
  const mesh = await meshOf(hall({ hooks: { refused } }));
  for (const party of ['a', 'b']) await open(mesh, party);
  await lob(mesh);
  await mesh.ask(door, 'sys.close', { party: 'b' });
  await mesh.run(6);
  await lob(mesh, { party: 'b' });
  expect(scopeOf(await lob(mesh, { party: 'never opened' }))).toBe('');
  expect(links).toEqual([
    [null, 'AmbiguousParty'],
    ['b', 'LinkNotOpen'],
    [null, 'LinkNotOpen'],
  ]);
  expect(scopeOf(await lob(mesh))).toBe('vault/a');
});

test('by default a pawn goes by its identity, and is admitted only as a member', async () => {
  const mesh = await meshOf(hall());
  const [ann, eve] = [await mesh.connect({ identity: 'ann' }), await mesh.connect({ identity: 'eve' })];
  await open(mesh, 'ann', [ann.me.id]);
  await open(mesh, 'eve');
  for (const client of [ann, eve]) client.input({ z: 4 });
  await mesh.run(1.5);
  expect([ann.me.scopeKey, eve.me.scopeKey]).toEqual(['vault/ann', '']);
  expect((await mesh.describe(eve.me.id)).serverState.log[0]).toBe('NotAdmitted');
});

test('partyOf, canEnter and canLeave are the game’s to decide', async () => {
  const hooks = {
    partyOf: ({ state }) => state.label.split(' ')[0],
    canEnter: ({ state }, link) => !state.label.includes('banned') && link.state === 'Open',
    canLeave: ({ state }) => !state.label.includes('guard'),
  };
  const mesh = await meshOf(hall({ hooks }));
  for (const party of ['a', 'b']) await open(mesh, party);
  expect((await lob(mesh, { state: { label: 'b banned' } })).serverState.log).toEqual(['NotAdmitted']);
  const guard = await lob(mesh, { state: { label: 'b guard' } });
  await steer(mesh, guard.id, [0, 0, -4]);
  await mesh.run(2);
  expect(await mesh.describe(guard.id)).toMatchObject({
    position: near([0, 0, crossDepth]),
    serverState: { log: ['crossed >vault/b', 'NotAdmitted'] },
  });
});

test.each(['partyOf', 'canEnter'])('a %s that throws, or that tries to write, has said no', async (hook) => {
  const mesh = await meshOf(hall({ hooks: { [hook]: (self) => (self.state.label = 'meddled') } }));
  await open(mesh, 'a');
  expect(await lob(mesh)).toMatchObject({ state: { label: '' }, serverState: { log: ['NotAdmitted'] } });
  expect(mesh.takeProblems()[0]).toMatch(
    new RegExp(`${hook} failed, which counts as no: .*only in one of its own handlers`),
  );
});

test('an observation-only portal opens and is seen through, but admits nothing', async () => {
  const mesh = await meshOf(hall({ portal: { observationOnly: true } }));
  const client = await mesh.connect();
  await open(mesh, 'a', [client.me.id]);
  expect((await lob(mesh)).serverState.log).toEqual(['NotAdmitted']);
  expect(client.windows).toHaveLength(1);
});

test('while the far side’s host is down there is no destination, and the link comes back by itself', async () => {
  const mesh = await meshOf(hall());
  await open(mesh, 'a');
  await mesh.move('yard', 'host-1');
  await mesh.move(room('a'), 'host-2');
  mesh.killHost('host-2');
  const id = await mesh.spawn(yard, 'crate', { position: [0, 0, -3.8], velocity: [0, 0, 4] });
  await mesh.run(3);
  expect((await mesh.describe(id)).serverState.log).toEqual(['NoDestination']);
  expect((await linkOf(mesh, 'a')).state).toBe('Open');
  expect(scopeOf(await lob(mesh))).toBe('vault/a');
});

test('a closed link is a shut door from inside too, until an occupant has it reopened', async () => {
  const mesh = await meshOf(hall());
  await open(mesh, 'a');
  const { id } = await lob(mesh);
  await mesh.ask(door, 'sys.close', { party: 'a' });
  await steer(mesh, id, [0, 0, -4]);
  await mesh.run(1);
  await as(mesh, id, (self) => self.open('door', { party: 'a' }));
  await mesh.run(0.5);
  await steer(mesh, id, [0, 0, -4]);
  await mesh.run(1);
  expect((await mesh.describe(id)).serverState.log).toEqual(['crossed >vault/a', 'LinkNotOpen', 'crossed vault/a>']);
});

test('a pawn with no party takes the link of which it is a member, and one with a party only that party’s', async () => {
  const mesh = await meshOf(hall());
  const clients: any[] = [];
  for (const identity of ['ann', 'bo', 'cy', 'di']) clients.push(await mesh.connect({ identity }));
  const [ann, bo, cy, di] = clients.map(({ me }) => me.id);
  await as(mesh, cy, (self) => void (self.party = 'bats'));
  await open(mesh, 'owls', [ann, cy, di]);
  await open(mesh, 'foxes', [bo, di]);
  for (const client of clients) client.input({ z: 4 });
  await mesh.run(1.5);
  const firstNews = async (id) => (await mesh.describe(id)).serverState.log[0];
  expect([await firstNews(ann), await firstNews(bo), await firstNews(cy), await firstNews(di)]).toEqual([
    'crossed >vault/owls',
    'crossed >vault/foxes',
    'LinkNotOpen',
    'AmbiguousParty',
  ]);
});

test.each([[{ template: 'vault' }], [{ scope: 'plaza', origin: [1000, 0, 0] }]])(
  'an occupant whose party has changed can still leave %j',
  async (far) => {
    const mesh = await meshOf(hall({ portal: { far } }));
    await open(mesh, 'a');
    const { id } = await lob(mesh, { party: 'a' });
    await as(mesh, id, (self) => void (self.party = 'b'));
    await steer(mesh, id, [0, 0, -4]);
    await mesh.run(1);
    expect(await mesh.describe(id)).toMatchObject({ location: { scopeKey: '' }, position: near([0, 0, -1]) });
  },
);
