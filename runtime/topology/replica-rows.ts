import type { ActorKey } from '../base/actor-key.ts';
import { diff } from '../base/patch.ts';
import { addTo, removeFrom } from '../base/sets.ts';
import type { Row } from '../durable/ledger.ts';
import type { Interests } from './interests.ts';
import { type Lease, leaseFromRow } from './lease.ts';
import { type LeaseRow, rowId, rowKeyOf, type SheetPart } from './rows.ts';

/** The leases that a host has lately read. Reading one that it lacks asks for it, and gives nothing for now. */
export class HeldLeases {
  readonly #leases = new Map<ActorKey, Lease>();

  constructor(private readonly interests: Interests) {}

  get size(): number {
    return this.#leases.size;
  }

  entries(): Iterable<[ActorKey, Lease]> {
    return this.#leases;
  }

  keys(): Iterable<ActorKey> {
    return this.#leases.keys();
  }

  get(key: ActorKey): Lease | undefined {
    // Only containers, cells and shards have leases, and their keys start with these letters.
    if (key.length > 0 && 'cek'.includes(key[0])) this.interests.use(key);
    return this.#leases.get(key);
  }

  /** Returns whether it has changed. */
  put(key: ActorKey, row: LeaseRow | undefined): boolean {
    if (!row) return this.#leases.delete(key);
    const lease = leaseFromRow(row);
    if (!diff(this.#leases.get(key), lease)) return false;
    this.#leases.set(key, lease);
    return true;
  }
}

/** Which rows a host has from which sheet, so that it can tell what a fresh copy leaves out, and drop a sheet whole. */
export class HeldSheets {
  readonly #ids = new Map<string, Set<string>>();
  /** A row can move from one sheet to another, and the two may tell of it in either order. */
  readonly #sheetOf = new Map<string, string>();
  /** For each sheet that is being copied afresh, the rows that have not come yet. */
  readonly #unseen = new Map<string, Set<string>>();

  /** Returns the changes to make. */
  take({ sheet, rows, begins, ends }: SheetPart): Row[] {
    if (begins) this.#unseen.set(sheet, new Set(this.#ids.get(sheet)));
    const unseen = this.#unseen.get(sheet);
    const changes = rows.filter(([table, key, value]) => {
      const id = rowId(table, key as string);
      unseen?.delete(id);
      if (value === undefined) return this.#remove(sheet, id);
      addTo(this.#ids, sheet, id);
      this.#sheetOf.set(id, sheet);
      return true;
    });
    return ends ? [...changes, ...this.#removeAll(sheet, unseen)] : changes;
  }

  /** Returns the deletions to make. */
  drop(sheet: string): Row[] {
    return this.#removeAll(sheet, this.#ids.get(sheet));
  }

  #removeAll(sheet: string, ids: Iterable<string> = []): Row[] {
    this.#unseen.delete(sheet);
    return [...ids].filter((id) => this.#remove(sheet, id)).map(rowKeyOf);
  }

  #remove(sheet: string, id: string): boolean {
    removeFrom(this.#ids, sheet, id);
    return this.#sheetOf.get(id) === sheet && this.#sheetOf.delete(id);
  }
}
