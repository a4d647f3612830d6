import { writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { defineEntity, defineWorld } from 'seamline';
import { startHost } from 'seamline/host';
import { build } from 'vite';
import { expect, onTestFinished, test } from 'vitest';
import { launchChromium } from '../support/chromium.ts';
import { checkout } from '../support/shell.ts';
import { tempFolder } from '../support/temp-folder.ts';
import { until } from '../support/until.ts';

const spec = { pawn: 'player', containers: [{ id: 'hall', center: [0, 0, 0], size: [9, 9, 9] }] } as const;

const gameWith = (command: string): any =>
  (defineWorld({ ...spec, entities: { player: defineEntity({ commands: { [command]: {} } }) } }) as any).implement({
    firstJoin: () => ({ container: 'hall' }),
    entities: { player: { commands: { [command]() {} } } },
  });

test('a page reloads after a patch, and gives up while it comes back the same', { timeout: 120_000 }, async () => {
  const folder = tempFolder();
  const input = join(folder, 'main.js');
  writeFileSync(
    input,
    `import { defineEntity, defineWorld } from ${JSON.stringify(join(checkout, 'api/index.ts'))};
     import { connect } from ${JSON.stringify(join(checkout, 'api/client.ts'))};
     const player = defineEntity({ commands: { [document.title]: {} } });
     const world = defineWorld({ ...${JSON.stringify(spec)}, entities: { player } });
     // The test does not wait out the pauses between reloads.
     const later = setTimeout;
     const hurry = (run, ms) => later(run, String(run).includes('location.reload') ? ++globalThis.planned : ms);
     Object.assign(globalThis, { setTimeout: hurry, planned: 0 });
     connect(world, { url: '/play', reload: true }).then(
       ({ identity }) => (document.body.textContent = document.title + ' ' + identity),
       ({ message }) => (document.body.textContent = planned + ' ' + message),
     );`,
  );
  const built: any = await build({
    root: folder,
    logLevel: 'warn',
    build: { write: false, rolldownOptions: { input } },
  });
  let published = 'dig';
  let loads = 0;
  const server = createServer(({ url }, response) => {
    if (url !== '/')
      return void response.writeHead(200, { 'content-type': 'text/javascript' }).end(built.output[0].code);
    loads++;
    response.writeHead(200, { 'content-type': 'text/html' });
    response.end(`<title>${published}</title><body><script type="module" src="main.js"></script>`);
  });
  await new Promise<void>((resolve) => server.listen(0, '127.0.0.1', resolve));
  const options = { server, data: join(folder, 'data') };
  let host = await startHost(gameWith('dig'), options);
  const browser = await launchChromium();
  onTestFinished(async () => {
    await browser.close();
    await host.stop();
    server.close();
  });
  const page = await browser.newPage();
  const shown = (pattern: RegExp) =>
    until(`${pattern}`, async () => pattern.exec((await page.textContent('body').catch(() => '')) ?? ''), 60_000);
  const patch = async (command: string) => {
    await host.stop();
    host = await startHost(gameWith(command), options);
  };
  await page.goto(`http://127.0.0.1:${(server.address() as AddressInfo).port}/`);
  const [, identity] = await shown(/^dig (guest-\w+)/);

  published = 'mine';
  await patch('mine');
  expect([(await shown(/^mine (.*)/))[1], loads]).toEqual([identity, 2]);

  await patch('fish');
  await shown(/^0 This page does not fit the game: player.commands.mine is gone/);
  expect(loads).toBe(5);
});
