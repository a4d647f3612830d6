import { Habit } from '../../entity/entity-table.ts';
import type { Entity } from '../../entity/entity.ts';
import type { StaticBody, StaticSource } from '../../entity/static-index.ts';
import { cubeAround, holds } from '../../math/box.ts';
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

const rangeOf = ({ kind }: Entity): number => reachOf(kind.body!.solid) + restMetres;

/** A character meets static bodies without Rapier, and a trigger not at all. */
const needsColliders = ({ kind }: Entity): boolean => kind.body!.type === 'dynamic' || kind.body!.type === 'kinematic';

/** Keeps the static bodies around a container's moving ones in their tiles, and wakes those that a change affects. */
export class TileStatics {
  readonly #regions = new WeakMap<Tile, StaticRegions>();
  /** For a character that sleeps, its position and the stamp of its surroundings. One that has none yet is woken by any change. */
  readonly #stamps = new WeakMap<Entity, string>();
  #version: number;
  #prunedAt = 0;

  constructor(
    private readonly deps: Deps,
    private readonly source: StaticSource,
    private readonly tiles: Tiles,
    private readonly own: ReadonlyMap<Entity, Presence>,
  ) {
    this.#version = source.version;
  }

  get isStale(): boolean {
    return this.#version !== this.source.version;
  }

  /** Call it before anything moves. */
  refresh(): void {
    const { entities, clock, positionOf } = this.deps;
    if (this.isStale) this.#follow();
    if (clock.now - this.#prunedAt > pruneMs) {
      this.#prunedAt = clock.now;
      for (const tile of this.tiles.all.values())
        if (tile.isBusy)
          this.#regions.get(tile)?.keepAround([...tile.own.keys()].filter(needsColliders).map(positionOf));
    }
    for (let index = 0; index < entities.awakeCount; index++)
      if (entities.habits[entities.awake[index]] & Habit.body) this.cover(entities.slots[entities.awake[index]]!);
  }

  /** Also for a body that has come to another tile since `refresh`. */
  cover(entity: Entity): void {
    if (!needsColliders(entity)) return;
    const { place, positionOf } = this.deps;
    const { tile } = this.own.get(entity)!;
    if (!this.#regions.has(tile))
      this.#regions.set(
        tile,
        new StaticRegions(tile.terrain.world, add(place.center, tile.origin), this.source, tile.ids),
      );
    if (this.#regions.get(tile)!.cover(positionOf(entity), this.tiles.rangeOf(entity))) tile.isDisturbed = true;
  }

  #follow(): void {
    const { entities, positionOf } = this.deps;
    this.#version = this.source.version;
    for (const tile of this.tiles.all.values()) {
      const changed = this.#regions.get(tile)?.refresh() ?? [];
      if (changed.length > 0) this.#wakeAround(changed, tile);
    }
    for (const entity of this.own.keys()) {
      if (entity.kind.body!.type !== 'character' || entity.awakeIndex >= 0) continue;
      const position = positionOf(entity);
      const stamp = [...position, this.source.stampOf(cubeAround(position, rangeOf(entity)))].join();
      if (stamp !== this.#stamps.get(entity)) entities.wake(entity);
      this.#stamps.set(entity, stamp);
    }
  }

  #wakeAround(changed: readonly StaticBody[], tile: Tile): void {
    tile.isDisturbed = true;
    for (const [entity, { body }] of tile.own) {
      if (entity.kind.body!.type !== 'dynamic') continue;
      const [position, range] = [this.deps.positionOf(entity), rangeOf(entity)];
      if (changed.some(({ bounds }) => holds(bounds, position, range))) body.wakeUp();
    }
  }
}
