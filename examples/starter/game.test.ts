// The real hosts and the real client on a virtual clock: time passes only when the test says so.
import { createTestMesh } from 'seamline/testing';
import { expect, test } from 'vitest';
import game from './server.ts';

test('a player takes a coin, and another sees the score', async () => {
  const mesh = await createTestMesh(game, { hosts: 2 });
  const ada = await mesh.connect();
  const bob = await mesh.connect();

  ada.input({ x: 0, z: -1 });
  await mesh.until(() => ada.me.state.score > 0);
  await mesh.step(1);

  expect(bob.get(ada.me.id)?.state.score).toBe(1);
  expect(mesh.problems).toEqual([]);
  await mesh.stop();
});

test('a player keeps their name when the host under them dies', async () => {
  const mesh = await createTestMesh(game, { hosts: 2 });
  const ada = await mesh.connect();
  await mesh.settle(ada.command('rename', ' Ada '));
  await expect(mesh.settle(ada.command('rename', '   '))).rejects.toMatchObject({ code: 'BadValue' });

  mesh.killHost((await mesh.ask('container/west', 'sys.describe')).host);

  expect((await mesh.ask(`entity/${ada.me.id}`, 'sys.describe')).state.name).toBe('Ada');
  await mesh.stop();
});
