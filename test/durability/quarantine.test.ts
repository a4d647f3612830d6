import { grid } from 'seamline';
import { expect, test } from 'vitest';
import { containerKey } from '../../runtime/base/actor-key.ts';
import { StoreFailure } from '../../transport/store/store.ts';
import { onStore } from '../support/faults.ts';
import { east, meadow, west } from '../support/meadow.ts';
import { meshOf } from '../support/mesh.ts';
import { claimJournal } from './journals.ts';

const fields = (cells, rules = {}) =>
  meadow({ tickRate: 10, containers: grid({ id: 'field', cells, size: [100, 20, 100] }), unloadSeconds: 1e6 }, rules);
const inState = async (mesh, wanted) =>
  (await mesh.status()).containers.filter(({ id, state }) => id && state === wanted).map(({ id }) => id);

/** A steady coordinator and two workers. A worker dies on starting a poisoned container, and is started again. */
async function poisoned(cells, ...addresses) {
  const mesh = await meshOf(fields(cells), { hosts: 2 });
  await mesh.addHost({ name: 'a-steady-gateway', roles: ['gateway'] });
  const poison = new Set(addresses);
  const deaths: number[] = [];
  async function run(seconds) {
    for (let tick = 0; tick < seconds * 10; tick++) {
      for (const { node, process } of mesh.virtual.serving) {
        if (!node.work.reconciler.actors.some(({ id }) => poison.has(id))) continue;
        process.kill();
        mesh.virtual.addHost(`worker-${deaths.push(mesh.now())}`);
      }
      await mesh.step(1);
    }
    mesh.takeProblems();
  }
  return { mesh, poison, deaths, run };
}

test('containers that unrelated crashes have quarantined all come back by themselves', async () => {
  const mesh = await meshOf(fields([4, 4]), { hosts: 1 });
  for (let crash = 0; crash < 40; crash++) {
    mesh.killHost(mesh.hosts[0]);
    await mesh.addHost();
    await mesh.run(2);
  }
  expect((await inState(mesh, 'Quarantined')).length).toBeGreaterThan(8);
  await mesh.run(45);
  expect(await inState(mesh, 'Running')).toHaveLength(16);
  mesh.takeProblems();
});

test('a container that kills its hosts is tried ever more rarely, and runs once it is mended', async () => {
  const { mesh, poison, deaths, run } = await poisoned([2, 1], east);
  await run(120);
  const gaps = deaths.slice(7).map((at, index) => at - deaths[index + 6]);
  expect(gaps).toEqual([expect.closeTo(21.3, 0), expect.closeTo(61.3, 0)]);
  expect(await inState(mesh, 'Running')).toEqual(['field-0-0']);
  poison.clear();
  await run(180);
  expect(await inState(mesh, 'Running')).toHaveLength(2);
});

test('two such containers do not take one host after the other, and a deploy has both tried at once', async () => {
  const { mesh, poison, deaths, run } = await poisoned([2, 1], east, west);
  while ((await inState(mesh, 'Quarantined')).length < 2) await run(1);
  deaths.length = 0;
  await run(45);
  expect(deaths).toHaveLength(2);
  expect(deaths[1] - deaths[0]).toBeGreaterThan(20);
  poison.clear();
  await mesh.drainHost(mesh.hosts.at(-1));
  await mesh.addHost();
  await run(4);
  expect(await inState(mesh, 'Running')).toHaveLength(2);
});

test.each([true, false])('a quarantine with no time to retry, as 0.4.0 stored it, ends (kills: %s)', async (kills) => {
  const first = await meshOf(fields([2, 1]), { hosts: 1 });
  await first.stop();
  const { store, clock } = first.virtual;
  const journal = await claimJournal(store, 'mesh');
  const quarantine = { reason: 'It failed.', kills, victim: kills ? 'gone' : undefined };
  await journal.write('commit', {
    rows: [['leases', containerKey('field-1-0'), { host: null, epoch: 99, quarantine }]],
  });
  const mesh = await meshOf(fields([2, 1]), { hosts: 1, store, startMs: clock.now() + 1000 });
  await mesh.run(1);
  expect(await inState(mesh, 'Running')).toHaveLength(2);
});

