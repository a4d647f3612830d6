import { messageOf, quote, SeamlineError } from '../base/error.ts';
import { limits } from '../base/limits.ts';
import { sumOf } from '../base/sum.ts';
import { checkList } from '../base/value.ts';
import type { Box } from '../math/box.ts';
import { frameOf } from '../math/frame.ts';
import type { Vec3 } from '../math/vector.ts';
import { checkPiece } from '../schema/check-physics.ts';
import { cellAt, type CellIndexes, cellOf, cellsIn, type LandModel, landOf } from '../schema/land.ts';
import type { WorldModel } from '../schema/model.ts';
import type { PieceModel, PieceSpec } from '../schema/physics-spec.ts';
import { boundsOf, boxOutOf } from './bounds.ts';

/** Cells that nothing holds are kept up to both of these, in case they are needed again. */
const spare = { cells: 256, bytes: 32 * 1024 * 1024 };
/** Cells are generated this far ahead of need, or one cell ahead if that is further. */
const aheadMetres = 64;
/** One more cell is generated in a tick for each so many that wait. */
const backlogPerCell = 64;
const maxErrors = 16;
const closedMetres = 1e5;

/** What `endless.geometry` gave for a cell, less any bad pieces. */
export interface Generated {
  readonly pieces: readonly PieceModel[];
  /** The same pieces as the game wrote them, where these are kept. */
  readonly specs: readonly PieceSpec[];
  readonly bytes: number;
  /** A mistake may have cost it its ground. Its one piece is then a column that keeps bodies out. */
  readonly isClosed: boolean;
}

interface Entry {
  readonly key: string;
  readonly land: LandModel;
  readonly column: number;
  readonly row: number;
  holders: number;
  generated?: Generated;
}

const bytesOf = ({ form }: PieceModel): number =>
  512 +
  ('vertices' in form
    ? form.vertices.byteLength + form.indices.byteLength
    : 'heights' in form
      ? form.heights.byteLength
      : 0);

/**
 * The geometry of the cells of endless land that a host or a page is using. The game's function is pure, so a cell is
 * the same whenever it is generated: ahead of need if there was time, and otherwise when it is asked for.
 */
export class CellGeometry {
  readonly #lands: readonly LandModel[];
  readonly #entries = new Map<string, Entry>();
  /** Held, and not generated yet. */
  readonly #waiting = new Set<Entry>();
  /** Generated and not held, the longest unused first. */
  readonly #spares = new Set<Entry>();
  readonly #errors: SeamlineError[] = [];
  #spareBytes = 0;
  #builtAtTick = -1;
  #hasClosed = false;

  constructor(
    readonly world: WorldModel,
    private readonly keepsSpecs = false,
  ) {
    this.#lands = [...world.lands.values()];
  }

  /** How many cells it has. */
  get size(): number {
    return this.#entries.size;
  }

  at(scopeKey: string, indexes: CellIndexes): Generated {
    return this.#generated(this.#entryOf(scopeKey, indexes));
  }

  /** For a point whose surroundings have been generated. Nothing falls in a closed cell. */
  isClosedAt(scopeKey: string, point: Vec3): boolean {
    const land = this.#hasClosed ? landOf(this.world, scopeKey) : undefined;
    return land !== undefined && this.at(scopeKey, cellAt(land, point)).isClosed;
  }

