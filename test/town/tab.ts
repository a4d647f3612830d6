import { mkdirSync } from 'node:fs';

const small = { width: 400, height: 240 };

/** One player's tab. Its pixels are drawn in software, so it is kept small, and paints only when a test looks. */
export async function openTab(context, url) {
  const page = await context.newPage();
  const errors: string[] = [];
  page.on('pageerror', (error) => errors.push(error.message));
  page.on('console', (message) => message.type() === 'error' && errors.push(message.text()));
  page.setDefaultTimeout(90_000);
  await page.addInitScript(paintOnRequest);
  await page.setViewportSize(small);
  await page.goto(url);
  const painting = async (look) => {
    await page.evaluate(() => (window.isPainting = true));
    const seen = await look();
    await page.evaluate(() => (window.isPainting = false));
    return seen;
  };
  await page.waitForFunction(() => window.town?.view.drawn);

  return {
    page,
    errors,
    id: await page.evaluate(() => town.client.me.id),
    hud: (field) => page.textContent(`#${field}`),
    walkTo: (x, z) => page.evaluate(steer, { x, z }),
    turnTo: (heading) => page.evaluate(steer, { heading }),

    /** Holds a key until the condition, which runs in the page, is true. */
    async hold(key, condition) {
      await page.keyboard.down(key);
      await page.waitForFunction(condition, undefined, { polling: 20 });
      await page.keyboard.up(key);
    },

    /** Keeps what each frame draws of these entities. Call the result to get the frames. */
    async record(ids) {
      await page.evaluate(record, ids);
      return () => page.evaluate(() => window.stopRecording());
    },

    /** The mean colour of a patch of the canvas, given in fractions of its size. */
    colourAt: (patch) => painting(() => page.evaluate(colourAt, patch)),

    async screenshot(name, size = { width: 800, height: 450 }) {
      mkdirSync('test-output', { recursive: true });
      await page.setViewportSize(size);
      await painting(async () => {
        await page.evaluate(() => new Promise(requestAnimationFrame));
        await page.screenshot({ path: `test-output/town-${name}.png` });
      });
      await page.setViewportSize(small);
    },
  };
}

// The functions below run in the page.

/** The page still works out every frame, which is what `record` reads. */
export function paintOnRequest() {
  const gl = WebGL2RenderingContext.prototype;
  for (const name of ['clear', 'drawArrays', 'drawArraysInstanced', 'drawElements']) {
    const paint = gl[name];
    gl[name] = function (...details) {
      if (window.isPainting) paint.apply(this, details);
    };
  }
}

/** Presses keys in ever shorter bursts, by the predicted pose, and ends once the server has the pawn there too. */
async function steer(goal) {
  const { client } = town;
  const ticks = async (count) => {
    const end = client.tick + count;
    while (client.tick < end) await new Promise((resolve) => setTimeout(resolve, 5));
  };
  const isClose = (one, other) => one.every((part, axis) => Math.abs(part - other[axis]) < 0.02);
  const isConfirmed = ({ me } = client) =>
    isClose(me.position, me.latestPosition) && isClose(me.rotation, me.location.localRotation);
  for (let attempt = 0; attempt < 100; attempt++) {
    const [, y, , w] = client.me.rotation;
    const heading = 2 * Math.atan2(y, w);
    const [dx, dz] = [goal.x - client.me.position[0], goal.z - client.me.position[2]];
    const turn = Math.atan2(Math.sin(goal.heading - heading), Math.cos(goal.heading - heading));
    const ahead = dx * Math.sin(heading) + dz * Math.cos(heading);
    const left = dx * Math.cos(heading) - dz * Math.sin(heading);
    const [error, tolerance, perSecond, keys] =
      'heading' in goal
        ? [turn, 0.1, 2.2, ['ArrowLeft', 'ArrowRight']]
        : Math.abs(left) > Math.abs(ahead)
          ? [left, 0.4, 5, ['KeyA', 'KeyD']]
          : [ahead, 0.4, 5, ['KeyW', 'KeyS']];
    if (Math.abs(error) < tolerance) {
      if (isConfirmed()) return;
      await ticks(2);
      continue;
    }
    const code = keys[error > 0 ? 0 : 1];
    dispatchEvent(new KeyboardEvent('keydown', { code }));
    await new Promise((resolve) => setTimeout(resolve, (1000 * Math.abs(error)) / perSecond));
    dispatchEvent(new KeyboardEvent('keyup', { code }));
    await ticks(2);
  }
  throw new Error(`Could not steer to ${JSON.stringify(goal)} from ${client.me.latestPosition}.`);
}

async function record(ids) {
  const frames = [];
  // A busy machine can hold up the server or this tab, and what is drawn then has that time to make up.
  const gaps = [{ at: performance.now(), ms: 0 }];
  const stopHearing = town.client.onFrame(() =>
    gaps.push({ at: performance.now(), ms: performance.now() - gaps.at(-1).at }),
  );
  const sample = () => {
    const { at, eye, figures } = town.view.drawn;
    const poseOf = ({ scopeKey, pose: { elements } }) => ({
      scopeKey,
      position: elements.slice(12, 15),
      heading: Math.atan2(elements[8], elements[10]),
    });
    const poses = { camera: poseOf(eye) };
    for (const id of ids) {
      const figure = figures.find((figure) => figure.id === id);
      poses[id] = figure && { ...poseOf(figure), container: town.client.get(id)?.location.containerId };
    }
    const silenceMs = Math.max(0, ...gaps.filter((gap) => gap.at > at - 1000).map(({ ms }) => ms));
    frames.push({ at, tick: town.client.tick, silenceMs, poses });
    request = requestAnimationFrame(sample);
  };
  let request = requestAnimationFrame(sample);
  // Software GL can go a second without a frame, and the first and last must be in.
  await new Promise(requestAnimationFrame);
  window.stopRecording = async () => {
    await new Promise(requestAnimationFrame);
    cancelAnimationFrame(request);
    stopHearing();
    return frames;
  };
}

async function colourAt({ x, y, width, height }) {
  // A WebGL canvas can be read only in the frame that drew it.
  await new Promise(requestAnimationFrame);
  const canvas = document.querySelector('canvas');
  const [across, down] = [canvas.width, canvas.height];
  const context = new OffscreenCanvas(16, 16).getContext('2d');
  context.drawImage(canvas, x * across, y * down, width * across, height * down, 0, 0, 16, 16);
  const { data } = context.getImageData(0, 0, 16, 16);
  const mean = (channel) => data.reduce((sum, value, index) => sum + (index % 4 === channel ? value : 0), 0) / 256;
  return { red: mean(0), green: mean(1), blue: mean(2) };
}
