import { type ActorKey, listedKeyOf } from '../../runtime/base/actor-key.ts';
import type { PlacementTable } from '../../runtime/placement/placement-table.ts';
import { isCreated } from '../../runtime/topology/orders.ts';
import { rowKeyOf, sharedSheet } from '../../runtime/topology/rows.ts';

/**
 * Finds the created containers outside instances that have been removed, and that nothing uses any more. Every host holds
 * their rows, which are needed only now and then: for mail to an entity that was born in one, or for a saved location.
 */
export class RemovedPlaces {
  /** With whether it has been touched since the last look. */
  readonly #touched = new Map<ActorKey, boolean>();

  constructor(
    private readonly tables: PlacementTable,
    private readonly isWanted: (key: ActorKey) => boolean,
  ) {
    for (const key of tables.places.rows.keys()) this.#touch(key);
    tables.sheets.onChange.push((_, id) => this.#touch(rowKeyOf(id)[1]));
    tables.onLease.push((key) => this.#touch(key));
  }

  /** Those that have been left alone since the last call. */
  look(): ActorKey[] {
    const quiet = [...this.#touched].flatMap(([key, isTouched]) => (isTouched ? [] : key));
    for (const key of this.#touched.keys()) this.#touched.set(key, false);
    return quiet.length > 0 ? this.unusedAmong(quiet) : [];
  }

  unusedAmong(keys: readonly ActorKey[]): ActorKey[] {
    const { tables } = this;
    const used = tables.withDoors();
    for (const key of tables.leased()) {
      const { state, wakeAt } = tables.leaseOf(key);
      if (state !== 'Unloaded' || wakeAt !== undefined) used.add(listedKeyOf(key));
    }
    const isNeeded = (key: ActorKey): boolean =>
      used.has(key) || this.isWanted(key) || tables.splits.rows.has(key) || Boolean(tables.overhangs.get(key));
    return keys.filter((key) => this.#touched.get(key) === false && !isNeeded(key));
  }

  drop(key: ActorKey): void {
    const { tables } = this;
    tables.dropLease(key);
    tables.overhangs.delete(key);
    tables.splitRules.delete(key);
    tables.dropPlace(key);
  }

  #touch(any: ActorKey): void {
    const key = listedKeyOf(any);
    const row = this.tables.places.get(key);
    if (row?.removed && isCreated(row.id) && this.tables.sheetOf(key) === sharedSheet) this.#touched.set(key, true);
    else this.#touched.delete(key);
  }
}
