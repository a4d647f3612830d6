import { seededRandom } from '../../runtime/base/random.ts';

export type Dice = ReturnType<typeof diceOf>;

export function diceOf(seed: number) {
  const random = seededRandom(`layouts ${seed}`);
  const between = (min: number, max: number): number => min + (max - min) * random();
  const int = (min: number, max: number): number => Math.floor(between(min, max + 1));
  return {
    between,
    int,
    chance: (share: number): boolean => random() < share,
    pick: <T>(items: readonly T[]): T => items[int(0, items.length - 1)],
    some: <T>(min: number, max: number, draw: () => T): T[] => Array.from({ length: int(min, max) }, draw),
  };
}
