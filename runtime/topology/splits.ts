import { type ActorKey, isPieceKey, pathOf, pieceKey, wholeKeyOf } from '../base/actor-key.ts';
import { type Box, cubeAround, holds } from '../math/box.ts';
import type { Vec3 } from '../math/vector.ts';
import { approachDistance } from '../schema/portal-constants.ts';
import { apertureReach } from './face.ts';
import type { Place } from './place.ts';
import type { Places } from './places.ts';
import type { PieceRow, SplitRow } from './rows.ts';

export interface Piece extends PieceRow {
  readonly place: Place;
}

const none: readonly Piece[] = [];
/** For rounding, where two pieces meet. */
const lapMetres = 1e-6;

/** The ground around a container's authored portals. The whole keeps it when it is split, since it has their links. */
export const doorstepsOf = ({ portals }: Place): Box[] =>
  portals.map(({ near, spec }) => cubeAround(near.origin, apertureReach(spec) + approachDistance));

/** Which containers are split, and into what. A piece is carved out of its whole, which keeps all that no piece has. */
export class Splits {
  /** Rises with any change. */
  version = 0;
  readonly #known = new WeakMap<Place, { row: SplitRow; pieces: readonly Piece[]; doorsteps: readonly Box[] }>();

  constructor(
    private readonly rows: ReadonlyMap<ActorKey, SplitRow>,
    private readonly places: Places,
  ) {}

  /** The pieces of its whole, the smallest first. It is the same list until they change. */
  piecesOf({ whole }: Place): readonly Piece[] {
    const row = this.rows.size > 0 ? this.rows.get(whole.key) : undefined;
    if (!row) return none;
    const known = this.#known.get(whole);
    if (known?.row === row) return known.pieces;
    const pieces = row.pieces
      .flatMap((piece) => {
        const place = this.places.get(pieceKey(whole.key, piece.path));
        return place ? { ...piece, place } : [];
      })
      .sort((a, b) => b.path.length - a.path.length);
    this.#known.set(whole, { row, pieces, doorsteps: doorstepsOf(whole) });
    return pieces;
  }

  /** Its whole, and all the pieces of that. */
  familyOf(place: Place): Place[] {
    return [place.whole, ...this.piecesOf(place).map((piece) => piece.place)];
  }

  /** Nothing for a whole, or for a piece that has been merged. */
  listingOf(place: Place): Piece | undefined {
    return place.path === '' ? undefined : this.piecesOf(place).find(({ path }) => path === place.path);
  }

  isUnlisted(key: ActorKey): boolean {
    return isPieceKey(key) && !this.rows.get(wholeKeyOf(key))?.pieces.some(({ path }) => path === pathOf(key));
  }

  /** Whether it is a piece that passes on all that it has. */
  isLeaving(place: Place): boolean {
    return place.path !== '' && (this.listingOf(place)?.phase ?? 'Merging') === 'Merging';
  }

  /**
   * The whole, or the piece of it, that has the ground nearest to the point. A piece that is opening has its own ground
   * if it is the `asker`, since other hosts may have heard first that it is open.
   */
  pieceAt({ whole }: Place, point: Vec3, asker?: Place): Place {
    const pieces = this.piecesOf(whole);
    if (pieces.length === 0 || this.#known.get(whole)!.doorsteps.some((box) => holds(box, point))) return whole;
    const { center, size } = whole;
    const clamp = (axis: number): number =>
      Math.min(center[axis] + size[axis] / 2, Math.max(center[axis] - size[axis] / 2, point[axis]));
    const ground: Vec3 = [clamp(0), center[1], clamp(2)];
    for (const { place, phase } of pieces) {
      const isOwner = phase === 'Open' || (phase === 'Opening' && place.key === asker?.key);
      if (isOwner && holds(place.bounds, ground, lapMetres)) return place;
    }
    return whole;
  }

  /** Adds to the list those of their pieces that pass the test. Every query comes here. */
  withPieces(places: Place[], test: (piece: Piece) => boolean): Place[] {
    for (let index = 0, count = this.rows.size > 0 ? places.length : 0; index < count; index++)
      for (const piece of this.piecesOf(places[index])) if (test(piece)) places.push(piece.place);
    return places;
  }
}
