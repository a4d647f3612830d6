import { expect, test } from 'vitest';
import { sessionKey } from '../../runtime/base/actor-key.ts';
import { rowsOf } from '../../runtime/durable/ledger.ts';
import { claimJournal } from '../durability/journals.ts';
import { meshOf } from '../support/mesh.ts';
import { bank, bequeath, daysLater, game, sessions } from './estate.ts';

test('a guest goes when their token has expired, but not one who has played since or was adopted', async () => {
  const theGame = game(bequeath);
  let mesh = await meshOf(theGame, { hosts: 1 });
  for (const identity of ['absent', 'regular', 'adopted']) await (await mesh.connect({ identity })).logout();
  await (await mesh.connect({ identity: 'adopted', claims: {} })).logout();
  mesh = await daysLater(mesh, 364, theGame);
  await (await mesh.connect({ identity: 'regular' })).logout();
  expect(await sessions(mesh)).toHaveLength(3);
  mesh = await daysLater(mesh, 2, game(bequeath, { authenticate: () => null }));
  expect(await sessions(mesh)).toHaveLength(3);
  mesh = await daysLater(mesh, 0, theGame);
  await (await mesh.connect({ identity: 'newcomer' })).logout();
  mesh = await daysLater(mesh, 300, theGame);
  await (await mesh.connect({ identity: 'regular' })).logout();
  mesh = await daysLater(mesh, 66, theGame);
  expect((await sessions(mesh)).sort()).toEqual(['regular', 'adopted'].map(sessionKey).sort());
  expect((await bank(mesh)).serverState.log).toEqual(['expired', 'expired']);
  mesh = await daysLater(mesh, 300, theGame);
  expect(await sessions(mesh)).toEqual([sessionKey('adopted')]);
});

test('a clock that is years ahead, or an old export, ends no guest, no token and no earlier key', async () => {
  const theGame = game(bequeath);
  let mesh = await meshOf(theGame, { hosts: 1 });
  const guest = await mesh.connect();
  const pawn = guest.me.id;
  await guest.logout();
  await mesh.ask('mesh', 'sys.rotateKey', { honourDays: 30 });
  mesh = await daysLater(mesh, 3650, theGame, 0);
  await mesh.run(10);
  expect(await sessions(mesh)).toEqual([sessionKey(guest.identity)]);
  expect((await mesh.connect({ token: guest.token })).me.id).toBe(pawn);
});

test('a guest expires in a running world, whose run time keeps pace with the clock', async () => {
  const theGame = game(bequeath);
  let mesh = await meshOf(theGame, { hosts: 1 });
  const guest = await mesh.connect();
  await guest.logout();
  mesh = await daysLater(mesh, 365 - 5 / (24 * 60), theGame);
  await mesh.run(585);
  expect(await sessions(mesh)).toHaveLength(1);
  await mesh.run(20);
  expect(await sessions(mesh)).toEqual([]);
  await expect(mesh.connect({ token: guest.token })).rejects.toThrow('has expired');
});

test('a guest whose token an earlier release did not record gets a whole year, and no other identity is touched', async () => {
  const [theGame, guest] = [game(), `guest-${'a'.repeat(20)}`];
  let mesh = await meshOf(theGame, { hosts: 1 });
  for (const identity of [guest, 'member']) await (await mesh.connect({ identity })).logout();
  await mesh.stop();
  const { store } = mesh.virtual;
  for (const name of [...(await sessions(mesh)), 'mesh']) {
    const journal = await claimJournal(store, name);
    const image = await journal.replay();
    image.delete('sweeps');
    delete (image.get('meta')?.get('account') as any)?.guestUntil;
    await journal.write('snapshot', { rows: rowsOf(image) });
  }
  for (const days of [1000, 364]) mesh = await daysLater(mesh, days, theGame);
  expect(await sessions(mesh)).toHaveLength(2);
  expect(await sessions(await daysLater(mesh, 2, theGame))).toEqual([sessionKey('member')]);
});

test('an earlier key’s tokens are honoured and renewed for the stated time, or revoked', async () => {
  const theGame = game();
  let mesh = await meshOf(theGame);
  const visit = async (token) => {
    const client = await mesh.connect({ token });
    await client.logout();
    return client;
  };
  const first = await visit(undefined);
  await expect(mesh.ask('mesh', 'sys.rotateKey', { honourDays: -1 })).rejects.toThrow('honourDays');
  await mesh.ask('mesh', 'sys.rotateKey', { honourDays: 7 });
  await mesh.ask('mesh', 'sys.rotateKey');
  mesh = await daysLater(mesh, 6, theGame);
  const second = await visit(first.token);
  mesh = await daysLater(mesh, 2, theGame);
  await expect(visit(first.token)).rejects.toThrow('has been revoked');
  expect((await visit(second.token)).identity).toBe(first.identity);
  await mesh.ask('mesh', 'sys.rotateKey', { honourDays: 0 });
  await mesh.step(1);
  await expect(visit(second.token)).rejects.toThrow('has been revoked');
});
