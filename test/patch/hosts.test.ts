import { expect, test } from 'vitest';
import { containerKey } from '../../runtime/base/actor-key.ts';
import { sleep } from '../../transport/clock/clock.ts';
import { onStore } from '../support/faults.ts';
import { meshOf } from '../support/mesh.ts';
import { type Changes, farm } from './farm.ts';

const switched = /^The mesh has switched to the release \w{8}, so this host stops\.$/;

/** A farm under play: each walker is paid, and a player lends, ten times a second. */
async function playing({ hosts = 3, players = true, ...options }: any = {}) {
  const ticks: { label: string; at: number }[] = [];
  let clock;
  const gameOf = (label: string, changes: Changes) =>
    farm({ ...changes, ticked: () => void ticks.push({ label, at: clock.now() }) });
  const mesh = await meshOf(gameOf('old', {}), { hosts, ...options });
  clock = mesh.virtual.clock;
  const walkers: string[] = [];
  for (let column = 0; column < 3; column++)
    walkers.push(await mesh.spawn(`container/land-${column}-0`, 'walker', { velocity: [12, 0, 0] }));
  const client = players && (await mesh.connect({ identity: 'ann' }));
  let isOver = false;
  let longestMs = 0;
  const repeat = async (act: (count: number) => Promise<unknown>) => {
    let count = 0;
    for (; !isOver; await sleep(clock, 100)) {
      const startedAt = clock.now();
      await act(++count);
      longestMs = Math.max(longestMs, clock.now() - startedAt);
    }
    return count;
  };
  const pay = async (id: string, count: number) => {
    for (;;) {
      const hosts = [...mesh.virtual.hosts.values()].filter(({ process }) => process.state === 'running');
      const asked = hosts.at(-1)?.node.asker.ask(`entity/${id}`, 'pay', undefined, { key: `${count}` });
      const total = await Promise.race([asked?.catch(() => undefined), sleep(clock, 500)]);
      if (total !== undefined) return expect(total).toBe(count);
      await sleep(clock, 20);
    }
  };
  const work = Promise.all([
    client && repeat(() => client.command('lend')),
    ...walkers.map((id) => repeat((count) => pay(id, count))),
  ]);
  await mesh.run(1);
  const start = (name: string, changes: Changes, roles?) => {
    const { node } = mesh.virtual.addHost(name, roles, gameOf(name.split('-')[0], changes)['~model']);
    return mesh.settle(node.ready);
  };
  const stop = (name: string) => mesh.hosts.includes(name) && mesh.drainHost(name);
  const states = async () => (await mesh.status()).hosts.map(({ name, state }) => `${name} ${state}`);

  /** Gives the order in which the releases simulated, and the longest gap in that. */
  async function finish() {
    await mesh.run(2);
    isOver = true;
    const [lent] = await mesh.settle(work);
    await mesh.run(0.5);
    if (client)
      expect([client.me.ownerState.lent, (await mesh.describe('bank:town')).state.held]).toEqual([lent, lent]);
    const { containers } = await mesh.status();
    expect(containers.filter(({ state }) => state === 'Quarantined')).toEqual([]);
    expect((await mesh.census()).filter(({ kind }) => kind === 'walker')).toHaveLength(3);
    const order = ticks.map(({ label }) => label).filter((label, index) => label !== ticks[index - 1]?.label);
    const gapMs = ticks.reduce((longest, { at }, index) => Math.max(longest, at - (ticks[index - 1]?.at ?? at)), 0);
    return { order, gapMs, longestMs, problems: mesh.takeProblems().filter((message) => !switched.test(message)) };
  }
  return { mesh, client, walkers, start, stop, states, finish };
}

function expectSmooth({ order, gapMs, longestMs, problems }, expected = ['old', 'new']) {
  expect({ order, problems }).toEqual({ order: expected, problems: [] });
  expect(gapMs).toBeLessThanOrEqual(2000);
  expect(longestMs).toBeLessThanOrEqual(2000);
}

test.each<[string, Changes]>([
  ['additions', { adds: true }],
  ['another layout', { columns: 2 }],
])('%s: the new hosts wait until they are half of the workers, and the old ones then stop', async (_, changes) => {
  const { mesh, start, states, finish } = await playing();
  const { release } = await mesh.status();
  await mesh.ask('mesh', 'sys.split', { container: 'land-1-0' });
  await start('new-1', changes);
  await start('new-2', changes);
  await mesh.run(2);
  expect(await states()).toEqual([
    'host-1 Serving',
    'host-2 Serving',
    'host-3 Serving',
    'new-1 Standby',
    'new-2 Standby',
  ]);
  const { patch } = await mesh.status();
  expect(patch).toMatchObject({ state: 'Waiting', detail: 'It fits. It has 2 of 5 workers, and switches at half.' });
  expect(patch.changes).toContain('containers or portals');
  expect(patch.release).not.toBe(release);

  await start('new-3', changes);
  expectSmooth(await finish());
  expect(await states()).toEqual(['new-1 Serving', 'new-2 Serving', 'new-3 Serving']);
  expect(await mesh.status()).toMatchObject({ release: patch.release, patch: null });
});

