import { once } from 'node:events';
import { createServer } from 'node:http';
import { createRequire } from 'node:module';
import type { AddressInfo } from 'node:net';
import { defineEntity, defineWorld } from 'seamline';
import { build } from 'vite';
import { expect, onTestFinished, test } from 'vitest';
import { z } from 'zod';
import town from '../../examples/town/server.ts';
import { tempFolder } from '../support/temp-folder.ts';
import { until } from '../support/until.ts';
import { natsForTest } from '../transport/nats-fixtures.ts';
import { clickMap, lit, look, openConsole, press, sees, send, shareBrowser, shoot } from './console-page.ts';
import { clientForTest, hostForTest, meshForTest, terminal } from './fixtures.ts';
import { adminOf, metricsOf } from './http.ts';
import { door, secret } from './keep.ts';
import { troubled } from './troubled.ts';

const markup = '<img src=x onerror=alert(1)>';

shareBrowser();

test('an operator opens a door, kills a host, and watches the world recover', async () => {
  const dev = await terminal().start('dev');
  const mesh = await meshForTest({ admin: adminOf(dev.consoleUrl) });
  const { id: crate } = await mesh.ask('container/north-west', 'sys.spawn', { kind: 'crate' });
  const { page, surprises } = await openConsole(dev.consoleUrl);
  await lit(page, 'Leading');
  await sees(page, '#summary', '1 entity');
  expect(page.url()).not.toContain('token');

  await clickMap(page, -30, -30);
  await sees(page, '#subject', crate);
  await send(page, `entity/${crate}`, 'deposit', '7');
  await sees(page, '#facts', /north-west.*"gold": 7/s);
  await page.locator('#facts code').click();
  await mesh.ask(`entity/${crate}`, 'deposit', 1);
  await sees(page, '#facts', '"gold": 8');
  expect(await page.evaluate('getSelection().toString()')).toBe(crate);
  await send(page, `entity/${crate}`, 'depsit', '7');
  await sees(page, '#answer.bad', 'The choices are "deposit"');

  await clickMap(page, 30, -30);
  await page.getByLabel('Party').fill('slow');
  await press(page, 'Open');
  await lit(page, 'Preparing');
  await sees(page, '#facts', "Not open. The far side's host is still running loadContent.");
  expect(await page.locator('#chart .active[data-state="Open"]').count()).toBe(0);
  await shoot(page, 'preparing');
  await send(page, `entity/${crate}`, 'fail');
  await lit(page, 'Open');
  await sees(page, '#recent', '→ Open.Steady');

  await send(page, door, 'sys.open', JSON.stringify({ party: markup }));
  await page.locator('#tree button', { hasText: `door · ${markup}` }).click();
  await page.getByRole('tab', { name: 'Activity' }).click();
  for (const place of ['#subject', '#chart-title', '#facts', '#activity', '#answer', '#scope option'])
    await page.locator(place, { hasText: markup }).first().waitFor({ state: 'attached' });
  expect(await page.locator('img').count()).toBe(0);
  await shoot(page, 'markup');
  await press(page, 'Close');
  await sees(page, '#facts', 'StateClosed');

  for (let index = 0; index < 120; index++) {
    const container = `container/${index % 3 ? 'south' : 'north'}-${index % 2 ? 'west' : 'east'}` as const;
    void mesh.ask(container, 'sys.spawn', {
      kind: 'sheep',
      position: [((index * 37) % 56) - 28, 0, ((index * 53) % 57) - 28],
    });
  }
  await clientForTest(dev.url);
  await sees(page, '#activity', /sheep \w+ [\w-]+ → /);
  await press(page, 'Pause');
  await sees(page, '#activity-held', 'Paused');
  const paused = await page.locator('#activity').textContent();
  await sees(page, '#activity-held', /with \d\d+ new events/);
  expect(await page.locator('#activity').textContent()).toBe(paused);
  await shoot(page, 'activity');
  await press(page, 'Resume');
  await page.getByLabel('Filter the activity').fill('player logged');
  await sees(page, '#activity', /^[\d:]+handoverplayer \w+ logged in at south-west$/);
  await page.getByRole('tab', { name: 'State chart' }).click();
  await page.locator('#tree button', { hasText: 'session/' }).click();
  await lit(page, 'Playing');
  await shoot(page, 'session');

  const row = (host = '') => `#tree button[title="container/north-east"]${host}:has(.Running)`;
  await page.locator(row()).click();
  await lit(page, 'Running.Stepping');
  const owner = (await page.locator(row()).getAttribute('data-host'))!;
  await press(page.getByRole('group', { name: owner }), 'Kill');
  await sees(page, `#tree button[data-host="${owner}"]`, /north-east\s*Gone/);
  await sees(page, row(`:not([data-host="${owner}"])`));
  await page.getByRole('group', { name: owner }).waitFor({ state: 'detached' });
  await shoot(page, 'killed');

  // The last of the choices, since a list that is built anew starts at its first.
  await press(page, 'Add host');
  await sees(page, '#hosts', /host-4Serving/);
  const heir = (await page.locator('#move-to option').last().textContent())!;
  await page.getByLabel('Host to move to').selectOption(heir);
  await press(page, 'Add host');
  await sees(page, '#hosts', /host-5Serving/);
  await press(page, 'Move');
  await sees(page, '#chart-title', `on ${heir} · Running`);
  await press(page.getByRole('group', { name: heir }), 'Drain');
  await page.getByRole('group', { name: heir }).waitFor({ state: 'detached' });
  await sees(page, row(`:not([data-host="${heir}"])`));

  // The crate sends to a despawned entity and then despawns itself, so the returned message is a dead letter.
  const { id: gone } = await mesh.ask('container/south-east', 'sys.spawn', { kind: 'crate' });
  await mesh.ask(`entity/${gone}`, 'sys.despawn');
  await mesh.ask(`entity/${crate}`, 'post', gone);
  await press(page, '1 dead letter');
  await sees(page, '#answer', gone);

  await page.getByLabel('Find').fill('container/south');
  await page.locator('#tree button[title="container/north-east"]').first().waitFor({ state: 'detached' });
  await sees(page, '#tree', 'container/south-east');

  const mistakes = {
    'container/nort-east': 'There is no container "nort-east". The choices are',
    'portal/north-east/dor': '"dor" is not a portal',
    [`entity/${gone}`]: 'There is no entity',
    'entity/crat:1': '"crat" is not a kind',
    'session/nobody': 'has never logged in',
    'host/host-9': 'host-9',
  };
  for (const [mistake, why] of Object.entries(mistakes)) {
    await look(page, mistake);
    await page.locator('#facts .why', { hasText: 'It does not exist.' }).filter({ hasText: why }).waitFor();
  }

  await look(page, '');
  dev.child.kill('SIGSTOP');
  await sees(page, '#stale', /does not answer.*This is how things stood at/);
  await sees(page, '#problems', 'Not known');
  expect(await page.locator('#hosts').textContent()).not.toMatch(/Serving|Leading/);
  await shoot(page, 'frozen');
  dev.child.kill('SIGCONT');
  await sees(page, '#hosts', 'Leading');
  await page.locator('#stale').waitFor({ state: 'hidden' });
  dev.child.kill('SIGKILL');
  await sees(page, '#stale', 'If it was restarted');
  expect(surprises).toEqual([]);
}, 120_000);

