import { distance, rotate, yaw } from 'seamline';
import { createTestMesh } from 'seamline/testing';
import { expect, onTestFinished, test } from 'vitest';
import { cartLoop, doors, gatehouse, groundY, standingY } from '../../examples/town/layout.ts';
import { eyeBehind } from '../../examples/town/page/camera.ts';
import game from '../../examples/town/server.ts';
import { censusOf } from './census.ts';

const near = (expected, digits = 1) => expected.map((part) => expect.closeTo(part, digits));

async function startTown(options = {}) {
  const mesh = await createTestMesh(game, { hosts: 2 });
  onTestFinished(async () => {
    await mesh.stop();
    expect(mesh.problems).toEqual([]);
  });
  const ann = await mesh.connect({ identity: 'ann', ...options });
  const goTo = async ([x, z], client = ann) => {
    await mesh.ask(`entity/${client.me.id}`, 'sys.teleport', { position: [x, standingY('player'), z] });
    await mesh.step(45);
  };
  const walk = async (client, forward, ticks) => {
    client.input({ forward });
    await mesh.step(ticks);
    client.input({});
    await mesh.step(5);
  };
  const vaultDoor = async () => (await mesh.ask('portal/town-2-2/vault', 'sys.describe', { party: 'ann' })).state;
  const putCrate = async (container, [x, z]) => {
    const position = [x, standingY('crate'), z];
    const { id } = await mesh.ask(`container/${container}`, 'sys.spawn', { kind: 'crate', position });
    return mesh.until(() => ann.get(id));
  };
  return { mesh, ann, goTo, walk, vaultDoor, putCrate };
}

test('new players start apart, also when they come at once', async () => {
  const { mesh, ann } = await startTown();
  await Promise.all(Array.from({ length: 9 }, () => mesh.connect()));
  await mesh.step(15);
  const spots = ann.all('player').map(({ latestPosition }) => latestPosition);
  expect(spots.map((spot) => spots.filter((other) => distance(spot, other) < 1.5).length)).toEqual(Array(10).fill(1));
});

test('the camera stays out of the gatehouses, wherever the player stands and looks', () => {
  const inside = [];
  for (const { position, heading } of Object.values(doors)) {
    const toDoor = ([x, y, z]) => rotate(yaw(-heading), [x - position[0], y, z - position[2]]);
    const isWithin = ([x, y, z], margin) =>
      Math.abs(x) < gatehouse.halfWidth + margin &&
      z > 0.01 - margin &&
      z < gatehouse.depth + margin &&
      y < groundY + gatehouse.height;
    for (let x = -14; x <= 14; x++)
      for (let z = -14; z <= 14; z++)
        for (let turn = 0; turn < 6.2; turn += Math.PI / 4) {
          const me = {
            position: [position[0] + x, standingY('player'), position[2] + z],
            rotation: yaw(turn),
            scopeKey: '',
          };
          const eye = eyeBehind(me, []).pose.elements.slice(12, 15);
          if (!isWithin(toDoor(me.position), 0.4) && isWithin(toDoor(eye), 0)) inside.push([me.position, turn]);
        }
  }
  expect(inside).toEqual([]);
});

test('a crate that is left in a vault is replaced, and in the end crumbles', async () => {
  const { mesh, ann, goTo } = await startTown();
  const crates = () =>
    ann
      .all('crate')
      .map(({ scopeKey }) => scopeKey)
      .sort();
  await goTo([10, 4]);
  await mesh.ask(`entity/${ann.all('crate')[0].id}`, 'sys.teleport', { position: [10, standingY('crate'), 5.5] });
  await mesh.step(10);
  expect(await mesh.settle(ann.command('throw'))).toBe('thrown');
  await mesh.until(() => crates().length === 7, 15);
  expect(crates()).toEqual(['', '', '', '', '', '', 'vault/ann']);
  const { id } = ann.all('crate').find(({ scopeKey }) => scopeKey !== '');
  await mesh.until(() => !ann.get(id), 30);
  expect(crates()).toEqual(['', '', '', '', '', '']);
}, 180_000);

test('a coin for someone who has just gone comes back', async () => {
  const { mesh, ann, goTo } = await startTown();
  await goTo([1, -10]);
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
  await goTo([10, 5]);
  expect(await vaultDoor()).toBe('Open');
  await goTo([-30, -30]);
  await mesh.step(180);
  expect(await vaultDoor()).toBe('Closed');
  await goTo([10, 5]);
  expect(await vaultDoor()).toBe('Open');
  await ann.logout();
  await mesh.step(180);
  expect(await vaultDoor()).toBe('Closed');
  expect((await censusOf(mesh)).filter(({ kind }) => kind === 'pet')).toEqual([]);
});

