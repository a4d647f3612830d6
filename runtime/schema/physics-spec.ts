import type { Fields } from '../base/value.ts';
import { lengthOf, type Quat, type Vec3 } from '../math/vector.ts';

/** Centred on its position. `box` and `height` are full extents, and a capsule stands along y. */
export type Shape = { readonly box: Vec3 } | { readonly radius: number; readonly height?: number };

export const bodyTypes = ['dynamic', 'character', 'kinematic', 'trigger', 'static'] as const;

/** A static body whose size follows from its entity's `state`. */
export interface SizedShape<State> {
  readonly type: 'static';
  /** Hosts and pages both call it, so it must depend on nothing else. */
  shape(state: State): Shape;
  /** The most that the shape may measure from corner to corner. 32 m if left out. */
  readonly maxSize?: number;
}

export type BodySpec<State = Fields> = (Shape | SizedShape<State>) & BodyOptions;

interface BodyOptions {
  /**
   * `dynamic` falls and is knocked about. `character` walks: it slides along walls, climbs steps and falls.
   * `kinematic` keeps its velocity and stops for nothing. `trigger` only notices what is in it.
   * `static` never moves: it blocks as geometry does, and is predicted.
   * If left out, `character` for a kind with `move`, and otherwise `dynamic`.
   */
  readonly type?: (typeof bodyTypes)[number];
  /** In kilograms; 10 if left out. */
  readonly mass?: number;
  readonly friction?: number;
  readonly restitution?: number;
  /** Whether characters push a dynamic body aside, which is the default, or are stopped by it and can stand on it. */
  readonly pushable?: boolean;
  /** Sweeps it against other bodies on every step, and not only once it is moving fast. It costs a little. */
  readonly fast?: boolean;
}

/** A piece of static geometry, in its scope's frame. It may span any number of containers. */
export type PieceSpec = (
  | Shape
  /** Three numbers for each vertex, and three indices for each triangle. */
  | { readonly mesh: { readonly vertices: ArrayLike<number>; readonly indices: ArrayLike<number> } }
  /** Rows run along +z and each row's heights along +x, over `size`, which is the extent in x and z. */
  | { readonly heights: readonly ArrayLike<number>[]; readonly size: readonly [x: number, z: number] }
) & {
  /** What `validate` calls it. */
  readonly id?: string;
  readonly position?: Vec3;
  readonly rotation?: Quat;
  readonly friction?: number;
};

/** Room for riders, in the carrier's frame. They stay within it. */
export interface InteriorSpec {
  readonly size: Vec3;
  readonly center?: Vec3;
}

/** A box with its edges rounded by `radius`: one form for a box, a sphere and a capsule. */
export interface Solid {
  readonly half: Vec3;
  readonly radius: number;
}

export interface BodyModel extends Required<BodyOptions> {
  /** For a kind with `shape`, a sphere that holds any of its bodies. `bodyOf` gives one entity's. */
  readonly solid: Solid;
  readonly shape?: (state: Fields) => unknown;
}

/** A shape that reaches no further than this from its middle, in metres, is exact in f32 to a tenth of a millimetre. */
export const wholeMetres = 1024;

export interface Mesh {
  /** Doubles only in one that is too large for f32. */
  readonly vertices: Float32Array | Float64Array;
  readonly indices: Uint32Array;
}

export interface HeightField {
  /** Column by column, as Rapier takes them. */
  readonly heights: Float32Array;
  readonly rows: number;
  readonly columns: number;
  readonly size: readonly [number, number];
}

export type Form = { readonly solid: Solid } | Mesh | HeightField;

export interface PieceModel extends Required<Pick<PieceSpec, 'id' | 'position' | 'rotation' | 'friction'>> {
  /** Of a sphere about its position that holds all of it. */
  readonly reach: number;
  readonly form: Form;
}

export interface PhysicsModel {
  /** Downwards, in metres per second squared. */
  readonly gravity: number;
  readonly rewindSeconds: number;
  /** By scope key, and for a template by its name and a slash. */
  readonly geometry: ReadonlyMap<string, readonly PieceModel[]>;
}

/** The radius of a sphere that holds it. */
export const reachOf = ({ half, radius }: Solid): number => lengthOf(half) + radius;
