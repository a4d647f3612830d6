import type { ActorKey } from '../base/actor-key.ts';
import type { Cell } from '../schema/land.ts';
import type { ContainerInfo } from '../schema/location.ts';
import type { Portal } from './face.ts';

export interface Place extends ContainerInfo {
  readonly key: ActorKey;
  /** Stands for its scope in typed arrays. It differs between processes. */
  readonly layer: number;
  /** `outside` is the container "", which has what no box in the public world holds. A shard has keyed entities, if any. */
  readonly shape: 'box' | 'outside' | 'shard';
  /** For a cell of endless land. Its place's own `size[1]` is Infinity, since it holds its whole column. */
  readonly cell: Cell | undefined;
  readonly template: string | null;
  readonly part: string | null;
  readonly removed: boolean;
  readonly portals: readonly Portal[];
  readonly ignoredPortals: readonly string[];
}
