import { type ActorKey, coordinatorKey } from '../base/actor-key.ts';
import type { Entity } from '../entity/entity.ts';
import { distanceToBox } from '../math/box.ts';
import { add, type Vec3 } from '../math/vector.ts';
import type { Place } from '../topology/place.ts';
import { everywhereMetres, strayMetres } from '../topology/placement-view.ts';
import type { Uses } from './parts.ts';
import type { System } from './system.ts';

/** An entity is reported a little before it is out of every query's reach, since the report takes some ticks. */
const reportedMetres = strayMetres - 1.5;
/** One that is moving is reported for where it can be by this time. */
const leadSeconds = 0.25;
const repeatMs = 1000;
/** So that an entity which keeps leaving and coming back does not keep the coordinator writing. */
const shrinkMs = 10_000;

const beyond = (place: Place, point: Vec3): number =>
  place.shape === 'box' ? distanceToBox(place.bounds, point) : place.shape === 'outside' ? everywhereMetres : 0;

/** Up to a power of two, with room to go on. */
const rounded = (metres: number): number => Math.min(everywhereMetres, 2 ** Math.ceil(Math.log2(1.25 * metres)));

/**
 * Tells the mesh how far outside its box this container has entities, as it may if they are pinned, ride in a large
 * carrier or touch a body here. A query that reaches so far then knows to ask this container, even while it is unloaded.
 */
export class Overhang implements System {
  readonly #strays = new Set<Entity>();
  #neededAt = -Infinity;
  /** What was known at the last step. Another container may have raised it since, for entities that it is sending. */
  #wasKnown: number;
  /** The latest report for each container. */
  readonly #told = new Map<ActorKey, { readonly metres: number; readonly at: number }>();

  constructor(private readonly deps: Uses<'channel'>) {
    this.#wasKnown = this.#known;
  }

  get hasChores(): boolean {
    return this.#strays.size > 0 ? this.#needed() > this.#known : this.#known > 0;
  }

  /** Call it for each entity that ends a step outside the box, or comes to rest. */
  notice(entity: Entity): void {
    if (this.#distanceOf(entity) > reportedMetres) this.#strays.add(entity);
  }

  /**
   * Whether queries would find entities at these positions in another container, which are local to it. If not, that is
   * seen to, and they must stay here until then, or they would be out of sight until that container had reported them.
   */
  makeRoom(to: Place, positions: readonly Vec3[]): boolean {
    const most = Math.max(...positions.map((position) => beyond(to, add(to.center, position))));
    if (most <= (this.deps.placement.overhangs.get(to.key) ?? strayMetres)) return true;
    this.#report(to.key, rounded(most));
    return false;
  }

  endStep(): void {
    const known = this.#known;
    if (this.#strays.size + known + this.#wasKnown === 0) return;
    const { clock, place } = this.deps;
    const metres = this.#needed();
    if (metres > 0 || known > this.#wasKnown) this.#neededAt = clock.now;
    this.#wasKnown = known;
    const isWrong = metres > 0 ? metres > known : known > 0 && clock.now - this.#neededAt > shrinkMs;
    if (isWrong) this.#report(place.key, metres);
  }

  #report(container: ActorKey, metres: number): void {
    const { clock, channel } = this.deps;
    for (const [key, { at }] of this.#told) if (clock.now - at >= repeatMs) this.#told.delete(key);
    const told = this.#told.get(container)?.metres;
    if (told === metres || (metres > 0 && metres < (told ?? 0))) return;
    this.#told.set(container, { metres, at: clock.now });
    channel.write(coordinatorKey, { type: 'overhang', container, metres });
  }

  get #known(): number {
    return this.deps.placement.overhangs.get(this.deps.place.key) ?? 0;
  }

  #needed(): number {
    let most = 0;
    for (const entity of this.#strays) {
      const metres = entity.status === 'present' ? this.#distanceOf(entity) : 0;
      if (metres === everywhereMetres) return metres;
      if (metres > reportedMetres) most = Math.max(most, metres);
      else this.#strays.delete(entity);
    }
    return most && rounded(most);
  }

  #distanceOf(entity: Entity): number {
    const { place, positionOf } = this.deps;
    const metres = beyond(place, positionOf(entity));
    return metres && Math.min(everywhereMetres, metres + Math.hypot(...entity.velocity) * leadSeconds);
  }
}
