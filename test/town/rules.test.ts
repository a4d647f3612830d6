import { createTestMesh } from 'seamline/testing';
import { expect, onTestFinished, test } from 'vitest';
import game from '../../examples/town/server.ts';
import { censusOf } from './census.ts';

async function startTown() {
  const mesh = await createTestMesh(game, { hosts: 2 });
  onTestFinished(async () => {
    await mesh.stop();
    expect(mesh.problems).toEqual([]);
  });
  const ann = await mesh.connect({ identity: 'ann' });
  const goTo = async (position) => {
    await mesh.ask(`entity/${ann.me.id}`, 'sys.teleport', { position });
    await mesh.step(45);
  };
  const walk = async (client, forward, ticks) => {
    client.input({ forward });
    await mesh.step(ticks);
    client.input({});
    await mesh.step(5);
  };
  const vaultDoor = async () => (await mesh.ask('portal/town-2-2/vault', 'sys.describe', { party: 'ann' })).state;
  return { mesh, ann, goTo, walk, vaultDoor };
}

test('a coin for someone who has just gone comes back', async () => {
  const { mesh, ann, goTo } = await startTown();
  await goTo([1, 0, -10]);
  const { id } = await mesh.ask('container/town-1-1', 'sys.spawn', {
    kind: 'npc',
    position: [9, 0, 0],
    serverState: { metresPerSecond: 0 },
  });
  await mesh.step(10);
  const purse = [];
  ann.me.watch('coins', (coins) => purse.push(coins));

  const reply = ann.command('give', { to: id });
  await mesh.ask(`entity/${id}`, 'sys.despawn');
  expect(await mesh.settle(reply)).toBe('given');
  await mesh.step(90);
  expect(purse).toEqual([10, 9, 10]);
});

test('a coin goes neither to someone far away nor to the giver', async () => {
  const { mesh, ann } = await startTown();
  await mesh.step(10);
  const far = ann.all('npc').find(({ position }) => position[2] > 20);
  for (const to of [far.id, ann.me.id, 'npc:nobody'])
    expect(await mesh.settle(ann.command('give', { to }))).toBe('outOfReach');
  expect(ann.me.state.coins).toBe(10);
});

test('the vault door opens for a player who comes near, and closes when they go or log out', async () => {
  const { mesh, ann, goTo, vaultDoor } = await startTown();
  await goTo([10, 0, 5]);
  expect(await vaultDoor()).toBe('Open');
  await goTo([-30, 0, -30]);
  await mesh.step(180);
  expect(await vaultDoor()).toBe('Closed');
  await goTo([10, 0, 5]);
  expect(await vaultDoor()).toBe('Open');
  await ann.logout();
  await mesh.step(180);
  expect(await vaultDoor()).toBe('Closed');
  expect((await censusOf(mesh)).filter(({ kind }) => kind === 'pet')).toEqual([]);
});

test('nobody is shut in the vault, by an operator or by logging out there', async () => {
  const { mesh, ann, goTo, walk, vaultDoor } = await startTown();
  await goTo([10, 0, 5]);
  await walk(ann, 1, 60);
  expect(ann.me.scopeKey).toBe('vault/ann');
  await mesh.ask('portal/town-2-2/vault', 'sys.close', { party: 'ann' });
  await mesh.step(200);
  expect(await vaultDoor()).toBe('Open');

  await ann.logout();
  await mesh.step(200);
  expect(await vaultDoor()).toBe('Closed');
  const again = await mesh.connect({ identity: 'ann' });
  expect(again.me.scopeKey).toBe('vault/ann');
  await walk(again, -1, 90);
  expect([again.me, ...again.all('pet')].map(({ scopeKey }) => scopeKey)).toEqual(['', '']);
});

test('each party has a vault of its own, and all share the garden', async () => {
  const { mesh, ann, walk } = await startTown();
  const players = [ann, await mesh.connect({ identity: 'bob' })];
  const enter = async (containerId, localPosition, localRotation) => {
    for (const client of players) {
      const location = { scopeKey: '', containerId, localPosition, localRotation };
      await mesh.ask(`entity/${client.me.id}`, 'sys.teleport', { location });
      await mesh.step(45);
      await walk(client, 1, 45);
    }
    return players.map((client) => [client.me.scopeKey, client.all('player').length]);
  };
  expect(await enter('town-2-2', [0, 0, -4], [0, 0, 0, 1])).toEqual([
    ['vault/ann', 1],
    ['vault/bob', 1],
  ]);
  expect(await enter('town-1-2', [4, 0, 0], [0, -Math.SQRT1_2, 0, Math.SQRT1_2])).toEqual([
    ['garden', 2],
    ['garden', 2],
  ]);
});
