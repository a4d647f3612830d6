// The tests that every scenario has: its first seeds pass, and each of its checkers catches a planted bug.

import { afterEach, expect, onTestFinished, test, vi } from 'vitest';
import { isFrom, type RunOptions, runSeed } from './run.ts';
import type { ScenarioKind } from './scenario.ts';

/** Replaces a method with one that is given the real one. A spy would record each of millions of calls. */
export function plant(prototype, method, bug) {
  const real = prototype[method];
  prototype[method] = function (this: unknown, ...args) {
    return bug.call(this, (...given) => real.apply(this, given), ...args);
  };
  onTestFinished(() => void (prototype[method] = real));
}

/** Plants `bug` in `inner` only for the time that `outer` runs, with arguments that `when` picks. */
export function plantWithin([outer, outerMethod], [inner, innerMethod], bug, when = (..._) => true) {
  let isWithin = false;
  plant(outer, outerMethod, (real, ...args) => {
    isWithin = when(...args);
    try {
      return real(...args);
    } finally {
      isWithin = false;
    }
  });
  plant(inner, innerMethod, (real, ...args) => (isWithin ? bug(real, ...args) : real(...args)));
}

/**
 * `least` is what the seeds must count together, which shows that they exercised something. Gives a function that runs a
 * seed only if it has not run yet, so that other tests can share these runs.
 */
export function testSeeds(scenario: ScenarioKind, seeds: number, least: Record<string, number>) {
  const results: ReturnType<typeof runSeed>[] = [];
  const resultOf = (seed: number) => (results[seed] ??= runSeed(scenario, seed));
  test(`seeds 1 to ${seeds} converge, and their checkers find nothing`, { timeout: 240_000 }, async () => {
    const totals: Record<string, number> = {};
    for (let seed = 1; seed <= seeds; seed++) {
      const { failures, counts } = await resultOf(seed);
      expect(failures, `seed ${seed}`).toEqual([]);
      for (const what of Object.keys(least)) totals[what] = (totals[what] ?? 0) + (counts[what] ?? 0);
    }
    for (const [what, count] of Object.entries(least)) expect(totals[what], what).toBeGreaterThanOrEqual(count);
  });
  return resultOf;
}

/**
 * Seeds are tried in turn until one shows the bug. `firstSeed` only saves time, by skipping those that are known not to.
 * `convergeSeconds` must be long enough for the checker to find nothing without the bug, or the test shows nothing.
 */
type Conditions = Pick<RunOptions, 'lasting' | 'only' | 'convergeSeconds'> & { firstSeed?: number };

type Bug = [checker: string, bug: string, start: () => void, conditions?: Conditions];

const maxSeedsPerBug = 30;

export function testBugs(scenario: ScenarioKind, bugs: Bug[]) {
  afterEach(() => vi.restoreAllMocks());
  test.each(bugs.map(([checker, bug, start, conditions = {}]) => ({ checker, bug, start, conditions })))(
    'the checker $checker catches this: $bug',
    { timeout: 240_000 },
    async ({ checker, start, conditions: { firstSeed = 1, ...conditions } }) => {
      start();
      const failures: string[] = [];
      const options = { checker, lasting: null, convergeSeconds: 6, ...conditions };
      for (let seed = firstSeed; seed < firstSeed + maxSeedsPerBug && !failures.some(isFrom(checker)); seed++) {
        failures.push(...(await runSeed(scenario, seed, options)).failures);
      }
      expect(failures).toContainEqual(expect.stringMatching(new RegExp(`^${checker}: `)));
    },
  );
}
