import { type Entity, poseLength } from '../entity/entity.ts';
import type { Sighting } from '../replication/sighting.ts';
import { holds } from '../space/box.ts';
import { PointGrid } from '../space/point-grid.ts';
import { distance, type Quat, subtract, type Vec3 } from '../space/vector.ts';
import { type Fields, freeze } from '../state/value.ts';
import type { KindModel } from '../world/model.ts';
import type { Simulation } from './simulation.ts';

/** Another entity, local or ghost, as game code sees it. */
export interface Other {
  readonly id: string;
  readonly kind: string;
  readonly position: Vec3;
  readonly velocity: Vec3;
  readonly rotation: Quat;
  readonly state: Fields;
}

export const otherOf = (sighting: Sighting, tick: number, tickRate: number): Other =>
  freeze({
    id: sighting.id,
    kind: sighting.kind.name,
    position: sighting.positionAt(tick),
    velocity: sighting.track.velocity(tickRate),
    rotation: sighting.track.rotation,
    state: sighting.state,
  });

/** What the entities of a container can see: each other, and the ghosts of neighbours' entities near its border. */
export class Sight {
  readonly #sim: Simulation;
  readonly #grid = new PointGrid(8);
  /** The grid numbers entities by slot, and ghosts after them. */
  #ghosts: Sighting[] = [];
  #firstGhost = 0;
  /** Slots below this are in the grid already. */
  #gridded = 0;
  #stale = true;

  constructor(sim: Simulation) {
    this.#sim = sim;
  }

  /** The grid is built on the first look after anything has moved, so a game that never looks never pays. */
  invalidate(): void {
    this.#stale = true;
  }

  /** For an entity that has just been added. */
  include(entity: Entity): void {
    if (this.#stale || entity.slot < this.#gridded || entity.slot >= this.#firstGhost) this.#stale = true;
    else this.#addLocal(entity);
  }

  /** Nearest first. */
  near(looker: Entity, kind: KindModel, radius: number): Other[] {
    const sim = this.#sim;
    if (this.#stale) this.#build();
    const local = looker.position;
    const eye = sim.positionOf(looker);
    const count = this.#grid.query(0, local[0], local[2], Math.min(radius, 1e10));
    const seen: { other: Other; away: number }[] = [];
    for (let index = 0; index < count; index++) {
      const point = this.#grid.found[index];
      const entity = point < this.#firstGhost ? sim.entities.slots[point] : undefined;
      const ghost = point < this.#firstGhost ? undefined : this.#ghosts[point - this.#firstGhost];
      if (entity === looker || (entity ?? ghost)?.kind !== kind || (entity && !this.#isVisible(entity))) continue;
      const away = distance(eye, entity ? sim.positionOf(entity) : ghost!.positionAt(sim.posedTick));
      if (away <= radius) seen.push({ other: entity ? this.localOther(entity) : this.#ghostOther(ghost!), away });
    }
    return seen.sort((a, b) => a.away - b.away).map(({ other }) => other);
  }

  see(id: string): Other | undefined {
    const sim = this.#sim;
    sim.neighbourhood.look();
    sim.handovers.tidy();
    const entity = sim.entities.byId.get(id) ?? sim.handovers.leaving.get(id);
    if (entity) return this.#isVisible(entity) ? this.localOther(entity) : undefined;
    const sighting = sim.ports.scene.find(id);
    return sighting && this.isGhost(sighting) ? this.#ghostOther(sighting) : undefined;
  }

  #build(): void {
    const sim = this.#sim;
    const { slots } = sim.entities;
    sim.neighbourhood.look();
    sim.handovers.tidy();
    this.#ghosts = sim.neighbourhood.neighbours.flatMap(({ key }) => {
      const sightings = sim.ports.scene.mirrors.get(key)?.sightings ?? [];
      return sightings.filter((sighting): sighting is Sighting => sighting !== undefined && this.isGhost(sighting));
    });
    this.#gridded = slots.length;
    // The room left over lets a tick that both spawns and looks do so without building again.
    this.#firstGhost = slots.length + 64;
    this.#grid.reset(this.#firstGhost + this.#ghosts.length);
    for (const entity of slots) if (entity) this.#addLocal(entity);
    this.#ghosts.forEach((ghost, index) => {
      const [x, , z] = subtract(ghost.positionAt(sim.posedTick), sim.place.center);
      this.#grid.add(this.#firstGhost + index, 0, x, z);
    });
    this.#stale = false;
  }

  #addLocal({ slot }: Entity): void {
    const { poses } = this.#sim.entities;
    this.#grid.add(slot, 0, poses[slot * poseLength], poses[slot * poseLength + 2]);
    this.#gridded = Math.max(this.#gridded, slot + 1);
  }

  /** One that has just gone over a seam stands in for its own ghost, which is a tick away. */
  #isVisible(entity: Entity): boolean {
    const { entities, handovers } = this.#sim;
    return (
      entity.status === 'present' || (handovers.leaving.get(entity.id) === entity && !entities.byId.has(entity.id))
    );
  }

  isGhost(sighting: Sighting): boolean {
    const { place, world, entities, handovers, posedTick } = this.#sim;
    if (sighting.slot < 0 || sighting.gone || sighting.place.layer !== place.layer) return false;
    if (sighting.place.key === place.key || entities.byId.has(sighting.id) || handovers.leaving.has(sighting.id))
      return false;
    return place.shape === 'outside' || holds(place, sighting.positionAt(posedTick), world.ghostMargin);
  }

  localOther(entity: Entity): Other {
    const { id, kind, velocity, rotation, state } = entity;
    return freeze({ id, kind: kind.name, position: this.#sim.positionOf(entity), velocity, rotation, state });
  }

  #ghostOther(sighting: Sighting): Other {
    return otherOf(sighting, this.#sim.posedTick, this.#sim.world.tickRate);
  }
}
