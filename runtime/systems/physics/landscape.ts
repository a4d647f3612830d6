import { memoise } from '../../base/memoise.ts';
import { BoxIndex } from '../../math/box-index.ts';
import type { Box } from '../../math/box.ts';
import { add } from '../../math/vector.ts';
import type { PhysicsModel, PieceModel } from '../../schema/physics-spec.ts';
import type { Setting } from '../../simulation/parts.ts';
import { CellGeometry } from '../../topology/cell-geometry.ts';
import { Chunk } from './chunk.ts';

/** By list of pieces, which is a scope's or a cell's. */
const indexOf = memoise((pieces: readonly PieceModel[]) => new BoxIndex(pieces.map((piece) => new Chunk(piece))));

/** Finds the geometry in a box of any scope, authored and generated alike. */
export class Landscape {
  readonly gravity: number;

  constructor(
    private readonly physics: PhysicsModel,
    readonly cells: CellGeometry,
  ) {
    this.gravity = physics.gravity;
  }

  /** The same for scopes that have the same geometry, as the instances of a template do. */
  keyOf(scopeKey: string): string {
    return this.physics.geometry.has(scopeKey) ? scopeKey : scopeKey.slice(0, scopeKey.indexOf('/') + 1) || scopeKey;
  }

  /** Their order depends on the box alone. With no `overhang`, the cells that do not touch the box are left out. */
  chunksIn(scopeKey: string, box: Box, { overhang = true } = {}): Chunk[] {
    const found: Chunk[] = [];
    for (const pieces of [
      this.physics.geometry.get(this.keyOf(scopeKey)) ?? [],
      ...this.cells.around(scopeKey, box, overhang),
    ])
      if (pieces.length > 0) for (const chunk of indexOf(pieces).near(box, 0.01)) chunk.collect(box, found);
    return found;
  }

  /** The other height fields that touch a chunk. */
  fieldsBeside(scopeKey: string, chunk: Chunk): PieceModel[] {
    const box = { center: chunk.center, size: add(chunk.size, [0.1, 0.1, 0.1]) };
    const near = this.chunksIn(scopeKey, box, { overhang: false });
    return near.filter((other) => other !== chunk && other.isField).map(({ piece }) => piece);
  }

  /** A large mesh or height field comes in parts, and a mesh's parts may share triangles. */
  piecesIn(scopeKey: string, box: Box): PieceModel[] {
    return this.chunksIn(scopeKey, box).map(({ piece }) => piece);
  }
}

/** By a host's view of placement, which is what all of its containers share. */
const landscapes = new WeakMap<object, Landscape>();

/** The host's, in a world with bodies. */
export function landscapeOf({ world, placement }: Pick<Setting, 'world' | 'placement'>): Landscape {
  if (!landscapes.has(placement)) landscapes.set(placement, new Landscape(world.physics!, new CellGeometry(world)));
  return landscapes.get(placement)!;
}