test('a quarantined container is shown with its reason, and can be released', async () => {
  const gameWith = (fits: boolean) =>
    defineWorld({
      // A refinement is no part of a release, so this code starts, and only then meets what does not fit.
      entities: { crate: defineEntity({ state: z.object({ gold: z.number().refine(() => fits) }) }) },
      containers: [{ id: 'yard', center: [0, 0, 0], size: [9, 9, 9] }],
    }).implement({}) as any;
  const data = tempFolder();
  const before = await hostForTest({ data }, gameWith(true));
  await before.ask('container/yard', 'sys.spawn', { kind: 'crate', state: { gold: 5 } });
  await before.stop();
  const host = await hostForTest({ data, admin: true }, gameWith(false));
  await expect(host.ask('container/yard', 'sys.describe')).rejects.toMatchObject({ code: 'Quarantined' });

  const { page } = await openConsole(host.admin!.consoleUrl);
  await sees(page, '#problems', /yard Quarantined .*gold/);
  await press(page.locator('#problems'), 'yard');
  await sees(page, '#facts', 'gold');
  await shoot(page, 'quarantined');
  const epoch = async () => (await host.ask('mesh', 'sys.describe')).containers[0].epoch;
  const quarantinedIn = await epoch();
  await press(page, 'Release');
  await until('it to be tried again', async () => (await epoch()) > quarantinedIn);
});

