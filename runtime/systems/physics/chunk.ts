import type { Block } from '../../entity/static-index.ts';
import { type Box, touches } from '../../math/box.ts';
import { frameOf, outOfFrame } from '../../math/frame.ts';
import { lengthOf, type Vec3, vectorOf } from '../../math/vector.ts';
import { type HeightField, type Mesh, type PieceModel, wholeMetres } from '../../schema/physics-spec.ts';
import { boundsOf, boxAround, boxOutOf } from '../../topology/bounds.ts';
import { type Part, type Span, squaresOf } from './crop.ts';

/** Rapier takes up to a millisecond to build a chunk of either size. */
const maxTriangles = 512;
const maxSquares = 64 * 64;
/** The triangles this near to a cut go to both of its sides, so that rounding cannot open a crack there. */
const lapMetres = 0.01;

/** Some of a piece, with its box in the piece's frame. */
interface Share {
  readonly bounds: Box;
  /** Nothing, if it is small enough as it is. */
  halve(): Share[] | undefined;
  /** Nothing for the whole piece, as it is. */
  part(): Part | undefined;
}

/**
 * A piece of geometry, or some of it. A large one is halved, and halved again, but only where it is looked at. So a
 * Rapier world is given what is near of a mesh or a height field, and never a copy of it all.
 */
export class Chunk implements Box {
  readonly center: Vec3;
  readonly size: Vec3;
  /** If it is a box, a sphere or a capsule. */
  readonly block: Block | undefined;
  readonly #whole: PieceModel;
  #content: Share | Chunk[];

  constructor(whole: PieceModel, share = shareOf(whole)) {
    ({ center: this.center, size: this.size } = boxOutOf(frameOf(whole), share.bounds));
    const { form, position, rotation } = whole;
    this.block = 'solid' in form ? { model: form, position, rotation, bounds: this } : undefined;
    this.#whole = whole;
    this.#content = share;
  }

  get isField(): boolean {
    return 'heights' in this.#whole.form;
  }

  /** Of a chunk that `collect` gave. It is made anew each time, so that a large piece is not in memory twice. */
  get piece(): PieceModel {
    const share = this.#content as Share;
    const part = share.part();
    if (!part) return this.#whole;
    const position = outOfFrame(frameOf(this.#whole), part.offset);
    return { ...this.#whole, form: part.form, position, reach: lengthOf(share.bounds.size) / 2 };
  }

  /** Adds the small chunks of it that touch the box. */
  collect(box: Box, found: Chunk[]): void {
    if (!touches(this, box, lapMetres)) return;
    if (!Array.isArray(this.#content)) {
      const halves = this.#content.halve();
      if (!halves) return void found.push(this);
      this.#content = halves.map((half) => new Chunk(this.#whole, half));
    }
    for (const half of this.#content) half.collect(box, found);
  }
}

function shareOf(piece: PieceModel): Share {
  const { form } = piece;
  const bounds = boundsOf(piece);
  if ('solid' in form) return { bounds, halve: () => undefined, part: () => undefined };
  if ('vertices' in form) return meshShare(form, bounds);
  return fieldShare(form, bounds.size[1], { first: 0, last: form.columns - 1 }, { first: 0, last: form.rows - 1 });
}

function fieldShare(field: HeightField, height: number, x: Span, z: Span): Share {
  const [across, along] = [x.last - x.first, z.last - z.first];
  const [width, depth] = [field.size[0] / (field.columns - 1), field.size[1] / (field.rows - 1)];
  const halvesOf = ({ first, last }: Span): Span[] => [
    { first, last: (first + last) >> 1 },
    { first: (first + last) >> 1, last },
  ];
  return {
    bounds: {
      center: [((x.first + x.last) * width - field.size[0]) / 2, 0, ((z.first + z.last) * depth - field.size[1]) / 2],
      size: [across * width, height, along * depth],
    },
    halve() {
      if (across * along <= maxSquares) return undefined;
      if (across > along) return halvesOf(x).map((half) => fieldShare(field, height, half, z));
      return halvesOf(z).map((half) => fieldShare(field, height, x, half));
    },
    part: () => squaresOf(field, x, z),
  };
}

function meshShare({ vertices, indices }: Mesh, bounds: Box): Share {
  return {
    bounds,
    halve() {
      if (indices.length <= 3 * maxTriangles) return undefined;
      const axis = bounds.size.indexOf(Math.max(...bounds.size));
      const halves = halveMesh({ vertices, indices }, axis).map((corners) => ({ vertices, indices: corners }));
      return halves.map((half) => meshShare(half, boxAround(half)));
    },
    part() {
      const used = new Map<number, number>();
      const corners = indices.map((vertex) => used.get(vertex) ?? used.set(vertex, used.size).size - 1);
      const points = [...used.keys()].flatMap((vertex) =>
        vectorOf((axis) => vertices[3 * vertex + axis] - bounds.center[axis]),
      );
      const Numbers = lengthOf(bounds.size) / 2 > wholeMetres ? Float64Array : Float32Array;
      return { form: { vertices: new Numbers(points), indices: corners }, offset: bounds.center };
    },
  };
}

/** Cuts at the median of a sample of the triangles. */
function halveMesh({ vertices, indices }: Mesh, axis: number): Uint32Array[] {
  const count = indices.length / 3;
  const at = (corner: number): number => vertices[3 * indices[corner] + axis];
  const middleOf = (triangle: number): number => (at(3 * triangle) + at(3 * triangle + 1) + at(3 * triangle + 2)) / 3;
  const cut = Float64Array.from({ length: 101 }, (_, index) => middleOf(Math.floor((index * count) / 101))).sort()[50];
  const [below, above] = [new Uint32Array(indices.length), new Uint32Array(indices.length)];
  let [belowCount, aboveCount] = [0, 0];
  for (let first = 0; first < indices.length; first += 3) {
    const isBelow = Math.min(at(first), at(first + 1), at(first + 2)) <= cut + lapMetres;
    const isAbove = !isBelow || Math.max(at(first), at(first + 1), at(first + 2)) >= cut - lapMetres;
    for (let corner = first; corner < first + 3; corner++) {
      if (isBelow) below[belowCount++] = indices[corner];
      if (isAbove) above[aboveCount++] = indices[corner];
    }
  }
  if (Math.max(belowCount, aboveCount) <= 0.8 * indices.length)
    return [below.slice(0, belowCount), above.slice(0, aboveCount)];
  // Most of the triangles run across the cut, so they are dealt out by their middles.
  const order = Uint32Array.from({ length: count }, (_, index) => index).sort((a, b) => middleOf(a) - middleOf(b));
  const sorted = indices.map((_, corner) => indices[3 * order[Math.floor(corner / 3)] + (corner % 3)]);
  return [sorted.slice(0, 3 * (count >> 1)), sorted.slice(3 * (count >> 1))];
}
