import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, afterEach, beforeAll, describe, expect, test } from 'vitest';
import { crateSpots } from '../../examples/town/layout.ts';
import { launchChromium } from '../support/chromium.ts';
import { startDev } from '../support/processes.ts';
import { jumpsOf, routeOf } from './jumps.ts';
import { openTab } from './tab.ts';

const patient = { timeout: 20_000 };
const walking = { metresPerSecond: 5, radiansPerSecond: 0 };

test('the jump checker sees a leap, a turn and a gap, and lets a turned door pass', () => {
  const start = { scopeKey: '', position: [-9.9, 0, 10], heading: -Math.PI / 2 };
  const jumps = (me) =>
    jumpsOf(
      [
        { at: 0, tick: 0, poses: { me: start } },
        { at: 33, tick: 1, poses: { me } },
      ],
      'me',
      walking,
    );
  expect(jumps({ scopeKey: 'garden', position: [0, 0, 0.1], heading: 0 })).toEqual([]);
  expect(jumps({ scopeKey: 'garden', position: [0, 0, 0.1], heading: -Math.PI / 2 })).toHaveLength(1);
  expect(jumps({ ...start, position: [-9.9, 0, 11] })).toHaveLength(1);
  expect(jumps(undefined)).toHaveLength(1);
});

// One story, in order: each test starts where the last left the players.
describe('the town in Chromium', { timeout: 120_000 }, () => {
  let data, dev, browser, ann, bob;

  beforeAll(async () => {
    data = mkdtempSync(join(tmpdir(), 'seamline-test-'));
    browser = await launchChromium();
    dev = await startDev('examples/town', { data });
    const context = await browser.newContext();
    ann = await openTab(context, dev.url);
    bob = await openTab(context, dev.url);
  });

  afterEach(() => {
    expect([...ann.errors, ...bob.errors]).toEqual([]);
    expect(dev.output).not.toMatch(/^error/m);
  });

  afterAll(async () => {
    await browser?.close();
    await dev?.stop();
    rmSync(data, { recursive: true, force: true });
  });

  test('two tabs see each other cross a seam with no jump', async () => {
    expect(ann.id).not.toBe(bob.id);
    await Promise.all([ann.walkTo(2, -4), bob.walkTo(-2, -4)]);
    const recordings = [await ann.record([bob.id]), await bob.record([ann.id])];
    await Promise.all([ann, bob].map((tab) => tab.hold('w', () => town.client.me.position[2] > 1)));
    // Each is drawn ahead of the server in their own tab, and behind it in the other's.
    const bothAcross = () => town.client.all('player').every(({ position }) => position[2] > 1);
    await Promise.all([ann, bob].map((tab) => tab.page.waitForFunction(bothAcross)));
    const [seenByAnn, seenByBob] = await Promise.all(recordings.map((stop) => stop()));

    expect(routeOf(seenByAnn, bob.id, 'container')).toEqual(['town-1-1', 'town-1-2']);
    expect(routeOf(seenByBob, ann.id, 'container')).toEqual(['town-2-1', 'town-2-2']);
    expect(jumpsOf(seenByAnn, bob.id, walking)).toEqual([]);
    expect(jumpsOf(seenByBob, ann.id, walking)).toEqual([]);
  });

  test('a coin is handed across a seam', async () => {
    await Promise.all([ann.walkTo(1.2, 4), bob.walkTo(-1.2, 4)]);
    expect([await ann.hud('container'), await bob.hud('container')]).toEqual(['town-2-2', 'town-1-2']);
    // The ring marks who would get it.
    await ann.page.waitForFunction(
      (id) => town.view.drawn.figures.some((one) => one.model === 'ring' && one.id === id),
      bob.id,
    );
    await ann.page.keyboard.press('e');
    await expect.poll(() => Promise.all([ann.hud('coins'), bob.hud('coins')]), patient).toEqual(['9', '11']);
    await Promise.all([ann.walkTo(2, -3), bob.walkTo(-1.5, -2)]);
    await ann.screenshot('square', { width: 1200, height: 630 });
    await bob.page.close();
  });

  /** Walks straight in and back out, and checks all that was drawn on the way. */
  async function visit(scopeKey, inside) {
    const pet = await ann.page.evaluate(
      () => town.client.all('pet').find(({ state }) => state.owner === town.client.me.id).id,
    );
    const pass = async (route, condition) => {
      const stop = await ann.record([ann.id, pet]);
      await ann.hold('w', condition);
      await ann.page.waitForFunction((id) => town.client.get(id).scopeKey === town.client.me.scopeKey, pet);
      const frames = await stop();
      for (const id of [ann.id, pet, 'camera']) expect(routeOf(frames, id, 'scopeKey'), id).toEqual(route);
      expect(jumpsOf(frames, ann.id, walking)).toEqual([]);
      expect(jumpsOf(frames, pet, { metresPerSecond: 8 })).toEqual([]);
      // The camera also rises as the player leaves a door behind.
      expect(jumpsOf(frames, 'camera', { metresPerSecond: 7, radiansPerSecond: 0 })).toEqual([]);
    };
    await pass(['', scopeKey], () => town.view.drawn.eye.scopeKey !== '' && town.client.me.position[2] > 6);
    await inside();
    await pass(
      [scopeKey, ''],
      () =>
        town.view.drawn.eye.scopeKey === '' &&
        Math.abs(town.client.me.position[0]) + Math.abs(town.client.me.position[2]) < 14,
    );
  }

  // Above the player's hat, and inside the doorway for a player who faces it from 4 m.
  const doorway = { x: 0.46, y: 0.2, width: 0.08, height: 0.15 };

  test('the vault shows through its door, the town shows from inside, and the pet follows both ways', async () => {
    await ann.walkTo(10, 6);
    const vault = await ann.page.evaluate(() => `vault/${town.client.identity}`);
    await ann.screenshot('vault-door');
    const purple = await ann.colourAt(doorway);
    expect(purple.blue).toBeGreaterThan(purple.green + 15);

    await visit(vault, async () => {
      await ann.screenshot('vault');
      await ann.turnTo(Math.PI);
      await ann.walkTo(0, 4);
      await ann.screenshot('town-from-vault');
      const daylight = await ann.colourAt(doorway);
      expect(daylight.green).toBeGreaterThan(purple.green + 40);
      const npcs = await ann.page.evaluate(() => town.view.drawn.figures.filter(({ model }) => model === 'npc').length);
      expect(npcs).toBeGreaterThan(100);
    });
  });

  test('the camera and the controls turn through the garden door', async () => {
    await ann.turnTo(-Math.PI / 2);
    await ann.walkTo(0, 4);
    await ann.walkTo(-6, 10);
    await ann.screenshot('garden-door');
    await visit('garden', async () => {
      await ann.screenshot('garden');
      await ann.turnTo(Math.PI);
      await ann.walkTo(0, 4);
      await ann.screenshot('town-from-garden');
    });
  });

  test('the crates and the cart are drawn, and a key throws a crate', async () => {
    const drawn = (model) =>
      ann.page.evaluate((model) => town.view.drawn.figures.filter((one) => one.model === model).length, model);
    expect(await drawn('cart')).toBeGreaterThan(0);
    expect(await drawn('crate')).toBeGreaterThanOrEqual(crateSpots.length);
    await ann.walkTo(3.1, 7.8);
    const crate = await ann.page.evaluate(() => town.client.all('crate').find(({ position }) => position[0] < 5).id);
    await ann.page.keyboard.press('f');
    await ann.page.waitForFunction((id) => town.client.get(id).position[0] > 5, crate);
  });
});
