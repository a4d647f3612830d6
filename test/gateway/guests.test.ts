// Which guest a tab is, in a real browser, on a plain HTTP page that is not a secure context.

import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Browser, BrowserContext, Page } from 'playwright-core';
import { defineEntity, defineWorld } from 'seamline';
import { startHost } from 'seamline/host';
import { build } from 'vite';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { launchChromium } from '../support/chromium.ts';
import { checkout } from '../support/shell.ts';

const spec = { pawn: 'player', containers: [{ id: 'hall', center: [0, 0, 0], size: [9, 9, 9] }] } as const;
const game = defineWorld({ ...spec, entities: { player: defineEntity({}) } }).implement({
  firstJoin: () => ({ container: 'hall' }),
});
const folder = mkdtempSync(join(tmpdir(), 'seamline-guests-'));
let browser: Browser;
let host: Awaited<ReturnType<typeof startHost>>;
let origin: string;
let script: string;

beforeAll(async () => {
  const input = join(folder, 'main.js');
  writeFileSync(
    input,
    `import { defineEntity, defineWorld } from ${JSON.stringify(join(checkout, 'api/index.ts'))};
     import { connect } from ${JSON.stringify(join(checkout, 'api/client.ts'))};
     const world = defineWorld({ ...${JSON.stringify(spec)}, entities: { player: defineEntity({}) } });
     globalThis.play = async (url = '/play') => (globalThis.client = await connect(world, { url })).identity;`,
  );
  const built: any = await build({
    root: folder,
    logLevel: 'warn',
    build: { write: false, rolldownOptions: { input } },
  });
  script = built.output[0].code;
  host = await startHost(game, { port: 0, data: join(folder, 'data'), origins: ['*'] });
  origin = `http://game.test:${new URL(host.url!).port}`;
  browser = await launchChromium(['--host-resolver-rules=MAP game.test 127.0.0.1', '--no-proxy-server']);
});

afterAll(async () => {
  await browser?.close();
  await host?.stop();
  rmSync(folder, { recursive: true });
});

async function profile(): Promise<BrowserContext> {
  const context = await browser.newContext();
  onTestFinished(() => context.close());
  return context;
}

async function open(context: BrowserContext): Promise<Page> {
  const page = await context.newPage();
  await page.goto(`${origin}/healthz`);
  return page;
}

async function play(page: Pick<Page, 'addScriptTag' | 'evaluate'>, call = 'play()'): Promise<string> {
  await page.addScriptTag({ content: script, type: 'module' });
  return page.evaluate(`new Promise((go) => setTimeout(go)).then(() => ${call})`);
}

test('two tabs are two guests, a reload keeps each, and a new tab takes the oldest that is free', async () => {
  const context = await profile();
  const [one, two] = [await open(context), await open(context)];
  const [ann, bob] = [await play(one), await play(two)];
  expect(await one.evaluate('[isSecureContext, client.status]')).toEqual([false, 'playing']);
  expect(bob).not.toBe(ann);
  await one.close();
  await two.reload();
  expect(await play(two)).toBe(bob);
  await two.close();
  expect([await play(await open(context)), await play(await open(context))]).toEqual([ann, bob]);
});

test('a duplicated tab is another guest, and a tab that crashed gives its guest up', async () => {
  const context = await profile();
  const [one, copy] = [await open(context), await open(context)];
  const ann = await play(one);
  await copy.evaluate(`Object.assign(sessionStorage, ${await one.evaluate<string>('JSON.stringify(sessionStorage)')})`);
  expect(await play(copy)).not.toBe(ann);
  const stored = await one.evaluate<string>('JSON.stringify(localStorage)');
  await one.evaluate('client.close()');
  // A crash leaves the storage as it was while the tab played.
  const next = await open(context);
  await next.evaluate(`Object.assign(localStorage, ${stored})`);
  expect(await play(next)).toBe(ann);
});

test('a guest that release 0.4.0 left in the tab is kept, and a token of another world is dropped', async () => {
  const elsewhere = await open(await profile());
  const ann = await play(elsewhere);
  const token = await elsewhere.evaluate('client.close(), client.token');
  const context = await profile();
  const [stale, old] = [await open(context), await open(context)];
  await old.evaluate(`sessionStorage.setItem('seamline guest /play', '${String(token)}')`);
  expect(await play(old)).toBe(ann);
  await stale.evaluate(`sessionStorage.setItem('seamline guest /play', 'bm9ib2R5.1.forged')`);
  expect(await play(stale)).not.toBe(ann);
  expect(await stale.evaluate('JSON.stringify([localStorage, sessionStorage])')).not.toContain('forged');
  await old.close();
  expect(await play(await open(context))).toBe(ann);
});

test('a page that connects twice at once is remembered as the second', async () => {
  const context = await profile();
  const page = await open(context);
  const second = await play(page, 'Promise.all([play(), play()]).then((names) => names[1])');
  await page.close();
  expect(await play(await open(context))).toBe(second);
});

test('a sandboxed frame, which has no storage, plays as a guest', async () => {
  const page = await open(await profile());
  await page.setContent('<iframe sandbox="allow-scripts" srcdoc="<p>game</p>"></iframe>');
  const frame = page.frames()[1];
  await expect(frame.evaluate('sessionStorage')).rejects.toThrow('SecurityError');
  expect(await play(frame, `play('${origin}/play')`)).toMatch(/^guest-/);
  await expect(frame.evaluate('play()')).rejects.toThrow('url must be absolute here');
});