test('nobody is shut in the vault, by an operator or by logging out there', async () => {
  const { mesh, ann, goTo, walk, vaultDoor } = await startTown();
  await goTo([10, 5]);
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

test('a player pushes a crate over a seam', async () => {
  const { mesh, ann, goTo, walk, putCrate } = await startTown();
  await goTo([30, -3]);
  const crate = await putCrate('town-3-1', [0, 8.5]);
  await walk(ann, 1, 30);
  await mesh.step(30);
  expect(crate.location.containerId).toBe('town-3-2');
  expect(crate.latestPosition[2]).toBeGreaterThan(ann.me.latestPosition[2]);
});

test("a crate, thrown or pushed, goes through the door to that player's vault, though another's is open too", async () => {
  const { mesh, ann, goTo, walk, putCrate } = await startTown();
  const bob = await mesh.connect({ identity: 'bob' });
  await goTo([16, 2], bob);
  await goTo([10, 4]);
  const behind = await putCrate('town-2-2', [0, -7.5]);
  expect(await mesh.settle(ann.command('throw'))).toBe('noCrate');

  const thrown = await putCrate('town-2-2', [0, -4.5]);
  expect(await mesh.settle(ann.command('throw'))).toBe('thrown');
  await mesh.step(120);
  expect([ann.me.scopeKey, behind.scopeKey, thrown.scopeKey]).toEqual(['', '', 'vault/ann']);
  expect(ann.get(thrown.id)).toBe(thrown);
  expect(thrown.latestPosition[1]).toBeCloseTo(standingY('crate'), 1);
  expect(bob.get(thrown.id)).toBeUndefined();

  const pushed = await putCrate('town-2-2', [0, -2]);
  await goTo([10, 6.5], bob);
  await walk(bob, 1, 30);
  await mesh.step(15);
  expect(bob.get(pushed.id).scopeKey).toBe('vault/bob');
});

test('a player boards the cart, rides it over seams, walks from edge to edge and gets off', async () => {
  const { mesh, ann, goTo, walk } = await startTown();
  const ride = () => mesh.settle(ann.command('ride'));
  await goTo([-30, -30]);
  expect(await ride()).toBe('noCart');
  await goTo([3, cartLoop.z - cartLoop.radius]);
  const [cart] = ann.all('cart');
  await mesh.until(() => distance(cart.latestPosition, ann.me.latestPosition) < 3, 30);
  expect(await ride()).toBe('boarded');
  await mesh.until(() => ann.me.carrier === cart.id);

  const seat = ann.me.location.localPosition;
  const from = cart.location.containerId;
  await mesh.until(() => cart.location.containerId !== from);
  await mesh.step(10);
  expect(ann.me.location.localPosition).toEqual(near(seat));
  expect(distance(cart.latestPosition, ann.me.latestPosition)).toBeCloseTo(Math.hypot(...seat), 1);

  await walk(ann, 1, 60);
  const front = ann.me.location.localPosition;
  await walk(ann, -1, 60);
  const back = ann.me.location.localPosition;
  expect([Math.abs(front[0] - back[0]), Math.abs(front[2] - back[2])]).toEqual(near([1.6, 3.2]));

  expect(await ride()).toBe('left');
  await mesh.step(90);
  expect(ann.me.carrier).toBe(null);
  expect(ann.me.latestPosition[1]).toBeCloseTo(standingY('player'), 1);
  expect(distance(cart.latestPosition, ann.me.latestPosition)).toBeGreaterThan(4);
});

test('a predicted player meets the walls, and goes through the turned door once each way, with no correction to see', async () => {
  const { mesh, ann, goTo } = await startTown({ predict: true, latencyMs: 50 });
  const [corrections, crossings] = [[0], []];
  const hold = async (input, ticks) => {
    ann.input(input);
    await mesh.step(ticks);
  };
  await hold({}, 1);
  await goTo([-12, 4]);
  ann.onCorrection((metres) => corrections.push(metres));
  ann.onCrossed(({ id }, { to }) => id === ann.me.id && crossings.push(to));

  // The side of the garden's gatehouse is at z = 6.5.
  await hold({ forward: 1 }, 30);
  expect(ann.me.position[2]).toBeCloseTo(6.1, 1);
  await hold({ left: 1 }, 24);
  await hold({ forward: 1 }, 24);
  await hold({ left: -1 }, 30);
  expect(ann.me.scopeKey).toBe('garden');
  await hold({ left: 1 }, 30);
  await hold({}, 15);
  expect(crossings).toEqual(['garden', '']);
  expect(ann.me.position).toEqual(near(ann.me.latestPosition));
  expect(Math.max(...corrections)).toBeLessThan(0.1);
});

test('no wall or floor stands in the way of a door', async () => {
  const { mesh, goTo } = await startTown();
  await goTo([0, 5]);
  for (const { address } of Object.values(doors)) {
    expect((await mesh.ask(address, 'sys.describe', { party: 'ann' })).state).toBe('Open');
    expect(await mesh.ask(address, 'sys.validate')).toEqual([]);
  }
});

test('an erased player takes their pet and their vault along', async () => {
  const { mesh, goTo, vaultDoor } = await startTown();
  const [x, , z] = doors.vault.position;
  await goTo([x, z - 5]);
  await mesh.until(async () => (await vaultDoor()) === 'Open');
  await mesh.ask('session/ann', 'sys.erase');
  expect(await mesh.ask('scope/vault/ann', 'sys.describe')).toMatchObject({ discarded: true });
  expect((await censusOf(mesh)).filter(({ kind }) => kind === 'pet' || kind === 'player')).toEqual([]);
});
