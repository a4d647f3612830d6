import { limits } from '../base/limits.ts';
import type { Entity } from '../entity/entity.ts';
import { cubeAround } from '../math/box.ts';
import { add, distance, scale, type Vec3 } from '../math/vector.ts';
import { type LandModel, landOf } from '../schema/land.ts';
import { facesNear } from '../topology/added-portals.ts';
import type { Face } from '../topology/face.ts';
import { faceRangeMetres } from './neighbourhood.ts';
import type { Uses } from './parts.ts';
import type { Wanted } from './ports.ts';

type Deps = Uses<'entities' | 'publisher'>;

/** Land runs on for this long after the last player has left, which also bridges that player's handovers. */
const graceMs = 2000;
/** Land is woken for where a player will be by then, so that it is loaded and populated in time. */
const leadSeconds = 2;
const maxLeadSteps = 8;
/** Players in a square of this side are taken as one, so that a crowd costs little. */
const squareMetres = 8;

/**
 * In a scope with endless land, says whether the container runs or is frozen, and has the land run around its own pawns.
 * Nothing else wakes land, or a wolf that looked over a border would wake the next wolf, and so on for ever.
 */
export class LandWatch {
  readonly #land: LandModel | undefined;
  /** Infinity while somebody is near. */
  #runsUntil = -Infinity;
  #wakers = 0;
  /** The furthest that a pawn can be from a far face, and wake what is behind it. */
  readonly #maxRadius: number;

  constructor(private readonly deps: Deps) {
    const { world, place } = deps;
    this.#land = place.shape === 'box' ? landOf(world, place.scopeKey) : undefined;
    this.#maxRadius = Math.max(faceRangeMetres, ...[...world.lands.values()].map(({ activeRadius }) => activeRadius));
  }

  /** Frozen land can be looked into, and takes mail. Nothing in it moves, and its timers wait. */
  get isFrozen(): boolean {
    return this.#land !== undefined && this.deps.clock.now >= this.#runsUntil && !this.#isWanted;
  }

  /** It is in endless land, and is not frozen. */
  get isRunning(): boolean {
    return this.#land !== undefined && !this.isFrozen;
  }

  /** Whether an entity here keeps land running. */
  get isAwake(): boolean {
    return this.#land !== undefined && this.deps.entities.wakers.size > 0;
  }

  /** A cell is populated only for a player who comes near it or sees it. */
  get mayPopulate(): boolean {
    return !this.deps.place.cell || !this.isFrozen || this.deps.ports.interest() === 'see';
  }

  get hasChores(): boolean {
    return this.#wakers > 0 || (!this.deps.publisher.isFrozen && Number.isFinite(this.#runsUntil));
  }

  get #isWanted(): boolean {
    return this.isAwake || this.deps.ports.interest() === 'run';
  }

  /** After a planned move, it runs on until those who are near have found its new host. */
  resume(): void {
    this.#runsUntil = this.deps.clock.now + graceMs;
  }

  /** Call it before each step. Returns whether the container has just frozen or thawed. */
  update(isChoreTime: boolean): boolean {
    const { world, entities, publisher, clock, ports } = this.deps;
    if (world.lands.size + world.runtimePortals.size === 0) return false;
    const { size } = entities.wakers;
    if (size > 0 ? isChoreTime || size > this.#wakers : this.#wakers > 0) ports.keepRunning(this.#toRun());
    this.#wakers = size;
    if (!this.#land) return false;
    if (this.#isWanted) this.#runsUntil = Infinity;
    else if (this.#runsUntil === Infinity) this.#runsUntil = clock.now + graceMs;
    if (this.isFrozen === publisher.isFrozen) return false;
    publisher.freeze(this.isFrozen);
    for (const entity of entities.byId.values()) entities.wake(entity);
    return true;
  }

  /** What is behind a far face runs too: land, to keep the link open, and an added portal's container, to tell of it. */
  #toRun(): Wanted {
    const { world, entities, placement, place } = this.deps;
    const wanted: Wanted = this.#land ? this.#around(this.#land) : new Map();
    for (const { portal } of new Set([...entities.wakers].flatMap((entity) => this.#waysBack(entity)))) {
      const { scopeKey } = portal.place;
      const around = placement.around(scopeKey, portal.near.origin, landOf(world, scopeKey)?.activeRadius ?? 0);
      for (const { key, removed } of [portal.place, ...around].flatMap((each) =>
        each.path ? [] : placement.splits.familyOf(each),
      ))
        if (key !== place.key && !removed) wanted.set(key, true);
    }
    return wanted;
  }

  /** Many portals may lead to one spot, so only a few count: the one that it came by, and then the nearest. */
  #waysBack(entity: Entity): Face[] {
    const { world, placement, place, positionOf } = this.deps;
    const point = positionOf(entity);
    const away = ({ frame }: Face): number => distance(frame.origin, point);
    const isVia = ({ portal }: Face): number => Number(portal.address === entity.traits.via);
    return facesNear(placement, place.scopeKey, cubeAround(point, this.#maxRadius), 0)
      .filter(
        (face) =>
          face.inward < 0 &&
          away(face) <=
            (landOf(world, face.portal.place.scopeKey)?.activeRadius ?? (face.portal.added ? faceRangeMetres : -1)),
      )
      .sort((a, b) => isVia(b) - isVia(a) || away(a) - away(b))
      .slice(0, limits.windowsPerClient);
  }

  #around({ activeRadius, size }: LandModel): Wanted {
    const { entities, placement, place } = this.deps;
    const squares = new Map<string, { readonly point: Vec3; margin: number }>();
    const stepMetres = Math.max(activeRadius, Math.min(size[0], size[2]));
    for (const entity of entities.wakers) {
      for (const point of this.#course(entity, stepMetres)) {
        const square = point.map((metres) => Math.floor(metres / squareMetres)).join();
        const known = squares.get(square);
        if (known) known.margin = Math.max(known.margin, distance(point, known.point));
        else squares.set(square, { point, margin: 0 });
      }
    }
    const wanted: Wanted = new Map();
    const near = new Set(entities.wakers.size > 0 ? [place.whole] : []);
    for (const { point, margin } of squares.values())
      for (const { whole } of placement.around(place.scopeKey, point, activeRadius + margin)) near.add(whole);
    // The pieces of a container run and freeze with it.
    for (const whole of near) for (const { key } of placement.splits.familyOf(whole)) wanted.set(key, true);
    wanted.delete(place.key);
    return wanted;
  }

  /** Where the entity is, and where it is heading along the ground. */
  #course(entity: Entity, stepMetres: number): Vec3[] {
    const start = this.deps.positionOf(entity);
    const [x, , z] = entity.velocity;
    const speed = Math.hypot(x, z);
    if (speed === 0) return [start];
    const metres = Math.min(speed * leadSeconds, stepMetres * maxLeadSteps);
    const steps = Math.ceil(metres / stepMetres);
    return Array.from({ length: steps + 1 }, (_, step) =>
      add(start, scale([x, 0, z], (metres * step) / steps / speed)),
    );
  }
}
