import { expect, test } from 'vitest';
import { townOf } from '../split/town.ts';
import { millsOf } from './fixtures.ts';

/** The journals are in the east, where the even hosts are. */
const siteOf = (host: string) => ({ cluster: /[02468]$/.test(host) ? 'east' : 'west', journals: 'east' });
const clusterOf = ({ host }) => siteOf(host).cluster[0];
const layoutOf = async (mesh) =>
  (await mesh.status()).containers
    .filter(({ id }) => id.startsWith('f-'))
    .map(clusterOf)
    .join('');

test('the world and its coordinator are in the journals’ cluster, leave it only with its last host, and come back', async () => {
  const mesh = await millsOf({ fields: 4, hosts: 4, siteOf });
  await mesh.run(5);
  expect(await mesh.status()).toMatchObject({
    coordinator: 'host-2',
    journalCluster: 'east',
    hosts: [
      { cluster: 'west', containers: 0 },
      { cluster: 'east' },
      { cluster: 'west', containers: 0 },
      { cluster: 'east' },
    ],
  });
  expect((await mesh.status()).containers.filter(({ id, host }) => id && host === 'host-4')).toHaveLength(2);
  mesh.killHost('host-2');
  await mesh.run(5);
  expect([await layoutOf(mesh), (await mesh.status()).coordinator]).toEqual(['eeee', 'host-4']);
  await mesh.drainHost('host-4');
  await mesh.run(5);
  await mesh.addHost({ name: 'host-6' });
  await mesh.run(15);
  expect(await layoutOf(mesh)).toBe('wwww');
  await mesh.run(25);
  expect(await layoutOf(mesh)).toBe('eeee');
});

test('a crowded cluster spills neighbours together, does not flap at the edge, and takes them back', async () => {
  const mesh = await millsOf({ fields: 8, siteOf, isTimed: false });
  mesh.costOf = () => 80;
  await mesh.run(10);
  mesh.costOf = () => 120;
  await mesh.run(3);
  mesh.costOf = () => 80;
  await mesh.run(10);
  expect(mesh.leading().moves).toBe(0);
  mesh.costOf = () => 150;
  await mesh.run(30);
  expect(await layoutOf(mesh)).toMatch(/^(wwweeeee|eeeeewww)$/);
  mesh.costOf = () => 130 + 20 * Math.sin(mesh.now() / 5);
  await mesh.run(60);
  expect(mesh.leading().moves).toBe(3);
  mesh.costOf = () => 50;
  await mesh.run(40);
  expect([await layoutOf(mesh), mesh.leading().moves]).toEqual(['eeeeeeee', 6]);
});

test('an instance is in one cluster, with its door, and follows it', async () => {
  const portals = [
    { id: 'door', position: [0, 0, 0], aperture: { halfWidth: 2, halfHeight: 2 }, far: { template: 'vault' } },
  ];
  const rooms = [0, 1].map((index) => ({ id: `room${index}`, center: [0, 0, 10 + 20 * index], size: [20, 20, 20] }));
  const world = {
    unloadSeconds: 3600,
    containers: [{ id: 'town', center: [0, 0, 0], size: [128, 40, 128], portals }],
    templates: { vault: { containers: rooms } },
  };
  const mesh = await townOf({ world, hosts: 4, siteOf });
  await mesh.move('town', 'host-1');
  const client = await mesh.connect();
  await mesh.ask('portal/town/door', 'sys.open', { party: 'p', members: [client.me.id] });
  await mesh.run(3);
  const vault = async () => (await mesh.status()).containers.filter(({ scopeKey }) => scopeKey).map(clusterOf);
  await mesh.run(30);
  expect(await vault()).toEqual(['w', 'w']);
  await mesh.move('town', 'host-2');
  await mesh.run(5);
  expect(await vault()).toEqual(['e', 'e']);
});

test('pieces stay in their cluster while it has room, go to another when it has none, and come back', async () => {
  let share = 1;
  const mesh = await townOf({ hosts: 4, siteOf, costOf: (self) => share * self.state.cost });
  const clusters = async () => [...new Set([await mesh.statusOf('town'), ...(await mesh.pieces())].map(clusterOf))];
  await mesh.crowd({ side: 6, cost: 1200 });
  await mesh.run(20);
  expect([(await mesh.pieces()).length > 0, await clusters()]).toEqual([true, ['e']]);
  share = 2;
  await mesh.run(30);
  expect((await clusters()).sort()).toEqual(['e', 'w']);
  share = 0.7;
  await mesh.run(60);
  expect(await clusters()).toEqual(['e']);
  mesh.takeProblems();
});
