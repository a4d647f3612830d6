import { SeamlineError } from '../../base/error.ts';
import { limits } from '../../base/limits.ts';
import { type Frame, intoFrame, outOfFrame } from '../../math/frame.ts';
import { multiply, type Quat, rotate, subtract, type Vec3, zero } from '../../math/vector.ts';
import { type Form, type HeightField, type PieceModel, wholeMetres } from '../../schema/physics-spec.ts';
import { frameOf } from '../../topology/bounds.ts';
import type { Patch } from './patch.ts';
import { crop, undersideOf } from './pieces.ts';
import { bodyGroups, colliderOf, Group, groups, rapier, type Rapier, toRotation } from './rapier.ts';
import { woundAlike } from './winding.ts';

const overturned: Quat = [Math.SQRT1_2, 0, Math.SQRT1_2, 0];
/** With none, a body that slides over a height field would trip on the edges of its back. */
const fieldThickness = 0.05;
/** A surface is stretched this far on each side, or f32 would leave a crack for a ray where two meet. */
const sealMetres = 0.0002;

/** What all the Rapier worlds of this process hold of geometry, by `bytesOf`. They share one memory. */
let loadedBytes = 0;

export const loadedGeometryBytes = (): number => loadedBytes;

/** A little more than Rapier was measured to take. */
const bytesOf = (form: Form): number =>
  1024 + ('vertices' in form ? 100 * form.indices.length : 'heights' in form ? 6 * form.heights.length : 0);

function describe(form: Form): Rapier.ColliderDesc {
  if ('solid' in form) return colliderOf(form.solid);
  // Without the flags, a body that slides over a flat surface catches on the edges between its triangles.
  if ('vertices' in form) {
    const vertices = Float32Array.from(form.vertices);
    const stretch = 1 + sealMetres / vertices.reduce((most, metres) => Math.max(most, Math.abs(metres)), 1);
    return rapier.ColliderDesc.trimesh(
      vertices.map((metres) => metres * stretch),
      form.indices,
      rapier.TriMeshFlags.FIX_INTERNAL_EDGES_TWO_SIDED,
    );
  }
  return rapier.ColliderDesc.heightfield(
    form.rows - 1,
    form.columns - 1,
    form.heights,
    { x: form.size[0] + 2 * sealMetres, y: 1, z: form.size[1] + 2 * sealMetres },
    rapier.HeightFieldFlags.FIX_INTERNAL_EDGES,
  );
}

interface Loaded {
  users: number;
  bytes: number;
  /** Too large for f32, so only what is within the radius is loaded. */
  isCropped: boolean;
  colliders: Rapier.Collider[];
}

/** The colliders of the patches that are in use in one Rapier world, whose coordinates are relative to `origin`. */
export class PatchColliders {
  readonly #loaded = new Map<Patch, Loaded>();
  /** By collider. */
  readonly #names = new Map<number, string>();

  constructor(
    private readonly world: Rapier.World,
    private readonly origin: Vec3,
    public radius: number,
    private readonly hasUndersides: boolean,
  ) {}

  nameOf(handle: number): string {
    return this.#names.get(handle)!;
  }

  /** Returns those that had to be loaded. If it throws, it has taken none. */
  take(patches: readonly Patch[]): Patch[] {
    const added = patches.filter((patch) => !this.#loaded.has(patch));
    for (const patch of added) this.#loaded.set(patch, { users: 0, bytes: 0, isCropped: false, colliders: [] });
    for (const patch of patches) this.#loaded.get(patch)!.users++;
    try {
      for (const patch of added) this.#load(patch.piece, this.#loaded.get(patch)!);
    } catch (error) {
      this.give(patches);
      throw error;
    }
    return added;
  }

  give(patches: readonly Patch[]): void {
    for (const patch of patches) {
      const loaded = this.#loaded.get(patch)!;
      if (--loaded.users === 0 && this.#loaded.delete(patch)) this.#unload(loaded);
    }
  }

  /** Returns the patches that had to be loaded again. */
  widen(radius: number): Patch[] {
    this.radius = radius;
    const cropped = [...this.#loaded].filter(([, { isCropped }]) => isCropped);
    for (const [patch, loaded] of cropped) {
      this.#unload(loaded);
      this.#load(patch.piece, loaded);
    }
    return cropped.map(([patch]) => patch);
  }

  /** For a world that is being freed. */
  forget(): void {
    for (const { bytes } of this.#loaded.values()) loadedBytes -= bytes;
    this.#loaded.clear();
  }

  #unload(loaded: Loaded): void {
    for (const collider of loaded.colliders.splice(0)) {
      this.#names.delete(collider.handle);
      this.world.removeCollider(collider, true);
    }
    loadedBytes -= loaded.bytes;
    loaded.bytes = 0;
  }

  #load(piece: PieceModel, loaded: Loaded): void {
    const { radius } = this;
    const { position, rotation } = piece;
    const whole = 'vertices' in piece.form ? woundAlike(piece.form) : piece.form;
    if ('vertices' in whole && whole.indices.length === 0) return;
    loaded.isCropped = piece.reach > wholeMetres;
    const part = loaded.isCropped
      ? crop(whole, intoFrame(frameOf(piece), this.origin), [radius, radius, radius])
      : { form: whole, offset: zero };
    if (!part) return;
    const origin = outOfFrame({ origin: subtract(position, this.origin), rotation }, part.offset);
    if ('heights' in part.form) this.#addField(piece, loaded, part.form, origin);
    else this.#add(piece, loaded, part.form, { origin, rotation }, Group.terrain);
  }

  /** To a dynamic body, Rapier's height fields are solid from one side only, so each is given a back. */
  #addField(piece: PieceModel, loaded: Loaded, field: HeightField, origin: Vec3): void {
    const sides = [
      (): [HeightField, Quat] => [field, piece.rotation],
      (): [HeightField, Quat] => [undersideOf(field), multiply(piece.rotation, overturned)],
    ];
    const [front, back] = rotate(piece.rotation, [0, 1, 0])[1] < 0 ? sides.toReversed() : sides;
    const [top, rotation] = front();
    this.#add(piece, loaded, top, { origin, rotation }, Group.terrain);
    if (!this.hasUndersides) return;
    const [underside, turned] = back();
    const below = outOfFrame({ origin, rotation }, [0, -fieldThickness, 0]);
    this.#add(piece, loaded, underside, { origin: below, rotation: turned }, Group.underside);
  }

  #add({ id, friction, position }: PieceModel, loaded: Loaded, form: Form, pose: Frame, group: number): void {
    const bytes = bytesOf(form);
    if (loadedBytes + bytes > limits.loadedGeometryBytes) {
      throw new SeamlineError(
        'LimitReached',
        `The geometry at [${position.map(Math.round).join(', ')}] cannot be loaded: the bodies and rays of this process would have more than ${limits.loadedGeometryBytes / 2 ** 20} MiB of it around them. Use height fields or coarser meshes, or add hosts.`,
      );
    }
    const collider = this.world.createCollider(
      describe(form)
        .setTranslation(...pose.origin)
        .setRotation(toRotation(pose.rotation))
        .setFriction(friction)
        .setCollisionGroups(groups(group, bodyGroups)),
    );
    loadedBytes += bytes;
    loaded.bytes += bytes;
    loaded.colliders.push(collider);
    this.#names.set(collider.handle, id);
  }
}
