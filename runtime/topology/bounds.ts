import type { Box } from '../math/box.ts';
import { type Frame, outOfFrame } from '../math/frame.ts';
import { add, rotate, type Vec3, vectorOf, zero } from '../math/vector.ts';
import type { Mesh, PieceModel } from '../schema/physics-spec.ts';

/** The least box that holds the triangles. */
export function boxAround({ vertices, indices }: Mesh): Box {
  const [x, y, z] = [0, 1, 2].map((axis) => {
    let [low, high] = [Infinity, -Infinity];
    for (let corner = 0; corner < indices.length; corner++) {
      const metres = vertices[3 * indices[corner] + axis];
      if (metres < low) low = metres;
      if (metres > high) high = metres;
    }
    return { middle: (low + high) / 2, extent: high - low };
  });
  return { center: [x.middle, y.middle, z.middle], size: [x.extent, y.extent, z.extent] };
}

/** The least box outside a frame that holds a box in it. */
export function boxOutOf(frame: Frame, { center, size }: Box): Box {
  const edge = (along: number): Vec3 => {
    const turned = rotate(
      frame.rotation,
      vectorOf((axis) => (axis === along ? size[axis] : 0)),
    );
    return vectorOf((axis) => Math.abs(turned[axis]));
  };
  return { center: outOfFrame(frame, center), size: add(add(edge(0), edge(1)), edge(2)) };
}

/** A box that holds the piece, in its own frame. */
export function boundsOf({ form, reach }: PieceModel): Box {
  if ('vertices' in form) return boxAround(form);
  if ('solid' in form)
    return { center: zero, size: vectorOf((axis) => 2 * (form.solid.half[axis] + form.solid.radius)) };
  // Its reach tells of its greatest height, which saves reading them all.
  const [width, depth] = form.size;
  return { center: zero, size: [width, Math.sqrt(Math.max(0, 4 * reach ** 2 - width ** 2 - depth ** 2)), depth] };
}
