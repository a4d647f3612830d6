import { type Fields, freeze } from '../base/value.ts';
import { type Entity, poseLength } from '../entity/entity.ts';
import { holds } from '../math/box.ts';
import { CellIndex } from '../math/cell-index.ts';
import { distance, type Quat, subtract, type Vec3 } from '../math/vector.ts';
import type { Replica } from '../replication/replica.ts';
import type { KindModel } from '../schema/model.ts';
import type { Uses } from './parts.ts';

type Deps = Uses<'entities' | 'neighbourhood'>;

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

/** What the entities of a container can see: each other, and the ghosts of neighbours' entities near its border. */
export class ProximityQuery {
  /** Entities that have gone over a seam, until their ghosts can be expected. */
  readonly leaving = new Map<string, Entity>();
  readonly #grid = new CellIndex(8);
  /** The grid numbers entities by slot, and ghosts after them. */
  #ghosts: Replica[] = [];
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
      if (this.deps.entities.slots[entity.slot] !== entity) this.leaving.delete(id);
  }

  /** For an entity that has just been added. */
  include(entity: Entity): void {
    if (this.#stale || entity.slot < this.#gridded || entity.slot >= this.#firstGhost) this.#stale = true;
    else this.#addLocal(entity);
  }

  /** Nearest first. */
  near(looker: Entity, kind: KindModel, radius: number): Other[] {
    const deps = this.deps;
    if (this.#stale) this.#build();
    const local = looker.position;
    const eye = deps.positionOf(looker);
    const count = this.#grid.query(local[0], local[2], radius);
    const seen: { other: Other; away: number }[] = [];
    for (let index = 0; index < count; index++) {
      const point = this.#grid.found[index];
      const entity = point < this.#firstGhost ? deps.entities.slots[point] : undefined;
      const ghost = point < this.#firstGhost ? undefined : this.#ghosts[point - this.#firstGhost];
      if (entity === looker || (entity ?? ghost)?.kind !== kind || (entity && !this.#isVisible(entity))) continue;
      const away = distance(eye, entity ? deps.positionOf(entity) : ghost!.positionAt(deps.clock.posedTick));
      if (away <= radius) seen.push({ other: entity ? this.localOther(entity) : this.#ghostOther(ghost!), away });
    }
    return seen.sort((a, b) => a.away - b.away).map(({ other }) => other);
  }

  see(id: string): Other | undefined {
    const deps = this.deps;
    deps.neighbourhood.look();
    this.tidy();
    const entity = deps.entities.byId.get(id) ?? this.leaving.get(id);
    if (entity) return this.#isVisible(entity) ? this.localOther(entity) : undefined;
    const replica = deps.replicas.find(id);
    return replica && this.isGhost(replica) ? this.#ghostOther(replica) : undefined;
  }

  #build(): void {
    const deps = this.deps;
    const { slots } = deps.entities;
    deps.neighbourhood.look();
    this.tidy();
    this.#ghosts = deps.neighbourhood.neighbours.flatMap(({ key }) => {
      const bySlot = deps.replicas.streams.get(key)?.bySlot ?? [];
      return bySlot.filter((replica): replica is Replica => replica !== undefined && this.isGhost(replica));
    });
    this.#gridded = slots.length;
    // The room left over lets a tick that both spawns and looks do so without building again.
    this.#firstGhost = slots.length + 64;
    this.#grid.reset();
    for (const entity of slots) if (entity) this.#addLocal(entity);
    this.#ghosts.forEach((ghost, index) => {
      const [x, , z] = subtract(ghost.positionAt(deps.clock.posedTick), deps.place.center);
      this.#grid.add(this.#firstGhost + index, x, z);
    });
    this.#stale = false;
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

  isGhost(replica: Replica): boolean {
    const { place, world, entities } = this.deps;
    const { posedTick } = this.deps.clock;
    if (replica.slot < 0 || replica.gone || replica.place.layer !== place.layer) return false;
    if (replica.place.key === place.key || entities.byId.has(replica.id) || this.leaving.has(replica.id)) return false;
    return place.shape === 'outside' || holds(place, replica.positionAt(posedTick), world.ghostMargin);
  }

  localOther(entity: Entity): Other {
    const { id, kind, velocity, rotation, state } = entity;
    return freeze({ id, kind: kind.name, position: this.deps.positionOf(entity), velocity, rotation, state });
  }

  #ghostOther(replica: Replica): Other {
    return otherOf(replica, this.deps.clock.posedTick, this.deps.world.tickRate);
  }
}
