import {
  type ActorKey,
  containerKey,
  isCellKey,
  isListedKey,
  isPieceKey,
  isShardKey,
  listedKeyOf,
  parseCellKey,
  pathOf,
  shardIdOf,
  wholeKeyOf,
} from '../base/actor-key.ts';
import { addTo, removeFrom } from '../base/sets.ts';
import { zero } from '../math/vector.ts';
import { buildPiece } from './build-place.ts';
import { cellKeyOf, cellRow } from './cells.ts';
import type { Place } from './place.ts';
import type { PlaceRow } from './rows.ts';

/** Whether the place follows from its key. No table lists such a place, and it has a lease only while it is live. */
export const isComputed = (key: ActorKey): boolean => isShardKey(key) || isCellKey(key) || isPieceKey(key);

/** `listed` gives the row of a cell's land. */
export const computedRow = (key: ActorKey, listed: (key: ActorKey) => PlaceRow | undefined): PlaceRow | undefined =>
  isShardKey(key) ? { id: shardIdOf(key), scopeKey: '', center: zero, size: zero } : cellRow(key, listed);

/** The places that a host can name: those that the coordinator lists, and those that are computed. */
export class Places {
  readonly #listed = new Map<ActorKey, Place>();
  readonly #byId = new Map<string, Place>();
  readonly #lands = new Map<ActorKey, PlaceRow>();
  /** Places are compared by identity, so a computed one stays the same object for as long as anything holds it. */
  readonly #computed = new Map<ActorKey, WeakRef<Place>>();
  readonly #collected = new FinalizationRegistry<ActorKey>((key) => {
    if (this.#computed.get(key)?.deref()) return;
    this.#computed.delete(key);
    removeFrom(this.#piecesOf, listedKeyOf(key), key);
  });
  /** Those of them that are pieces, by the row that they are computed from. */
  readonly #piecesOf = new Map<ActorKey, Set<ActorKey>>();

  /** `missed` is told of each key that it lacks, which may be in an instance that this host does not hold. */
  constructor(
    private readonly build: (key: ActorKey, row: PlaceRow) => Place,
    private readonly missed: (key: ActorKey) => void,
  ) {}

  /** How many places are listed. */
  get size(): number {
    return this.#listed.size;
  }

  /** The listed places. */
  values(): Iterable<Place> {
    return this.#listed.values();
  }

  has(key: ActorKey): boolean {
    const isKnown = this.listed(key) !== undefined || isShardKey(key);
    if (!isKnown) this.#miss(key);
    return isKnown;
  }

  /** For a cell or a piece, the place that it is computed from. Unlike `get`, this never asks the coordinator. */
  listed(key: ActorKey): Place | undefined {
    return this.#listed.get(key) ?? this.#listed.get(listedKeyOf(key));
  }

  get(key: ActorKey): Place | undefined {
    return this.#listed.get(key) ?? this.#computed.get(key)?.deref() ?? this.#compute(key);
  }

  byId(id: string): Place | undefined {
    const listed = this.#byId.get(id);
    if (listed?.removed === false || typeof id !== 'string') return listed;
    // A grid may have been replaced by endless land of the same name, or the other way round.
    const cell = this.get(cellKeyOf(id) ?? '');
    return cell?.removed === false ? cell : (listed ?? cell ?? this.get(containerKey(id)));
  }

  list(key: ActorKey, row: PlaceRow): Place {
    const place = this.build(key, row);
    if (row.cells) this.#lands.set(key, row);
    this.#listed.set(key, place);
    this.#byId.set(place.id, place);
    return place;
  }

  unlist(key: ActorKey): void {
    this.#byId.delete(this.#listed.get(key)!.id);
    this.#listed.delete(key);
    for (const piece of this.#piecesOf.get(key) ?? []) this.#computed.delete(piece);
    this.#piecesOf.delete(key);
    if (!this.#lands.delete(key)) return;
    for (const cell of this.#computed.keys()) if (parseCellKey(cell)?.land === key) this.#computed.delete(cell);
  }

  #miss(key: ActorKey): void {
    if (isListedKey(listedKeyOf(key))) this.missed(key);
  }

  #compute(key: ActorKey): Place | undefined {
    const row = computedRow(key, (land) => this.#lands.get(land));
    const whole = !row && isPieceKey(key) ? this.get(wholeKeyOf(key)) : undefined;
    const place = row ? this.build(key, row) : whole && buildPiece(whole, pathOf(key));
    if (!place) {
      this.#miss(key);
      return undefined;
    }
    if (whole) addTo(this.#piecesOf, listedKeyOf(key), key);
    this.#computed.set(key, new WeakRef(place));
    this.#collected.register(place, key);
    return place;
  }
}
