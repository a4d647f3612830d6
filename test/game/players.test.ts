import { expect, test } from 'vitest';
import { meshOf } from '../support/mesh.ts';
import { guildhall, note } from './guildhall.ts';

const acts = {
  horn: (self) => self.announce('horn', 'To arms'),
  hornAndThrow(self) {
    self.announce('horn', 'False alarm');
    throw new Error('oops');
  },
  cheat: (self) => self.kick('No cheating.'),
  travel: (self) => self.teleport('far', [0, 0, 0]),
};
const hooks = { login: (self) => note(self, 'in'), logout: (self) => note(self, 'out') };
const game = guildhall({ acts, hooks });

test('an announcement reaches every client once, on any gateway and at any distance', async () => {
  const mesh = await meshOf(game);
  const ada = await mesh.connect({ host: 'host-1' });
  const hermit = await mesh.connect({ identity: 'hermit', host: 'host-2' });
  const heard: string[] = [];
  ada.on('horn', (words) => heard.push(`ada: ${words}`));
  hermit.on('horn', (words) => heard.push(`hermit: ${words}`));

  await mesh.settle(ada.command('act', 'horn'));
  await expect(mesh.settle(ada.command('act', 'hornAndThrow'))).rejects.toThrow();
  await mesh.run(2);
  expect(hermit.get(ada.me.id)).toBeUndefined();
  expect(heard.sort()).toEqual(['ada: To arms', 'hermit: To arms']);
  expect(mesh.takeProblems()).toHaveLength(1);
});

test('a command gives its reply, or its refusal, which undoes it and is no problem', async () => {
  const mesh = await meshOf(game);
  const ada = await mesh.connect();
  const replies = await mesh.settle(Promise.allSettled([3, 100, 4].map((price) => ada.command('buy', price))));
  expect(replies).toMatchObject([{ value: 7 }, { reason: { code: 'Refused', message: 'Too dear.' } }, { value: 3 }]);
  await expect(ada.command('buy', 'all')).rejects.toMatchObject({ code: 'BadValue' });
});

test('replies are those of commands applied once, though the host dies under them', async () => {
  const mesh = await meshOf(game);
  const host = await mesh.hostOf('hall');
  const ada = await mesh.connect({ host, latencyMs: 20 });
  const replies: any[] = [];
  for (let count = 0; count < 6; count++) {
    replies.push(ada.command('buy', 1));
    await mesh.step(1);
    if (count === 2) mesh.killHost(host);
  }
  expect(await mesh.settle(Promise.all(replies))).toEqual([9, 8, 7, 6, 5, 4]);
  mesh.takeProblems();
});

test('login and logout run when a pawn enters and leaves the world, and at no other time', async () => {
  const mesh = await meshOf(game);
  const first = await mesh.connect({ identity: 'ada' });
  const diary = async () => (await mesh.describe(first.me.id)).ownerState.diary;
  await mesh.settle(first.command('act', 'travel'));
  await mesh.run(1);
  first.close();
  await mesh.run(2);
  const second = await mesh.connect({ identity: 'ada' });
  expect(await diary()).toEqual(['in']);

  await second.logout();
  expect(await diary()).toEqual(['in', 'out']);
  (await mesh.connect({ identity: 'ada' })).close();
  await mesh.run(7);
  expect(await diary()).toEqual(['in', 'out', 'in', 'out']);
});

test.each([
  ['a handler', (_, ada) => void ada.command('act', 'cheat').catch(() => {})],
  ['a script', (mesh, ada) => mesh.ask(`entity/${ada.me.id}`, 'sys.kick', { reason: 'No cheating.' })],
])('a player kicked by %s is told why, stays out, and may log in again', async (_, kick) => {
  const mesh = await meshOf(game);
  const ada = await mesh.connect({ identity: 'ada' });
  const bob = await mesh.connect();
  await mesh.until(() => bob.get(ada.me.id));
  await kick(mesh, ada);
  expect(await mesh.settle(ada.closed)).toEqual({ reason: 'Kicked', message: 'No cheating.' });
  await mesh.run(2);
  expect(bob.get(ada.me.id)).toBeUndefined();
  expect((await mesh.connect({ identity: 'ada' })).me.ownerState.diary).toEqual(['in', 'out', 'in']);
});

test('a kick from the login hook keeps a banned player out, and tells them why', async () => {
  const mesh = await meshOf(guildhall({ hooks: { login: (self) => self.kick('Banned.') } }));
  const ended = await mesh.connect().then(
    (client) => mesh.settle(client.closed),
    ({ cause, message }) => ({ reason: cause, message }),
  );
  expect(ended).toEqual({ reason: 'Kicked', message: 'Banned.' });
});
