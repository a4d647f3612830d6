// The tests that every scenario has: its first seeds pass, and each of its checkers catches a planted bug.

import { afterEach, expect, onTestFinished, test, vi } from 'vitest';
import { runSeed } from './run.ts';
import type { ScenarioKind } from './scenario.ts';

/** Replaces a method with one that is given the real one. A spy would record each of millions of calls. */
export function plant(prototype, method, bug) {
  const real = prototype[method];
  prototype[method] = function (this: unknown, ...args) {
    return bug((...given) => real.apply(this, given), ...args);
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

/** `least` is what the seeds must count together, which shows that they exercised something. */
export function testSeeds(scenario: ScenarioKind, seeds: number, least: Record<string, number>) {
  test(`seeds 1 to ${seeds} converge, and their checkers find nothing`, { timeout: 240_000 }, async () => {
    const totals: Record<string, number> = {};
    for (let seed = 1; seed <= seeds; seed++) {
      const { failures, counts } = await runSeed(scenario, seed);
      expect(failures, `seed ${seed}`).toEqual([]);
      for (const what of Object.keys(least)) totals[what] = (totals[what] ?? 0) + (counts[what] ?? 0);
    }
    for (const [what, count] of Object.entries(least)) expect(totals[what], what).toBeGreaterThanOrEqual(count);
  });
}

/** The checker, the bug, how to plant it, and the fault that shows it: a lasting one, or the only short one. */
export type Bug = [checker: string, bug: string, start: () => void, fault?: { lasting?: string; only?: string }];

export function testBugs(scenario: ScenarioKind, bugs: Bug[]) {
  afterEach(() => vi.restoreAllMocks());
  test.each(bugs.map(([checker, bug, start, fault]) => ({ checker, bug, start, fault })))(
    'the checker $checker catches this: $bug',
    { timeout: 240_000 },
    async ({ checker, start, fault }) => {
      start();
      const failures: string[] = [];
      const options = { lasting: null, convergeSeconds: 6, restores: checker === 'restored', ...fault };
      for (let seed = 1; seed <= 30 && !failures.some((failure) => failure.startsWith(checker)); seed++) {
        failures.push(...(await runSeed(scenario, seed, options)).failures);
      }
      expect(failures).toContainEqual(expect.stringMatching(new RegExp(`^${checker}: `)));
    },
  );
}