test('in the town, an operator finds a player, opens and closes their door, and teleports, kicks and erases them', async () => {
  const host = await hostForTest({ admin: true }, town as any);
  const client = await clientForTest(host.url!, town.world);
  const pawn = client.me.id;
  const describePawn = (): Promise<any> => host.ask(`entity/${pawn}`, 'sys.describe');
  const { identity } = await describePawn();
  const { page, surprises } = await openConsole(host.admin!.consoleUrl);
  const dialog = page.getByRole('dialog');
  await look(page, identity);
  await sees(page, '#subject', pawn);

  // Out of the range at which the town itself holds the door for them.
  await press(page, 'Teleport…');
  await dialog.getByLabel('Position').fill('-30, up');
  await press(dialog, 'Teleport');
  await sees(page, 'dialog [role=alert]', 'must be three numbers');
  await dialog.getByLabel('Position').fill('-30, -1.3, -30');
  await shoot(page, 'teleport');
  await press(dialog, 'Teleport');
  await sees(page, '#facts', /town-0-0.*"doorsHeld": \[\]/s);

  const vault = 'portal/town-2-2/vault';
  const link = (): Promise<any> => host.ask(vault, 'sys.describe', { party: identity });
  await until('the town to close it', async () => (await link()).state === 'Closed');
  await look(page, vault);
  await page.getByLabel('Party', { exact: true }).fill(identity);
  await press(page, 'Open');
  await lit(page, 'Open');
  expect(await link()).toMatchObject({ state: 'Open', members: [pawn] });
  await press(page, 'Close');
  await sees(page, '#facts', /In the doorway.*plot \w{5}/s);
  await shoot(page, 'doorway');

  await look(page, `session/${identity}`);
  await press(page, 'Kick…');
  await press(dialog, 'Kick');
  await until('the player to be offline', async () => (await describePawn()).host === null);
  await look(page, identity);
  await sees(page, '#found', `${identity}Offline`);
  await sees(page, '#facts', /Offline.*"coins": 10/s);
  expect(await page.getByRole('button', { name: /Teleport|Kick/ }).count()).toBe(0);
  await shoot(page, 'offline');

  await press(page, 'Erase…');
  await press(dialog, 'Erase');
  await sees(page, 'dialog [role=alert]', 'nothing was erased');
  await dialog.getByLabel('Type their identity').fill(identity);
  await shoot(page, 'erase');
  await press(dialog, 'Erase');
  await sees(page, '#notice', `Erased ${identity}`);
  await look(page, `session/${identity}`);
  await sees(page, '#facts', 'It does not exist');
  expect(surprises).toEqual([]);
}, 120_000);

