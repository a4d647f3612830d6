import type { ActorKey } from '../base/actor-key.ts';
import { addTo, removeFrom } from '../base/sets.ts';
import type { Ledger, Row, Table } from '../durable/ledger.ts';
import type { DoorRow } from '../topology/doors.ts';
import { type PlaceRow, rowId, sharedSheet } from '../topology/rows.ts';
import type { PlacementTable } from './placement-table.ts';

/** `cleared` means that it has nothing left, and nobody needs its journal. */
type Use = 'used' | 'cleared';

/** Takes all that the coordinator's tables have of one instance out of them, and puts it back. */
export class InstanceRows {
  /** The containers of instances that have ever been leased, and so may have a journal. */
  readonly #uses: Table<ActorKey, Use>;
  readonly #usedIn = new Map<string, Set<ActorKey>>();

  constructor(
    private readonly tables: PlacementTable,
    ledger: Ledger,
  ) {
    this.#uses = ledger.table('uses');
    for (const key of this.#uses.rows.keys()) addTo(this.#usedIn, tables.sheetOf(key), key);
    // Release 0.4.0 kept no such table, but it kept every lease.
    for (const key of tables.leased()) if (!this.#uses.get(key)) this.#set(key, 'used');
    tables.onLease.push((key, _, { host }) => host !== null && this.#set(key, 'used'));
  }

  usedIn(scopeKey: string): ActorKey[] {
    return [...(this.#usedIn.get(scopeKey) ?? [])];
  }

  unclearedIn(scopeKey: string): ActorKey[] {
    return this.usedIn(scopeKey).filter((key) => this.#uses.get(key) === 'used');
  }

  /** Its owner has given it back with nothing in it, in this life of its instance. */
  noteCleared(key: ActorKey, life: number): void {
    const scope = this.tables.scopes.get(this.tables.sheetOf(key));
    if (scope?.discarded && scope.life === life) this.#set(key, 'cleared');
  }

  /** Whether any of its containers has a host, is about to get one, or is quarantined. */
  isLeased(scopeKey: string): boolean {
    for (const key of this.#containersOf(scopeKey)) {
      const { state, wakeAt } = this.tables.leaseOf(key);
      if (state !== 'Unloaded' || wakeAt !== undefined) return true;
    }
    return false;
  }

  /** Its sheet, with places first, the doors that lead out of it, and which of its containers have been used. */
  rowsOf(scopeKey: string): Row[] {
    const { sheets } = this.tables;
    const own = [...sheets.idsOf(scopeKey)].map((id) => sheets.rowOf(scopeKey, id));
    return [
      ...own.sort((a, b) => Number(b[0] === 'places') - Number(a[0] === 'places')),
      ...this.tables.exitsOf(scopeKey).map((key) => sheets.rowOf(sharedSheet, rowId('doors', key))),
      ...this.usedIn(scopeKey).map((key): Row => ['uses', key, this.#uses.get(key)]),
    ];
  }

  restore(scopeKey: string, rows: readonly Row[]): void {
    const { tables } = this;
    for (const [table, key, value] of rows) {
      if (table === 'places') tables.putPlace(value as PlaceRow);
      else if (table === 'doors') tables.putDoor(value as DoorRow);
      else if (table === 'uses') this.#set(key as ActorKey, value as Use);
      else tables.sheets.put([table, key, value]);
    }
    tables.adoptInstance(scopeKey);
  }

  remove(scopeKey: string): void {
    const { tables } = this;
    for (const key of this.#containersOf(scopeKey)) tables.dropLease(key);
    for (const [table, key] of this.rowsOf(scopeKey).reverse() as [string, string][]) {
      if (table === 'places') tables.dropPlace(key);
      else if (table === 'doors') tables.dropDoor(key);
      else if (table !== 'uses') tables.sheets.put([table, key]);
      else {
        this.#uses.delete(key);
        removeFrom(this.#usedIn, scopeKey, key);
      }
    }
  }

  #containersOf(scopeKey: string): ActorKey[] {
    return [...this.tables.partsOf(scopeKey), ...this.usedIn(scopeKey)];
  }

  #set(key: ActorKey, use: Use): void {
    const sheet = this.tables.sheetOf(key);
    if (sheet === sharedSheet || this.#uses.get(key) === use) return;
    this.#uses.set(key, use);
    addTo(this.#usedIn, sheet, key);
  }
}
