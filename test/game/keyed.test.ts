import { address } from 'seamline';
import { expect, test } from 'vitest';
import { meshOf } from '../support/mesh.ts';
import { guildhall } from './guildhall.ts';

const enrol = (self) => self.send('guild:owls', 'enrol', self.id);

test('first messages from two hosts on one tick make one entity, which outlives its host', async () => {
  const mesh = await meshOf(guildhall({ acts: { enrol } }));
  await mesh.move('hall', 'host-1');
  await mesh.move('far', 'host-2');
  const players = [await mesh.connect({ identity: 'ada' }), await mesh.connect({ identity: 'hermit' })];
  await mesh.settle(Promise.all(players.map((each) => each.command('act', 'enrol'))));
  await mesh.run(1);

  const guild = await mesh.describe('guild:owls');
  expect(guild).toMatchObject({ location: null, state: { births: 1 } });
  expect([...guild.state.members].sort()).toEqual(players.map(({ me }) => me.id).sort());
  mesh.killHost(guild.host);
  expect((await mesh.describe('guild:owls')).state).toEqual(guild.state);
  mesh.takeProblems();
});

test('any text is a key, and each key is an entity of its own', async () => {
  const mesh = await meshOf(guildhall());
  for (const key of ['a', 'A', 'a b', 'a.*.>', 'a/b%', 'a:b', '猫']) {
    expect(await mesh.ask(address('entity', `guild:${key}`), 'enrol', 'player:x')).toBe(1);
  }
  expect(await mesh.ask('entity/guild:a', 'enrol', 'player:y')).toBe(2);
  await expect(mesh.ask('entity/guild:', 'enrol', 'player:x')).rejects.toThrow('must be text of 1 to 512');
});

test('a keyed entity that has despawned starts afresh', async () => {
  const mesh = await meshOf(guildhall());
  await mesh.ask('entity/guild:owls', 'enrol', 'player:x');
  await mesh.ask('entity/guild:owls', 'disband');
  expect(await mesh.ask('entity/guild:owls', 'enrol', 'player:y')).toBe(1);
});

test('mail that waits as a keyed entity despawns goes to its successor', async () => {
  const refound = (self) => {
    self.send('guild:owls', 'disband');
    enrol(self);
  };
  const mesh = await meshOf(guildhall({ acts: { refound } }));
  const ada = await mesh.connect();
  await mesh.settle(ada.command('act', 'refound'));
  await mesh.run(1);
  expect((await mesh.describe('guild:owls')).state.members).toEqual([ada.me.id]);
});