test.each([1, 2, 3])('%i hosts are replaced one at a time, by a version with a migration', async (hosts) => {
  const { mesh, walkers, start, stop, finish } = await playing({ hosts, players: false });
  for (let number = 1; number <= hosts; number++) {
    await stop(`host-${number}`);
    await start(`new-${number}`, { renames: true, tickRate: 30 });
    await mesh.run(2);
  }
  expectSmooth(await finish());
  expect(Object.keys((await mesh.describe(walkers[0])).state)).toEqual(['coins']);
});

test.each([
  ['gateway', 'worker'],
  ['worker', 'gateway'],
])('the only %s is replaced, and later the only %s, and players play all along', async (...order) => {
  const { mesh, client, start, stop, finish } = await playing({ hosts: 1 });
  for (const role of order) await start(`old-${role}`, {}, [role]);
  await stop('host-1');
  for (const role of order) {
    await start(`new-${role}`, { adds: true }, [role]);
    await stop(`old-${role}`);
    await mesh.run(3);
    expect(client.status).toBe('playing');
    (await mesh.connect()).close();
  }
  expectSmooth(await finish());
  expect(mesh.hosts.toSorted()).toEqual(['new-gateway', 'new-worker']);
});

test('a standby reaches a player who is offline, and a container that is unloaded', async () => {
  const mesh = await meshOf(farm());
  const bob = await mesh.connect({ identity: 'bob' });
  await bob.logout();
  const hen = await mesh.spawn('container/coop', 'hen');
  await mesh.run(40);
  const { node } = mesh.virtual.addHost('new-1', undefined, farm({ adds: true })['~model']);
  await mesh.settle(node.ready);
  const asked = node.asker.ask(`entity/${bob.me.id}`, 'sys.describe');
  expect(await mesh.settle(asked)).toMatchObject({ id: bob.me.id });
  expect(await mesh.settle(node.asker.ask(`entity/${hen}`, 'sys.describe'))).toMatchObject({ id: hen });
  expect(node.work.state).toBe('Standby');
});

