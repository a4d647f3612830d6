import { mkdirSync } from 'node:fs';
import type { Browser, Page } from 'playwright-core';
import { afterAll, beforeAll, onTestFinished } from 'vitest';
import { launchChromium } from '../support/chromium.ts';

let browser: Browser;

/** One browser for all the tests of the file that calls this. */
export function shareBrowser() {
  beforeAll(async () => {
    browser = await launchChromium(['--disable-gpu']);
    mkdirSync('test-output', { recursive: true });
  });
  afterAll(() => browser.close());
}

export async function openConsole(url: string) {
  const context = await browser.newContext({ viewport: { width: 1440, height: 900 } });
  onTestFinished(() => context.close());
  const page = await context.newPage();
  const surprises: string[] = [];
  page.on('pageerror', (error) => surprises.push(String(error)));
  page.on('dialog', (dialog) => void (surprises.push(dialog.message()), dialog.dismiss()));
  page.on('request', (request) => request.url().startsWith(new URL(url).origin) || surprises.push(request.url()));
  await page.goto(url);
  return { page, surprises };
}

export const sees = (page: Page, selector: string, hasText?: string | RegExp) =>
  page.locator(selector, { hasText }).first().waitFor();
export const lit = (page: Page, state: string) => sees(page, `#chart .active[data-state="${state}"]`);
export const press = (within: Pick<Page, 'getByRole'>, name: string) =>
  within.getByRole('button', { name, exact: true }).click();
export const shoot = (page: Page, name: string) => page.screenshot({ path: `test-output/console-${name}.png` });

/** Clicks the map at a place in the world, which is 120 m square. */
export async function clickMap(page: Page, x: number, z: number) {
  const { width, height } = (await page.locator('#map').boundingBox())!;
  const scale = (Math.min(width, height) - 68) / 120;
  await page.locator('#map').click({ position: { x: width / 2 + x * scale, y: height / 2 + z * scale } });
}

export async function look(page: Page, text: string) {
  await page.getByLabel('Find').fill(text);
  await page.keyboard.press('Enter');
}

export async function send(page: Page, to: string, name: string, payload = '') {
  for (const [label, text] of Object.entries({ Address: to, Message: name, Payload: payload }))
    await page.getByLabel(label, { exact: true }).fill(text);
  await press(page, 'Send');
}
