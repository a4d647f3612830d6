import { attempt, quote } from '../base/error.ts';
import type { Fields } from '../base/value.ts';
import { type Entity, poseLength } from '../entity/entity.ts';
import type { CellIndex } from '../math/cell-index.ts';
import { KindGrids } from '../math/kind-grids.ts';
import { type Quat, subtract, type Vec3 } from '../math/vector.ts';
import type { Replica } from '../replication/replica.ts';
import { checkId } from '../schema/entity-id.ts';
import type { KindModel } from '../schema/model.ts';
import type { Place } from '../topology/place.ts';
import { everywhereMetres } from '../topology/placement-view.ts';
import { BroadPhase } from './broad-phase.ts';
import type { Locator } from './locator.ts';
import { type Ranked, roundingMetres, sortNearestFirst } from './nearest-first.ts';
import type { Uses } from './parts.ts';

type Deps = Uses<'entities' | 'publisher' | 'neighbourhood' | 'waits' | 'router' | 'channel'> & {
  readonly locator: Locator;
};

/** Another entity, local or ghost, as game code sees it. */
export interface Other {
  readonly id: string;
  readonly kind: string;
  readonly position: Vec3;
  readonly velocity: Vec3;
  readonly rotation: Quat;
  readonly state: Fields;
}

/** Its vectors are copies, and are not frozen, since that would cost more than the rest of a query. */
export function otherOf(replica: Replica, tick: number, tickRate: number, position = replica.positionAt(tick)): Other {
  const track = replica.track.at(tick);
  return Object.freeze({
    id: replica.id,
    kind: replica.kind.name,
    position,
    velocity: track.velocity(tickRate),
    rotation: [...track.rotation] as const,
    state: replica.state,
  });
}

const localOther = ({ id, kind, velocity, rotation, state }: Entity, position: Vec3): Other =>
  Object.freeze({ id, kind: kind.name, position, velocity, rotation, state });

/** Apart from `distance`, which V8 runs slowly once it has been given a frozen vector. */
function between(a: Vec3, b: Vec3): number {
  const x = a[0] - b[0];
  const y = a[1] - b[1];
  const z = a[2] - b[2];
  return Math.sqrt(x * x + y * y + z * z);
}

type Seen = Ranked & { readonly other: Other };

