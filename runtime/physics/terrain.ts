import type { Opening } from '../portal/sweep.ts';
import { outOfFrame } from '../space/frame.ts';
import { distance, identity, subtract, type Vec3 } from '../space/vector.ts';
import { bodyGroups, colliderOf, Group, groups, type Rapier, rapier, toRotation, toVector } from './rapier.ts';
import type { PhysicsModel, PieceModel } from './spec.ts';

const apertureThickness = 0.2;
const onlyTerrain = groups(0xffff, Group.terrain);

export const geometryKey = ({ geometry }: PhysicsModel, scopeKey: string): string =>
  geometry.has(scopeKey) ? scopeKey : scopeKey.slice(0, scopeKey.indexOf('/') + 1) || scopeKey;

const geometryOf = (physics: PhysicsModel, scopeKey: string): readonly PieceModel[] =>
  physics.geometry.get(geometryKey(physics, scopeKey)) ?? [];

function describe({ form }: PieceModel): Rapier.ColliderDesc {
  if ('solid' in form) return colliderOf(form.solid);
  // Without the flag, a body that slides over a flat surface catches on the edges between its triangles.
  if ('vertices' in form)
    return rapier.ColliderDesc.trimesh(form.vertices, form.indices, rapier.TriMeshFlags.FIX_INTERNAL_EDGES);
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
 * are relative to that point. Pieces are taken whole, which is why ground has no edge at a seam.
 */
export class Terrain {
  readonly world: Rapier.World;
  readonly origin: Vec3;
  readonly #names = new Map<number, string>();
  #apertures: Rapier.Collider[] = [];

  constructor(physics: PhysicsModel, scopeKey: string, origin: Vec3, radius: number) {
    this.origin = origin;
    this.world = new rapier.World({ x: 0, y: -physics.gravity, z: 0 });
    for (const piece of geometryOf(physics, scopeKey)) {
      if (distance(piece.position, origin) > piece.reach + radius) continue;
      const collider = describe(piece)
        .setTranslation(...subtract(piece.position, origin))
        .setRotation(toRotation(piece.rotation))
        .setFriction(piece.friction)
        .setCollisionGroups(groups(Group.terrain, bodyGroups));
      this.#names.set(this.world.createCollider(collider).handle, piece.id);
    }
    // Queries miss a new collider until the next step.
    this.world.step();
  }

  /** Puts a slab just behind each opening, in place of any earlier ones. */
  setApertures(openings: readonly Opening[]): void {
    for (const collider of this.#apertures) this.world.removeCollider(collider, true);
    this.#apertures = openings.map(({ frame, inward, aperture }) =>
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
}
