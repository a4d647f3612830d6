import { expect, test } from 'vitest';
import { MeshTime } from '../../actors/shared/mesh-time.ts';
import { TickLoop } from '../../actors/shared/tick-loop.ts';

/** Runs a 20 Hz loop for ten seconds, in which each tick takes `costOf` milliseconds, and gives the skips. */
function skipsWith(costOf) {
  let now = 1_000_000;
  let timer;
  const clock: any = { now: () => now, stopwatch: () => now, setTimeout: (run, ms) => (timer = { run, at: now + ms }) };
  const loop = new TickLoop(clock, new MeshTime(clock), 20);
  const skips: number[] = [];
  let [last, count] = [0, 0];
  loop.start(() => {
    const hasSkipped = last > 0 && loop.tick > last + 1;
    if (hasSkipped) skips.push(loop.tick - last - 1);
    last = loop.tick;
    now += costOf(++count, hasSkipped);
  });
  while (now < 1_010_000) {
    now = Math.max(now, timer.at);
    timer.run();
  }
  return { skips, behind: Math.floor(now / 50) - loop.tick };
}

test('a short stall is caught up with, and no tick is skipped', () => {
  expect(skipsWith((count) => (count === 5 ? 200 : 10))).toEqual({ skips: [], behind: 0 });
});

test('the work that a skip makes does not cause another', () => {
  const { skips, behind } = skipsWith((count, hasSkipped) => (count === 5 || hasSkipped ? 600 : 10));
  expect([skips.length, behind]).toEqual([1, 0]);
});
