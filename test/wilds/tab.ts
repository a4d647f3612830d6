import { mkdirSync } from 'node:fs';
import { setTimeout as delay } from 'node:timers/promises';

export const desktop = { viewport: { width: 720, height: 420 } };
export const phone = { viewport: { width: 360, height: 640 }, hasTouch: true, isMobile: true };

/** One player's tab, worked by keyboard and mouse or by touch. It paints only for a screenshot, because it paints in software. */
export async function openTab(context, url, errors: string[]) {
  const page = await context.newPage();
  page.setDefaultTimeout(90_000);
  page.on('pageerror', (error) => errors.push(error.message));
  page.on('console', (message) => message.type() === 'error' && errors.push(message.text()));
  await page.addInitScript(paintOnRequest);
  await page.goto(`${url}/?fps=2`);
  const until = (condition, argument?) => page.waitForFunction(condition, argument, { polling: 50 });
  await until(() => window.wilds?.view.frames > 0);
  const isTouch = await page.evaluate(() => navigator.maxTouchPoints > 0);
  const input = await context.newCDPSession(page);
  const touch = (type, ...touchPoints) => input.send('Input.dispatchTouchEvent', { type, touchPoints });
  const button = (name) => page.getByRole('button', { name, exact: typeof name === 'string' });
  const middleOf = async (locator) => {
    const { x, y, width, height } = await locator.boundingBox();
    return { x: x + width / 2, y: y + height / 2 };
  };

  /** Tilts the stick towards the goal, and less as that comes near, until the pawn is there or in another scope. */
  async function thumbTo(goal) {
    const stick = await middleOf(page.locator('.stick'));
    const from = await page.evaluate(() => wilds.client.me.scopeKey);
    for (let attempt = 0; attempt < 100; attempt++) {
      await touch('touchStart', stick);
      for (let way; (way = await page.evaluate(wayTo, goal)).metres > 0.6 && way.scopeKey === from; ) {
        const pixels = Math.min(45, 10 + 8 * way.metres) / way.metres;
        await touch('touchMove', { x: stick.x + pixels * way.right, y: stick.y - pixels * way.forward });
        await delay(30);
      }
      await touch('touchEnd');
      await until(isAtRest);
      const { metres, scopeKey } = await page.evaluate(wayTo, goal);
      if (metres < 1 || scopeKey !== from) return;
    }
    throw new Error(`Could not walk to ${goal}.`);
  }

  return {
    page,
    until,
    button,
    id: await page.evaluate(() => wilds.client.me.id),
    press: (name) => (isTouch ? button(name).tap() : button(name).click()),
    count: async (item) => Number(await page.getByLabel(item, { exact: true }).textContent()),

    /** By way of each `[x, z]` in turn. */
    async walk(...goals) {
      for (const goal of goals)
        await (isTouch ? thumbTo(goal) : page.evaluate(keyTo, goal).then(() => until(isAtRest)));
    },

    /** Holds the action key, or a finger on its button, until the button no longer says that. */
    async hold(name) {
      await button(name).waitFor();
      await (isTouch ? touch('touchStart', await middleOf(button(name))) : page.keyboard.down('e'));
      await button(name).waitFor({ state: 'hidden' });
      await (isTouch ? touch('touchEnd') : page.keyboard.up('e'));
    },

    /** Drags a finger to the left, to look that way. */
    async swipe(pixels) {
      await touch('touchStart', { x: 300, y: 330 });
      await touch('touchMove', { x: 300 - pixels, y: 330 });
      await touch('touchEnd');
    },

    async screenshot(name) {
      mkdirSync('test-output', { recursive: true });
      const frames = await page.evaluate(() => (window.frameToPaint = wilds.view.frames));
      await until((frames) => wilds.view.frames > frames, frames);
      await page.screenshot({ path: `test-output/wilds-${name}.png` });
      await page.evaluate(() => delete window.frameToPaint);
    },
  };
}

// The functions below run in the page.

/** three.js does all its work for each frame, and the shaders are compiled, but only `frameToPaint` gets its pixels. */
function paintOnRequest() {
  // The next frame waits for the screenshot, or it would move the names away from the painted players.
  const request = requestAnimationFrame;
  window.requestAnimationFrame = (frame) => {
    const run = (at) => (window.wilds?.view.frames > window.frameToPaint ? request(run) : frame(at));
    return request(run);
  };
  const gl = WebGL2RenderingContext.prototype;
  for (const name of ['clear', 'drawArrays', 'drawElements', 'drawArraysInstanced', 'drawElementsInstanced']) {
    const draw = gl[name];
    gl[name] = function (...parameters) {
      if (window.wilds && wilds.view.frames === window.frameToPaint) draw.apply(this, parameters);
    };
  }
}

/** The way to a point, as the camera sees it. */
function wayTo([x, z]) {
  const { position, scopeKey } = wilds.client.me;
  const [dx, dz] = [x - position[0], z - position[2]];
  const [sin, cos] = [Math.sin(wilds.controls.heading), Math.cos(wilds.controls.heading)];
  return { scopeKey, metres: Math.hypot(dx, dz), forward: dx * sin + dz * cos, right: dz * sin - dx * cos };
}

/** Whether the server has the pawn where the page shows it, and standing still. */
function isAtRest() {
  const { position, latestPosition, velocity } = wilds.client.me;
  return (
    velocity[0] === 0 &&
    velocity[2] === 0 &&
    position.every((part, axis) => Math.abs(part - latestPosition[axis]) < 0.05)
  );
}

/** Holds W, A, S and D, for a camera that looks along +z. They are pressed from here so that they are let go in time. */
async function keyTo([x, z]) {
  const { client } = wilds;
  const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
  for (let attempt = 0; attempt < 200; attempt++) {
    const errors = [x - client.me.position[0], z - client.me.position[2]];
    const codes = errors.flatMap((metres, axis) =>
      Math.abs(metres) < 0.4
        ? []
        : [
            ['KeyD', 'KeyA'],
            ['KeyS', 'KeyW'],
          ][axis][Number(metres > 0)],
    );
    if (codes.length === 0) return;
    const metres =
      codes.length === 2 ? Math.SQRT2 * Math.min(...errors.map(Math.abs)) : Math.max(...errors.map(Math.abs));
    for (const code of codes) dispatchEvent(new KeyboardEvent('keydown', { code }));
    await pause((1000 * metres) / 6);
    for (const code of codes) dispatchEvent(new KeyboardEvent('keyup', { code }));
    for (const end = client.tick + 4; client.tick < end; ) await pause(10);
  }
  throw new Error(`Could not walk to ${x}, ${z} from ${client.me.position}.`);
}
