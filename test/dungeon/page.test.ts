import { cpSync } from 'node:fs';
import { basename, join } from 'node:path';
import { connectMesh } from 'seamline/host';
import { expect, onTestFinished, test } from 'vitest';
import { world } from '../../examples/dungeon/world.ts';
import { launchChromium } from '../support/chromium.ts';
import { checkout, linkedProject, seamline, start } from '../support/shell.ts';
import { until } from '../support/until.ts';

test('two pages form a party, swap, and kill the goblin for a record, all of which outlasts a reload', {
  timeout: 120_000,
}, async () => {
  const folder = linkedProject();
  const filter = (path) => basename(path) !== '.seamline';
  cpSync(join(checkout, 'examples', 'dungeon'), folder, { recursive: true, filter });
  const dev = start(folder, 'node', seamline, 'dev', '--port', '0', '--hosts', '2');
  onTestFinished(() => dev.stop());
  const [, url] = await dev.prints(/Play at (\S+)/);
  const browser = await launchChromium();
  onTestFinished(() => browser.close());
  const pageErrors: string[] = [];

  async function enter(name) {
    const page = await browser.newPage({ viewport: { width: 1000, height: 820 } });
    page.on('pageerror', ({ message }) => pageErrors.push(message));
    await page.goto(url);
    await page.getByText('playing').waitFor();
    for (const [label, text] of Object.entries({ Name: name, Party: 'Owls' })) {
      await page.getByLabel(label).fill(text);
      await page.keyboard.press('Enter');
    }
    return page;
  }
  const ada = await enter('Ada');
  const bob = await enter('<i>Bob</i>');
  await ada.locator('#members').getByText('<i>Bob</i>').waitFor();

  await ada.getByLabel('Give').selectOption('torch');
  await ada.getByRole('button', { name: 'Offer' }).click();
  await bob.getByRole('button', { name: 'Accept' }).click();
  await ada.getByText('0 gold, 3 potion').waitFor();
  await bob.getByRole('button', { name: 'Unlock' }).click();
  await bob.getByText('Go to the door.').waitFor();

  // She is put by the goblin, since how far a key press carries her depends on how busy the machine is.
  const id = await bob.getByLabel('With').inputValue();
  const [, admin, token] = await dev.prints(/Console at (\S+)\/#token=(\S+)/);
  const mesh: any = await connectMesh(world, { admin: { url: admin, token } });
  onTestFinished(() => mesh.close());
  await mesh.ask(`entity/${id}`, 'sys.teleport', { position: [-1, 0, 0] });
  await until('the goblin to die', async () => {
    await ada.keyboard.press('KeyF');
    return ada.getByText('You get 10 gold.').count();
  });
  await bob.getByText('Record 1: Ada, with 10 gold.').waitFor();
  await bob.locator('#top').getByText('Ada: 10').waitFor();

  await bob.reload();
  await bob.locator('#top').getByText('Ada: 10').waitFor();
  await bob.locator('#members').getByText('Ada').waitFor();
  expect(await bob.locator('#members li').allTextContents()).toEqual(['Ada', '<i>Bob</i>']);
  await bob.screenshot({ path: join(checkout, 'test-output', 'dungeon.png') });
  await bob.getByRole('button', { name: 'Leave' }).click();
  for (const page of [ada, bob]) await page.locator('#members').getByText('<i>Bob</i>').waitFor({ state: 'detached' });
  expect(pageErrors).toEqual([]);
  expect(dev.output).not.toMatch(/^(warn|error) /m);
});
