import { type Location, makeLocation } from '../location/location.ts';
import type { ActorKey } from '../mail/actor-key.ts';
import type { Portal } from '../portal/face.ts';
import type { Box } from './box.ts';
import type { Quat, Vec3 } from './vector.ts';

/** A container, as any process sees it. */
export interface ContainerInfo extends Box {
  readonly id: string;
  readonly scopeKey: string;
}

export interface Place extends ContainerInfo {
  readonly key: ActorKey;
  /** Stands for its scope in typed arrays. It differs between processes. */
  readonly layer: number;
  /** `outside` is the container "", which has what no box in the public world holds. A shard has keyed entities. */
  readonly shape: 'box' | 'outside' | 'shard';
  readonly template: string | null;
  readonly part: string | null;
  readonly removed: boolean;
  readonly portals: readonly Portal[];
  readonly ignoredPortals: readonly string[];
}

export const infoOf = ({ id, scopeKey, center, size }: ContainerInfo): ContainerInfo => ({
  id,
  scopeKey,
  center,
  size,
});

export const locationIn = (container: ContainerInfo, position: Vec3, rotation: Quat): Location =>
  makeLocation(container.scopeKey, container.id, position, rotation);

/** A location never resolves to a container of another scope, even one with the right id. */
export const resolveIn = <C extends ContainerInfo>(container: C | undefined, location: Location): C | undefined =>
  container?.scopeKey === location.scopeKey ? container : undefined;
