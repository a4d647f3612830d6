import { type ActorKey, containerKey, isShardKey, shardIdOf } from '../base/actor-key.ts';
import { zero } from '../math/vector.ts';
import type { Place } from './place.ts';
import type { PlaceRow } from './rows.ts';

/** Whether the place follows from its key. No table lists such a place, and it has a lease only while it is live. */
export const isComputed = (key: ActorKey): boolean => isShardKey(key);

export const computedRow = (key: ActorKey): PlaceRow | undefined =>
  isComputed(key) ? { id: shardIdOf(key), scopeKey: '', center: zero, size: zero } : undefined;

/** The places that a host can name: those that the coordinator lists, and those that are computed. */
export class Places {
  readonly #listed = new Map<ActorKey, Place>();
  readonly #byId = new Map<string, Place>();
  /** Places are compared by identity, so a computed one stays the same object for as long as anything holds it. */
  readonly #computed = new Map<ActorKey, WeakRef<Place>>();
  readonly #collected = new FinalizationRegistry<ActorKey>((key) => {
    if (!this.#computed.get(key)?.deref()) this.#computed.delete(key);
  });

  constructor(private readonly build: (key: ActorKey, row: PlaceRow) => Place) {}

  /** How many are listed. */
  get size(): number {
    return this.#listed.size;
  }

  /** Those that are listed. */
  values(): Iterable<Place> {
    return this.#listed.values();
  }

  has(key: ActorKey): boolean {
    return this.#listed.has(key) || isComputed(key);
  }

  get(key: ActorKey): Place | undefined {
    return this.#listed.get(key) ?? this.#computed.get(key)?.deref() ?? this.#compute(key);
  }

  byId(id: string): Place | undefined {
    return this.#byId.get(id) ?? (typeof id === 'string' ? this.get(containerKey(id)) : undefined);
  }

  list(key: ActorKey, row: PlaceRow): Place {
    const place = this.build(key, row);
    this.#listed.set(key, place);
    this.#byId.set(place.id, place);
    return place;
  }

  #compute(key: ActorKey): Place | undefined {
    const row = computedRow(key);
    if (!row) return undefined;
    const place = this.build(key, row);
    this.#computed.set(key, new WeakRef(place));
    this.#collected.register(place, key);
    return place;
  }
}
