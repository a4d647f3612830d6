import { SeamlineError } from '../../base/error.ts';
import { limits } from '../../base/limits.ts';
import { BoxIndex } from '../../math/box-index.ts';
import { type Frame, intoFrame, outOfFrame } from '../../math/frame.ts';
import { multiply, type Quat, rotate, subtract, type Vec3, zero } from '../../math/vector.ts';
import { type Form, type HeightField, type PieceModel, wholeMetres } from '../../schema/physics-spec.ts';
import type { Chunk } from './chunk.ts';
import { crop, isCoarse, undersideOf } from './crop.ts';
import { bodyGroups, colliderOf, Group, groups, rapier, type Rapier, toRotation } from './rapier.ts';
import { skirted } from './skirt.ts';
import { woundAlike } from './winding.ts';

const overturned: Quat = [Math.SQRT1_2, 0, Math.SQRT1_2, 0];
/** With none, a body that slides over a height field would trip on the edges of its back. */
const fieldThickness = 0.05;

/** What all the Rapier worlds of this process hold of geometry, by `bytesOf`. They share one memory. */
let loadedBytes = 0;

export const loadedGeometryBytes = (): number => loadedBytes;

/** A little more than Rapier was measured to take. */
const bytesOf = (form: Form): number =>
  1024 + ('vertices' in form ? 64 * form.indices.length : 'heights' in form ? 6 * form.heights.length : 0);

function describe(form: Form): Rapier.ColliderDesc {
  if ('solid' in form) return colliderOf(form.solid);
  // Without the flags, a body that slides over a flat surface catches on the edges between its triangles.
  if ('vertices' in form) {
    const flags = rapier.TriMeshFlags.FIX_INTERNAL_EDGES_TWO_SIDED;
    return rapier.ColliderDesc.trimesh(Float32Array.from(form.vertices), form.indices, flags);
  }
  const extent = { x: form.size[0], y: 1, z: form.size[1] };
  const flags = rapier.HeightFieldFlags.FIX_INTERNAL_EDGES;
  return rapier.ColliderDesc.heightfield(form.rows - 1, form.columns - 1, form.heights, extent, flags);
}

/** One collider, in the frame of its Rapier world. */
interface Surface extends Frame {
  readonly form: Form;
  readonly groups: number;
}

interface Loaded {
  users: number;
  bytes: number;
  /** Too large for f32, so only what is within the radius is loaded. */
  isCropped: boolean;
  colliders: Rapier.Collider[];
}

/** The colliders of the chunks that are in use in one Rapier world, whose coordinates are relative to `origin`. */
export class ChunkColliders {
  /** The boxes, spheres and capsules among them. */
  readonly solids = new BoxIndex<Chunk>();
  readonly #loaded = new Map<Chunk, Loaded>();
  /** By collider. */
  readonly #names = new Map<number, string>();

  constructor(
    private readonly world: Rapier.World,
    private readonly origin: Vec3,
    public radius: number,
    /** Given if the world has dynamic bodies: the height fields that touch a chunk. */
    private readonly neighboursOf: ((chunk: Chunk) => PieceModel[]) | undefined,
  ) {}

  nameOf(handle: number): string {
    return this.#names.get(handle)!;
  }

  /** Returns those that had to be loaded. If it throws, it has acquired none. */
  acquire(chunks: readonly Chunk[]): Chunk[] {
    const added = chunks.filter((chunk) => !this.#loaded.has(chunk));
    for (const chunk of added) this.#loaded.set(chunk, { users: 0, bytes: 0, isCropped: false, colliders: [] });
    for (const chunk of added) if (chunk.block) this.solids.add(chunk);
    for (const chunk of chunks) this.#loaded.get(chunk)!.users++;
    try {
      for (const chunk of added) this.#load(chunk, this.#loaded.get(chunk)!);
    } catch (error) {
      this.release(chunks);
      throw error;
    }
    return added;
  }

  release(chunks: readonly Chunk[]): void {
    for (const chunk of chunks) {
      const loaded = this.#loaded.get(chunk)!;
      if (--loaded.users > 0) continue;
      this.#loaded.delete(chunk);
      this.solids.delete(chunk);
      this.#unload(loaded);
    }
  }

  /** Returns the chunks that had to be loaded again. */
  widen(radius: number): Chunk[] {
    this.radius = radius;
    const cropped = [...this.#loaded].filter(([, { isCropped }]) => isCropped);
    for (const [chunk, loaded] of cropped) {
      this.#unload(loaded);
      this.#load(chunk, loaded);
    }
    return cropped.map(([chunk]) => chunk);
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

  #load(chunk: Chunk, loaded: Loaded): void {
    const { radius } = this;
    const { piece } = chunk;
    const { position, rotation } = piece;
    const form = 'vertices' in piece.form ? woundAlike(piece.form) : piece.form;
    if ('vertices' in form && form.indices.length === 0) return;
    loaded.isCropped = ('heights' in form ? Math.hypot(...form.size) / 2 : piece.reach) > wholeMetres;
    const frame = { origin: subtract(position, this.origin), rotation };
    const surfaces =
      'heights' in form && this.neighboursOf && !isCoarse(form)
        ? surfacesOf(piece, form, frame, this.neighboursOf(chunk))
        : [{ ...frame, form, groups: groups(chunk.block ? Group.block : Group.terrain, bodyGroups) }];
    for (const surface of surfaces) {
      const part = loaded.isCropped
        ? crop(surface.form, intoFrame(surface, zero), [radius, radius, radius])
        : { form: surface.form, offset: zero };
      if (part) this.#add(piece, loaded, { ...surface, form: part.form, origin: outOfFrame(surface, part.offset) });
    }
  }

  #add({ id, friction, position }: PieceModel, loaded: Loaded, surface: Surface): void {
    const { form } = surface;
    const bytes = bytesOf(form);
    if (loadedBytes + bytes > limits.loadedGeometryBytes) {
      throw new SeamlineError(
        'LimitReached',
        `The geometry at [${position.map(Math.round).join(', ')}] cannot be loaded: the bodies and rays of this process would have more than ${limits.loadedGeometryBytes / 2 ** 20} MiB of it around them. Use height fields or coarser meshes, or add hosts.`,
      );
    }
    const collider = this.world.createCollider(
      describe(form)
        .setTranslation(...surface.origin)
        .setRotation(toRotation(surface.rotation))
        .setFriction(friction)
        .setCollisionGroups(surface.groups),
    );
    loadedBytes += bytes;
    loaded.bytes += bytes;
    loaded.colliders.push(collider);
    this.#names.set(collider.handle, id);
  }
}

/** To a dynamic body, Rapier's height fields are solid from one side only, so each is given a back. */
function surfacesOf(piece: PieceModel, field: HeightField, frame: Frame, others: readonly PieceModel[]): Surface[] {
  const up = rotate(frame.rotation, [0, 1, 0])[1] < 0 ? -1 : 1;
  const facing = (side: number, form: HeightField, offset: Vec3, memberOf: number, meets: number): Surface => ({
    form: side > 0 ? form : undersideOf(form),
    origin: outOfFrame(frame, offset),
    rotation: side > 0 ? frame.rotation : multiply(frame.rotation, overturned),
    groups: groups(memberOf, meets),
  });
  const wide = skirted(piece, field, others, up);
  return [
    facing(up, field, zero, Group.terrain, wide ? Group.character : bodyGroups),
    ...(wide ? [facing(up, wide.form, wide.offset, Group.underside, Group.pushable | Group.solid)] : []),
    facing(-up, field, [0, -up * fieldThickness, 0], Group.underside, bodyGroups),
  ];
}