test.each([1, 3])('after a full disk, all of a mesh of %d plays on with no help', async (hosts) => {
  let isFull = false;
  const wrap = onStore((store) => ({
    append: (...args) => (isFull ? Promise.reject(new StoreFailure('The disk is full.')) : store.append(...args)),
  }));
  const mesh = await meshOf(meadow(), { hosts, wrap });
  const client = await mesh.connect();
  const id = await mesh.spawn(east, 'walker', { velocity: [0, 0, 0.1] });
  await mesh.settle(client.command('note', 'before'));
  isFull = true;
  const during = client.command('note', 'during');
  mesh.virtual.serving[0].node.asker.ask('mesh', 'sys.release', { container: 'field-0-0' }).catch(() => {});
  await mesh.run(20);
  expect(mesh.takeProblems()).toEqual(
    expect.arrayContaining(['It has stopped: The disk is full.', 'The coordinator has stopped: The disk is full.']),
  );
  isFull = false;
  await mesh.run(8);
  expect(await inState(mesh, 'Running')).toHaveLength(2);
  expect(await mesh.ask(`entity/${id}`, 'add', 1)).toBe(1);
  await mesh.settle(during);
  await mesh.settle(client.command('note', 'after'));
  await mesh.step(2);
  expect(client.me.ownerState.log).toEqual(['before', 'during', 'after']);
  mesh.takeProblems();
});

test('a container that keeps killing its owner is quarantined, and those that shared its hosts are not', async () => {
  let isPoisoned = true;
  const populate = (container) => void container.spawn('walker');
  const mesh = await meshOf(meadow({}, { populate }), { hosts: 1 });
  await mesh.addHost({ name: 'a-steady-gateway', roles: ['gateway'] });
  const deaths: string[] = [];
  for (let tick = 0; tick < 1200 && isPoisoned; tick++) {
    const worker = mesh.virtual.serving.find(({ node }) => node.work.reconciler.actors.some(({ id }) => id === east));
    if (worker) {
      deaths.push(worker.node.name);
      worker.process.kill();
      mesh.virtual.addHost(`worker-${tick}`);
    }
    await mesh.step(1);
    isPoisoned = !mesh.problems.some(({ message }) => message.includes('quarantined'));
  }
  await mesh.run(10);
  expect(deaths).toHaveLength(7);
  expect(mesh.takeProblems()).toEqual([
    expect.stringMatching(/quarantined: 7 owners in a row.*sys\.release with \{ "container": "field-1-0" \}/),
  ]);
  expect((await mesh.status()).containers.filter(({ id }) => id).map(({ state }) => state)).toEqual([
    'Running',
    'Quarantined',
  ]);
  await expect(mesh.ask(east, 'sys.entities')).rejects.toMatchObject({ code: 'Quarantined' });

  expect(await mesh.ask('mesh', 'sys.release', { container: 'field-1-0' })).toBe(true);
  expect((await mesh.census()).filter(({ kind }) => kind === 'walker')).toHaveLength(2);
});

test('after four quick crashes of its only host, a world of 36 containers is back within seconds', async () => {
  const containers = grid({ id: 'field', cells: [6, 6], size: [100, 20, 100] });
  const mesh = await meshOf(meadow({ containers }), { hosts: 1 });
  const running = async () => (await inState(mesh, 'Running')).length;
  for (let crash = 0; crash < 4; crash++) {
    await mesh.until(async () => (await running()) === 36);
    mesh.killHost(mesh.hosts[0]);
    await mesh.addHost();
  }
  await mesh.until(async () => (await running()) === 36, 15);
  expect(await running()).toBe(36);
});
