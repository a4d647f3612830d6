import { join } from 'node:path';
import { connect } from 'seamline/client';
import { build } from 'vite';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { launchChromium } from '../support/chromium.ts';
import { startHostProcess } from '../support/processes.ts';
import { checkout } from '../support/shell.ts';
import { tempFolder } from '../support/temp-folder.ts';
import { paintOnRequest } from './tab.ts';

let browser;

beforeAll(async () => void (browser = await launchChromium()));
afterAll(() => browser?.close());

test.each(['starter', 'town'])(
  'the %s outlasts a slow first connection, shows its place in the queue, and then plays',
  { timeout: 180_000 },
  async (name) => {
    const [root, outDir] = [join(checkout, 'examples', name), tempFolder()];
    await build({ root, logLevel: 'error', build: { outDir, minify: false, target: 'esnext' } });
    const host = await startHostProcess(root, ['--max-clients', '1', '--page', outDir, '--data', tempFolder()]);
    onTestFinished(async () => {
      await host.stop('SIGKILL');
    });
    const { world } = await import(join(root, 'world.ts'));
    const occupant = await connect(world, { url: host.url, predict: false, timeoutSeconds: 60 });
    onTestFinished(() => occupant.close());

    const page = await browser.newPage({ viewport: { width: 400, height: 240 } });
    onTestFinished(() => page.close());
    const status = () => expect.poll(() => page.textContent('#status'), { timeout: 90_000 });
    let isReachable = false;
    await page.addInitScript(paintOnRequest);
    await page.clock.install();
    await page.routeWebSocket('**/play', (socket) => (isReachable ? socket.connectToServer() : socket.close()));
    const warned = page.waitForEvent('console', {
      predicate: (line) => /keeps trying/.test(line.text()),
      timeout: 90_000,
    });
    await page.goto(`http://${new URL(host.url).host}`);
    const hurry = setInterval(() => void page.clock.fastForward(5000).catch(() => {}), 200);
    await warned.finally(() => clearInterval(hurry));
    await status().toBe('connecting');
    isReachable = true;
    await status().toMatch(/number 1 in the queue/);
    await page.locator('#status').scrollIntoViewIfNeeded();
    await page.screenshot({ path: `test-output/${name}-queue.png` });
    occupant.close();
    await status().toBe('playing');
  },
);
