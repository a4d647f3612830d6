import {
  type ActorKey,
  cellKey,
  isCellKey,
  isPieceKey,
  isShardKey,
  parseCellKey,
  pieceKey,
  wholeKeyOf,
} from '../base/actor-key.ts';
import type { PlacementView } from '../topology/placement-view.ts';
import { sharedSheet } from '../topology/rows.ts';
import type { KinLoad } from './clusters.ts';
import type { PlacementTable } from './placement-table.ts';

export interface LoadSource {
  readonly tables: PlacementTable;
  /** It says which containers are neighbours. */
  readonly placement: PlacementView;
  isMovable(key: ActorKey): boolean;
}

/** A container that has a host or needs one, for as long as it does. */
export class ContainerLoad implements KinLoad {
  cost = 0;
  /** The round in which it last went to a host with a cost that was measured on another. */
  movedRound = -Infinity;
  readonly follows: boolean;
  readonly isShard: boolean;
  readonly isCell: boolean;
  readonly #instance: string | undefined;

  /** `round` counts the planner's rounds of balancing. */
  constructor(
    private readonly source: LoadSource,
    readonly key: ActorKey,
    public host: string | null,
    readonly round: number,
  ) {
    this.#instance = source.tables.instanceOf(key);
    this.follows = this.#instance !== undefined || source.tables.placeOf(key)!.size[0] === 0;
    this.isShard = isShardKey(key);
    this.isCell = isCellKey(key);
  }

  get movable(): boolean {
    return this.source.isMovable(this.key);
  }

  partners(): ActorKey[] {
    return this.isShard ? [] : this.#around().filter((other) => other !== this.key);
  }

  kin(): ActorKey[] {
    const { tables } = this.source;
    const wholes = new Set([
      wholeKeyOf(this.key),
      ...(this.#instance === undefined ? [] : tables.partsOf(this.#instance)),
    ]);
    const piecesOf = (whole: ActorKey): ActorKey[] =>
      tables.splits.get(whole)?.pieces.map(({ path }) => pieceKey(whole, path)) ?? [];
    return [...wholes].flatMap((whole) => [whole, ...piecesOf(whole)]);
  }

  #around(): ActorKey[] {
    const { tables, placement } = this.source;
    if (this.#instance !== undefined) return [...tables.partsOf(this.#instance), ...tables.doorsInto(this.#instance)];
    if (isPieceKey(this.key)) return [wholeKeyOf(this.key)];
    const row = tables.placeOf(this.key)!;
    const scopeKey = row.scopeKey ?? '';
    if (this.isCell && tables.sheetFor(scopeKey) !== sharedSheet) {
      // This host need not hold that instance.
      const cell = parseCellKey(this.key)!;
      const cells = [-1, 0, 1].flatMap((x) => [-1, 0, 1].map((z) => cellKey(cell.land, cell.column + x, cell.row + z)));
      return [...cells, ...tables.partsOf(scopeKey)];
    }
    const neighbours = placement.touching(scopeKey, row, 0.01).map((place) => place.key);
    return scopeKey === '' ? neighbours : [...neighbours, ...tables.doorsInto(scopeKey)];
  }
}

/** In order across the ground, so that each host gets a strip. */
export function inStrips(tables: PlacementTable, loads: readonly ContainerLoad[]): ContainerLoad[] {
  const rows = loads.map((load) => ({ scopeKey: '', ...tables.placeOf(load.key)!, load }));
  rows.sort(
    (a, b) =>
      Number(a.load.follows) - Number(b.load.follows) ||
      Number(a.scopeKey > b.scopeKey) - Number(a.scopeKey < b.scopeKey) ||
      a.center[0] - b.center[0] ||
      a.center[2] - b.center[2],
  );
  return rows.map(({ load }) => load);
}
