import type { Box } from '../../math/box.ts';
import { outOfFrame } from '../../math/frame.ts';
import { inverse, scale, subtract, type Vec3, vectorOf, zero } from '../../math/vector.ts';
import type { Form, Mesh, PieceModel, Solid } from '../../schema/physics-spec.ts';
import { boxOutOf } from '../../topology/bounds.ts';
import { crop, meshOf } from './crop.ts';

const boxFaces = [
  0, 4, 6, 0, 6, 2, 1, 3, 7, 1, 7, 5, 0, 1, 5, 0, 5, 4, 2, 6, 7, 2, 7, 3, 0, 2, 3, 0, 3, 1, 4, 5, 7, 4, 7, 6,
];

function meshOfSolid({ half, radius }: Solid): Mesh {
  if (radius === 0) {
    const corner = (_: unknown, bits: number): Vec3 => vectorOf((axis) => ((bits >> axis) & 1 ? 1 : -1) * half[axis]);
    return {
      vertices: Float64Array.from(Array.from({ length: 8 }, corner).flat()),
      indices: Uint32Array.from(boxFaces),
    };
  }
  // Enough that no face is over 5 cm from the true surface, on a ball of up to 40 m.
  const rings = Math.min(16, Math.max(3, Math.ceil(2.5 * Math.sqrt(radius))));
  const around = 4 * rings;
  const vertices: number[] = [];
  const indices: number[] = [];
  // The equator comes twice, and a capsule's side is between the two.
  for (let ring = 0; ring <= 2 * rings + 1; ring++) {
    const isTop = ring > rings;
    const latitude = ((ring - rings - Number(isTop)) / rings) * (Math.PI / 2);
    const [width, y] = [radius * Math.cos(latitude), radius * Math.sin(latitude) + (isTop ? half[1] : -half[1])];
    for (let step = 0; step < around; step++) {
      const angle = (2 * Math.PI * step) / around;
      vertices.push(width * Math.cos(angle), y, width * Math.sin(angle));
      const [here, next] = [ring * around + step, ring * around + ((step + 1) % around)];
      if (ring > 0) indices.push(here - around, here, next, here - around, next, next - around);
    }
  }
  return { vertices: Float64Array.from(vertices), indices: Uint32Array.from(indices) };
}

const meshOfForm = (form: Form): Mesh =>
  'vertices' in form ? form : 'solid' in form ? meshOfSolid(form.solid) : meshOf(form, zero);

/**
 * The surfaces of the pieces within a box: nine numbers for each triangle, relative to the box's centre. A solid or a
 * height field is wound counter-clockwise, seen from outside or above. A mesh is wound as it was given.
 */
export function trianglesIn(
  pieces: readonly Pick<PieceModel, 'form' | 'position' | 'rotation'>[],
  { center, size }: Box,
): Float32Array {
  const parts = pieces.flatMap(({ form, position, rotation }) => {
    const origin = subtract(position, center);
    const area = boxOutOf({ origin: zero, rotation: inverse(rotation) }, { center: scale(origin, -1), size });
    const near = 'heights' in form ? crop(form, area.center, scale(area.size, 0.5)) : { form, offset: zero };
    if (!near) return [];
    const mesh = meshOfForm(near.form);
    const frame = { origin: outOfFrame({ origin, rotation }, near.offset), rotation };
    const vertices = new Float64Array(mesh.vertices);
    for (let at = 0; at < vertices.length; at += 3)
      vertices.set(outOfFrame(frame, [vertices[at], vertices[at + 1], vertices[at + 2]]), at);
    const within = crop({ vertices, indices: mesh.indices }, zero, scale(size, 0.5));
    return within ? [(within.form as Mesh).vertices] : [];
  });
  const all = new Float32Array(parts.reduce((sum, { length }) => sum + length, 0));
  let at = 0;
  for (const part of parts) {
    all.set(part, at);
    at += part.length;
  }
  return all;
}