/** What the entities of a container can see: each other, and the ghosts of those in any other container. */
export class ProximityQuery {
  /** Entities that have gone over a seam, until their ghosts can be expected. */
  readonly leaving = new Map<string, Entity>();
  /** These number an entity by its slot, and one that is between two streams by its place in `#inTransit`. */
  readonly #own = new KindGrids<KindModel>((grid, kind) => {
    for (const entity of this.deps.entities.slots) if (entity?.kind === kind) this.#addLocal(grid, entity);
  });
  readonly #between = new KindGrids<KindModel>((grid, kind) => this.#addInTransit(grid, kind));
  readonly #inTransit: Replica[] = [];
  #packets = 0;
  /** No slot from this one on has ever been in a grid. */
  #slotsGridded = 0;

  readonly #broadPhase: BroadPhase;

  constructor(private readonly deps: Deps) {
    this.#broadPhase = new BroadPhase(deps);
  }

  /** A grid is built on the first look after anything has moved, so a game that never looks never pays. */
  invalidate(): void {
    this.#own.invalidate();
    this.#forgetInTransit();
  }

  /** Forgets the leaving entities whose slots the stream has freed. */
  tidy(): void {
    if (this.leaving.size === 0) return;
    for (const [id, entity] of this.leaving) {
      if (this.deps.entities.slots[entity.slot] === entity) continue;
      this.leaving.delete(id);
      this.invalidate();
    }
  }

  /** For an entity that has just been added. */
  include(entity: Entity): void {
    const grid = this.#own.current(entity.kind);
    // A slot that is used again may be in the grid already.
    if (entity.slot < this.#slotsGridded) this.#own.invalidate();
    else if (grid) this.#addLocal(grid, entity);
  }

  /** The other containers that a query along the line must look into. It waits for them as `BroadPhase` does. */
  lookAlong(scopeKey: string, from: Vec3, to: Vec3, radius: number): Place[] {
    this.tidy();
    return this.#broadPhase.along(scopeKey, from, to, radius).map(({ place }) => place);
  }

  /** Nearest first. */
  near(looker: Entity, kind: KindModel, radius: number): Other[] {
    const { place, replicas, entities, clock } = this.deps;
    const { poses } = entities;
    const x = poses[looker.slot * poseLength];
    const z = poses[looker.slot * poseLength + 2];
    const eye = this.deps.positionOf(looker);
    this.tidy();
    const candidates = this.#broadPhase.along(place.scopeKey, eye, eye, Math.min(radius, everywhereMetres));
    const reach = radius + roundingMetres;
    const seen: Seen[] = [];
    const own = this.#own.of(kind);
    for (let index = own.query(x, z, reach + roundingMetres) - 1; index >= 0; index--) {
      const entity = entities.slots[own.found[index]];
      if (entity === looker || entity?.kind !== kind || !this.#isVisible(entity)) continue;
      const position = this.deps.positionOf(entity);
      const distance = between(eye, position);
      if (distance <= reach) seen.push({ id: entity.id, position, distance, other: localOther(entity, position) });
    }
    for (const { stream, originX, originZ } of candidates) {
      const grid = stream?.gridOf(kind, clock.posedTick);
      const count = grid?.query(eye[0] - originX, eye[2] - originZ, reach + roundingMetres) ?? 0;
      for (let index = 0; index < count; index++) this.#consider(stream!.bySlot[grid!.found[index]]!, eye, reach, seen);
    }
    // A command can run between ticks, when packets may have come since the grid was built.
    if (this.#packets !== replicas.packets) this.#forgetInTransit();
    const transit = this.#between.of(kind);
    for (let index = transit.query(x, z, reach + roundingMetres) - 1; index >= 0; index--)
      this.#consider(this.#inTransit[transit.found[index]], eye, reach, seen);
    return sortNearestFirst(seen).map(({ other }) => other);
  }

  /** Any entity in this scope, however far away. */
  see(id: string): Other | undefined {
    const { entities, replicas, neighbourhood, locator, place, waits } = this.deps;
    this.tidy();
    const entity = entities.byId.get(id) ?? this.leaving.get(id);
    if (entity) return this.#isVisible(entity) ? this.localOther(entity) : undefined;
    const replica = replicas.find(id);
    if (!replica || replica.place.layer !== place.layer || !this.isElsewhere(replica)) {
      if (!this.isAbsent(id)) waits.miss(`the entity ${quote(id)}`);
      return undefined;
    }
    neighbourhood.require([this.deps.placement.places.get(replicas.destinationOf(replica) ?? '') ?? replica.place]);
    locator.forget(id);
    return this.#ghostOther(replica);
  }

  /** Whether the entity is known not to be in this scope. For one that is not in sight: it starts to look for it. */
  isAbsent(id: string): boolean {
    const { world, router, locator, placement, place, neighbourhood } = this.deps;
    const kind = attempt(() => checkId(world, id, 'The id')).value as KindModel | undefined;
    if (!kind || kind.keyed || router.trace(id, 0) === 'gone') return true;
    const answer = locator.locate(id);
    if (answer === 'gone' || answer === 'offline') return true;
    const holder = answer && placement.places.get(answer.at);
    // One that this host does not hold is in another scope.
    if (answer && !holder) return true;
    if (holder && holder.layer !== place.layer) return true;
    // If the holder's stream is current and lacks it, it has moved on.
    if (holder && neighbourhood.isCurrent(holder.key)) locator.forget(id);
    else if (holder) neighbourhood.require([holder]);
    return false;
  }

  #consider(ghost: Replica, eye: Vec3, reach: number, seen: Seen[]): void {
    const position = ghost.positionAt(this.deps.clock.posedTick);
    const distance = between(eye, position);
    if (distance <= reach && this.isElsewhere(ghost))
      seen.push({ id: ghost.id, position, distance, other: this.#ghostOther(ghost, position) });
  }

  #forgetInTransit(): void {
    this.#between.invalidate();
    if (this.#inTransit.length > 0) this.#inTransit.length = 0;
    this.#packets = this.deps.replicas.packets;
  }

  #addInTransit(grid: CellIndex, kind: KindModel): void {
    const { place, clock, replicas } = this.deps;
    for (const replica of replicas.inTransit) {
      if (replica.kind !== kind || replica.place.layer !== place.layer) continue;
      const [x, , z] = subtract(replica.positionAt(clock.posedTick), place.center);
      grid.add(this.#inTransit.push(replica) - 1, x, z);
    }
  }

  #addLocal(grid: CellIndex, { slot }: Entity): void {
    const { poses } = this.deps.entities;
    grid.add(slot, poses[slot * poseLength], poses[slot * poseLength + 2]);
    this.#slotsGridded = Math.max(this.#slotsGridded, slot + 1);
  }

  /** One that has just gone over a seam stands in for its own ghost, which is a tick away. */
  #isVisible(entity: Entity): boolean {
    const { entities } = this.deps;
    return entity.status === 'present' || (this.leaving.get(entity.id) === entity && !entities.byId.has(entity.id));
  }

  /** Whether the replica is the latest of an entity that this container does not have. */
  isElsewhere(replica: Replica): boolean {
    const { place, entities, replicas } = this.deps;
    if (replica.slot < 0 || replica.gone) return false;
    // One that a snapshot no longer has is kept a moment for the players' sake, but it may well have despawned.
    if (replica.isLost ? replicas.destinationOf(replica) === undefined : replica.place.key === place.key) return false;
    return !entities.byId.has(replica.id) && !this.leaving.has(replica.id);
  }

  localOther(entity: Entity): Other {
    return localOther(entity, this.deps.positionOf(entity));
  }

  #ghostOther(replica: Replica, position?: Vec3): Other {
    return otherOf(replica, this.deps.clock.posedTick, this.deps.world.tickRate, position);
  }
}
