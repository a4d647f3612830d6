import { attempt, quote } from '../base/error.ts';
import { type Fields, freeze } from '../base/value.ts';
import { type Entity, poseLength } from '../entity/entity.ts';
import { CellIndex } from '../math/cell-index.ts';
import { distance, type Quat, subtract, type Vec3 } from '../math/vector.ts';
import type { Replica } from '../replication/replica.ts';
import { checkId } from '../schema/entity-id.ts';
import type { KindModel } from '../schema/model.ts';
import type { Place } from '../topology/place.ts';
import { everywhereMetres } from '../topology/placement-view.ts';
import type { Locator } from './locator.ts';
import { nearestFirst, type Ranked, roundingMetres } from './nearest-first.ts';
import type { Uses } from './parts.ts';

type Deps = Uses<'entities' | 'publisher' | 'neighbourhood' | 'waits' | 'router'> & { readonly locator: Locator };

/** Another entity, local or ghost, as game code sees it. */
export interface Other {
  readonly id: string;
  readonly kind: string;
  readonly position: Vec3;
  readonly velocity: Vec3;
  readonly rotation: Quat;
  readonly state: Fields;
}

export const otherOf = (replica: Replica, tick: number, tickRate: number): Other =>
  freeze({
    id: replica.id,
    kind: replica.kind.name,
    position: replica.positionAt(tick),
    velocity: replica.track.velocity(tickRate),
    rotation: replica.track.rotation,
    state: replica.state,
  });

/** What the entities of a container can see: each other, and the ghosts of those in any other container. */
export class ProximityQuery {
  /** Entities that have gone over a seam, until their ghosts can be expected. */
  readonly leaving = new Map<string, Entity>();
  readonly #grid = new CellIndex(8);
  /** The grid numbers entities by slot, and ghosts after them. */
  #ghosts: Replica[] = [];
  /** The containers whose ghosts are in the grid. */
  readonly #included = new Set<Place>();
  #packets = 0;
  #firstGhost = 0;
  /** Slots below this are in the grid already. */
  #gridded = 0;
  #stale = true;

  constructor(private readonly deps: Deps) {}

  /** The grid is built on the first look after anything has moved, so a game that never looks never pays. */
  invalidate(): void {
    this.#stale = true;
  }

  /** Forgets the leaving entities whose slots the stream has freed. */
  tidy(): void {
    if (this.leaving.size === 0) return;
    for (const [id, entity] of this.leaving)
      if (this.deps.entities.slots[entity.slot] !== entity) this.#stale = this.leaving.delete(id);
  }

  /** For an entity that has just been added. */
  include(entity: Entity): void {
    if (this.#stale || entity.slot < this.#gridded || entity.slot >= this.#firstGhost) this.#stale = true;
    else this.#addLocal(entity);
  }

  /** As the neighbourhood's, but it also waits for entities that were between two streams when those were fetched. */
  lookAlong(scopeKey: string, from: Vec3, to: Vec3, radius: number): Place[] {
    const { neighbourhood, placement, replicas, publisher, place, clock, waits } = this.deps;
    this.tidy();
    const places = neighbourhood.lookAlong(scopeKey, from, to, radius);
    if (places.length === 0) return places;
    const isEarly = ({ key }: Place): boolean => {
      const stream = replicas.streams.get(key);
      return stream?.synced ? clock.tick < stream.wholeAtTick : key === place.key && publisher.isSending(clock.tick);
    };
    if (!isEarly(place) && !places.some(isEarly)) return places;
    const needed = placement.reaching(scopeKey, from, to, radius);
    const early = needed.some(({ key }) => key !== place.key) ? needed.find(isEarly) : undefined;
    if (early) waits.miss(`the container ${quote(early.id)}`);
    return places;
  }

  /** Nearest first. */
  near(looker: Entity, kind: KindModel, radius: number): Other[] {
    const deps = this.deps;
    const local = looker.position;
    const eye = deps.positionOf(looker);
    const places = this.lookAlong(deps.place.scopeKey, eye, eye, Math.min(radius, everywhereMetres));
    // A command can run between ticks, when packets may have come since the grid was built.
    if (this.#stale || (places.length > 0 && !deps.clock.isBeforeMove && this.#packets !== deps.replicas.packets))
      this.#build();
    for (const place of places) {
      if (this.#included.size < this.#included.add(place).size)
        this.#addGhosts(deps.replicas.streams.get(place.key)?.bySlot ?? []);
    }
    const count = this.#grid.query(local[0], local[2], radius + roundingMetres);
    const seen: (Ranked & { readonly other: Other })[] = [];
    for (let index = 0; index < count; index++) {
      const point = this.#grid.found[index];
      const entity = point < this.#firstGhost ? deps.entities.slots[point] : undefined;
      const ghost = point < this.#firstGhost ? undefined : this.#ghosts[point - this.#firstGhost];
      if (entity === looker || (entity ?? ghost)?.kind !== kind) continue;
      if (entity ? !this.#isVisible(entity) : !this.isElsewhere(ghost!)) continue;
      const away = distance(eye, entity ? deps.positionOf(entity) : ghost!.positionAt(deps.clock.posedTick));
      if (away > radius + roundingMetres) continue;
      const other = entity ? this.localOther(entity) : this.#ghostOther(ghost!);
      seen.push({ id: other.id, position: other.position, distance: away, other });
    }
    return seen.sort(nearestFirst).map(({ other }) => other);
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
    if (holder && holder.layer !== place.layer) return true;
    // If the holder's stream is current and lacks it, it has moved on.
    if (holder && neighbourhood.isCurrent(holder.key)) locator.forget(id);
    else if (holder) neighbourhood.require([holder]);
    return false;
  }

  #build(): void {
    const { slots } = this.deps.entities;
    this.tidy();
    this.#ghosts = [];
    this.#included.clear();
    this.#packets = this.deps.replicas.packets;
    this.#gridded = slots.length;
    // The room left over lets a tick that both spawns and looks do so without building again.
    this.#firstGhost = slots.length + 64;
    this.#grid.reset();
    for (const entity of slots) if (entity) this.#addLocal(entity);
    this.#addGhosts(this.deps.replicas.inTransit);
    this.#stale = false;
  }

  #addGhosts(replicas: Iterable<Replica | undefined>): void {
    const { place, clock } = this.deps;
    for (const replica of replicas) {
      if (!replica || replica.place.layer !== place.layer || !this.isElsewhere(replica)) continue;
      const [x, , z] = subtract(replica.positionAt(clock.posedTick), place.center);
      this.#grid.add(this.#firstGhost + this.#ghosts.push(replica) - 1, x, z);
    }
  }

  #addLocal({ slot }: Entity): void {
    const { poses } = this.deps.entities;
    this.#grid.add(slot, poses[slot * poseLength], poses[slot * poseLength + 2]);
    this.#gridded = Math.max(this.#gridded, slot + 1);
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
    const { id, kind, velocity, rotation, state } = entity;
    return freeze({ id, kind: kind.name, position: this.deps.positionOf(entity), velocity, rotation, state });
  }

  #ghostOther(replica: Replica): Other {
    return otherOf(replica, this.deps.clock.posedTick, this.deps.world.tickRate);
  }
}
