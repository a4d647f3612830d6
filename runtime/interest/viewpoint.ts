import type { Vec3 } from '../math/vector.ts';
import type { ReplicaStore } from '../replication/replica-store.ts';

/** A place that a client sees from: its pawn, or its pawn carried through a portal. */
export interface Viewpoint {
  readonly layer: number;
  /** Distance bands are measured from here. */
  readonly eye: Vec3;
  /** All that it sees is within `radius` of `center`. */
  readonly center: Vec3;
  readonly radius: number;
  /** For a window: its exact shape, which no exit margin widens. */
  readonly contains?: (point: Vec3) => boolean;
}

/** The distance to the entity from the nearest viewpoint that sees it, or Infinity. */
export function rangeOf(
  replicas: ReplicaStore,
  viewpoints: readonly Viewpoint[],
  slot: number,
  tick: number,
  margin: number,
): number {
  const { layers, positions } = replicas;
  replicas.locate(slot, tick);
  const x = positions[3 * slot];
  const y = positions[3 * slot + 1];
  const z = positions[3 * slot + 2];
  let nearest = Infinity;
  for (let index = 0; index < viewpoints.length; index++) {
    const { layer, eye, radius, contains } = viewpoints[index];
    if (layers[slot] !== layer) continue;
    const away = Math.sqrt((x - eye[0]) * (x - eye[0]) + (y - eye[1]) * (y - eye[1]) + (z - eye[2]) * (z - eye[2]));
    if (away < nearest && (contains ? contains([x, y, z]) : away <= radius + margin)) nearest = away;
  }
  return nearest;
}
