import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { VirtualMesh } from '../../api/testing/virtual-mesh.ts';
import { formerShardKeys, formerShardOf, isShardKey, shardKeyOf } from '../../runtime/base/actor-key.ts';
import { sleep } from '../../transport/clock/clock.ts';
import { exportWorld, importWorld } from '../../transport/store/archive.ts';
import { MemoryStore } from '../../transport/store/memory-store.ts';
import { listJournals } from '../../transport/store/store.ts';
import { game as watched, tell } from '../interest/watch-world.ts';
import { storedWorld } from '../sim/census.ts';
import { onStore } from '../support/faults.ts';
import { meshOf } from '../support/mesh.ts';
import { loadEntries, storeInFormerShards } from '../support/old-store.ts';
import { tempFolder } from '../support/temp-folder.ts';
import { disbanded, guilds, guildsFile, stored, unborn } from './guilds.ts';

const { stoppedAtMs, clerk, taskKeys, journals } = JSON.parse(readFileSync(guildsFile, 'utf8'));
const startMs = stoppedAtMs + 1000;
const game = guilds(async (id, { key }) => (key === taskKeys[id] ? 'audited' : 'audited under another key'));

async function oldStore() {
  const store = new MemoryStore();
  await loadEntries(store, journals);
  return store;
}

const logsIn = ({ ofKind }) => ofKind('guild').map(({ id, at, state }) => [id, at, state.log.toSorted()]);
const wholeLog = ['born', 'asked', 'audited', 'soon', 'waiting', 'passed', 'in flight'];
const whole = (...more) => [
  ...stored.map((id) => [id, shardKeyOf(id), [...wholeLog, ...more].sort()]),
  [unborn, shardKeyOf(unborn), ['born', 'in flight', ...more.filter((line) => line !== 'later')].sort()],
];
const byId = (logs) => logs.toSorted(([a], [b]) => (a < b ? -1 : 1));

test('the world that 0.4.0 stored has every kind of unfinished business in its shards', async () => {
  const { journals: all, entities } = await storedWorld(await oldStore());
  const inShards = (table) =>
    all.filter(({ name }) => formerShardKeys.includes(name)).flatMap(({ rows }) => rows(table));
  for (const { id, at } of entities) if (id !== clerk) expect(at).toBe(formerShardOf(shardKeyOf(id)));
  const pending = inShards('entities').flatMap((record) => record.pending);
  expect(pending.map(({ payload }) => payload)).toEqual(expect.arrayContaining(['soon', 'later', 'waiting']));
  expect(inShards('tasks')).toHaveLength(stored.length);
  expect(inShards('outbox')).not.toEqual([]);
  expect(all.find(({ name }) => clerk.endsWith(name)).rows('outbox')).toHaveLength(stored.length + 1);
  expect(new Set([stored[0], stored[1], unborn].map(shardKeyOf)).size).toBe(1);
});

test('keyed entities move with their timers, mail, tasks and remembered answers, and the old shards unload', async () => {
  const store = await oldStore();
  const mesh = await meshOf(game, { store, startMs });
  for (const id of stored) expect(await mesh.ask(`entity/${id}`, 'note', 'asked', { key: `ask ${id}` })).toBe(2);
  expect(await mesh.ask(`entity/${disbanded}`, 'disband', undefined, { key: 'disband' })).toBe(2);
  await mesh.run(110);
  expect(byId(logsIn(await storedWorld(store)))).toEqual(byId(whole('later')));

  await mesh.run(540);
  const { placement } = mesh.virtual.serving[0].node.context;
  expect(formerShardKeys.filter((key) => !placement.places.get(key).removed)).toEqual([]);
  expect((await mesh.status()).containers.map(({ id }) => id)).toEqual(['yard']);
  expect(await mesh.ask(`entity/${disbanded}`, 'note', 'again')).toBe(2);
});

/** Starts the old world under new mail and asks, and kills the host that makes the store's `fatal`th append. */
async function crashAt(fatal: number, lands: boolean) {
  const store = await oldStore();
  const errors: string[] = [];
  let appends = 0;
  const wrap = onStore((real, { host }) => ({
    async append(name, after, bytes) {
      if (++appends !== fatal) return real.append(name, after, bytes);
      if (lands) await real.append(name, after, bytes);
      mesh.host(host).process.kill();
      mesh.addHost('heir', ['worker']);
      return new Promise(() => {});
    },
  }));
  const report = ({ level, message }) => level === 'error' && errors.push(message);
  const mesh: VirtualMesh = new VirtualMesh(game['~model'], { seed: fatal, store, startMs, report, wrap });
  for (const name of ['a', 'b']) mesh.addHost(name, ['worker']);
  async function insist(id, name, line) {
    for (let isDone = false; !isDone; ) {
      const asked = mesh.serving[0]?.node.asker.ask(`entity/${id}`, name, line, { key: `${line} ${id}` });
      const gaveUp = sleep(mesh.clock, asked === undefined ? 10 : 2000).then(() => false);
      isDone = await Promise.race([
        asked?.then(
          () => true,
          () => gaveUp,
        ) ?? gaveUp,
        gaveUp,
      ]);
    }
  }
  await mesh.settle(
    Promise.all([insist(clerk, 'post', 'posted'), ...[...stored, unborn].map((id) => insist(id, 'note', 'new'))]),
  );
  await mesh.step(7 * 30);
  const world = await storedWorld(store);
  const context = `with a crash at append ${fatal}`;
  expect(byId(logsIn(world)), context).toEqual(byId(whole('new', 'posted')));
  for (const { id, state, pending = [] } of world.ofKind('guild')) {
    expect(state.log.indexOf('in flight'), context).toBeLessThan(state.log.indexOf('posted'));
    expect(
      pending.map(({ payload }) => payload),
      context,
    ).toEqual(id === unborn ? [] : ['later']);
  }
  expect(errors, context).toEqual([]);
  return appends;
}

