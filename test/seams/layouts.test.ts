import { expect, test } from 'vitest';
import { diceOf } from './dice.ts';
import { drawLayout, oneContainer } from './layout.ts';
import { play } from './play.ts';
import { drawScene } from './scene.ts';

// LAYOUT_SEEDS=500 runs that many, and LAYOUT_SEEDS=71-71 only those.
const [last, first = 1] = (process.env.LAYOUT_SEEDS ?? '20').split('-').map(Number).reverse();
const seeds = Array.from({ length: last - first + 1 }, (_, index) => first + index);

/** A ghost's pose is within 7 mm of its entity's. */
const toleranceMetres = 0.01;

function isSame(a: unknown, b: unknown): boolean {
  if (typeof a === 'number' && typeof b === 'number') return Math.abs(a - b) <= toleranceMetres;
  if (!Array.isArray(a) || !Array.isArray(b)) return a === b;
  return a.length === b.length && a.every((part, index) => isSame(part, b[index]));
}

test.each(seeds)('seed %i: every query gives what it does in one container', async (seed) => {
  const dice = diceOf(seed);
  const metres = dice.pick([8, 30, 100, 300]);
  const half = [metres, Math.min(metres, 20), metres] as const;
  const layout = drawLayout(dice, half);
  const scene = drawScene(dice, half, layout);
  const whole = await play(scene, oneContainer, seed);
  const cut = await play(scene, { ...layout, recuts: [0, 0.3, 1][seed % 3] }, seed);

  const differences = scene.rounds.flatMap(({ looks, drones }) =>
    looks.flatMap(({ name, at, queries }) =>
      queries.flatMap((query, index) => {
        const expected = whole.get(name)![0][index];
        const answers = cut.get(name)!.map((run) => run[index]);
        const runs = [...answers.keys()].filter((run) => !isSame(answers[run], expected));
        if (runs.length === 0) return [];
        const flying = drones.map(({ tag, by = 'itself' }) => `${tag} by ${typeof by === 'object' ? 'barge' : by}`);
        return JSON.stringify({
          name,
          at,
          query,
          runs: runs.slice(0, 9),
          expected,
          got: answers[runs[0]] ?? null,
          flying,
        });
      }),
    ),
  );
  expect(differences, `Run it again with LAYOUT_SEEDS=${seed}-${seed}`).toEqual([]);
});
