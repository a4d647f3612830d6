import { expect, test } from 'vitest';
import { sleep } from '../../transport/clock/clock.ts';
import { meadow } from '../support/meadow.ts';
import { meshOf } from '../support/mesh.ts';

const scopes = { below: { containers: [{ id: 'cave', center: [0, 0, 0], size: [9, 9, 9] }] } };
const caveWith = (loadContent) => meadow({ tickRate: 10, scopes, unloadSeconds: 1e6 }, { loadContent });
const cave = async (mesh) => (await mesh.status()).containers.find(({ id }) => id === 'cave');
const never = () => new Promise(() => {});
const gaveUp = expect.stringContaining('loadContent has not succeeded in 30 s');

test('a container whose loader hangs goes to another host', async () => {
  let calls = 0;
  const mesh = await meshOf(caveWith(() => (++calls === 1 ? never() : undefined)));
  const { host } = await cave(mesh);
  await mesh.run(26);
  expect(await cave(mesh)).toMatchObject({ state: 'Running', host: mesh.hosts.find((name) => name !== host) });
  expect(mesh.takeProblems()).toEqual([gaveUp]);
});

test('a loader that is only slow is given longer the next time', async () => {
  let clock;
  const wrap = (adapters) => ((clock = adapters.clock), adapters);
  const mesh = await meshOf(
    caveWith(() => sleep(clock, 45_000)),
    { hosts: 1, wrap },
  );
  await mesh.run(72);
  expect([(await cave(mesh)).state, mesh.takeProblems()]).toEqual(['Running', [gaveUp]]);
});

test('a move to a host whose loader hangs is called off, and the container runs all the while', async () => {
  let calls = 0;
  const mesh = await meshOf(caveWith(() => (++calls === 2 ? never() : undefined)));
  const { host } = await cave(mesh);
  const id = await mesh.spawn('container/cave', 'walker', { velocity: [0.1, 0, 0] });
  await mesh.ask('mesh', 'sys.move', { container: 'cave', host: mesh.hosts.find((name) => name !== host) });
  await mesh.run(31);
  expect(await cave(mesh)).toMatchObject({ state: 'Running', host });
  expect((await mesh.describe(id)).position[0]).toBeCloseTo(3.1, 1);
  expect(mesh.takeProblems()).toEqual([gaveUp]);
});

test('a host whose loader hangs is given no more containers that need content', async () => {
  let calls = 0;
  const templates = { vault: { containers: [{ id: 'room', center: [0, 0, 0], size: [9, 9, 9] }] } };
  const loadContent = () => (++calls === 1 ? never() : undefined);
  const mesh = await meshOf(meadow({ tickRate: 10, scopes, templates, unloadSeconds: 1e6 }, { loadContent }));
  const { host } = await cave(mesh);
  await mesh.run(26);
  for (const key of ['a', 'b', 'c', 'd']) await mesh.ask(`scope/vault%2F${key}`, 'sys.activate', { template: 'vault' });
  await mesh.run(2);
  const rooms = (await mesh.status()).containers.filter(({ part }) => part === 'room');
  expect(rooms.map((room) => room.host)).toEqual(Array(4).fill(mesh.hosts.find((name) => name !== host)));
  expect(mesh.takeProblems()).toEqual([gaveUp]);
});
