import { Habit } from '../../entity/entity-table.ts';
import type { Entity } from '../../entity/entity.ts';
import type { StaticBody, StaticSource } from '../../entity/static-index.ts';
import { holds } from '../../math/box.ts';
import { add } from '../../math/vector.ts';
import { reachOf } from '../../schema/physics-spec.ts';
import type { Uses } from '../../simulation/parts.ts';
import { StaticRegions } from './static-regions.ts';
import type { Presence, Tile } from './tile.ts';
import type { Tiles } from './tiles.ts';

type Deps = Uses<'entities'>;

/** More than the gap that a body keeps from what it stands on. */
const restMetres = 0.1;
const pruneMs = 5000;

/** Keeps the static bodies around a container's moving ones in their tiles, and wakes those that a change affects. */
export class TileStatics {
  readonly #regions = new WeakMap<Tile, StaticRegions>();
  #prunedAt = 0;

  constructor(
    private readonly deps: Deps,
    private readonly source: StaticSource,
    private readonly tiles: Tiles,
    private readonly own: ReadonlyMap<Entity, Presence>,
  ) {}

  get isStale(): boolean {
    for (const tile of this.tiles.all.values()) if (this.#regions.get(tile)?.isStale) return true;
    return false;
  }

  /** Call it before anything moves. */
  refresh(): void {
    const { entities, clock, positionOf } = this.deps;
    const changed = new Set<Tile>();
    const isPruneTime = clock.now - this.#prunedAt > pruneMs;
    if (isPruneTime) this.#prunedAt = clock.now;
    for (const tile of this.tiles.all.values()) {
      const regions = this.#regionsOf(tile);
      const bodies = regions.refresh();
      if (bodies.length > 0) this.#wakeAround(bodies, tile);
      if (bodies.length > 0) changed.add(tile);
      if (isPruneTime && tile.isBusy) regions.keepAround([...tile.own.keys()].map(positionOf));
    }
    for (let index = 0; index < entities.awakeCount; index++) {
      if (!(entities.habits[entities.awake[index]] & Habit.body)) continue;
      const entity = entities.slots[entities.awake[index]]!;
      if (this.#cover(entity)) changed.add(this.own.get(entity)!.tile);
    }
    for (const tile of changed) this.#reveal(tile);
  }

  /** For a body that has come to another tile since `refresh`, or is making up ticks. */
  cover(entity: Entity): void {
    if (this.#cover(entity)) this.#reveal(this.own.get(entity)!.tile);
  }

  #cover(entity: Entity): boolean {
    if (entity.kind.body!.type === 'trigger') return false;
    const { tile } = this.own.get(entity)!;
    return this.#regionsOf(tile).cover(this.deps.positionOf(entity), this.tiles.rangeOf(entity));
  }

  /** Only characters query the world before its next step. */
  #reveal(tile: Tile): void {
    tile.isDisturbed = true;
    for (const { kind } of tile.own.keys()) if (kind.body!.type === 'character') return tile.reveal();
  }

  #wakeAround(bodies: readonly StaticBody[], tile: Tile): void {
    const { entities, positionOf } = this.deps;
    for (const [entity, { body }] of tile.own) {
      const { type, solid } = entity.kind.body!;
      const [position, range] = [positionOf(entity), reachOf(solid) + restMetres];
      if (!bodies.some(({ bounds }) => holds(bounds, position, range))) continue;
      if (type === 'dynamic') body.wakeUp();
      if (type === 'character') entities.wake(entity);
    }
  }

  #regionsOf(tile: Tile): StaticRegions {
    let regions = this.#regions.get(tile);
    if (regions) return regions;
    regions = new StaticRegions(tile.terrain.world, add(this.deps.place.center, tile.origin), this.source, tile.ids);
    tile.walker.statics = regions;
    this.#regions.set(tile, regions);
    return regions;
  }
}
