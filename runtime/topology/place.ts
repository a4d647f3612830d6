import type { ActorKey } from '../base/actor-key.ts';
import type { Box } from '../math/box.ts';
import type { Cell } from '../schema/land.ts';
import type { ContainerInfo } from '../schema/location.ts';
import type { Portal } from './face.ts';

/**
 * A piece of a split container has the `id`, `center` and `size` of its whole. So its entities keep their local positions,
 * and nothing that shows a place to the game shows the piece.
 */
export interface Place extends ContainerInfo {
  readonly key: ActorKey;
  /** Itself, unless it is a piece. */
  readonly whole: Place;
  /** A piece's path in its whole's quadtree. Otherwise it is empty. */
  readonly path: string;
  /** Its id, with a piece's path. It is for operators. */
  readonly name: string;
  /** The box that it simulates. */
  readonly bounds: Box;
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
