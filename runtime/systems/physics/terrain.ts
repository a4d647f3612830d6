import type { Block } from '../../entity/static-index.ts';
import { type Box, cubeAround, holds, touches } from '../../math/box.ts';
import { outOfFrame } from '../../math/frame.ts';
import { add, distance, identity, scale, subtract, type Vec3, vectorOf, zero } from '../../math/vector.ts';
import type { PieceModel } from '../../schema/physics-spec.ts';
import type { Opening } from '../../topology/face-sweep.ts';
import { ChunkColliders } from './chunk-colliders.ts';
import type { Chunk } from './chunk.ts';
import type { Landscape } from './landscape.ts';
import { besideCrack, bodyGroups, Group, groups, rapier, type Rapier, toRotation, toVector } from './rapier.ts';

const everywhere = { x: 1e9, y: 1e9, z: 1e9 };
const apertureThickness = 0.2;
const onlyTerrain = groups(0xffff, Group.terrain | Group.block);
/** Plots are centred on a grid of this spacing, so that bodies which are near each other share one. */
const plotMetres = 16;
/** A plot reaches at least this far beyond what was asked for. */
const spareMetres = 4;
/** A ray has its geometry loaded so much at a time, and none beyond what it hits. */
const legMetres = 32;
/** Rays side by side that end further apart than this have met different things. */
const crackMetres = 0.005;
const unusedMs = 10_000;

/** A cube whose geometry is all loaded. It stays so while it has users, and for a while after. */
export interface Plot extends Box {
  users: number;
  /** When `prune` first found it unused. */
  idleSince: number | undefined;
  readonly chunks: readonly Chunk[];
  readonly release: () => void;
}

/** Whether the plot has the geometry within `range` of the point, and will have it after a step's movement. */
export const serves = (plot: Plot, position: Vec3, range: number): boolean =>
  holds(plot, position, -range - spareMetres / 2);

/**
 * A Rapier world with the static geometry of the plots that are asked for, around one point of a scope. Rapier's numbers
 * are f32, so its coordinates are relative to that point. What is loaded, and when, follows from what was asked for
 * alone, and never from what had been generated in advance.
 */
export class Terrain {
  readonly world: Rapier.World;
  readonly #colliders: ChunkColliders;
  readonly #plots = new Map<string, Plot>();
  /** Loaded since the last step, which is when Rapier makes a collider known to queries. */
  #unseen: Chunk[] = [];
  #openings: readonly Opening[] = [];
  #apertures: Rapier.Collider[] = [];

  /** Nothing is ever asked for beyond `radius`. Only dynamic bodies need the undersides of height fields. */
  constructor(
    private readonly landscape: Landscape,
    private readonly scopeKey: string,
    readonly origin: Vec3,
    radius: number,
    { hasUndersides = false } = {},
  ) {
    this.world = new rapier.World({ x: 0, y: -landscape.gravity, z: 0 });
    const neighboursOf = (chunk: Chunk): PieceModel[] => landscape.fieldsBeside(scopeKey, chunk);
    this.#colliders = new ChunkColliders(this.world, origin, radius, hasUndersides ? neighboursOf : undefined);
  }

  get radius(): number {
    return this.#colliders.radius;
  }

  get gravity(): number {
    return this.landscape.gravity;
  }

  get isEmpty(): boolean {
    return this.#plots.size === 0;
  }

  /** Whether the next step has new geometry to take in. */
  get hasUnseen(): boolean {
    return this.#unseen.length > 0;
  }