test('over NATS, one console shows the problems, costs, loans, frozen land and patch of two hosts', async () => {
  const { game, control } = troubled();
  const nats = { servers: (await natsForTest()).servers };
  const [host, west] = await Promise.all([
    hostForTest({ nats, name: 'east', admin: true }, game),
    hostForTest({ nats, name: 'west' }, game),
  ]);
  const client: any = await clientForTest(west.url!, game.world);
  const spawn = async (at) => (await host.ask(`container/${at}`, 'sys.spawn', { kind: 'crate' })).id;
  const [payer, payee] = [await spawn('yard-0-0'), await spawn('yard-1-0')];
  await spawn('yard-3-0');
  host.ask('container/cellar', 'sys.describe').catch(() => {});
  for (const name of ['west', 'east']) {
    await host.ask('mesh', 'sys.move', { container: 'yard-0-0', host: name });
    await until('the move', async () => (await host.ask('container/yard-0-0', 'sys.describe')).host === name);
    await expect(client.command('say', markup)).rejects.toThrow();
  }

  const { page, surprises } = await openConsole(host.admin!.consoleUrl);
  await sees(page, '.problem', /×2player\.say failed.*<img src=x.* on east.* on west/s);
  await sees(page, '.problem', /player\.tick failed.*is lost/s);
  await sees(page, '.problem', /×1populate failed.*no room for the well.*container\/yard-1-0 on/s);
  await sees(page, '.problem', /loadContent failed.*the cellar is flooded.*container\/cellar on/s);
  const say = page.locator('.problem', { hasText: 'player.say' });
  await say.locator('summary').click();
  await expect(say.locator('pre').innerText()).resolves.toContain('troubled.ts');
  expect(await page.locator('img').count()).toBe(0);
  await sees(page, '#summary', /2 hosts.* \d+ frozen/);
  await look(page, 'yard-3-0');
  await sees(page, '#facts', 'StateFrozen');
  await look(page, 'shirl');
  await sees(page, '#found', 'Onlinename: Ann Shirley');
  await sees(page, '#subject', client.me.id);
  await page.getByRole('tab', { name: 'Costs' }).click();
  await sees(page, '#costs tr', /^playertick\d/);
  await shoot(page, 'problems');
  await press(page, 'Clear');
  await say.waitFor({ state: 'detached' });

  const short = (id) => `crate ${id.slice(27, 32)}`;
  await page.getByRole('tab', { name: 'Activity' }).click();
  await look(page, `entity/${payee}`);
  await sees(page, '#facts', payee);
  expect(await page.locator('#facts').textContent()).not.toContain('Lent to');

  await send(page, `entity/${payer}`, 'pay');
  await sees(page, '#answer.bad', 'It needs { to, gold }');
  await send(page, `entity/${payer}`, 'pay', JSON.stringify({ to: [payee], gold: 3 }));
  await sees(page, '#facts', `Lent to${short(payer)}`);
  await press(page.locator('#facts'), short(payer));
  control.isHeld = false;
  await sees(page, '#subject', payer);
  await sees(page, '#facts', '"gold": 7');
  await sees(page, '#activity', `${short(payer)} borrowed ${short(payee)}`);

  await send(page, `entity/${payer}`, 'pay', JSON.stringify({ to: [`guild:${markup}`], gold: 8 }));
  await sees(page, '#activity', `${short(payer)} was undone after it borrowed guild:${markup}`);
  const guilds = ['a', 'b', 'c', 'd'].map((key) => `guild:${key}`);
  await send(page, `entity/${payer}`, 'pay', JSON.stringify({ to: guilds, gold: 1 }));
  await sees(page, '#activity', `${short(payer)} borrowed 4 entities`);
  const scrape = () => metricsOf(host.admin!);
  expect(await scrape()).toMatch(/^seamline_loan_seconds_count 3$[^]*^seamline_loans_undone_total 1$/m);
  const ticks = async () =>
    Number(/^seamline_handler_calls_total\{host="east",kind="player",handler="tick"\} (\d+)/m.exec(await scrape())![1]);
  const before = await ticks();
  await until('scrapes alone to keep handlers timed', async () => (await ticks()) > before + 5);

  expect(surprises).toEqual([]);

  const patched = troubled({ chest: defineEntity({}) }).game;
  const standby = await hostForTest({ nats, name: 'north', admin: true }, patched);
  const { release, patch } = await until('a patch', async () => {
    const status = await host.ask('mesh', 'sys.describe');
    return status.patch && status;
  });
  await sees(page, '#release', RegExp(`Release ${release}.*Patch to ${patch!.release}.*1 of 3 workers.*kind chest`));
  await sees(page, '#hosts', RegExp(`northStandby.*Release ${patch!.release}`));
  await look(page, 'north');
  await sees(page, '#facts', `Release${patch!.release}`);
  await shoot(page, 'patch');
  await page.goto(standby.admin!.consoleUrl);
  await sees(page, '.problem', 'player.tick failed');
  await sees(page, '#summary', /3 hosts.* [1-9]\d* entities/);
  await sees(page, '#tree', 'container/yard-0-0');
}, 120_000);

