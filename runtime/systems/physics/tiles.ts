import type { Entity } from '../../entity/entity.ts';
import { CellIndex } from '../../math/cell-index.ts';
import { distance, identity, lengthOf, type Vec3, vectorOf } from '../../math/vector.ts';
import { reachOf, wholeMetres } from '../../schema/physics-spec.ts';
import type { Opening } from '../../topology/face-sweep.ts';
import { gapTo } from './solid.ts';
import { marginMetres, type Presence, Tile, tileMetres, type TileSetting } from './tile.ts';

/** A body keeps its tile this far past the border, so that one on the line does not flap. */
const slackMetres = 16;
/** Bodies this near to each other are put in one world, before they can touch. */
const contactMetres = 1;
const cornerMetres = (Math.sqrt(3) * tileMetres) / 2;

interface Member {
  readonly entity: Entity;
  readonly tile: Tile;
  readonly position: Vec3;
  readonly size: number;
  /** Its size, and as far as it may go before it is looked at again. */
  readonly reach: number;
}

function mayTouch(a: Member, b: Member): boolean {
  if (distance(a.position, b.position) > a.reach + b.reach) return false;
  const [small, large] = a.size < b.size ? [a, b] : [b, a];
  const { solid, type } = large.entity.kind.body!;
  const pose = { origin: large.position, rotation: type === 'character' ? identity : large.entity.rotation };
  return gapTo(solid, pose, small.position) <= small.reach + large.reach - large.size;
}

/**
 * Rapier's numbers are f32, so a container has a world for each cube of 512 m that holds a body. Bodies that can touch
 * are always in the same one, so that a tile's border, unlike a seam, changes nothing.
 */
export class Tiles {
  readonly all = new Map<string, Tile>();
  readonly #homeRadius: number;
  readonly #grid = new CellIndex(8);
  #apertures: readonly Opening[];

  /** `radius` is the container's. */
  constructor(
    private readonly setting: TileSetting,
    radius: number,
    apertures: readonly Opening[],
  ) {
    this.#homeRadius = Math.min(radius, cornerMetres);
    this.#apertures = apertures;
  }

  get isBusy(): boolean {
    for (const tile of this.all.values()) if (tile.isBusy) return true;
    return false;
  }

  /** The tile whose cube holds the entity. */
  homeOf(entity: Entity): Tile {
    const { position } = entity;
    const origin = vectorOf((axis) => Math.round(position[axis] / tileMetres) * tileMetres + 0);
    let tile = this.all.get(origin.join());
    if (!tile) {
      const radius = lengthOf(origin) === 0 ? this.#homeRadius : cornerMetres;
      this.all.set(origin.join(), (tile = new Tile(this.setting, origin, radius + marginMetres)));
      // No body is in the world yet, so this step only makes the apertures known to queries.
      tile.terrain.setApertures(this.#apertures);
      tile.terrain.step();
    }
    tile.cover(position, this.rangeOf(entity));
    return tile;
  }

  /** How far around it the entity needs geometry for its next step. */
  rangeOf(entity: Entity): number {
    return Math.min(wholeMetres, this.#reachOf(entity));
  }

  /** Loads the geometry that the body could meet in its next step. Even one that sleeps may be knocked in that step. */
  ground(entity: Entity, { tile, body }: Presence): void {
    const { type } = entity.kind.body!;
    if (type === 'dynamic' || type === 'character') tile.ground(body, entity.position, this.rangeOf(entity));
  }

  /** Whether the entity has gone so far that `regroup` must be called, even with one tile. */
  hasStrayed(entity: Entity, tile: Tile): boolean {
    const { position } = entity;
    return tile.overhang(position) > slackMetres || !tile.covers(position, this.rangeOf(entity) + slackMetres);
  }

  setApertures(apertures: readonly Opening[]): void {
    this.#apertures = apertures;
    for (const tile of this.all.values()) {
      tile.terrain.setApertures(apertures);
      tile.isDisturbed = true;
    }
  }

  /** Calls `move` for each body that should be in another tile. Of two in different tiles that touch, one is at a border. */
  regroup(own: ReadonlyMap<Entity, Presence>, move: (entity: Entity, to: Tile) => void): void {
    const members: Member[] = [];
    const seeds: Member[] = [];
    let longest = 0;
    for (const [entity, { tile }] of own) {
      const { position } = entity;
      const member = { entity, tile, position, size: reachOf(entity.kind.body!.solid), reach: this.#reachOf(entity) };
      members.push(member);
      longest = Math.max(longest, member.reach);
      if (tile.overhang(position) + member.reach > 0 || this.hasStrayed(entity, tile)) seeds.push(member);
    }
    if (seeds.length === 0) return;
    const grid = this.#grid;
    grid.reset();
    members.forEach(({ position }, index) => grid.add(index, position[0], position[2]));
    const grouped = new Set<Member>();
    for (const seed of seeds) {
      if (grouped.has(seed)) continue;
      grouped.add(seed);
      const group = [seed];
      for (const member of group) {
        const count = grid.query(member.position[0], member.position[2], member.reach + longest);
        for (let index = 0; index < count; index++) {
          const other = members[grid.found[index]];
          if (grouped.has(other) || !mayTouch(member, other)) continue;
          grouped.add(other);
          group.push(other);
        }
      }
      const tile = this.#tileFor(group);
      for (const member of group) {
        tile.cover(member.position, this.rangeOf(member.entity) + slackMetres);
        if (member.tile !== tile) move(member.entity, tile);
      }
    }
  }

  /** Frees the tiles that hold no body, but for a last one, which the next body is likely to need. And unused geometry. */
  prune(nowMs: number, onFree: (tile: Tile) => void): void {
    for (const [key, tile] of this.all) {
      if (tile.terrain.prune(nowMs)) tile.isDisturbed = true;
      if (tile.own.size > 0 || this.all.size === 1) continue;
      onFree(tile);
      tile.terrain.free();
      this.all.delete(key);
    }
  }

  free(): void {
    for (const { terrain } of this.all.values()) terrain.free();
    this.all.clear();
  }

  /** The one that most of them are rightly in already, so that a stack stays put when somebody walks up to it. */
  #tileFor(group: readonly Member[]): Tile {
    const votes = new Map<Tile, number>();
    for (const { tile, position } of group)
      if (tile.overhang(position) <= slackMetres) votes.set(tile, (votes.get(tile) ?? 0) + 1);
    return [...votes].sort((a, b) => b[1] - a[1])[0]?.[0] ?? this.homeOf(group[0].entity);
  }

  #reachOf(entity: Entity): number {
    const speed = Math.max(lengthOf(entity.velocity), entity.drive ? lengthOf(entity.drive) : 0);
    return reachOf(entity.kind.body!.solid) + contactMetres + (2 * speed) / this.setting.tickRate;
  }
}
