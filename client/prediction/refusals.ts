import type { PortalWindow } from '../../runtime/interest/windows.ts';
import { distance, dot } from '../../runtime/math/vector.ts';
import { approachDistance, crossDepth } from '../../runtime/schema/portal-constants.ts';
import type { Crossing } from '../../runtime/schema/portal-link.ts';
import { depthPoint, inwardOf, isAbreast } from '../../runtime/topology/face-sweep.ts';
import type { Door } from './doors.ts';
import type { Moment } from './stepper.ts';

/** Slower than this towards a face, in metres a second, is not going through it. */
const minSpeed = 0.05;

type Motion = Pick<Moment, 'scopeKey' | 'position' | 'velocity'>;

const keyOf = ({ portal, party }: Crossing | PortalWindow): string => JSON.stringify([portal, party]);

/**
 * The doors at which the server has held the pawn back. A client cannot run `canEnter` or `canLeave`, so it predicts
 * such a door as shut until the server lets the pawn through, or the link is no longer one that it could pass.
 */
export class Refusals {
  readonly #keys = new Set<string>();
  /** How far short of a shut face the pawn is stopped. */
  readonly #standOff: number;

  constructor(standOff: number) {
    this.#standOff = standOff;
  }

  apply(doors: readonly Door[]): Door[] {
    return doors.map((door) =>
      door.crossing && this.#keys.has(keyOf(door.crossing)) ? { ...door, crossing: undefined } : door,
    );
  }

  keepOnly(windows: readonly PortalWindow[]): void {
    const passable = windows.filter((window) => window.passable).map(keyOf);
    for (const key of this.#keys) if (!passable.includes(key)) this.#keys.delete(key);
  }

  clear(): void {
    this.#keys.clear();
  }

  /** For a guess that was wrong. `shown` is a crossing that the server has not made. Returns whether a door shut. */
  learn(doors: readonly Door[], guess: Motion, truth: Motion, shown: Crossing | undefined): boolean {
    const before = this.#keys.size;
    for (const door of doors) {
      if (!door.crossing || door.scopeKey !== truth.scopeKey) continue;
      const point = depthPoint(door, truth.position);
      const isShown = shown !== undefined && keyOf(shown) === keyOf(door.crossing);
      const isAtFace = isShown ? point[2] > -approachDistance : point[2] > -this.#standOff && isAbreast(door, point, 0);
      const headsIn = ({ velocity }: Motion): boolean => dot(velocity, inwardOf(door)) > minSpeed;
      const hasLeft = guess.scopeKey !== truth.scopeKey || distance(guess.position, truth.position) > this.#standOff;
      if (isAtFace && point[2] < crossDepth && !headsIn(truth) && (headsIn(guess) || (isShown && hasLeft)))
        this.#keys.add(keyOf(door.crossing));
    }
    return this.#keys.size > before;
  }
}
