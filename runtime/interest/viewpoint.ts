import type { Scene } from '../replication/scene.ts';
import type { Vec3 } from '../space/vector.ts';

/** A place that a client sees from: its pawn, or its pawn carried through a portal. */
export interface Viewpoint {
  readonly layer: number;
  /** Distance bands are measured from here. */
  readonly eye: Vec3;
  /** All that it sees is within `radius` of `center`. */
  readonly center: Vec3;
  readonly radius: number;
  /** For a window: its exact shape, which no exit margin widens. */
  readonly frames?: (point: Vec3) => boolean;
}

/**
 * For each of `count` slots, writes to `into` the distance from the nearest viewpoint that sees it, or Infinity.
 * The scene must have been indexed for this tick.
 */
export function measure(
  scene: Scene,
  viewpoints: readonly Viewpoint[],
  slots: Int32Array,
  count: number,
  margin: number,
  into: Float64Array,
): void {
  const { layers, positions } = scene;
  for (let index = 0; index < count; index++) into[index] = Infinity;
  for (const { layer, eye, radius, frames } of viewpoints) {
    const [eyeX, eyeY, eyeZ] = eye;
    const limit = frames ? Infinity : (radius + margin) ** 2;
    for (let index = 0; index < count; index++) {
      const slot = slots[index];
      if (slot < 0 || layers[slot] !== layer) continue;
      const x = positions[3 * slot];
      const y = positions[3 * slot + 1];
      const z = positions[3 * slot + 2];
      const squared = (x - eyeX) * (x - eyeX) + (y - eyeY) * (y - eyeY) + (z - eyeZ) * (z - eyeZ);
      if (squared <= limit && (!frames || frames([x, y, z]))) into[index] = Math.min(into[index], Math.sqrt(squared));
    }
  }
}
