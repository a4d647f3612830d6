import { coordinatorKey } from '../base/actor-key.ts';
import type { Entity } from '../entity/entity.ts';
import { distanceToBox } from '../math/box.ts';
import { everywhereMetres, strayMetres } from '../topology/placement-view.ts';
import type { Uses } from './parts.ts';
import type { System } from './system.ts';

/** An entity is reported a little before it is out of every query's reach, since the report takes some ticks. */
const reportedMetres = strayMetres - 1.5;
const repeatMs = 1000;
/** So that an entity which keeps leaving and coming back does not keep the coordinator writing. */
const shrinkMs = 10_000;

/**
 * Tells the mesh how far outside its box this container has entities, as it may if they are pinned, ride in a large
 * carrier or touch a body here. A query that reaches so far then knows to ask this container, even while it is unloaded.
 */
export class Overhang implements System {
  readonly #strays = new Set<Entity>();
  #neededAt = -Infinity;
  #told = { metres: 0, at: -Infinity };

  constructor(private readonly deps: Uses<'channel'>) {}

  get hasChores(): boolean {
    return this.#strays.size > 0 ? this.#needed() > this.#known : this.#known > 0;
  }

  /** Call it for each entity that ends a step outside the box, or comes to rest. */
  notice(entity: Entity): void {
    if (this.#distanceOf(entity) > reportedMetres) this.#strays.add(entity);
  }

  endStep(): void {
    if (this.#strays.size === 0 && this.#known === 0) return;
    const { clock, channel, place } = this.deps;
    const metres = this.#needed();
    if (metres > 0) this.#neededAt = clock.now;
    const isWrong = metres > 0 ? metres > this.#known : this.#known > 0 && clock.now - this.#neededAt > shrinkMs;
    if (!isWrong || (metres === this.#told.metres && clock.now - this.#told.at < repeatMs)) return;
    this.#told = { metres, at: clock.now };
    channel.write(coordinatorKey, { type: 'overhang', container: place.key, metres });
  }

  get #known(): number {
    return this.deps.placement.overhangs.get(this.deps.place.key) ?? 0;
  }

  /** Rounded up to a power of two, with room to go on. */
  #needed(): number {
    let most = 0;
    for (const entity of this.#strays) {
      const metres = entity.status === 'present' ? this.#distanceOf(entity) : 0;
      if (metres === everywhereMetres) return metres;
      if (metres > reportedMetres) most = Math.max(most, metres);
      else this.#strays.delete(entity);
    }
    return most && 2 ** Math.ceil(Math.log2(1.25 * most));
  }

  #distanceOf(entity: Entity): number {
    const { place, positionOf } = this.deps;
    return place.shape === 'box'
      ? distanceToBox(place, positionOf(entity))
      : place.shape === 'outside'
        ? everywhereMetres
        : 0;
  }
}
