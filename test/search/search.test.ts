import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { z } from 'zod';
import { AdminEndpoint } from '../../actors/admin/admin-endpoint.ts';
import { ProblemLog } from '../../actors/admin/problem-log.ts';
import { sessionKey } from '../../runtime/base/actor-key.ts';
import { serverDatabase } from '../../transport/sql/server.ts';
import type { Database } from '../../transport/sql/sink.ts';
import { sqlSink } from '../../transport/sql/sql-sink.ts';
import { exportWorld, importWorld } from '../../transport/store/archive.ts';
import { MemoryStore } from '../../transport/store/memory-store.ts';
import { meshOf } from '../support/mesh.ts';
import { startPostgres } from '../support/postgres.ts';
import { tempFolder } from '../support/temp-folder.ts';
import { bazaar } from './bazaar.ts';

let server: Awaited<ReturnType<typeof startPostgres>>;
beforeAll(async () => void (server = await startPostgres()), 60_000);
afterAll(() => server.close());

/** With no `url`, on the embedded database. `batches` has all that was written. */
async function open(url: string | undefined, shape = {}, options = {}) {
  const batches: any[] = [];
  const real = url ? serverDatabase(url) : undefined;
  const sink = (_, virtual) => {
    const held: Database = { ...real!, session: (use, work) => virtual.clock.hold(real!.session(use, work)) };
    const plain = sqlSink(real ? held : virtual.database);
    const claim = async (...args: Parameters<typeof plain.claim>) => {
      const writer = await plain.claim(...args);
      const write = writer.write.bind(writer);
      return Object.assign(writer, { write: (batch) => write(batch).then(() => void batches.push(batch)) });
    };
    return { ...plain, claim };
  };
  const mesh = await meshOf(bazaar(shape), { sink, ...options });
  onTestFinished(() => Promise.all([real?.close(), mesh.virtual.database.close()]).then(() => {}));
  const rows = async (sql, params?) => (await mesh.run(1.9), mesh.query(sql, params));
  const tell = (id, name, payload: unknown = null) => mesh.ask(`entity/${encodeURIComponent(id)}`, name, payload);
  return Object.assign(mesh, { batches, rows, tell });
}

async function copyOf(store) {
  const [copy, file] = [new MemoryStore(), join(tempFolder(), 'backup')];
  await exportWorld(store, file);
  await importWorld(copy, file);
  return copy;
}