/** A page like Stately's: the package's own receiver, keeping what it hears. */
async function serveReceiver() {
  const entry = createRequire(import.meta.url).resolve('@statelyai/inspect');
  const built: any = await build({
    configFile: false,
    logLevel: 'silent',
    define: { 'process.env.NODE_ENV': '"production"' },
    build: { write: false, minify: false, lib: { entry, name: 'stately', formats: ['iife'] } },
  });
  const script = `${built[0].output[0].code}; heard = []; stately.createBrowserReceiver().subscribe((event) => heard.push(event));`;
  const server = createServer(({ url }, response) =>
    url === '/receiver.js'
      ? response.writeHead(200, { 'content-type': 'text/javascript; charset=utf-8' }).end(script)
      : response.writeHead(200, { 'content-type': 'text/html' }).end('<script src="/receiver.js"></script>'),
  );
  onTestFinished(() => void server.close());
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return `127.0.0.1:${(server.address() as AddressInfo).port}`;
}

test("the inspector's page opens only on a click that names it, and gets nothing private", async () => {
  const [host, receiver] = await Promise.all([hostForTest({ admin: true }), serveReceiver()]);
  const client = await clientForTest(host.url!);

  const { page, surprises } = await openConsole(host.admin!.url);
  await sees(page, '#stale', 'needs the admin token');
  await page.goto(host.admin!.consoleUrl);
  await sees(page, '#tree', 'session/');
  expect(await page.getByRole('button', { name: /Kill|Add host/ }).count()).toBe(0);

  await press(page, 'Stately inspector…');
  await sees(page, 'dialog', /hosted at stately\.ai.*Send to stately\.ai/s);
  await shoot(page, 'stately');
  await page.getByLabel("Inspector's URL").fill(`http://${receiver}/`);
  expect([page.context().pages().length, surprises]).toEqual([1, []]);
  const [inspector] = await Promise.all([page.context().waitForEvent('page'), press(page, `Send to ${receiver}`)]);
  const heard = () => inspector.evaluate<any[]>('heard');
  await until('the live actors', async () => (await heard()).some(({ name }) => name?.startsWith('session/')));

  await host.ask(door, 'sys.open', { party: 'broken' });
  await until('the loader to fail', async () => (await heard()).some(({ snapshot }) => snapshot?.context.error));
  const events = await heard();
  const machines = events.flatMap(({ definition }) => (definition ? JSON.parse(definition).id : []));
  expect(new Set(machines)).toEqual(new Set(['host', 'coordinator', 'container', 'session', 'link', 'scope']));
  expect((await host.ask(door, 'sys.describe', { party: 'broken' })).error).toContain(secret);
  for (const kept of [secret, host.admin!.token, client.token]) expect(JSON.stringify(events)).not.toContain(kept);
});

test('the map draws the pieces of a split container, and the metrics count them', async () => {
  const game = defineWorld({
    entities: { crate: defineEntity({}) },
    containers: [{ id: 'yard', center: [0, 0, 0], size: [120, 20, 120] }],
  }).implement({
    populate(yard) {
      for (let index = 0; index < 200; index++)
        yard.spawn('crate', { position: [((index * 37) % 113) - 56, 0, ((index * 53) % 109) - 54] });
    },
  });
  const host = await hostForTest({ admin: true }, game as any);
  for (const container of ['yard', 'yard#3']) await host.ask('mesh', 'sys.split', { container });
  await host.ask('mesh', 'sys.merge', { container: 'yard#0' });
  const { page, surprises } = await openConsole(host.admin!.consoleUrl);
  await until('the pieces to settle', async () => {
    const [{ pieces }] = (await host.ask('mesh', 'sys.describe')).containers;
    return pieces.length === 7 && pieces.every(({ phase }) => phase === 'Open');
  });
  await sees(page, '#summary', '200 entities');
  await until('the map to show the piece', async () => {
    await clickMap(page, 32, 57.5);
    return /Size30, 20, 30/.test((await page.locator('#facts').textContent())!);
  });
  await sees(page, '#subject', 'yard');
  await shoot(page, 'pieces');
  expect(await metricsOf(host.admin!)).toMatch(/^seamline_pieces\{.*\} 7$/m);
  expect(surprises).toEqual([]);
});
