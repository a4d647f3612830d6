import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { connect } from 'seamline/client';
import { expect, onTestFinished, test } from 'vitest';
import { freePorts } from '../support/free-port.ts';
import { tempFolder } from '../support/temp-folder.ts';
import { until } from '../support/until.ts';
import { natsForTest } from '../transport/nats-fixtures.ts';
import { world } from './counter.mjs';
import { HostProcess, seamline } from './seamline.ts';

const token = 'a-token-for-this-test';

async function setUp() {
  const folder = tempFolder();
  const game = join(folder, 'server.mjs');
  const write = (source: string) =>
    writeFileSync(game, `import { counter, tally } from '${new URL('counter.mjs', import.meta.url).href}';\n${source}`);
  write('export default counter(1);');
  const [port, adminPort] = await freePorts(2);
  const admin = `http://127.0.0.1:${adminPort}`;
  const lines: string[] = [];
  const start = async (...flags: string[]) => {
    const host = new HostProcess('m', port, [game, '--admin-port', `${adminPort}`, '--admin-token', token, ...flags]);
    host.onLine = (line) => lines.push(line);
    onTestFinished(() => host.end('SIGKILL').then(() => {}));
    await host.start();
    return host;
  };
  const play = async (url: string) => {
    const client: any = await connect(world, { url, timeoutSeconds: 50 });
    onTestFinished(() => client.close());
    return (): Promise<number> => client.command('add');
  };
  const get = async (path: string, body?: string) =>
    (
      await fetch(admin + path, { method: body ? 'POST' : 'GET', body, headers: { authorization: `Bearer ${token}` } })
    ).text();
  const restart = () => seamline('restart', '--admin-url', admin, '--admin-token', token);
  return { game, write, start, play, get, restart, lines };
}

test('two hosts share the ports, outlive deaths and freezes, and leave a folder that any number opens', async () => {
  const { game, start, play, get, lines } = await setUp();
  const host = await start('--hosts', '2', '--freeze-timeout', '3');
  const add = await play(host.url);
  expect(await add()).toBe(1);
  expect(await get('/readyz')).toBe('Ready\n');
  const metrics = await get('/metrics');
  for (const name of ['m-1', 'm-2']) expect(metrics).toContain(`seamline_tick_seconds_count{host="${name}"}`);
  expect(metrics).not.toContain('seamline_tick_seconds_count{host="m"}');
  expect(await seamline('host', game, '--port', '0', '--hosts', '2')).toMatchObject({
    code: 1,
    output: expect.stringContaining('is already in use by process'),
  });

  host.signalHost('m-1', 'SIGKILL');
  host.signalHost('m-2', 'SIGSTOP');
  expect(await add()).toBe(2);
  await until('both to be replaced', () => host.hostNames.join() === 'm-3,m-4');
  expect(lines).toContain('[m] error: The host m-2 has died. It was frozen for 3 s, so it was killed.');
  expect(await get('/metrics')).toContain('seamline_host_deaths_total{host="m"} 2');
  const problems = await get('/ask', JSON.stringify({ to: 'mesh', name: 'sys.problems' }));
  expect(problems).toContain('The host m-2 has died. It was frozen');

  // The hosts share its output, so that ends only when they have too.
  await host.end('SIGKILL');
  const alone = await start();
  expect(await add()).toBe(3);
  expect(await alone.end('SIGTERM')).toMatchObject({ code: 0 });
}, 120_000);

test('a frozen host ends with its supervisor', async () => {
  const { write, start, lines } = await setUp();
  // It thaws by itself after the test's time limit, so that a failure leaves no process behind.
  write(`import { writeSync } from 'node:fs';
    process.on('SIGUSR2', () => {
      writeSync(1, 'Frozen.\\n');
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 70_000);
    });
    export default counter(1);`);
  const host = await start('--hosts', '1');
  host.signalHost('m-1', 'SIGUSR2');
  await until('the host to freeze', () => lines.includes('Frozen.'));

  // The host shares its output, so that ends only when the host has too.
  expect(await host.end('SIGKILL')).toMatchObject({ code: null });
}, 60_000);

test('a restart loads the code afresh, and code that does not start leaves the old hosts playing', async () => {
  const { game, write, start, play, restart, lines } = await setUp();
  const host = await start('--hosts', '1');
  const add = await play(host.url);
  expect(await add()).toBe(1);

  write('throw new Error("A typo.");');
  host.signal('SIGHUP');
  await until('the log to say why', () => lines.some((line) => /old hosts play on.*A typo/.test(line)));
  expect(await add()).toBe(2);

  write('export default counter(10);');
  expect(await restart()).toEqual({ code: 0, output: 'The hosts are now m-3.\n' });
  expect(await add()).toBe(12);
  expect(await host.end('SIGTERM')).toMatchObject({ code: 0 });
  expect(lines.filter((line) => /has died|did not finish/.test(line))).toEqual([]);

  write('throw new Error("A typo.");');
  expect(await seamline('host', game, '--port', '0', '--hosts', '1')).toMatchObject({
    code: 1,
    output: expect.stringMatching(/^seamline: A typo\.\n.*server\.mjs:2/),
  });
}, 120_000);

test('a restart patches the world, refuses a patch that does not fit, and rolls one back', async () => {
  const { write, start, play, restart, lines } = await setUp();
  const host = await start('--hosts', '2');
  const add = await play(host.url);
  let [count, isOver] = [0, false];
  const playing = (async () => {
    while (!isOver) {
      expect(await add()).toBe(++count);
      await delay(20);
    }
  })();

  write('export default counter(1, { version: 2 });');
  expect(await restart()).toEqual({
    code: 1,
    output: expect.stringMatching(/old hosts play on.*no migration to version 2/),
  });
  const inCharge = /^The hosts are now m-\d+, m-\d+\.\nThe release \w{8} is in charge\.\n$/;
  for (const more of ['{ events: { tallied: tally } }', '{}']) {
    write(`export default counter(1, ${more});`);
    expect(await restart()).toEqual({ code: 0, output: expect.stringMatching(inCharge) });
  }
  isOver = true;
  await playing;
  expect(host.hostNames).toEqual(['m-7', 'm-8']);
  expect(await host.end('SIGTERM')).toMatchObject({ code: 0 });
  expect(lines.filter((line) => /has died|did not finish|quarantined/.test(line))).toEqual([]);
}, 120_000);

test('with --nats, the hosts join that mesh', async () => {
  const nats = await natsForTest();
  const { start, play, get } = await setUp();
  const host = await start('--hosts', '2', '--nats', nats.servers.join(','));
  expect(await (await play(host.url))()).toBe(1);
  expect(await get('/metrics')).toContain('seamline_hosts{host="m-2"} 2');
  expect((await nats.stream()).state.messages).toBeGreaterThan(0);
  expect(await host.end('SIGTERM')).toMatchObject({ code: 0 });
}, 120_000);