describe.each(['PGlite', 'a server'])('on %s', { timeout: 120_000 }, (kind) => {
  const url = () => (kind === 'PGlite' ? undefined : server.urlOf('postgres'));

  test('the richest players are found, online or not, by a script and by a task', async () => {
    const mesh = await open(url());
    const al = await mesh.connect({ identity: 'al' });
    const bea = await mesh.connect({ identity: 'bea' });
    const cyrus = await mesh.connect({ identity: 'cyrus' });
    const id = al.me.id;
    await al.logout();
    await cyrus.logout();
    await mesh.tell(bea.me.id, 'give', id);
    await mesh.tell(bea.me.id, 'go', 'c-1-0');
    expect(await mesh.rows('select identity, coins, online, container from player order by coins desc')).toEqual([
      { identity: 'al', coins: 7, online: false, container: null },
      { identity: 'cyrus', coins: 5, online: false, container: null },
      { identity: 'bea', coins: 3, online: true, container: 'c-1-0' },
    ]);
    await mesh.tell('listing:board', 'rank');
    expect(await mesh.rows('select tags from listing')).toEqual([{ tags: ['al', 'cyrus'] }]);

    // The console finds them by a part of their text, which is no pattern.
    const [endpoint] = mesh.virtual.serving.map(({ node }) => new AdminEndpoint(node, new ProblemLog('', () => 0)));
    const find = (text) => mesh.settle(endpoint.ask('mesh', 'sys.find', { text }));
    expect(await find('YRU')).toMatchObject({ matches: [{ identity: 'cyrus', loaded: false }], error: null });
    expect(await find("%'")).toEqual({ matches: [], searched: ['listing', 'player'], error: null });
  });

  test('fields are typed columns, and any text is data', async () => {
    const mesh = await open(url());
    const long = Array.from({ length: 9000 }, (_, index) => ((index * 7919) % 9973).toString(36)).join('');
    const odd = `'); drop table listing; --"\\`;
    await mesh.tell(`listing:${odd}`, 'set', { item: odd, unitPrice: 1.5, tags: ['a\0', long], id: 'x' });
    await mesh.tell('listing:\0', 'set', { item: long, unitPrice: 1e300 });
    expect(await mesh.rows('select * from listing where item = any($1) and unit_price < $2', [[odd], 2])).toEqual([
      {
        id: `listing:${odd}`,
        key: odd,
        item: odd,
        unit_price: 1.5,
        tags: ['a\ufffd', long],
        state_id: 'x',
        server_state: {},
      },
    ]);
    expect(await mesh.query('select key from listing where item = $1 and $2', [long, true])).toEqual([
      { key: '\ufffd' },
    ]);
    await mesh.tell('listing:\0', 'end');
    expect(await mesh.rows('select count(*) from listing')).toEqual([{ count: 1 }]);
  });

  test('a query can only read, within its limits', async () => {
    const mesh = await open(url());
    await mesh.tell('listing:a', 'set', { item: 'axe' });
    await mesh.run(1);
    const refusals = {
      'delete from listing': /one select/,
      'select 1; delete from listing': /multiple commands/,
      'set role postgres': /one select/,
      'with gone as (delete from listing returning *) select * from gone': /data-modifying/,
      'select * into copy from listing': /INTO/,
      [`select set_config('role', 'none', true)`]: /cannot set parameter "role"/,
      [`select set_config('transaction_read_only', 'off', true)`]: /read-write|cannot be set/,
      [`select pg_read_file('PG_VERSION')`]: /permission denied/,
      'select * from seamline_mirror.rows': /permission denied/,
      'select * from crate': /The tables are listing, player/,
      'select generate_series(1, 10001) as n': /over 10000 rows/,
      [`select repeat('x', 600000)`]: /over 524288 bytes/,
      'select id, id from listing': /two columns called "id"/,
      'select $1::int': /parameter/,
      '': /must be SQL/,
    };
    for (const [sql, why] of Object.entries(refusals)) await expect(mesh.query(sql), sql).rejects.toThrow(why);
    await expect(mesh.query('select $1', [{}])).rejects.toThrow(/parameter \$1 must be/);
    await expect(mesh.query('select $1::boolean', [7])).rejects.toMatchObject({ code: 'BadValue' });
    await expect(mesh.query('select $1::int', ['x'])).rejects.toMatchObject({ code: 'BadValue' });
    await mesh.query(`select pg_advisory_lock(7), set_config('search_path', '', false)`);
    expect(await mesh.query(`select from pg_locks where locktype = 'advisory'`)).toEqual([]);
    expect(await mesh.query('select generate_series(1, 10000) as n;')).toHaveLength(10_000);
    await expect(mesh.query('select pg_sleep(60)')).rejects.toThrow(/took over 5 s/);
    await mesh.tell('listing:b', 'set', { item: 'bow' });
    expect(await mesh.rows('select item from listing order by 1')).toEqual([{ item: 'axe' }, { item: 'bow' }]);
  });

  test('the tables follow new fields and kinds, a restored world, and a change of coordinator', async () => {
    const first = await open(url());
    const crate = await first.spawn('container/c-0-0', 'crate');
    await (await first.connect({ identity: 'al' })).logout();
    await first.tell('listing:a', 'set', { item: 'axe' });
    const backup = await copyOf(first.virtual.store);
    await first.tell('listing:a', 'set', { item: 'bow' });
    await first.tell('listing:b', 'set', { item: 'cap' });
    expect(await first.rows('select count(*) from listing')).toEqual([{ count: 2 }]);
    await first.stop();

    const restored = await open(url(), {}, { store: backup, seed: 2 });
    expect(await restored.query('select item from listing')).toEqual([{ item: 'axe' }]);
    await restored.stop();

    const shape = { extra: { level: z.int().default(3) }, crates: true };
    const mesh = await open(url(), shape, { store: backup, seed: 3, hosts: 3 });
    expect(await mesh.query('select name, level from player')).toEqual([{ name: 'al', level: 3 }]);
    await mesh.tell(crate, 'set', { weight: 9 });
    mesh.killHost(mesh.virtual.serving.find(({ node }) => node.work.coordinator.leading).node.name);
    expect(await mesh.query('select * from crate')).toEqual([{ id: crate, scope: '', container: 'c-0-0', weight: 9 }]);
    mesh.takeProblems();
  });
});