  widen(radius: number): void {
    this.#unseen.push(...this.#colliders.widen(radius));
    this.setApertures(this.#openings);
  }

  /** Loads the geometry within `range` of a point in the scope's frame. */
  plotAt(position: Vec3, range: number): Plot {
    const cube = cubeFor(position, range);
    let plot = this.#plots.get(keyOf(cube));
    if (!plot) {
      const chunks = this.landscape.chunksIn(this.scopeKey, cube);
      this.#unseen.push(...this.#colliders.acquire(chunks));
      const release = this.landscape.cells.hold(this.scopeKey, cube);
      this.#plots.set(keyOf(cube), (plot = { ...cube, users: 0, idleSince: undefined, chunks, release }));
    }
    plot.idleSince = undefined;
    return plot;
  }

  /** The boxes, spheres and capsules that are loaded. */
  blocksNear(box: Box, margin: number): Block[] {
    return this.#colliders.solids.near(box, margin).map(({ block }) => block!);
  }

  isClosedAt(position: Vec3): boolean {
    return this.landscape.cells.isClosedAt(this.scopeKey, position);
  }

  /** Makes sure that rays and characters find what is loaded within `range` of the point. */
  revealAt(position: Vec3, range: number): void {
    if (this.hasUnseen && this.#unseen.some((chunk) => touches(chunk, cubeAround(position, range), 0))) this.reveal();
  }

  step(): void {
    this.#unseen = [];
    this.world.step();
  }

  /** Makes new colliders known to rays and characters, which Rapier does only in a step, with no time passing. */
  reveal(): void {
    const { timestep } = this.world;
    this.world.timestep = 0;
    this.step();
    // Now and then a step takes Rapier's tree of colliders out to tidy it. One of no time leaves it out until the next.
    let isBlind = true;
    this.world.collidersWithAabbIntersectingAabb(toVector(zero), everywhere, () => (isBlind = false));
    if (isBlind) this.step();
    this.world.timestep = timestep;
  }

  /** Frees the plots that have not been used for a while. Returns whether it freed any. */
  prune(nowMs: number): boolean {
    const before = this.#plots.size;
    for (const [key, plot] of this.#plots) {
      if (plot.users > 0 || nowMs - (plot.idleSince ??= nowMs) < unusedMs) continue;
      this.#plots.delete(key);
      this.#colliders.release(plot.chunks);
      plot.release();
    }
    return this.#plots.size < before;
  }

  /** Puts a slab just behind each opening, in place of any earlier ones. */
  setApertures(openings: readonly Opening[]): void {
    this.#openings = openings;
    for (const collider of this.#apertures) this.world.removeCollider(collider, true);
    const isNear = ({ frame, aperture }: Opening): boolean =>
      distance(frame.origin, this.origin) <= this.radius + aperture.halfWidth + aperture.halfHeight;
    this.#apertures = openings.filter(isNear).map(({ frame, inward, aperture }) =>
      this.world.createCollider(
        rapier.ColliderDesc.cuboid(aperture.halfWidth, aperture.halfHeight, apertureThickness / 2)
          .setTranslation(...subtract(outOfFrame(frame, [0, 0, (inward * apertureThickness) / 2]), this.origin))
          .setRotation(toRotation(frame.rotation))
          .setCollisionGroups(groups(Group.aperture, bodyGroups)),
      ),
    );
  }

  /** How far a sphere, or with no radius a ray, gets before it meets the geometry; at most `range`. */
  clearance(from: Vec3, direction: Vec3, radius: number, range: number): number {
    for (let along = 0; along === 0 || along < range; along += legMetres) {
      const half = Math.min(legMetres, range - along) / 2;
      const middle = add(from, scale(direction, along + half));
      if (along > 0 && !this.#plots.has(keyOf(cubeFor(middle, half + radius)))) {
        const clear = this.#cast(from, direction, radius, along);
        if (clear < along) return clear;
      }
      this.plotAt(middle, half + radius);
    }
    return this.#cast(from, direction, radius, range);
  }

  /** The ids of the pieces in the tunnel that runs `depth` on behind an opening. One that only lines it is not in it. */
  blockers({ frame, inward, aperture }: Opening, depth: number): string[] {
    this.plotAt(frame.origin, aperture.halfWidth + aperture.halfHeight + depth);
    if (this.hasUnseen) this.reveal();
    const inset = (half: number): number => Math.max(half / 2, half - 0.02);
    const tunnel = new rapier.Cuboid(inset(aperture.halfWidth), inset(aperture.halfHeight), inset(depth / 2));
    const center = toVector(subtract(outOfFrame(frame, [0, 0, (inward * depth) / 2]), this.origin));
    const found = new Set<string>();
    const note = ({ handle }: Rapier.Collider): boolean => {
      found.add(this.#colliders.nameOf(handle));
      return true;
    };
    this.world.intersectionsWithShape(center, toRotation(frame.rotation), tunnel, note, undefined, onlyTerrain);
    return [...found].sort();
  }

  /** WebAssembly's memory is not collected. */
  free(): void {
    for (const { release } of this.#plots.values()) release();
    this.#plots.clear();
    this.#colliders.forget();
    this.world.free();
  }

  #cast(from: Vec3, direction: Vec3, radius: number, range: number): number {
    if (this.hasUnseen) this.reveal();
    const [start, heading] = [toVector(subtract(from, this.origin)), toVector(direction)];
    if (radius === 0) {
      const reach = (aside: number): number => {
        const ray = new rapier.Ray(toVector(add(subtract(from, this.origin), scale(besideCrack, aside))), heading);
        return this.world.castRay(ray, range, true, undefined, onlyTerrain)?.timeOfImpact ?? range;
      };
      // It has gone through a crack if rays on both sides of it are stopped sooner.
      const [own, left] = [reach(0), reach(1)];
      const right = left < own - crackMetres ? reach(-1) : own;
      return right < own - crackMetres ? (left + right) / 2 : own;
    }
    const ball = new rapier.Ball(radius);
    return (
      this.world.castShape(start, toRotation(identity), heading, ball, 0, range, false, undefined, onlyTerrain)
        ?.time_of_impact ?? range
    );
  }
}

function cubeFor(position: Vec3, range: number): Box {
  const half = plotMetres / 2;
  const center = vectorOf((axis) => Math.round(position[axis] / plotMetres) * plotMetres);
  return cubeAround(center, half + half * Math.ceil((range + spareMetres) / half));
}

const keyOf = ({ center, size }: Box): string => `${center[0]} ${center[1]} ${center[2]} ${size[0]}`;
