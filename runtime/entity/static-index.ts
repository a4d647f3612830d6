import type { Fields } from '../base/value.ts';
import { type Box, touches } from '../math/box.ts';
import { type Quat, rotate, type Vec3 } from '../math/vector.ts';
import type { KindModel } from '../schema/model.ts';
import type { BodyModel, Solid } from '../schema/physics-spec.ts';
import { bodyOf } from '../schema/static-shape.ts';

/** A solid that stands still, in its scope's frame: a static body, or a piece of geometry. */
export interface Block {
  readonly model: { readonly solid: Solid };
  readonly position: Vec3;
  readonly rotation: Quat;
  readonly bounds: Box;
}

/** A static body as it now is. */
export interface StaticBody extends Block {
  readonly id: string;
  readonly kind: KindModel;
  readonly state: Fields;
  readonly model: BodyModel;
}

export interface StaticSource {
  /** Rises when any body may have changed. */
  readonly version: number;
  /** The solid bodies whose bounds touch the box. */
  within(box: Box): StaticBody[];
  /** It differs from before if a body in or near the box has changed. */
  stampOf(box: Box): number;
}

interface Square {
  readonly column: number;
  readonly row: number;
  readonly bodies: Map<string, StaticBody>;
  changedAt: number;
}

const squareMetres = 4;
/** A body wider than this many squares is tested by every search, so that a vast floor does not fill the grid. */
const maxSquaresAcross = 24;

function boundsOf({ half, radius }: Solid, center: Vec3, rotation: Quat): Box {
  const edges = [[half[0], 0, 0] as const, [0, half[1], 0] as const, [0, 0, half[2]] as const];
  const turned = edges.map((edge) => rotate(rotation, edge));
  const extent = (axis: number): number => 2 * turned.reduce((sum, edge) => sum + Math.abs(edge[axis]), radius);
  return { center, size: [extent(0), extent(1), extent(2)] };
}

export function staticBodyOf(id: string, kind: KindModel, state: Fields, position: Vec3, rotation: Quat): StaticBody {
  const model = bodyOf(kind, state);
  return { id, kind, state, model, position, rotation, bounds: boundsOf(model.solid, position, rotation) };
}

const isClose = (a: readonly number[], b: readonly number[]): boolean =>
  a.every((part, index) => Math.abs(part - b[index]) < 1e-6);

/** Whether two have the same shape and pose, but for a stream's rounding. */
export const isSameBody = (a: StaticBody, b: StaticBody): boolean =>
  a === b ||
  (a.model.solid.radius === b.model.solid.radius &&
    isClose(a.model.solid.half, b.model.solid.half) &&
    isClose(a.position, b.position) &&
    isClose(a.rotation, b.rotation));

const edgeOf = ({ center, size }: Box, axis: number, side: number): number =>
  Math.floor((center[axis] + (side * size[axis]) / 2) / squareMetres);

function spanOf(box: Box): [west: number, east: number, south: number, north: number] {
  return [edgeOf(box, 0, -1), edgeOf(box, 0, 1), edgeOf(box, 2, -1), edgeOf(box, 2, 1)];
}

const keyOf = (column: number, row: number): number => column * 2 ** 26 + row;

/** Solid static bodies by where they are. Unlike a `CellIndex` it is edited in place, and holds each by its extent. */
export class StaticIndex implements StaticSource {
  version = 0;
  readonly #bodies = new Map<string, StaticBody>();
  readonly #squares = new Map<number, Square>();
  readonly #vast: Square = { column: 0, row: 0, bodies: new Map(), changedAt: 0 };

  get size(): number {
    return this.#bodies.size;
  }

  get(id: string): StaticBody | undefined {
    return this.#bodies.get(id);
  }

  set(body: StaticBody): void {
    const known = this.#bodies.get(body.id);
    const isMoved = !known || !isSameBody(known, body);
    if (isMoved) this.delete(body.id);
    const kept = isMoved ? body : { ...known, state: body.state };
    this.#bodies.set(body.id, kept);
    this.#edit(kept, isMoved, (bodies) => bodies.set(body.id, kept));
  }

  delete(id: string): void {
    const body = this.#bodies.get(id);
    if (body && this.#bodies.delete(id)) this.#edit(body, true, (bodies) => bodies.delete(id));
  }

  within(box: Box): StaticBody[] {
    const found: StaticBody[] = [];
    const [west, south] = [edgeOf(box, 0, -1), edgeOf(box, 2, -1)];
    for (const square of this.#squaresIn(box)) {
      for (const body of square.bodies.values()) {
        if (!touches(body.bounds, box, 0)) continue;
        // One that is in several squares is taken from the first that it shares with the box.
        const isFirst =
          square.column === Math.max(west, edgeOf(body.bounds, 0, -1)) &&
          square.row === Math.max(south, edgeOf(body.bounds, 2, -1));
        if (isFirst || square === this.#vast) found.push(body);
      }
    }
    return found;
  }

  /** A square that empties is forgotten, which lowers the count. Any other change raises the latest. */
  stampOf(box: Box): number {
    const squares = this.#squaresIn(box);
    return squares.reduce((latest, { changedAt }) => Math.max(latest, changedAt), 0) + squares.length / 2 ** 20;
  }

  #squaresIn(box: Box): Square[] {
    const [west, east, south, north] = spanOf(box);
    const found = [this.#vast];
    if ((east - west + 1) * (north - south + 1) > this.#squares.size) {
      for (const square of this.#squares.values())
        if (square.column >= west && square.column <= east && square.row >= south && square.row <= north)
          found.push(square);
      return found;
    }
    for (let column = west; column <= east; column++) {
      for (let row = south; row <= north; row++) {
        const square = this.#squares.get(keyOf(column, row));
        if (square) found.push(square);
      }
    }
    return found;
  }

  #edit({ bounds }: StaticBody, isChange: boolean, edit: (bodies: Square['bodies']) => unknown): void {
    const [west, east, south, north] = spanOf(bounds);
    const changedAt = isChange ? ++this.version : 0;
    if (Math.max(east - west, north - south) > maxSquaresAcross) {
      edit(this.#vast.bodies);
      if (isChange) this.#vast.changedAt = changedAt;
      return;
    }
    for (let column = west; column <= east; column++) {
      for (let row = south; row <= north; row++) {
        const key = keyOf(column, row);
        const square = this.#squares.get(key) ?? { column, row, bodies: new Map(), changedAt };
        edit(square.bodies);
        if (isChange) square.changedAt = changedAt;
        if (square.bodies.size > 0) this.#squares.set(key, square);
        else this.#squares.delete(key);
      }
    }
  }
}
