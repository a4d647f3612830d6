import { Scene } from '../replication/scene.ts';
import type { Sighting } from '../replication/sighting.ts';
import { zero } from '../space/vector.ts';
import type { Holdings } from './holdings.ts';
import { divisorAt, priorities, type Tiers, tiersOf } from './relevance.ts';
import { rangeOf, type Viewpoint } from './viewpoint.ts';

const divisorsOf = ({ nearDivisor, midDivisor, farDivisor }: Tiers): number[] => [nearDivisor, midDivisor, farDivisor];
const maskOf = (tiers: readonly Tiers[], test: (divisors: number[]) => boolean): number =>
  tiers.reduce((mask, row, index) => mask | (Number(test(divisorsOf(row))) << index), 0);

/** Which entities one client should hold, and how often it should hear of their motion. */
export class Outlook {
  viewpoints: readonly Viewpoint[] = [];
  pawnSlot = -1;
  readonly #scene: Scene;
  readonly #held: Holdings;
  readonly #maySee: (sighting: Sighting) => boolean;
  readonly #tiers: readonly Tiers[];
  /** A bit for each priority that gets every update at any distance. */
  readonly #fullRate: number;
  /** And for each that gets some at any distance. */
  readonly #neverHalted: number;

  constructor(scene: Scene, held: Holdings, maySee: (sighting: Sighting) => boolean) {
    this.#scene = scene;
    this.#held = held;
    this.#maySee = maySee;
    this.#tiers = priorities.map((priority) => tiersOf(priority, scene.world.interest));
    this.#fullRate = maskOf(this.#tiers, (divisors) => divisors.every((divisor) => divisor === 1));
    this.#neverHalted = maskOf(this.#tiers, (divisors) => !divisors.includes(0));
  }

  /** Works out anew who is in view. `left` is told of each that has gone and has no debt. */
  survey(tick: number, left: (slot: number) => void): void {
    const scene = this.#scene;
    const before = this.#held.length;
    scene.index(tick);
    // Newcomers first, so that none can both leave and enter in one frame.
    for (const viewpoint of this.viewpoints) this.#search(viewpoint, tick);
    if (scene.beacons.size > 0) for (const { slot } of scene.beacons) this.consider(slot, tick);
    if (this.pawnSlot >= 0) this.consider(this.pawnSlot, tick);
    this.#review(before, tick, left);
  }

  consider(slot: number, tick: number): void {
    if (!this.#held.has(slot) && this.admits(slot, tick, 0)) this.#held.add(slot);
  }

  /** Whether the client may hold the entity: by the view radius, or what overrides it. */
  admits(slot: number, tick: number, margin: number): boolean {
    if (slot === this.pawnSlot) return true;
    const scene = this.#scene;
    const isInRange = rangeOf(scene, this.viewpoints, slot, tick, margin) < Infinity;
    if (scene.classes[slot] < Scene.special) return isInRange;
    const sighting = scene.bySlot[slot];
    if (!sighting) return false;
    const isBeacon = sighting.kind.alwaysRelevant && this.viewpoints[0]?.layer === scene.layers[slot];
    return (isInRange || isBeacon) && this.#maySee(sighting);
  }

  distanceTo(slot: number, tick: number): number {
    return slot === this.pawnSlot ? 0 : rangeOf(this.#scene, this.viewpoints, slot, tick, Infinity);
  }

  divisorOf(slot: number, tick: number): number {
    const priority = this.#scene.classes[slot] % Scene.special;
    if ((this.#fullRate >> priority) & 1 || slot === this.pawnSlot) return 1;
    return divisorAt(this.#tiers[priority], this.distanceTo(slot, tick));
  }

  #search({ layer, center, radius }: Viewpoint, tick: number): void {
    const { grid, layers, positions } = this.#scene;
    const { row, bit } = this.#held;
    const { held } = row;
    const count = grid.query(layer, center[0], center[2], radius);
    const { found } = grid;
    const centerX = center[0];
    const centerZ = center[2];
    for (let index = 0; index < count; index++) {
      const slot = found[index];
      const x = positions[3 * slot] - centerX;
      const z = positions[3 * slot + 2] - centerZ;
      if (x * x + z * z <= radius * radius && !(held[slot] & bit) && layers[slot] === layer) this.consider(slot, tick);
    }
  }

  /** Looks over the first `count` holdings. Nearly all are plainly still in view, and the loop is shaped for those. */
  #review(count: number, tick: number, left: (slot: number) => void): void {
    const held = this.#held;
    const { layers, positions, classes, world } = this.#scene;
    const { exitMargin } = world.interest;
    const { slots } = held;
    const { layer, eye, radius } = this.viewpoints[0] ?? nowhere;
    const eyeX = eye[0];
    const eyeY = eye[1];
    const eyeZ = eye[2];
    const limit = (radius + exitMargin) * (radius + exitMargin);
    const plainClasses = this.#neverHalted;
    for (let index = count - 1; index >= 0; index--) {
      const slot = slots[index];
      const x = positions[3 * slot] - eyeX;
      const y = positions[3 * slot + 1] - eyeY;
      const z = positions[3 * slot + 2] - eyeZ;
      if (x * x + y * y + z * z <= limit && layers[slot] === layer && (plainClasses >> classes[slot]) & 1) continue;
      if (!this.admits(slot, tick, exitMargin)) {
        held.removeAt(index);
        if (!held.isOwed(slot)) left(slot);
      } else if ((this.divisorOf(slot, tick) === 0) !== held.halted.has(slot)) {
        // Going into or out of "none" halts or restarts the client's track, though the entity has not changed.
        held.owe(slot);
      }
    }
  }
}

const nowhere: Viewpoint = { layer: -2, eye: zero, center: zero, radius: 0 };
