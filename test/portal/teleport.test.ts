import { limits } from 'seamline';
import { expect, onTestFinished, test } from 'vitest';
import { instanceContainerId } from '../../runtime/base/ids.ts';
import { as, hall, handlers, note, yard } from '../support/hall.ts';
import { meshOf } from '../support/mesh.ts';

const room = { scopeKey: 'vault/a', part: 'room' };
const scope = 'scope/vault/a';
const rules = { messages: handlers, teleportFailed: (self, { part, reason }) => note(self, `${part}: ${reason}`) };
const game = (more = {}) =>
  hall({
    world: { unloadSeconds: 2, reconnectSeconds: 3 },
    rules: { entities: { player: rules, crate: rules }, ...more },
  });
const enter = (mesh, id, to: object = room) => as(mesh, id, (self) => self.teleport(to, [1, 0, 2]));
const stateOf = async (mesh) => (await mesh.ask(scope, 'sys.describe')).state;
const scopeOf = async (mesh, id) => (await mesh.describe(id)).location.scopeKey;
const logOf = async (mesh, id) => (await mesh.describe(id)).serverState.log;
const never = () => new Promise(() => {});

test('a pawn and its companion enter a new instance once the client has loaded it, and log in there again', async () => {
  const mesh = await meshOf(game());
  const asked: unknown[] = [];
  let finish;
  const loadContent = (request) => new Promise((resolve) => asked.push(request) && (finish = resolve));
  const ada = await mesh.connect({ identity: 'ada', loadContent });
  const pet = await mesh.spawn(yard, 'crate', { position: [1, 0, -3] });
  await as(mesh, ada.me.id, (self) => void (self.companions = [pet]));
  await enter(mesh, ada.me.id);
  await mesh.run(8);
  expect(asked).toEqual([{ scopeKey: 'vault/a', template: 'vault' }]);
  expect([ada.me.scopeKey, await stateOf(mesh)]).toEqual(['', 'Active']);

  finish();
  await mesh.until(() => ada.me.scopeKey === 'vault/a' && ada.get(pet), 0.5);
  expect(ada.me.latestPosition).toEqual([1, 0, 52]);
  expect((await mesh.describe(pet)).position).toEqual([2, 0, 52]);
  await mesh.run(8);
  expect(await stateOf(mesh)).toBe('Active');

  await ada.logout();
  await mesh.until(async () => (await stateOf(mesh)) === 'Retired');
  const again = await mesh.connect({ identity: 'ada', loadContent });
  await mesh.until(() => again.get(pet) && asked.length === 2);
  expect([again.me.scopeKey, asked[1]]).toEqual(['vault/a', asked[0]]);
});

test('a script sends an entity into a retired instance, which is as it was left', async () => {
  const mesh = await meshOf(game());
  const ids = [await mesh.spawn(yard, 'crate'), await mesh.spawn(yard, 'crate')];
  for (const id of ids) {
    await mesh.ask(`entity/${id}`, 'sys.teleport', { ...room, position: [0, 0, 0] });
    await mesh.until(async () => (await scopeOf(mesh, id)) === 'vault/a');
    await mesh.until(async () => (await stateOf(mesh)) === 'Retired');
  }
  const inside = await mesh.ask(`container/${instanceContainerId('vault/a', 'room')}`, 'sys.entities');
  expect(inside.map(({ id }) => id)).toEqual(ids);
});

test('a teleport that is waiting outlasts its host', async () => {
  let finish;
  const loading = new Promise((resolve) => (finish = resolve));
  const mesh = await meshOf(game({ loadContent: ({ template }) => template && loading }), { hosts: 3 });
  await mesh.move('yard', 'host-3');
  const ada = await mesh.connect({ host: 'host-1' });
  await enter(mesh, ada.me.id);
  mesh.killHost('host-3');
  finish();
  await mesh.until(() => ada.me.scopeKey === 'vault/a', 20);
  mesh.takeProblems();
});

