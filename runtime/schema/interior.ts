import { frameOf, outOfFrame } from '../math/frame.ts';
import type { Quat, Vec3 } from '../math/vector.ts';
import { type ContainerInfo, type Location, resolveIn } from './location.ts';
import type { KindModel, WorldModel } from './model.ts';

interface Carrier {
  readonly kind: string;
  readonly scopeKey: string;
  readonly position: Vec3;
  readonly rotation: Quat;
}

/** A carrier's interior resolves wherever its carrier can be seen, and is where the carrier is just then. */
export function resolveInterior(
  world: WorldModel,
  location: Location,
  see: (id: string) => Carrier | undefined,
): ContainerInfo | undefined {
  const { containerId: id } = location;
  const carrier = id.includes('#') ? see(id.slice(id.indexOf('#') + 1)) : undefined;
  const interior = carrier && id.startsWith(`${carrier.kind}#`) ? world.kinds.get(carrier.kind)?.interior : undefined;
  if (!carrier || !interior) return undefined;
  const center = outOfFrame(frameOf(carrier), interior.center);
  return resolveIn({ id, scopeKey: carrier.scopeKey, center, size: interior.size }, location);
}

/** The nearest point of a carrier's interior, in its frame. */
export function withinInterior({ interior }: KindModel, point: Vec3): Vec3 {
  const { center, size } = interior!;
  const clamp = (axis: number): number =>
    Math.max(center[axis] - size[axis] / 2, Math.min(center[axis] + size[axis] / 2, point[axis]));
  return [clamp(0), clamp(1), clamp(2)];
}

/** The id of a carrier's interior, which is a Dynamic container: its kind, "#", and its own id. */
export const interiorId = (carrier: string): string => `${carrier.slice(0, carrier.indexOf(':'))}#${carrier}`;
