import { type Frame, intoFrame, outOfFrame } from '../../math/frame.ts';
import { distance, identity, multiply, type Quat, rotate, subtract, type Vec3, zero } from '../../math/vector.ts';
import {
  type Form,
  type HeightField,
  type PhysicsModel,
  type PieceModel,
  wholeMetres,
} from '../../schema/physics-spec.ts';
import type { Opening } from '../../topology/face-sweep.ts';
import { crop, type Part, undersideOf } from './pieces.ts';
import { bodyGroups, colliderOf, Group, groups, rapier, type Rapier, toRotation, toVector } from './rapier.ts';
import { woundAlike } from './winding.ts';

const apertureThickness = 0.2;
const overturned: Quat = [Math.SQRT1_2, 0, Math.SQRT1_2, 0];
/** Winding a mesh takes a while, and a process does it once. */
const woundForms = new WeakMap<Form, Form>();
/** With none, a body that slides over a height field would trip on the edges of its back. */
const fieldThickness = 0.05;
const onlyTerrain = groups(0xffff, Group.terrain);

export const geometryKey = ({ geometry }: PhysicsModel, scopeKey: string): string =>
  geometry.has(scopeKey) ? scopeKey : scopeKey.slice(0, scopeKey.indexOf('/') + 1) || scopeKey;

const geometryOf = (physics: PhysicsModel, scopeKey: string): readonly PieceModel[] =>
  physics.geometry.get(geometryKey(physics, scopeKey)) ?? [];

/** What of the piece is within `radius` of the point, or the whole of one that reaches no further than `whole`. */
function partOf(
  { form: given, position, rotation, reach }: PieceModel,
  point: Vec3,
  radius: number,
  whole: number,
): Part | undefined {
  if (distance(position, point) > reach + radius) return undefined;
  if ('vertices' in given && !woundForms.has(given)) woundForms.set(given, woundAlike(given));
  const form = woundForms.get(given) ?? given;
  if ('vertices' in form && form.indices.length === 0) return undefined;
  return reach > whole ? crop(form, intoFrame({ origin: position, rotation }, point), radius) : { form, offset: zero };
}

function describe(form: Form): Rapier.ColliderDesc {
  if ('solid' in form) return colliderOf(form.solid);
  // Without the flag, a body that slides over a flat surface catches on the edges between its triangles.
  if ('vertices' in form)
    return rapier.ColliderDesc.trimesh(
      Float32Array.from(form.vertices),
      form.indices,
      rapier.TriMeshFlags.FIX_INTERNAL_EDGES_TWO_SIDED,
    );
  const extent = { x: form.size[0], y: 1, z: form.size[1] };
  return rapier.ColliderDesc.heightfield(
    form.rows - 1,
    form.columns - 1,
    form.heights,
    extent,
    rapier.HeightFieldFlags.FIX_INTERNAL_EDGES,
  );
}

/**
 * A Rapier world with the static geometry around one point of a scope. Rapier's numbers are f32, so its coordinates
 * are relative to that point. Pieces run on past any container, which is why ground has no edge at a seam.
 */
export class Terrain {
  readonly world: Rapier.World;
  readonly #pieces: readonly PieceModel[];
  readonly #hasUndersides: boolean;
  /** For a short-lived world, which should not copy the whole of a large mesh. */
  readonly #cropsMeshes: boolean;
  /** By collider. */
  readonly #names = new Map<number, string>();
  #radius = 0;
  #openings: readonly Opening[] = [];
  #apertures: Rapier.Collider[] = [];

  constructor(
    physics: PhysicsModel,
    scopeKey: string,
    readonly origin: Vec3,
    radius: number,
    { hasUndersides = false, cropsMeshes = false } = {},
  ) {
    this.world = new rapier.World({ x: 0, y: -physics.gravity, z: 0 });
    this.#pieces = geometryOf(physics, scopeKey);
    this.#hasUndersides = hasUndersides;
    this.#cropsMeshes = cropsMeshes;
    this.load(radius);
    this.world.step();
  }

  get radius(): number {
    return this.#radius;
  }

