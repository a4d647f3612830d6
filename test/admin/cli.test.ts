import { execFileSync } from 'node:child_process';
import { mkdirSync, readdirSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { connectMesh } from 'seamline/host';
import { expect, onTestFinished, test, vi } from 'vitest';
import { tempFolder } from '../support/temp-folder.ts';
import { until } from '../support/until.ts';
import { clientForTest, gameFile, meshForTest, terminal } from './fixtures.ts';
import { door, world } from './keep.ts';

test('status, send, drain and connectMesh find the dev mesh by themselves', async () => {
  const { run, start, env } = terminal();
  expect(await run('status')).toMatchObject({ code: 1, err: expect.stringContaining('Start one with "seamline dev"') });
  const dev = await start('dev');
  const [file] = readdirSync(env.SEAMLINE_RUN_DIR);
  expect(statSync(join(env.SEAMLINE_RUN_DIR, file)).mode & 0o077).toBe(0);

  const { id } = JSON.parse((await run('send', 'container/north-west', 'sys.spawn', '\uFEFF{"kind":"crate"}\r\n')).out);
  const deposit = () => run('send', `entity/${id}`, 'deposit', '-5', '--key', 'once');
  expect([(await deposit()).out, (await deposit()).out]).toEqual(['-5\n', '-5\n']);

  const status = JSON.parse((await run('status', '--json')).out);
  expect(status.hosts.map((host) => host.name)).toEqual(['host-1', 'host-2', 'host-3']);
  const { host: owner, state } = status.containers.find((container) => container.id === 'north-west');
  expect(state).toBe('Running');

  const mistakes = await Promise.all([
    run('send', 'container/nowhere', 'sys.describe'),
    run('send', 'mesh', 'sys.nothing'),
    run('send', door, 'sys.open', '{party: alice}'),
    run('drain', 'host-9'),
  ]);
  expect(mistakes.map(({ code }) => code)).toEqual([1, 1, 1, 1]);
  expect(mistakes.map(({ err }) => err)).toEqual([
    expect.stringMatching(/no container "nowhere".*"north-west"/),
    expect.stringMatching(/"sys.move".*"sys.map".*"sys.addHost"\.\n$/),
    expect.stringContaining('The payload is not JSON'),
    expect.stringContaining('The choices are "host-1", "host-2", "host-3"'),
  ]);

  expect((await run('send', `entity/${id}`, 'fail')).err).toContain('forged\\x1b[2J');

  expect((await run('drain', owner)).out).toContain(`${owner} has stopped.`);
  const { out: table } = await run('status');
  expect(table).toMatch(/^north-west +- +host-\d +[\d.]+ +Running$/m);
  expect(table).not.toContain(owner);

  vi.stubEnv('SEAMLINE_RUN_DIR', env.SEAMLINE_RUN_DIR);
  onTestFinished(() => void vi.unstubAllEnvs());
  const mesh = await meshForTest();
  const handovers: unknown[] = [];
  await mesh.subscribe('handover', (event) => event.id === id && handovers.push(event));
  await mesh.ask(`entity/${id}`, 'steer', [0, 0, 40]);
  expect(await until('a handover', () => handovers[0])).toMatchObject({ from: 'north-west', to: 'south-west' });

  // A player outlives the kill of every host, and comes back on one that is added.
  const client = await clientForTest(dev.url);
  const session = `session/${client.identity}` as const;
  const { pawn } = await mesh.ask(session, 'sys.describe');
  for (const { name } of (await mesh.ask('mesh', 'sys.describe')).hosts) await mesh.ask(`host/${name}`, 'sys.kill');
  await expect(mesh.ask('mesh', 'sys.describe')).rejects.toMatchObject({ code: 'Stopped' });
  expect(await mesh.ask('mesh', 'sys.addHost')).toEqual({ name: 'host-4' });
  await until('the player to be back', async () => (await mesh.ask(session, 'sys.describe')).state === 'Playing');
  expect(await mesh.ask(session, 'sys.describe')).toMatchObject({ pawn, host: 'host-4' });
  expect(await mesh.ask(`entity/${id}`, 'deposit', 6)).toBe(1);

  dev.child.kill('SIGTERM');
  expect(await dev.exited).toEqual([0, null]);
  expect(readdirSync(env.SEAMLINE_RUN_DIR)).toEqual([]);
}, 120_000);

test("status --json lists the town's hosts and containers", async () => {
  const { run, start } = terminal();
  await start('dev', [], join(dirname(gameFile), '../../examples/town'));
  const { hosts, containers } = await until('the town to be running', async () => {
    const status = JSON.parse((await run('status', '--json')).out);
    return status.containers.some(({ state }) => state === 'Running') && status;
  });
  expect(hosts).toHaveLength(3);
  expect(containers).toContainEqual(expect.objectContaining({ id: 'town-0-0' }));
  for (const container of containers)
    expect(Object.keys(container)).toEqual(expect.arrayContaining(['id', 'host', 'state']));
});

test('a host takes options from the environment, logs JSON, serves a page, and can be drained', async () => {
  const token = 'a-token-for-this-test';
  const { run, start, folder } = terminal({ SEAMLINE_NAME: 'alpha', SEAMLINE_ADMIN_TOKEN: token });
  const page = join(folder, 'page');
  mkdirSync(page);
  writeFileSync(join(page, 'index.html'), '<p>Hello');
  writeFileSync(join(page, '.env'), 'KEY=1');
  const [host, other] = await Promise.all([
    start('host', ['--admin', '--page', page]),
    start('host', ['--admin-port', '0', '--name', 'beta', '--log-format', 'text']),
  ]);
  expect(await (await fetch(host.url)).text()).toBe('<p>Hello');
  expect((await fetch(`${host.url}/.env`)).status).toBe(404);
  expect((await fetch(host.url, { headers: { range: 'bytes=5-2' } })).status).toBe(416);
  // As while the page is being built again.
  rmSync(join(page, 'index.html'));
  expect((await fetch(host.url)).status).toBe(404);

  // Two meshes, and no telling which is meant.
  expect((await run('status')).err).toContain('Several meshes are running');
  const failAt = async (running) => {
    const url = /admin side is at (http:\/\/[\d.]+:\d+)/.exec(running.printed.out)![1];
    const mesh = await connectMesh(world, { admin: { url, token } });
    const { id } = await mesh.ask('container/north-west', 'sys.spawn', { kind: 'crate' });
    await expect(mesh.ask(`entity/${id}`, 'fail')).rejects.toMatchObject({ code: 'HandlerFailed' });
    await mesh.close();
    return id;
  };
  const id = await failAt(host);
  const problem = JSON.parse(await until('the error to be logged', () => host.printed.err));
  expect(problem).toMatchObject({ level: 'error', host: 'alpha', address: `entity/${id}` });
  expect(problem.err.stack).toContain('keep.ts');
  await failAt(other);
  expect(await until('the error to be logged', () => other.printed.err)).toContain('it broke\n  error mesh: forged');

  // What a killed process left behind does not count.
  other.child.kill('SIGKILL');
  await other.exited;
  expect((await run('console', '--game', dirname(gameFile))).out).toMatch(/^http:.*#token=a-token-for-this-test\n$/);
  expect(await run('drain', 'alpha')).toMatchObject({ code: 0, out: expect.stringContaining('alpha has stopped.') });
  expect(await host.exited).toEqual([0, null]);
  const entries = host.printed.out
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
  expect(entries.at(-1)).toMatchObject({ level: 'info', msg: 'The host has stopped.' });
  expect(host.printed.out).not.toContain(token);
});

test('a host refuses bad options before it starts', async () => {
  const { run, folder } = terminal();
  writeFileSync(join(folder, 'index.html'), '');
  const host = async (...words) => (await run('host', gameFile, '--port', '0', '--data', 'data', ...words)).err;
  expect(await host('--log-level', 'loud')).toContain('info, warn, error');
  expect(await host('--page', 'missing')).toContain('has none. Build the page first.');
  expect(await host('--page', '.')).toContain('--page would publish data.');
});

test('a host loads the libraries of the admin side only if it has one', () => {
  const program = `
    import { createRequire } from 'node:module';
    import { defineEntity, defineWorld } from 'seamline';
    import { startHost } from 'seamline/host';
    const containers = [{ id: 'yard', center: [0, 0, 0], size: [9, 9, 9] }];
    const game = defineWorld({ entities: { crate: defineEntity({}) }, containers }).implement({});
    for (const admin of [false, true]) {
      await (await startHost(game, { port: 0, data: process.argv[1], admin })).stop();
      console.log(Object.keys(createRequire(import.meta.url).cache).some((file) => /prom-client|pino/.test(file)));
    }`;
  // It must also end by itself, with nothing left open.
  const words = ['--input-type=module', '--eval', program, tempFolder()];
  expect(execFileSync(process.execPath, words, { encoding: 'utf8', timeout: 30_000 })).toBe('false\ntrue\n');
});
