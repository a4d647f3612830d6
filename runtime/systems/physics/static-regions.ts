import { isSameBody, type StaticBody, type StaticSource } from '../../entity/static-index.ts';
import { type Box, cubeAround } from '../../math/box.ts';
import { subtract, type Vec3, vectorOf } from '../../math/vector.ts';
import { colliderOf, Group, groups, type Rapier, toRotation } from './rapier.ts';

const regionMetres = 16;
/** A region takes in at least this much around its cube, so that a body which is struck finds what is near. */
const minMarginMetres = 8;

interface Region {
  readonly box: Box;
  readonly margin: number;
  stamp: number;
  ids: readonly string[];
}

interface Placed {
  readonly body: StaticBody;
  readonly collider: Rapier.Collider;
}

const keyOf = (position: Vec3): string =>
  `${Math.round(position[0] / regionMetres)} ${Math.round(position[1] / regionMetres)} ${Math.round(position[2] / regionMetres)}`;

/**
 * Gives one Rapier world fixed colliders for the static bodies around the places where it has something that moves.
 * Positions are in the scope's frame.
 */
export class StaticRegions {
  readonly #regions = new Map<string, Region>();
  readonly #placed = new Map<string, Placed>();
  #version: number;

  /** `ids` is given the entity behind each collider. */
  constructor(
    private readonly world: Rapier.World,
    private readonly origin: Vec3,
    private readonly source: StaticSource,
    private readonly ids: Map<number, string>,
  ) {
    this.#version = source.version;
  }

  /** Loads what is within `range` of the point. Returns whether a collider was made. */
  cover(position: Vec3, range: number): boolean {
    const key = keyOf(position);
    if ((this.#regions.get(key)?.margin ?? -1) >= range) return false;
    const margin = Math.max(minMarginMetres, 2 ** Math.ceil(Math.log2(range)));
    const center = vectorOf((axis) => Math.round(position[axis] / regionMetres) * regionMetres);
    const region = { box: cubeAround(center, regionMetres / 2 + margin), margin, stamp: 0, ids: [] };
    this.#regions.set(key, region);
    return this.#load(region).length > 0;
  }

  /** Follows the source. Returns the bodies that have come or gone; one that has changed is there as it was and as it is. */
  refresh(): StaticBody[] {
    if (this.#version === this.source.version) return [];
    this.#version = this.source.version;
    const stale = [...this.#regions.values()].filter(({ box, stamp }) => stamp !== this.source.stampOf(box));
    if (stale.length === 0) return [];
    return [...stale.flatMap((region) => this.#load(region)), ...this.#sweep()];
  }

  /** Forgets the regions that hold none of these points. */
  keepAround(positions: Iterable<Vec3>): void {
    const kept = new Set(Array.from(positions, keyOf));
    const count = this.#regions.size;
    for (const key of this.#regions.keys()) if (!kept.has(key)) this.#regions.delete(key);
    if (this.#regions.size < count) this.#sweep();
  }

  #load(region: Region): StaticBody[] {
    const bodies = this.source.within(region.box);
    const changed: StaticBody[] = [];
    region.stamp = this.source.stampOf(region.box);
    region.ids = bodies.map(({ id }) => id);
    for (const body of bodies) {
      const known = this.#placed.get(body.id);
      if (known && isSameBody(known.body, body)) continue;
      if (known) changed.push(this.#remove(known));
      changed.push(this.#add(body));
    }
    return changed;
  }

  #sweep(): StaticBody[] {
    const wanted = new Set([...this.#regions.values()].flatMap(({ ids }) => ids));
    return [...this.#placed.values()].filter(({ body }) => !wanted.has(body.id)).map((each) => this.#remove(each));
  }

  #add(body: StaticBody): StaticBody {
    const { id, model, position, rotation } = body;
    const collider = this.world.createCollider(
      colliderOf(model.solid)
        .setTranslation(...subtract(position, this.origin))
        .setRotation(toRotation(rotation))
        .setFriction(model.friction)
        .setRestitution(model.restitution)
        .setCollisionGroups(groups(Group.block, Group.pushable | Group.solid)),
    );
    this.#placed.set(id, { body, collider });
    this.ids.set(collider.handle, id);
    return body;
  }

  #remove({ body, collider }: Placed): StaticBody {
    this.#placed.delete(body.id);
    this.ids.delete(collider.handle);
    this.world.removeCollider(collider, true);
    return body;
  }
}