  /** Takes the geometry within `radius`, in place of what it had. Queries miss a new collider until the next step. */
  load(radius: number): void {
    this.#radius = radius;
    for (const handle of this.#names.keys()) this.world.removeCollider(this.world.getCollider(handle), true);
    this.#names.clear();
    for (const piece of this.#pieces) {
      const isCropped = this.#cropsMeshes && !('solid' in piece.form);
      const part = partOf(piece, this.origin, radius, isCropped ? Math.min(radius, wholeMetres) : wholeMetres);
      if (!part) continue;
      const { form, offset } = part;
      const { position, rotation } = piece;
      const origin = outOfFrame({ origin: subtract(position, this.origin), rotation }, offset);
      if ('heights' in form) this.#addField(piece, form, origin);
      else this.#add(piece, form, { origin, rotation }, Group.terrain);
    }
    this.setApertures(this.#openings);
  }

  /** Puts a slab just behind each opening, in place of any earlier ones. */
  setApertures(openings: readonly Opening[]): void {
    this.#openings = openings;
    for (const collider of this.#apertures) this.world.removeCollider(collider, true);
    const isNear = ({ frame, aperture }: Opening): boolean =>
      distance(frame.origin, this.origin) <= this.#radius + aperture.halfWidth + aperture.halfHeight;
    this.#apertures = openings.filter(isNear).map(({ frame, inward, aperture }) =>
      this.world.createCollider(
        rapier.ColliderDesc.cuboid(aperture.halfWidth, aperture.halfHeight, apertureThickness / 2)
          .setTranslation(...subtract(outOfFrame(frame, [0, 0, (inward * apertureThickness) / 2]), this.origin))
          .setRotation(toRotation(frame.rotation))
          .setCollisionGroups(groups(Group.aperture, bodyGroups)),
      ),
    );
  }

  /** How far a sphere, or with no radius a ray, gets before it meets the geometry; at most `range`. */
  clearance(from: Vec3, direction: Vec3, radius: number, range: number): number {
    const [start, heading] = [toVector(subtract(from, this.origin)), toVector(direction)];
    if (radius === 0)
      return (
        this.world.castRay(new rapier.Ray(start, heading), range, true, undefined, onlyTerrain)?.timeOfImpact ?? range
      );
    const ball = new rapier.Ball(radius);
    return (
      this.world.castShape(start, toRotation(identity), heading, ball, 0, range, false, undefined, onlyTerrain)
        ?.time_of_impact ?? range
    );
  }

  /** The ids of the pieces in the tunnel that runs `depth` on behind an opening. One that only lines it is not in it. */
  blockers({ frame, inward, aperture }: Opening, depth: number): string[] {
    const inset = (half: number): number => Math.max(half / 2, half - 0.02);
    const tunnel = new rapier.Cuboid(inset(aperture.halfWidth), inset(aperture.halfHeight), inset(depth / 2));
    const center = toVector(subtract(outOfFrame(frame, [0, 0, (inward * depth) / 2]), this.origin));
    const found: string[] = [];
    const note = ({ handle }: Rapier.Collider): boolean => found.push(this.#names.get(handle)!) > 0;
    this.world.intersectionsWithShape(center, toRotation(frame.rotation), tunnel, note, undefined, onlyTerrain);
    return found.sort();
  }

  /** WebAssembly's memory is not collected. */
  free(): void {
    this.world.free();
  }

  /** To a dynamic body, Rapier's height fields are solid from one side only, so each is given a back. */
  #addField(piece: PieceModel, field: HeightField, origin: Vec3): void {
    const sides = [
      (): [HeightField, Quat] => [field, piece.rotation],
      (): [HeightField, Quat] => [undersideOf(field), multiply(piece.rotation, overturned)],
    ];
    const [front, back] = rotate(piece.rotation, [0, 1, 0])[1] < 0 ? sides.toReversed() : sides;
    const [top, rotation] = front();
    this.#add(piece, top, { origin, rotation }, Group.terrain);
    if (!this.#hasUndersides) return;
    const [underside, turned] = back();
    const below = outOfFrame({ origin, rotation }, [0, -fieldThickness, 0]);
    this.#add(piece, underside, { origin: below, rotation: turned }, Group.underside);
  }

  #add({ id, friction }: PieceModel, form: Form, { origin, rotation }: Frame, group: number): void {
    const collider = describe(form)
      .setTranslation(...origin)
      .setRotation(toRotation(rotation))
      .setFriction(friction)
      .setCollisionGroups(groups(group, bodyGroups));
    this.#names.set(this.world.createCollider(collider).handle, id);
  }
}