  /** The pieces of each cell that may have one in the box. A piece can reach into the cells next to its own. */
  around(scopeKey: string, box: Box, overhang: boolean): (readonly PieceModel[])[] {
    return this.#near(scopeKey, box, (cell) => (overhang ? cell : 0)).map(
      (indexes) => this.at(scopeKey, indexes).pieces,
    );
  }

  /** Generates the cells that may have a piece in the box, and pauses after each. */
  *prepare(scopeKey: string, box: Box): Generator<Generated> {
    for (const indexes of this.#near(scopeKey, box, (cell) => cell))
      if (!this.#entryOf(scopeKey, indexes).generated) yield this.at(scopeKey, indexes);
  }

  /** Keeps the cells around the box, and has those beyond generated in advance, until the result is called. */
  hold(scopeKey: string, box: Box): () => void {
    const near = this.#near(scopeKey, box, (cell) => cell + Math.max(cell, aheadMetres));
    const held = near.map((indexes) => this.#entryOf(scopeKey, indexes));
    for (const entry of held) {
      entry.holders++;
      if (!entry.generated) this.#waiting.add(entry);
      else if (this.#spares.delete(entry)) this.#spareBytes -= entry.generated.bytes;
    }
    return () => {
      for (const entry of held.splice(0)) {
        if (--entry.holders > 0) continue;
        if (this.#waiting.delete(entry)) this.#entries.delete(entry.key);
        else this.#spare(entry);
      }
    };
  }

  /** Does one tick's share of the work, however often it is called in that tick. */
  buildAhead(tick: number): void {
    if (this.#waiting.size === 0 || tick === this.#builtAtTick) return;
    this.#builtAtTick = tick;
    let count = Math.ceil(this.#waiting.size / backlogPerCell);
    for (const entry of this.#waiting) {
      this.#generated(entry);
      if (--count === 0) return;
    }
  }

  takeErrors(): SeamlineError[] {
    return this.#errors.splice(0);
  }

  #near(scopeKey: string, { center, size }: Box, marginFor: (cellMetres: number) => number): CellIndexes[] {
    const land = landOf(this.world, scopeKey);
    if (!land?.geometry) return [];
    const half = (axis: number): number => size[axis] / 2 + marginFor(land.size[axis]);
    return cellsIn(land, center, half(0), half(2));
  }

  /** The instances of a template share their cells. */
  #entryOf(scopeKey: string, [column, row]: CellIndexes): Entry {
    const land = landOf(this.world, scopeKey)!;
    const key = `${column} ${row} ${this.#lands.indexOf(land)}`;
    let entry = this.#entries.get(key);
    if (!entry) this.#entries.set(key, (entry = { key, land, column, row, holders: 0 }));
    return entry;
  }

  #generated(entry: Entry): Generated {
    if (entry.generated) {
      if (this.#spares.delete(entry)) this.#spares.add(entry);
      return entry.generated;
    }
    entry.generated = this.#generate(entry);
    if (!this.#waiting.delete(entry)) this.#spare(entry);
    return entry.generated;
  }

  #spare(entry: Entry): void {
    this.#spares.add(entry);
    this.#spareBytes += entry.generated!.bytes;
    for (const oldest of this.#spares) {
      if (this.#spares.size <= spare.cells && this.#spareBytes <= spare.bytes) return;
      this.#spares.delete(oldest);
      this.#entries.delete(oldest.key);
      this.#spareBytes -= oldest.generated!.bytes;
    }
  }

  /** A bad piece is left out, and the cell keeps the others if one of them can be its ground. */
  #generate({ land, column, row }: Entry): Generated {
    const cell = cellOf(land, column, row);
    let pieces: PieceModel[] = [];
    const specs: PieceSpec[] = [];
    const mistakes: unknown[] = [];
    const guarded = (work: () => void): void => {
      try {
        work();
      } catch (cause) {
        mistakes.push(cause);
      }
    };
    guarded(() => {
      const given = land.geometry ? land.geometry(cellOf(land, column, row)) : [];
      checkList(given, 'Its result', limits.geometryPieces).forEach((spec, index) =>
        guarded(() => {
          pieces.push(checkWithin(checkPiece(spec, `${cell.id}[${index}]`), cell));
          if (this.keepsSpecs) specs.push(spec as PieceSpec);
        }),
      );
    });
    const isClosed = mistakes.length > 0 && !pieces.some((piece) => spans(piece, cell));
    if (isClosed) {
      this.#hasClosed = true;
      pieces = [checkPiece({ box: [cell.size[0], closedMetres, cell.size[2]], position: cell.center }, cell.id)];
    }
    if (mistakes.length > 0 && this.#errors.length < maxErrors) {
      const [cause] = mistakes;
      const outcome = isClosed ? 'which therefore has no geometry and is closed to bodies' : 'and a piece is left out';
      const message = `endless.geometry failed for the cell ${quote(cell.id)}, ${outcome}: ${messageOf(cause)}`;
      this.#errors.push(new SeamlineError('HandlerFailed', message, { cause }));
    }
    const bytes = sumOf(pieces, bytesOf);
    return { pieces, specs: isClosed ? [] : specs, bytes, isClosed };
  }
}

function spans(piece: PieceModel, cell: Box): boolean {
  const { center, size } = boxOutOf(frameOf(piece), boundsOf(piece));
  return [0, 2].every((axis) => size[axis] - 2 * Math.abs(center[axis] - cell.center[axis]) >= cell.size[axis] - 1e-3);
}

function checkWithin(piece: PieceModel, cell: Box): PieceModel {
  const { center, size } = boxOutOf(frameOf(piece), boundsOf(piece));
  if (
    [0, 2].every((axis) => Math.abs(center[axis] - cell.center[axis]) + size[axis] / 2 <= 1.5 * cell.size[axis] + 1e-3)
  )
    return piece;
  throw new Error(
    `${quote(piece.id)} reaches beyond the cells next to its own. Its position is in the scope's frame, so add the cell's center.`,
  );
}
