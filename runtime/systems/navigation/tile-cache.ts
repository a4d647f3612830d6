import { limits } from '../../base/limits.ts';
import { buildTile, type TileData } from './build-tile.ts';
import { navcat, type Navcat, type Work } from './navcat.ts';
import { type Piece, type Space, tileMetres } from './space.ts';

/** Of one tile, besides those in use. A door that swings needs two. */
const maxVersions = 4;
const keepMs = 300_000;

/** One version of a tile: what it is with the static bodies that have this stamp. */
export interface Tile {
  readonly mesh: Mesh;
  readonly x: number;
  readonly z: number;
  readonly stamp: number;
  /** Its layer in navcat's mesh, which joins it to every version of its neighbours. */
  readonly layer: number;
  /** Unless it is still being built, or has nothing to walk on. */
  built?: Navcat.NavMeshTile;
  error?: unknown;
  users: number;
  usedAt: number;
}

export interface Mesh {
  readonly key: string;
  readonly navMesh: Navcat.NavMesh;
  /** By `x,z`, the least recently used first. */
  readonly versions: Map<string, Tile[]>;
}

/**
 * A host's navigation tiles, which its containers share. A tile never changes: a change to the world makes another
 * version of it. So a search that takes several ticks sees one world, and nobody has to say what is out of date.
 */
export class TileCache {
  readonly #meshes = new Map<string, Mesh>();
  /** The least recently used first. */
  readonly #tiles = new Set<Tile>();
  /** Only the first is under way, since its voxels take megabytes. */
  readonly #builds = new Map<Tile, Work<TileData | undefined>>();
  #now = 0;
  builtCount = 0;

  get size(): number {
    return this.#tiles.size;
  }

  /** The tile, which is kept until `release`. It has polygons only after `finish`. */
  acquire(space: Space, x: number, z: number, stamp: number, pieces: () => Work<readonly Piece[]>): Tile {
    const { scopeKey, agent, origin, plane } = space;
    const key = `${agent.radius} ${agent.height} ${agent.step} ${origin.join()} ${plane} ${scopeKey}`;
    const mesh: Mesh = this.#meshes.get(key) ?? {
      key,
      navMesh: Object.assign(navcat.createNavMesh(), { tileWidth: tileMetres, tileHeight: tileMetres }),
      versions: new Map(),
    };
    const versions = mesh.versions.get(`${x},${z}`) ?? [];
    let tile = versions.find((each) => each.stamp === stamp);
    if (!tile) {
      let layer = 0;
      while (versions.some((each) => each.layer === layer)) layer++;
      tile = { mesh, x, z, stamp, layer, users: 0, usedAt: 0 };
      this.#builds.set(tile, buildTile(space, x, z, pieces()));
    }
    const others = versions.filter((each) => each !== tile);
    this.#meshes.set(key, mesh);
    mesh.versions.set(`${x},${z}`, [...others, tile]);
    tile.users++;
    tile.usedAt = this.#now;
    this.#tiles.delete(tile);
    this.#tiles.add(tile);
    const spare = others.length < maxVersions ? undefined : others.find(({ users }) => users === 0);
    if (spare) this.#drop(spare);
    return tile;
  }

  /** Works on the tiles that were asked for before this one, and then on it. */
  *finish(tile: Tile): Work<void> {
    while (this.#builds.has(tile)) yield this.#build();
    if (tile.error) throw tile.error as Error;
  }

  release(tile: Tile): void {
    if (--tile.users === 0 && (tile.error || this.#builds.has(tile))) this.#drop(tile);
  }

  /** Frees the tiles that have gone unused for five minutes, and those beyond the limit. */
  trim(now: number): void {
    this.#now = now;
    let most = 64;
    for (const tile of this.#tiles) {
      const isOver = this.#tiles.size >= limits.pathTilesPerHost;
      if (!isOver && (now - tile.usedAt < keepMs || most-- === 0)) return;
      if (tile.users === 0) this.#drop(tile);
    }
  }

  clear(): void {
    this.#meshes.clear();
    this.#tiles.clear();
    this.#builds.clear();
  }

  #build(): number {
    const [[tile, work]] = this.#builds;
    try {
      const { done, value } = work.next();
      if (!done) return value;
      if (value) this.#add(tile, value);
    } catch (error) {
      tile.error = error;
    }
    this.#builds.delete(tile);
    this.builtCount++;
    return 100 + 10 * (tile.built?.polys.length ?? 0);
  }

  #add(tile: Tile, data: TileData): void {
    const { navMesh } = tile.mesh;
    navcat.addTile(navMesh, (tile.built = navcat.buildTile({ ...data, tileLayer: tile.layer })));
    // A search breaks ties by the order of links, which must not depend on which tile was built first.
    const { nodes, links } = navMesh;
    const rank = (link: number): number => links[link].edge * 2 ** 16 + nodes[links[link].toNodeIndex].polyIndex;
    for (const [dx, dz] of [[0, 0], ...sides]) {
      for (const { polyNodes } of navcat.getTilesAt(navMesh, tile.x + dx, tile.z + dz))
        for (const node of polyNodes) nodes[node].links.sort((a, b) => rank(a) - rank(b));
    }
  }

  #drop(tile: Tile): void {
    const { mesh, x, z, layer } = tile;
    this.#tiles.delete(tile);
    this.#builds.delete(tile);
    navcat.removeTile(mesh.navMesh, x, z, layer);
    // Navcat would remember for ever each place that has had a tile.
    delete mesh.navMesh.tilePositionToSequenceCounter[`${x},${z},${layer}`];
    const others = mesh.versions.get(`${x},${z}`)!.filter((each) => each !== tile);
    if (others.length > 0) mesh.versions.set(`${x},${z}`, others);
    else mesh.versions.delete(`${x},${z}`);
    if (mesh.versions.size === 0) this.#meshes.delete(mesh.key);
  }
}

/** The way to each neighbour of a tile, by half of navcat's number for that side. */
export const sides = [
  [1, 0],
  [0, 1],
  [-1, 0],
  [0, -1],
] as const;
