import { SeamlineError } from '../../base/error.ts';
import { limits } from '../../base/limits.ts';
import { memoise } from '../../base/memoise.ts';
import type { StaticBody } from '../../entity/static-index.ts';
import type { Area } from '../../entity/walk.ts';
import { type Box, cubeAround } from '../../math/box.ts';
import { frameOf } from '../../math/frame.ts';
import { lengthOf, scale, type Vec3 } from '../../math/vector.ts';
import type { StepClock } from '../../simulation/step-clock.ts';
import { castAt, gapTo } from '../physics/solid.ts';
import type { Statics } from '../physics/statics.ts';
import { later, type Work } from './navcat.ts';
import { boxOf, type Piece, type Space } from './space.ts';

export interface ObstaclesDeps {
  readonly clock: Pick<StepClock, 'now'>;
  /** Unless the scope has no geometry. */
  readonly geometryIn: ((box: Box) => Work<readonly Piece[]>) | undefined;
  /** Unless no kind is static. */
  readonly statics: Pick<Statics, 'within' | 'version' | 'isKnownIn'> | undefined;
}

/** What shapes one tile. */
interface Content {
  /** The same on every host for the same static bodies. */
  readonly stamp: number;
  readonly pieces: () => Work<readonly Piece[]>;
}

/** Asking again is what keeps the streams of other containers' static bodies coming. */
export const refreshMs = 1000;

/** FNV-1a of its shape and pose, to the millimetre. */
const hashOf = memoise((body: StaticBody): number => {
  const { half, radius } = body.model.solid;
  let hash = 0x811c9dc5;
  for (const number of [...body.position, ...body.rotation, ...half, radius]) {
    hash = Math.imul(hash ^ Math.round(1024 * number), 0x01000193);
    hash ^= hash >>> 15;
  }
  return hash;
});

const pieceOf = ({ model, position, rotation }: StaticBody): Piece => ({
  form: { solid: model.solid },
  position,
  rotation,
});

/** The geometry and the static bodies that a container's walkers go around, wherever those are simulated. */
export class Obstacles {
  readonly #contents = new Map<string, Content>();
  #version = 0;
  #since = 0;

  constructor(private readonly deps: ObstaclesDeps) {}

  /** Whether there can be none, so that every way is straight. */
  get isEmpty(): boolean {
    return !this.deps.geometryIn && !this.deps.statics;
  }

  get hasGeometry(): boolean {
    return this.deps.geometryIn !== undefined;
  }

  /** Rises when a static body may have changed. */
  get version(): number {
    return this.deps.statics?.version ?? 0;
  }

  /** Forgets what is out of date. */
  tidy(): void {
    const { now } = this.deps.clock;
    if (this.#version === this.version && now - this.#since < refreshMs) return;
    this.#contents.clear();
    [this.#version, this.#since] = [this.version, now];
  }

  /** A scope with geometry has ground. In another, only a static body can be a floor. */
  *hasGroundUnder(point: Vec3): Work<boolean> {
    if (this.hasGeometry) return true;
    const depth = limits.walkClimbMetres;
    const below = yield* this.#bodiesIn({ center: [point[0], point[1] - depth / 2, point[2]], size: [0, depth, 0] });
    return below.some((body) => castAt(body.model.solid, frameOf(body), point, [0, -1, 0], 0, depth) !== undefined);
  }

  *at(space: Space, x: number, z: number): Work<Content> {
    this.tidy();
    const box = boxOf(space, x, z);
    const key = `${box.center.join()} ${box.size[0]}`;
    const known = this.#contents.get(key);
    if (known) return known;
    const bodies = yield* this.#bodiesIn(box);
    const { geometryIn } = this.deps;
    const content: Content = {
      stamp: bodies.reduce((sum, body) => (sum + hashOf(body)) | 0, 0),
      *pieces() {
        const geometry = geometryIn ? yield* geometryIn(box) : [];
        // Voxels depend a little on the order in which they are filled.
        return [...geometry, ...bodies.toSorted((a, b) => hashOf(a) - hashOf(b)).map(pieceOf)];
      },
    };
    this.#contents.set(key, content);
    yield 20 + bodies.length / 2;
    return content;
  }

  /** Of all the tiles in an area. `seen` gives those that a search has a version of. */
  *stampOf(space: Space, area: Area, seen?: (x: number, z: number) => number | undefined): Work<number> {
    const [west, north, east, south] = area;
    let stamp = 0;
    for (let x = west; x <= east && this.deps.statics; x++) {
      for (let z = north; z <= south; z++) stamp = (stamp + (seen?.(x, z) ?? (yield* this.at(space, x, z)).stamp)) | 0;
      yield south - north + 1;
    }
    return stamp;
  }

  /** Whether a static body stops a ball that moves by `step`. One that the ball is in already does not. */
  stops(from: Vec3, step: Vec3, radius: number): boolean {
    const range = lengthOf(step);
    const meets = (body: StaticBody): boolean =>
      gapTo(body.model.solid, frameOf(body), from) > 0 &&
      castAt(body.model.solid, frameOf(body), from, scale(step, 1 / range), radius, range) !== undefined;
    return range > 0 && this.deps.statics?.within(cubeAround(from, range + radius)).some(meets) === true;
  }

  *#bodiesIn(box: Box): Work<readonly StaticBody[]> {
    const { statics, clock } = this.deps;
    if (!statics) return [];
    for (const since = clock.now; !statics.isKnownIn(box); yield later) {
      if (clock.now - since < limits.waitSeconds * 1000) continue;
      const where = `[${box.center[0]}, ${box.center[2]}]`;
      throw new SeamlineError('Timeout', `it waited ${limits.waitSeconds} s in vain for the containers at ${where}.`);
    }
    return statics.within(box);
  }
}
