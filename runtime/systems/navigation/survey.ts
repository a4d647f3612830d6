import type { Area } from '../../entity/walk.ts';
import type { Vec3 } from '../../math/vector.ts';
import { later, navcat, type Navcat, type Point, type Work } from './navcat.ts';
import type { Obstacles } from './obstacles.ts';
import { type Space, tallMetres, tileAt, tileMetres } from './space.ts';
import { sides, type Tile, type TileCache } from './tile-cache.ts';

/** A point on the mesh, and its polygon. */
export interface Spot {
  readonly point: Point;
  readonly ref: Navcat.NodeRef;
}

/** A point is taken to the mesh from this far to one side, beyond the walker's radius. */
const snapMetres = 1.5;
/** Counting the way so far for less than the way to go keeps a search narrow, and its path nearly the shortest. */
const costWeight = 0.85;

/** The tiles that one search has looked at, in the versions that it first saw. Points are in the space's frame. */
export class Survey {
  readonly filter: Navcat.QueryFilter;
  readonly #tiles = new Map<number, Tile>();
  /** Navcat's ids of those that have polygons. */
  readonly #ids = new Set<number>();
  #navMesh: Navcat.NavMesh | undefined;

  /** It looks at no tile outside `bounds`, and at none that is new while `mayGrow` says no. */
  constructor(
    private readonly cache: TileCache,
    private readonly obstacles: Obstacles,
    readonly space: Space,
    private readonly bounds: Area,
    private readonly mayGrow: () => boolean,
  ) {
    this.filter = {
      passFilter: (ref, navMesh) => this.#ids.has(navcat.getNodeByRef(navMesh, ref).tileId),
      getCost: (a, b) => costWeight * Math.sqrt((a[0] - b[0]) ** 2 + (a[1] - b[1]) ** 2 + (a[2] - b[2]) ** 2),
    };
  }

  get navMesh(): Navcat.NavMesh {
    return this.#navMesh!;
  }

  /** The rectangle of the tiles that it has looked at. */
  get area(): Area {
    let [west, north, east, south] = [Infinity, Infinity, -Infinity, -Infinity];
    for (const { x, z } of this.#tiles.values())
      [west, north, east, south] = [Math.min(west, x), Math.min(north, z), Math.max(east, x), Math.max(south, z)];
    return [west, north, east, south];
  }

  stampAt(x: number, z: number): number | undefined {
    return this.#tiles.get(this.#indexOf(x, z))?.stamp;
  }

  release(): void {
    for (const tile of this.#tiles.values()) this.cache.release(tile);
    this.#tiles.clear();
  }

  /** Takes in the tiles that a polygon can lead to. */
  *loadBeyond(ref: Navcat.NodeRef): Work<void> {
    const { tileId, polyIndex } = navcat.getNodeByRef(this.navMesh, ref);
    const { tileX, tileY, polys } = this.navMesh.tiles[tileId];
    for (const edge of polys[polyIndex].neis) {
      if (!(edge & navcat.POLY_NEIS_FLAG_EXT_LINK)) continue;
      const [dx, dz] = sides[(edge & navcat.POLY_NEIS_FLAG_EXT_LINK_DIR_MASK) / 2];
      if (this.#lacks(tileX + dx, tileY + dz)) yield* this.#load(tileX + dx, tileY + dz);
    }
  }

  /** Takes in the tiles within `margin` of a line. */
  *loadAlong(from: Vec3, to: Vec3, margin: number): Work<void> {
    const [a, b] = from[0] <= to[0] ? [from, to] : [to, from];
    const zAt = (x: number): number =>
      x <= a[0] ? a[2] : x >= b[0] ? b[2] : a[2] + ((b[2] - a[2]) * (x - a[0])) / (b[0] - a[0]);
    for (let x = tileAt(a[0] - margin); x <= tileAt(b[0] + margin); x++) {
      const [first, last] = [zAt(x * tileMetres - margin), zAt((x + 1) * tileMetres + margin)];
      for (let z = tileAt(Math.min(first, last) - margin); z <= tileAt(Math.max(first, last) + margin); z++)
        if (this.#lacks(x, z)) yield* this.#load(x, z);
    }
  }

  /**
   * The floor that a point means: by preference the one that it is no more than `slack` over, then one beside it, then
   * one further down, and last one above it.
   */
  *locate(point: Vec3, slack: number): Work<Spot | undefined> {
    const [x, y, z] = point;
    const reach = snapMetres + this.space.agent.radius;
    yield* this.loadAlong(point, point, reach);
    const closest = navcat.createGetClosestPointOnPolyResult();
    const [low, high] = [-tallMetres / 2, tallMetres / 2];
    const box: Navcat.NavMeshTile['bounds'] = [x - reach, low, z - reach, x + reach, high, z + reach];
    let [best, least]: [Spot | undefined, number] = [undefined, Infinity];
    for (const ref of navcat.queryPolygons(this.navMesh, box, this.filter)) {
      const { position } = navcat.getClosestPointOnPoly(closest, this.navMesh, ref, [x, y, z]);
      const aside = Math.hypot(position[0] - x, position[2] - z);
      const [over, under] = [Math.max(0, y - position[1] - slack), Math.max(0, position[1] - y - 0.1)];
      const cost = aside + Math.min(over / 2, reach) + Math.min(4 * under, reach + 1) + (over + under) / 100;
      if (aside <= reach && cost < least) [best, least] = [{ point: [...position], ref }, cost];
    }
    return best;
  }

  /** Whether the walker can go straight from one to the other, over the tiles that it has. */
  isClear(from: Spot, to: Vec3): boolean {
    const end: Point = [...to];
    const { t, path } = navcat.raycast(this.navMesh, from.ref, from.point, end, this.filter);
    if (t < 1 - 1e-6) return false;
    // The ray is level, and may have ended on another storey.
    const closest = navcat.createGetClosestPointOnPolyResult();
    const { position } = navcat.getClosestPointOnPoly(closest, this.navMesh, path.at(-1)!, end);
    return Math.abs(position[1] - to[1]) < this.space.agent.height / 2;
  }

  /** The floor at a point that is a short way on from `last`. */
  follow(last: Spot, x: number, z: number): Spot {
    const at: Point = [x, last.point[1], z];
    const over = navcat.getClosestPointOnPoly(navcat.createGetClosestPointOnPolyResult(), this.navMesh, last.ref, at);
    if (over.isOverPoly) return { point: [x, over.position[1], z], ref: last.ref };
    const near = navcat.findNearestPoly(
      navcat.createFindNearestPolyResult(),
      this.navMesh,
      at,
      [0.2, 1, 0.2],
      this.filter,
    );
    return { point: [x, near.position[1], z], ref: near.success ? near.nodeRef : last.ref };
  }

  #indexOf(x: number, z: number): number {
    return (x - this.bounds[0]) * 2 ** 12 + z - this.bounds[1];
  }

  #lacks(x: number, z: number): boolean {
    const [west, north, east, south] = this.bounds;
    return x >= west && x <= east && z >= north && z <= south && !this.#tiles.has(this.#indexOf(x, z));
  }

  *#load(x: number, z: number): Work<void> {
    while (!this.mayGrow()) yield later;
    const { stamp, pieces } = yield* this.obstacles.at(this.space, x, z);
    const tile = this.cache.acquire(this.space, x, z, stamp, pieces);
    this.#tiles.set(this.#indexOf(x, z), tile);
    this.#navMesh = tile.mesh.navMesh;
    yield* this.cache.finish(tile);
    if (tile.built) this.#ids.add(tile.built.id);
    yield 4;
  }
}