test('a wrong destination is refused at once, and starts nothing', async () => {
  const mesh = await meshOf(game());
  const id = await mesh.spawn(yard, 'crate');
  const ask = (to) => mesh.ask(`entity/${id}`, 'sys.teleport', { position: [0, 0, 0], ...to });
  await expect(ask({ ...room, scopeKey: 'cellar/a' })).rejects.toThrow(/not the key of an instance.*vault\/<party>/);
  await expect(ask({ ...room, part: 'attic' })).rejects.toThrow(/"attic" is not a part of the template vault.*room/);
  await expect(ask({ scopeKey: 'vault/a' })).rejects.toThrow(/not a part of the template/);
  await expect(ask({ ...room, container: 'yard' })).rejects.toThrow(/Give one of/);
  await expect(ask({ ...room, position: [0] })).rejects.toThrow(/position/);
  const { containers } = limits;
  onTestFinished(() => void Object.assign(limits, { containers }));
  Object.assign(limits, { containers: 1 });
  await mesh.run(0.5);
  await expect(ask(room)).rejects.toThrow(/containers, which is the limit/);
  await mesh.run(1);
  expect((await mesh.ask(scope, 'sys.describe')).containers).toEqual([]);
  mesh.takeProblems();
});

test('a discard calls off a teleport that waits, and refuses the next unless it starts afresh', async () => {
  const mesh = await meshOf(game());
  const { me } = await mesh.connect({ loadContent: never });
  await enter(mesh, me.id);
  await mesh.run(1);
  await mesh.ask(scope, 'sys.discard');
  await mesh.run(1);
  expect(await logOf(mesh, me.id)).toEqual(['room: the instance was discarded']);
  const crate = await mesh.spawn(yard, 'crate');
  await expect(enter(mesh, crate)).rejects.toThrow(/"vault\/a" was discarded/);
  await enter(mesh, crate, { ...room, afresh: true });
  await mesh.until(async () => (await scopeOf(mesh, crate)) === 'vault/a');
  expect(mesh.takeProblems()[0]).toMatch(/teleport of .* is called off/);
});

test('a teleport is called off if the instance never starts, or the client cannot load it', async () => {
  const mesh = await meshOf(game({ loadContent: ({ scopeKey }) => scopeKey === 'vault/a' && never() }));
  const ada = await mesh.connect();
  const bob = await mesh.connect({ loadContent: () => Promise.reject(new Error('no textures')) });
  await enter(mesh, ada.me.id);
  await enter(mesh, bob.me.id, { ...room, scopeKey: 'vault/b' });
  await mesh.run(limits.teleportSeconds - 1);
  expect(await logOf(mesh, ada.me.id)).toEqual([]);
  await mesh.run(2);
  expect(await logOf(mesh, ada.me.id)).toEqual([
    expect.stringMatching(/^room: the instance did not start within 60 s/),
  ]);
  expect(await logOf(mesh, bob.me.id)).toEqual([expect.stringMatching(/client did not load.*no textures/)]);
  expect([ada.me.scopeKey, bob.me.scopeKey]).toEqual(['', '']);
  mesh.takeProblems();
});

test('an entity may despawn when its teleport fails', async () => {
  const crate = { messages: handlers, teleportFailed: (self) => self.despawn() };
  const mesh = await meshOf(game({ loadContent: never, entities: { player: rules, crate } }));
  await enter(mesh, await mesh.spawn(yard, 'crate', { velocity: [1, 0, 0] }));
  await mesh.run(1);
  await mesh.ask(scope, 'sys.discard');
  await mesh.run(1);
  expect(await mesh.ask(yard, 'sys.entities')).toEqual([]);
  expect(mesh.takeProblems()).toEqual([expect.stringMatching(/is called off/)]);
});

test('a pawn that waits for a container that is down still logs out', async () => {
  const mesh = await meshOf(game({ loadContent: never }));
  const ada = await mesh.connect();
  await as(mesh, ada.me.id, (self) => self.teleport('square', [0, 0, 0]));
  ada.close();
  await mesh.run(limits.teleportSeconds + 5);
  expect(await mesh.describe(ada.me.id)).toMatchObject({ host: null, location: { containerId: 'yard' } });
  mesh.takeProblems();
});
