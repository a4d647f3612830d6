import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, afterEach, beforeAll, describe, expect, test } from 'vitest';
import { crateSpots } from '../../examples/town/layout.ts';
import { launchChromium } from '../support/chromium.ts';
import { freePort } from '../support/free-port.ts';
import { startDev } from '../support/processes.ts';
import { until } from '../support/until.ts';
import { jumpsOf, routeOf } from './jumps.ts';
import { openTab } from './tab.ts';

const patient = { timeout: 90_000 };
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
describe('the town in Chromium', { timeout: 240_000 }, () => {
  let data, port, dev, browser, ann, bob;

  beforeAll(async () => {
    data = mkdtempSync(join(tmpdir(), 'seamline-test-'));
    browser = await launchChromium();
    port = await freePort();
    dev = await startDev('examples/town', { data, port });
    ann = await openTab(await browser.newContext(), dev.url);
    bob = await openTab(await browser.newContext({ hasTouch: true, isMobile: true }), dev.url);
  }, 240_000);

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
    await Promise.all([ann, bob].map((tab) => tab.hold('w', () => town.client.me.latestPosition[2] > 1.2)));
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
    await ann.screenshot('square', { width: 1200, height: 630 });
  });

  test('a finger gives a coin, walks and turns', async () => {
    await bob.screenshot('phone', { width: 360, height: 640 });
    await bob.page.getByRole('button', { name: 'Give a coin' }).tap();
    await expect.poll(() => Promise.all([ann.hud('coins'), bob.hud('coins')]), patient).toEqual(['10', '10']);

    const touch = await bob.page.context().newCDPSession(bob.page);
    const drag = async (x, y, condition) => {
      await touch.send('Input.dispatchTouchEvent', { type: 'touchStart', touchPoints: [{ x: 200, y: 8 }] });
      await touch.send('Input.dispatchTouchEvent', { type: 'touchMove', touchPoints: [{ x: 200 + x, y: 8 + y }] });
      await bob.page.waitForFunction(condition);
      await touch.send('Input.dispatchTouchEvent', { type: 'touchEnd', touchPoints: [] });
    };
    await drag(0, 60, () => town.client.me.latestPosition[2] < 2);
    await bob.page.waitForFunction(() => town.client.me.velocity[2] === 0);
    await drag(-60, 0, () => town.client.me.location.localRotation[1] > 0.2);
    await bob.page.evaluate(() => town.client.logout());
    await bob.page.close();
    await ann.walkTo(2, 4);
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
      expect(await ann.hud('container')).toBe('your vault');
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

  test('with its back to the vault, the camera shows the town', async () => {
    await ann.walkTo(4.5, 12);
    await ann.turnTo(-Math.PI / 2);
    expect(await ann.page.evaluate(() => town.view.drawn.eye.pose.elements[12])).toBeLessThan(6.5);
    await ann.screenshot('beside-vault');
  });

  test('after a stop and a start the world and its coins are as they were, and an open tab plays on', async () => {
    const look = () =>
      ann.page.evaluate(() => ({
        me: town.client.me.id,
        position: town.client.me.latestPosition,
        purses: Object.fromEntries(
          ['player', 'npc'].flatMap((kind) => town.client.all(kind)).map(({ id, state }) => [id, state.coins]),
        ),
      }));
    const giveToNearest = () =>
      ann.page.evaluate(async () => {
        const { client } = town;
        const away = ({ position }) => Math.hypot(...position.map((metres, axis) => metres - client.me.position[axis]));
        const [nearest] = client.all('npc').sort((a, b) => away(a) - away(b));
        return (await client.command('give', { to: nearest.id })) === 'given';
      });
    await until('an NPC to come within reach', giveToNearest, patient.timeout);
    await until('the coin to arrive', async () => Object.values((await look()).purses).includes(4), patient.timeout);
    // The page predicts, so the server's pawn walks on for a moment after the page's has stopped.
    const atRest = async () => {
      const earlier = await look();
      const tick = await ann.page.evaluate(() => town.client.tick);
      await ann.page.waitForFunction((from) => town.client.tick > from + 30, tick);
      const later = await look();
      return String(later.position) === String(earlier.position) && later;
    };
    const before = await until('the pawn to come to rest', atRest, patient.timeout);
    expect(Object.keys(before.purses)).toHaveLength(321);
    expect(before.purses[ann.id]).toBe(9);

    expect(await dev.stop('SIGINT')).toBe(0);
    await expect.poll(() => ann.hud('status'), patient).toBe('reconnecting');
    dev = await startDev('examples/town', { data, port });
    expect(dev.url).toBe(`http://127.0.0.1:${port}`);
    await expect.poll(() => ann.hud('status'), patient).toBe('playing');
    // A client keeps its old replicas for a second after it resumes. What it holds after that, the server has sent.
    const resumedAt = await ann.page.evaluate(() => new Promise((resolve) => town.client.onFrame(resolve)));
    await ann.page.waitForFunction((tick) => window.town?.client.tick > tick + 60, resumedAt);
    await expect.poll(look, patient).toEqual(before);

    await ann.hold('w', () => town.client.me.location.containerId === 'town-1-2');
    await ann.page.reload();
    await expect.poll(() => ann.hud('coins'), patient).toBe('9');
    // The browser logs each socket that found the port shut.
    expect(ann.errors.splice(0).filter((text) => !/WebSocket|ERR_CONNECTION/.test(text))).toEqual([]);
  });
});