test.each<[Changes, RegExp]>([
  [{ renames: 'noMigration' }, /walker's version has gone from 1 to 2, with no migration to version 2/],
  [{ renames: 'noVersion' }, /The stored entity "walker:.*state\.gold, which is \d+, is not in the schema/],
  [{ renames: 'badMigration' }, /The stored entity "walker:.*state\.gold, which is \d+, is not in the schema/],
  [{ removesHens: true }, /The stored entity "hen:.*its kind is no longer in the world/],
])('%o is refused with the reason, and the old code plays on', async (changes, reason) => {
  const { mesh, start, states, finish } = await playing({ hosts: 1 });
  await mesh.spawn('container/coop', 'hen');
  await mesh.until(async () => (await mesh.hostOf('coop')) === null);

  const error = await start('new-1', changes).catch((thrown) => thrown);
  expect(error).toMatchObject({ code: 'Incompatible', message: expect.stringMatching(reason) });
  await mesh.run(1);
  expect((await mesh.status()).patch).toMatchObject({ state: 'Refused', detail: expect.stringMatching(reason) });
  expect(mesh.takeProblems()).toEqual([expect.stringMatching(reason)]);
  expect(await states()).toEqual(['host-1 Serving']);
  const result = await finish();
  expectSmooth(result, ['old']);
  expect(result.gapMs).toBeLessThan(100);
});

test('a kind can be removed once none is stored, and one that is born before the switch stops it', async () => {
  const { mesh, start, finish } = await playing({ hosts: 2, players: false });
  await start('new-1', { removesHens: true });
  const hen = await mesh.spawn('container/land-0-0', 'hen');
  await mesh.drainHost('host-2');
  await mesh.until(() => !mesh.hosts.includes('new-1'));
  await mesh.run(1);
  expect(mesh.takeProblems()).toEqual([expect.stringContaining(hen), expect.stringContaining(hen)]);

  await mesh.ask(`entity/${hen}`, 'sys.despawn');
  await start('new-2', { removesHens: true });
  expectSmooth(await finish());
});

test('a misfit that is written as the containers stop is found, and they start again', async () => {
  const { mesh, start, finish } = await playing({ hosts: 1 });
  const { work, asker } = mesh.virtual.host('host-1').node;
  const pause = work.reconciler.pause.bind(work.reconciler);
  work.reconciler.pause = (isPaused) => {
    if (!isPaused) return pause(false);
    work.reconciler.pause = () => {};
    void asker
      .ask('container/land-0-0', 'sys.spawn', { kind: 'hen' })
      .then(() => (work.reconciler.pause = pause)(true));
  };
  await start('new-1', { removesHens: true });
  const { problems, ...rest } = await finish();
  expect(problems).toEqual([expect.stringContaining('"hen:'), expect.stringContaining('"hen:')]);
  expectSmooth({ ...rest, problems: [] }, ['old']);
});

test('old code that comes back waits, and rolls the patch back only when the new hosts drain', async () => {
  const { mesh, start, stop, states, finish } = await playing({ hosts: 1 });
  await start('new-1', { columns: 2 });
  await mesh.until(() => !mesh.hosts.includes('host-1'));
  await start('back-1', {});
  await start('back-2', {});
  await mesh.run(5);
  expect(await states()).toEqual(['new-1 Serving', 'back-1 Standby', 'back-2 Standby']);
  expect((await mesh.status()).patch.detail).toMatch(/It has run before/);
  await stop('new-1');
  expectSmooth(await finish(), ['old', 'new', 'back']);
});

test('old code that no longer fits is refused, even when no other host is left', async () => {
  const { mesh, start, finish } = await playing({ hosts: 1, players: false });
  await start('new-1', { renames: true });
  await mesh.run(2);
  await expect(start('back-1', {})).rejects.toThrow(/it has version 2, and this code knows walker up to 1/);
  mesh.killHost('new-1');
  await expect(start('back-2', {})).rejects.toThrow(/it has version 2/);
  await start('new-2', { renames: true });
  expect((await finish()).order).toEqual(['old', 'new']);
});

/** The steps of a switch, in order. "switched" stands for its end. */
const steps = ['reading', 'settling', 'stopping', 'checking', 'switched'];
const slowStore = ({ store, clock, ...rest }) => {
  const late =
    (method) =>
    (...args) =>
      sleep(clock, 10).then(() => store[method](...args));
  const methods = ['append', 'last', 'read', 'trim', 'remove', 'list'].map((method) => [method, late(method)]);
  return { ...rest, clock, store: Object.fromEntries(methods) };
};

test.each(
  ['reading', 'stopping', 'checking', 'switched'].flatMap((step) =>
    ['leader', 'other', 'new-1'].map((who) => [step, who]),
  ),
)('a crash in the step %s, of %s, loses nothing', async (step, who) => {
  const { mesh, start, finish } = await playing({ hosts: 2, wrap: slowStore });
  const [leader, other] = [true, false].map(
    (leads) => mesh.virtual.serving.find(({ node }) => !!node.work.coordinator.leading === leads).node,
  );
  const { patching } = leader.work.coordinator;
  await start('new-1', { adds: true });
  mesh.virtual.addHost('new-2', undefined, mesh.virtual.host('new-1').node.context.game);
  const isDue = () =>
    leader.context.releases.isSuperseded || steps.indexOf(patching.switch?.step) >= steps.indexOf(step);
  await mesh.virtual.clock.runUntil(mesh.virtual.clock.now() + 5000, isDue);
  expect(isDue()).toBe(true);
  mesh.killHost({ leader: leader.name, other: other.name }[who] ?? who);
  await start('new-3', { adds: true });
  await mesh.run(3);
  expect(await finish()).toMatchObject({ order: ['old', 'new'], problems: [] });
});

test('a host that was frozen through the switch stops when it wakes, and harms nothing', async () => {
  const { mesh, start, finish } = await playing({ hosts: 2 });
  await mesh.move('land-1-0', 'host-2');
  mesh.pauseHost('host-2');
  await mesh.run(2);
  await start('new-1', { adds: true });
  await mesh.run(3);
  mesh.resumeHost('host-2');
  expect((await finish()).problems).toEqual([]);
  expect(mesh.hosts).toEqual(['new-1']);
});

/** The store does not answer the writes of the hosts in `cut`. */
async function withOutage() {
  const cut = new Set<string>();
  const wrap = onStore((store, { host, clock }) => ({
    async append(...args) {
      while (cut.has(host)) await sleep(clock, 100);
      return store.append(...args);
    },
  }));
  const mesh = await meshOf(farm(), { hosts: 2, wrap });
  const walker = await mesh.spawn('container/land-0-0', 'walker', { velocity: [0, 0, 0.1] });
  await mesh.ask(`entity/${walker}`, 'pay');
  await mesh.settle(mesh.virtual.addHost('new', undefined, farm({ adds: true })['~model']).node.ready);
  return { mesh, cut, walker };
}

test('a standby takes over from a release whose hosts have all lost the store', async () => {
  const { mesh, cut, walker } = await withOutage();
  cut.add('host-1').add('host-2');
  await mesh.run(16);
  expect((await mesh.status()).hosts).toMatchObject([{ name: 'new', state: 'Serving', leading: true }]);
  expect(await mesh.ask(`entity/${walker}`, 'pay')).toBe(2);
  mesh.takeProblems();
});

test('a draining host that has lost the store does not hold up the switch', async () => {
  const { mesh, cut, walker } = await withOutage();
  await mesh.move('land-0-0', 'host-2');
  cut.add('host-2');
  for (const name of ['host-1', 'host-2']) {
    const { node, process } = mesh.virtual.host(name);
    process.enter(() => void node.drain());
  }
  await mesh.run(9);
  expect((await mesh.status()).hosts).toMatchObject([{ name: 'new', state: 'Serving', leading: true }]);
  expect(await mesh.ask(`entity/${walker}`, 'pay')).toBe(2);
  expect(mesh.takeProblems()).toContainEqual(expect.stringContaining('it stops with no last commit'));
});

test('nor does the last old worker, if it loses the store while the coordinator drains', async () => {
  const { mesh, cut, walker } = await withOutage();
  await mesh.move('land-0-0', 'host-2');
  cut.add('host-2');
  await mesh.run(4);
  const { node, process } = mesh.virtual.host('host-1');
  process.enter(() => void node.drain());
  await mesh.run(6);
  expect((await mesh.status()).hosts).toMatchObject([{ name: 'new', state: 'Serving', leading: true }]);
  expect(await mesh.ask(`entity/${walker}`, 'pay')).toBe(2);
  mesh.takeProblems();
});

test('a standby that has lost the store too goes on waiting', async () => {
  const { mesh, cut } = await withOutage();
  cut.add('host-1').add('host-2').add('new');
  await mesh.run(16);
  cut.clear();
  await mesh.run(3);
  expect((await mesh.status()).hosts.map(({ state }) => state)).toEqual(['Serving', 'Serving', 'Standby']);
  expect(mesh.takeProblems()).toEqual([]);
});

test('hosts that start together on a world whose trial is long leave it to the first, and show progress', async () => {
  const wrap = onStore((store, { host, clock }) => ({
    async list(cursor = '0') {
      await sleep(clock, 1000);
      return Number(cursor) < 30 && host !== 'host-1' ? { names: [], next: `${Number(cursor) + 1}` } : store.list();
    },
  }));
  const mesh = await meshOf(farm(), { hosts: 1, wrap });
  await mesh.drainHost('host-1');
  const game = farm({ removesHens: true })['~model'];
  const nodes = ['new-1', 'new-2'].map((name) => mesh.virtual.addHost(name, undefined, game).node);
  await mesh.run(25);
  expect(nodes.map(({ work, isProgressing }) => [work.state, work.coordinator.isClaiming, isProgressing])).toEqual([
    ['Joining', true, true],
    ['Joining', false, true],
  ]);
  await mesh.run(10);
  expect(nodes.map(({ work }) => work.state)).toEqual(['Serving', 'Serving']);
});

test('the host that examined the running containers does not read them again after the switch', async () => {
  const land = [0, 1, 2].map((column) => containerKey(`land-${column}-0`));
  let hasSwitched = false;
  const readAgain: string[] = [];
  const wrap = onStore((store, { host }) => ({
    read(name, after, limit) {
      if (host === 'new-1' && hasSwitched && after === 0 && land.includes(name)) readAgain.push(name);
      return store.read(name, after, limit);
    },
    append(name, after, bytes) {
      hasSwitched ||= host === 'new-1' && name === 'mesh';
      return store.append(name, after, bytes);
    },
  }));
  const { start, finish } = await playing({ hosts: 1, players: false, wrap });
  await start('new-1', { renames: true });
  expectSmooth(await finish());
  expect({ hasSwitched, readAgain }).toEqual({ hasSwitched: true, readAgain: [] });
});

test('a client that comes while the new host takes over is held, and not sent away', async () => {
  const slowForNew = onStore((store, { clock, host }) => ({
    append: (...record) => sleep(clock, host === 'new-1' ? 200 : 0).then(() => store.append(...record)),
  }));
  const { mesh, start, finish } = await playing({ hosts: 1, wrap: slowForNew });
  await start('new-1', { adds: true });
  const { work } = mesh.virtual.host('new-1').node;
  await mesh.until(() => work.gateway.clientCount === 1);
  expect(work.state).toBe('Joining');
  expect(await finish()).toMatchObject({ order: ['old', 'new'], problems: [] });
});