test('a crash at any write of the migration loses and doubles nothing', { timeout: 240_000 }, async () => {
  const appends = await crashAt(0, false);
  expect(appends).toBeGreaterThan(50);
  // A write that is lost leaves the store as the one before it does, so the two cases take turns.
  for (let fatal = 1; fatal <= appends; fatal++) await crashAt(fatal, fatal % 4 !== 0);
});

test('an export from the middle of the migration finishes it', async () => {
  const old = await oldStore();
  const first = new VirtualMesh(game['~model'], { seed: 1, store: old, startMs, report: () => {} });
  const { process } = first.addHost('only');
  while (!(await listJournals(old)).some(isShardKey)) await first.step(1);
  process.kill();
  const file = join(tempFolder(), 'world.seamline');
  await exportWorld(old, file);
  const store = new MemoryStore();
  await importWorld(store, file);
  const mesh = await meshOf(game, { store, startMs: startMs + 10_000 });
  await mesh.run(5);
  expect(byId(logsIn(await storedWorld(store)))).toEqual(byId(whole()));
});

test('a large world moves a few shards at a time, and an entity that is wanted goes first', async () => {
  const ids = Array.from({ length: 6000 }, (_, index) => `guild:${index}`).filter(
    (id) => formerShardOf(shardKeyOf(id)) === formerShardKeys[0],
  );
  const store = new MemoryStore();
  await storeInFormerShards(
    store,
    ids.map((id) => ({ id, state: { log: [id] } })),
  );
  const mesh = await meshOf(game, { store });
  expect((await mesh.describe(ids.at(-1))).state.log).toEqual([ids.at(-1)]);
  expect((await listJournals(store)).filter(isShardKey).length).toBeLessThan(ids.length / 3);
  let most = 0;
  for (let tick = 0; tick < 12 * 30; tick += 3) {
    await mesh.step(3);
    most = Math.max(most, (await mesh.status()).containers.filter(({ id }) => id.startsWith('#shard')).length);
  }
  expect(most).toBeLessThan(50);
  expect(byId(logsIn(await storedWorld(store)))).toEqual(byId(ids.map((id) => [id, shardKeyOf(id), [id]])));
});

test('a stored entity that no longer fits stops only its own new shard, and is kept', async () => {
  const [misfit, , sibling] = stored;
  const store = new MemoryStore();
  await storeInFormerShards(store, [
    { id: misfit, state: { log: 7 } },
    { id: sibling, state: { log: ['kept'] } },
  ]);
  const mesh = await meshOf(game, { store });
  await expect(mesh.ask(`entity/${misfit}`, 'note', 'x')).rejects.toMatchObject({ code: 'Quarantined' });
  expect(await mesh.ask(`entity/${sibling}`, 'note', 'x')).toBe(2);
  const kept = (await storedWorld(store)).all('outbox').flatMap(({ entities = [] }) => entities);
  expect(kept).toContainEqual(expect.objectContaining({ id: misfit, state: { log: 7 } }));
  expect(mesh.takeProblems().join()).toContain(`The stored entity "${misfit}" cannot be loaded`);
});

test('a look and a watch wait for a stored entity that is slow to move, and never show a fresh one', async () => {
  const id = 'guild:owls';
  const store = new MemoryStore();
  await storeInFormerShards(store, [{ id, state: { members: ['old'] } }]);
  let isSlow = true;
  const wrap = onStore((real, { clock }) => ({
    async read(name, ...rest) {
      while (isSlow && name === formerShardOf(shardKeyOf(id))) await sleep(clock, 100);
      return real.read(name, ...rest);
    },
  }));
  const mesh = await meshOf(watched, { store, wrap });
  const ada = await mesh.connect();
  await mesh.settle(ada.command('do', [['watch', id]]));
  mesh.virtual.clock.setTimeout(() => (isSlow = false), 2000);
  await mesh.run(1);
  expect(ada.get(id)).toBeUndefined();
  expect((await tell(mesh, await mesh.spawn('container/c0', 'crate'), ['see', id])).state).toEqual({
    members: ['old'],
  });
  expect((await mesh.until(() => ada.get(id))).state).toEqual({ members: ['old'] });
});