test('motion writes nothing, a change writes one row, and a discarded instance’s rows go', async () => {
  const mesh = await open(server.urlOf('postgres'), { crates: true });
  const moving = await mesh.spawn('container/c-0-0', 'crate', { velocity: [0.1, 0, 0] });
  await mesh.spawn('container/c-0-0', 'crate');
  await mesh.run(3);
  mesh.batches.length = 0;
  await mesh.run(5);
  await mesh.tell(moving, 'set', { weight: 2 });
  await mesh.run(1);
  expect(mesh.batches.flatMap(({ rows }) => rows.map(({ id }) => id))).toEqual([moving]);

  const { containers } = await mesh.ask('scope/cave%2Fal', 'sys.activate');
  await mesh.spawn(`container/${containers[0].id}`, 'crate');
  const inCaves = `select scope from crate where scope <> ''`;
  expect(await mesh.rows(inCaves)).toEqual([{ scope: 'cave/al' }]);
  await mesh.run(20);
  mesh.virtual.serving[0].node.context.search.rebuild(1000);
  expect(await mesh.rows(inCaves)).toEqual([{ scope: 'cave/al' }]);
  await mesh.ask('scope/cave%2Fal', 'sys.discard');
  expect(await mesh.rows(inCaves)).toEqual([]);
});

test('a database that is down is reported once, and catches up on what has unloaded since', async () => {
  const mesh = await open(server.urlOf('postgres'));
  await mesh.tell('listing:a', 'set', { item: 'axe' });
  await mesh.run(1);
  await server.stop();
  await mesh.tell('listing:a', 'end');
  await mesh.tell('listing:b', 'set', { item: 'bow' });
  await mesh.run(20);
  await expect(mesh.query('select 1')).rejects.toMatchObject({ code: 'Unavailable' });
  const lag = () => Math.max(...mesh.virtual.serving.map(({ node }) => node.work.search.lagSeconds));
  expect(lag()).toBeGreaterThan(18);
  expect(mesh.takeProblems()).toEqual([expect.stringMatching(/search database cannot be written.*ECONNREFUSED/)]);
  await server.start();
  expect(await mesh.rows('select item from listing')).toEqual([{ item: 'bow' }]);
  expect([lag(), mesh.takeProblems()]).toEqual([0, ['Search has caught up again.']]);

  for (const accident of ['drop schema seamline, seamline_mirror cascade', 'truncate seamline.listing']) {
    await mesh.run(61);
    await server.run(accident);
    await mesh.run(1);
    expect(await mesh.rows('select item from listing')).toEqual([{ item: 'bow' }]);
  }
}, 60_000);

test('a pawn’s row goes with its journal', async () => {
  const mesh = await open(server.urlOf('postgres'));
  await (await mesh.connect({ identity: 'al' })).logout();
  await mesh.run(60);
  expect(await mesh.query('select identity from player')).toEqual([{ identity: 'al' }]);
  const journal = mesh.virtual.serving[1].node.context.journals.open(sessionKey('al'));
  await mesh.settle(journal.claim().then(() => journal.remove()));
  expect(await mesh.rows('select identity from player')).toEqual([]);
});

test('a user that is no administrator is told which role it needs', async () => {
  await server.run(`create role shop login password '${server.password}'`);
  await server.run('create database shop owner shop');
  const mesh = await open(server.urlOf('shop', 'shop'));
  await mesh.run(3);
  expect(mesh.takeProblems()).toEqual([expect.stringContaining('grant seamline_reader to shop')]);
  await server.run('grant seamline_reader to shop');
  expect(await mesh.rows('select count(*) from player')).toEqual([{ count: 0 }]);
  expect(mesh.takeProblems()).toEqual(['Search has caught up again.']);
});

test('an index on a field that is not there is refused, with the choices', async () => {
  await expect(meshOf(bazaar({ crates: { index: ['mass'] } }))).rejects.toThrow(/"mass", which is no column.*"weight"/);
});
