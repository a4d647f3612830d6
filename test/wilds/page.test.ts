import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { connectMesh } from 'seamline/host';
import { build } from 'vite';
import { afterAll, afterEach, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { world } from '../../examples/wilds/world.ts';
import { launchChromium } from '../support/chromium.ts';
import { startDev, startHostProcess } from '../support/processes.ts';
import { tempFolder } from '../support/temp-folder.ts';
import { desktop, openTab, phone } from './tab.ts';

const patient = { timeout: 60_000 };
const errors: string[] = [];
let browser;

beforeAll(async () => void (browser = await launchChromium()));
afterEach(() => expect(errors).toEqual([]));
afterAll(() => browser?.close());

const pieces = (tab) =>
  tab.page.evaluate(() =>
    wilds.client
      .all('piece')
      .map(({ state }) => state.type)
      .sort(),
  );
const ticked = (tab) => tab.page.locator('.guide .done').allTextContents();

// One story, in order: each test starts where the last left the players. Ann has a keyboard, and Bob a phone.
describe('the wilds under seamline dev', { timeout: 240_000 }, () => {
  let data, dev, mesh, annsBrowser, ann, bob;

  beforeAll(async () => {
    data = mkdtempSync(join(tmpdir(), 'seamline-test-'));
    dev = await startDev('examples/wilds', { data });
    const [, url, token] = await dev.printed(/Console at (\S+)\/#token=(\S+)/);
    mesh = await connectMesh(world, { admin: { url, token } });
    annsBrowser = await browser.newContext(desktop);
    ann = await openTab(annsBrowser, dev.url, errors);
    bob = await openTab(await browser.newContext(phone), dev.url, errors);
    // Where players start is left to chance, and so is what grows and prowls outside the camp.
    await mesh.ask(`entity/${ann.id}`, 'sys.teleport', { position: [5, 1, 3] });
    await mesh.ask(`entity/${bob.id}`, 'sys.teleport', { position: [3, 1, -2] });
    const inTheWay = await ann.until(() => {
      const all = wilds.client.all('resource');
      const isNearSite = ({ position: [x, , z] }) => Math.hypot(x - 18, z - 17) < 7;
      return all.length > 40 && [...all.filter(isNearSite), ...wilds.client.all('wolf')].map(({ id }) => id);
    });
    for (const id of await inTheWay.jsonValue()) await mesh.ask(`entity/${id}`, 'sys.despawn');
  }, 240_000);

  afterEach(() => expect(dev.output).not.toMatch(/^error|In the crowd/m));

  afterAll(async () => {
    for (const context of browser.contexts()) await context.close();
    await mesh?.close();
    await dev?.stop();
    rmSync(data, { recursive: true, force: true });
  });

  test('a name must show, and stays text over the player and in the chat', async () => {
    await ann.page.keyboard.press('i');
    await ann.page.getByLabel('A new name').fill('   ');
    expect(await ann.button('Rename').isDisabled()).toBe(true);
    await ann.page.getByLabel('A new name').fill('<i>Ann</i>');
    await ann.press('Rename');
    await bob.page.locator('.labels .name', { hasText: '<i>Ann</i>' }).waitFor();

    for (const tab of [ann, bob]) {
      await tab.press('Guild');
      await tab.page.getByLabel('The guild’s name').fill('Owls');
      await tab.press('Join');
    }
    await ann.page.getByLabel('Say something').waitFor();
    await ann.page.keyboard.type('wasd <b>\n');
    await expect.poll(() => bob.page.locator('.chat li').allTextContents(), patient).toEqual(['<i>Ann</i> wasd <b>']);
    expect(await ann.page.evaluate(() => wilds.client.me.position[0])).toBeCloseTo(5);
    for (const tab of [ann, bob]) await tab.press('Close');
  });

  test('each fells a tree', async () => {
    await Promise.all([ann.walk([6.5, 3]), bob.walk([9, -2])]);
    await bob.screenshot('phone');
    await Promise.all([ann, bob].map((tab) => tab.hold('Fell the tree')));
    await ann.walk([10, 7]);
    await ann.hold('Fell the tree');
    await expect.poll(() => Promise.all([ann.count('wood'), bob.count('wood')]), patient).toEqual([12, 6]);
    expect(await ticked(bob)).toEqual(['Fell a tree']);
  });

  test('Ann claims a plot, builds a wall and a stall, and stocks it', async () => {
    await ann.page.keyboard.press('b');
    expect(await ann.button('Claim this plot').isDisabled()).toBe(true);
    await Promise.all([ann.walk([18, 16.5]), bob.walk([6, 3], [0, 10])]);
    await ann.press('Claim this plot');
    await ann.button('Build a wall').dblclick();
    await expect.poll(() => ann.count('wood'), patient).toBe(10);

    await ann.page.keyboard.press('2');
    await ann.button('Build a door').waitFor();
    const refusal = ann.page.locator('.toast.bad');
    while (!(await refusal.isVisible())) await ann.page.keyboard.press('e', { delay: 100 });
    await refusal.waitFor({ state: 'hidden' });

    await ann.page.keyboard.press('4');
    await ann.press('Build a stall');
    await expect.poll(() => pieces(bob), patient).toEqual(['stall', 'wall']);
    await ann.screenshot('building');
    await ann.page.keyboard.press('Escape');
    await ann.press('Stock your stall');
    await ann.page.getByLabel('Count').fill('5');
    await ann.page.getByLabel('Coins each').fill('3');
    await ann.press('Put on sale');
    await expect.poll(() => ann.count('wood'), patient).toBe(1);
    expect(await ticked(ann)).toHaveLength(3);
  });

  test('Bob walks into the cave and out, and his camera stays out of the rock', async () => {
    // He sees the cave's wolf through the doorway. On a slow machine it would have time to take his wood.
    const wolf = await bob.until(() => wilds.client.all('wolf').find(({ scopeKey }) => scopeKey !== '')?.id);
    await mesh.ask(`entity/${await wolf.jsonValue()}`, 'sys.despawn');
    await bob.until(() => wilds.client.windows[0]?.passable);
    await bob.walk([0, 14], [0, 17]);
    expect(await bob.page.evaluate(() => wilds.client.me.scopeKey)).toBe(`cave/party:${bob.id}`);
    await bob.walk([0, 3]);
    await bob.screenshot('cave');
    // He has his back to the doorway, and the rock around it is 4 m high.
    const [, height, depth] = await bob.page.evaluate(() => wilds.view.camera.position.toArray());
    expect(depth > 0 || height > 4).toBe(true);
    expect(await ticked(bob)).toContain('Walk into the cave');
    expect(await bob.page.locator('#root').innerText()).not.toMatch(/rt_|player:/);

    await bob.swipe(280);
    expect(await bob.page.evaluate(() => wilds.controls.heading)).toBeCloseTo(280 / 180);
    await bob.walk([0, 1.5], [0, -2]);
    expect(await bob.page.evaluate(() => wilds.client.me.scopeKey)).toBe('');
  });

  test('Bob buys while Ann is away, and she comes back to her base and her coins', async () => {
    const { id } = ann;
    await ann.page.close();
    // Her pawn would wait half a minute for her.
    await mesh.ask(`entity/${id}`, 'sys.kick', { reason: 'Gone' });
    await bob.until((id) => !wilds.client.get(id), id);
    await bob.walk([0, 13.5], [11, 14], [17, 16]);
    await bob.press('See the stall');
    await bob.button('Buy 1 wood').dblclick();
    await bob.page.getByText('4 wood for sale, at 3 coins each.').waitFor();
    await bob.screenshot('stall');
    await bob.press('Close');

    ann = await openTab(annsBrowser, dev.url, errors);
    expect(ann.id).toBe(id);
    await expect.poll(() => pieces(ann), patient).toEqual(['stall', 'wall']);
    expect(await Promise.all([ann.count('coins'), bob.count('coins'), bob.count('wood')])).toEqual([23, 17, 7]);
  });

  test('both play on while a crowd splits the land, and while a host is killed', async () => {
    const buy = async (left) => {
      await bob.press('See the stall');
      await bob.press('Buy 1 wood');
      await bob.page.getByText(`${left} wood for sale`).waitFor();
      await bob.press('Close');
    };
    const hostOfAnn = () => ann.page.locator('.mesh li', { hasText: 'runs you' }).textContent();
    await ann.press('Call a crowd');
    await ann.until(() => wilds.view.choices.mesh?.regions.some(({ id }) => /#\d\d/.test(id)));
    await ann.page.locator('.labels .host').first().waitFor();
    await ann.page.locator('.labels .name', { hasText: /^Bot/ }).first().waitFor();
    await buy(3);
    await ann.screenshot('split');

    const [killed] = (await hostOfAnn()).split(' ');
    await ann.press('Kill my host');
    await ann.until((name) => wilds.view.choices.mesh.hosts.some((host) => host.name === name && !host.isUp), killed);
    await Promise.all([ann.walk([15, 14]), buy(2)]);
    await expect.poll(() => Promise.all([ann.count('coins'), bob.count('coins')]), patient).toEqual([29, 11]);
    expect(await ticked(ann)).toEqual(
      expect.arrayContaining([expect.stringMatching(/split/), expect.stringMatching(/Kill/)]),
    );

    await ann.press(/Dismiss/);
    await ann.button('Call a crowd').waitFor();
    await ann.until(() => {
      const { hosts, regions } = wilds.view.choices.mesh;
      return (
        hosts.every(({ isUp }) => isUp) &&
        regions.every(({ id }) => !id.includes('#')) &&
        wilds.client.all('player').length === 2
      );
    });
  });

  test('Ann drives a cart, and is on the board of the richest', async () => {
    await bob.page.close();
    await ann.page.keyboard.press('m');
    await mesh.ask(`entity/${ann.id}`, 'sys.teleport', { container: 'wild-0-0', position: [-4, 1, -8.5] });
    await ann.button('Drive the cart').dblclick();
    await ann.button('Get off').waitFor();
    await ann.page.keyboard.down('w');
    await ann.until(() => wilds.client.get(wilds.client.me.carrier).latestPosition[2] > -8);
    await ann.page.keyboard.up('w');
    await ann.page.keyboard.press('r');
    await expect.poll(() => ann.page.locator('.board li').first().textContent(), patient).toMatch(/^<i>Ann<\/i> +29$/);
  });

  test('the checklist keeps its ticks through a reload', async () => {
    const before = await ticked(ann);
    expect(before).toHaveLength(6);
    await ann.page.reload();
    await ann.button('Get off').waitFor();
    expect(await ticked(ann)).toEqual(before);
  });

  test('land that is left behind is freed', async () => {
    await ann.hold('Get off');
    await ann.page.evaluate(() => {
      const { renderer } = wilds.view;
      const { render } = renderer;
      window.held = new Set();
      renderer.render = (scene, camera) => {
        scene.traverse(({ geometry, receiveShadow }) => {
          if (!receiveShadow || window.left) return;
          held.add(geometry);
          geometry.addEventListener('dispose', () => held.delete(geometry));
        });
        render.call(renderer, scene, camera);
      };
    });
    await ann.until(() => (window.left = held.size > 15));
    await mesh.ask(`entity/${ann.id}`, 'sys.teleport', { container: 'wild-20-0', position: [0, 15, 0] });
    await ann.until(() => held.size === 0);
  });
});

test('the built page plays under seamline host, with no buttons for the mesh', { timeout: 240_000 }, async () => {
  const outDir = tempFolder();
  await build({ root: 'examples/wilds', configFile: false, logLevel: 'error', build: { outDir } });
  const host = await startHostProcess('examples/wilds', ['--data', tempFolder(), '--page', outDir]);
  onTestFinished(() => host.stop());
  const tab = await openTab(await browser.newContext(desktop), new URL(host.url.replace('ws', 'http')).origin, errors);
  onTestFinished(() => tab.page.close());
  expect(await tab.count('coins')).toBe(20);
  expect(await tab.page.locator('#root').textContent()).not.toMatch(/Mesh|crowd|Kill/);
});
