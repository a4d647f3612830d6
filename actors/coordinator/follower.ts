import type { ActorKey } from '../../runtime/base/actor-key.ts';
import type { Row } from '../../runtime/durable/ledger.ts';
import type { Pipe } from '../../runtime/messaging/pipe.ts';
import { pageItems, type Report, type Update } from '../../runtime/placement/feed.ts';
import type { PlacementTable } from '../../runtime/placement/placement-table.ts';
import type { Topic } from '../../runtime/topology/interests.ts';
import { type LeaseRow, rowId, sharedSheet, type SheetPart } from '../../runtime/topology/rows.ts';

interface Owed {
  /** The rows to send. Left out for a copy of the whole sheet that has yet to begin. */
  ids?: Set<string>;
  readonly isWhole: boolean;
}

/** One host, as the coordinator feeds it. It notes what the host is owed, and reads the rows only as it sends them. */
export class Follower {
  readonly topics = new Set<Topic>();
  /** The hosts whose entries in the roster it is owed. Undefined if it is owed the whole. */
  roster: Set<string> | undefined;
  /** A page that is waiting for its commit. */
  gated: Update | undefined;
  readonly #sheets = new Map<string, Owed>();
  readonly #leases = new Set<ActorKey>();

  constructor(
    readonly host: string,
    readonly pipe: Pipe<Update, Report>,
  ) {}

  get isOwed(): boolean {
    return this.#sheets.size + this.#leases.size > 0;
  }

  awaits(sheet: string): boolean {
    return this.#sheets.has(sheet);
  }

  /** Whether the host may have yet to get the row as it now stands. */
  lacks(sheet: string, table: string, key: string): boolean {
    const owed = this.#sheets.get(sheet);
    if (owed && (owed.ids?.has(rowId(table, key)) ?? true)) return true;
    const isIn = (page: Update | undefined): boolean =>
      page?.sheets.some(({ rows }) => rows.some((row) => row[0] === table && row[1] === key)) === true;
    return isIn(this.gated) || this.pipe.unacknowledged.some(isIn);
  }

  oweSheet(sheet: string): void {
    this.#sheets.set(sheet, { isWhole: true });
  }

  /** With no id, the host is sent no row, only word that its copy of the sheet is up to date. */
  oweRow(sheet: string, id?: string): void {
    const owed = this.#sheets.get(sheet) ?? { ids: new Set(), isWhole: false };
    this.#sheets.set(sheet, owed);
    if (id !== undefined) owed.ids?.add(id);
  }

  oweLease(key: ActorKey): void {
    this.#leases.add(key);
  }

  cancel(topic: Topic): void {
    this.#sheets.delete(topic);
  }

  /** Leases come last, so that a container is described before it is leased. */
  takePage(tables: PlacementTable): { readonly page: Update; readonly items: number } {
    const sheets: SheetPart[] = [];
    const leases: [ActorKey, LeaseRow?][] = [];
    let items = 0;
    for (const [sheet, owed] of this.#sheets) {
      if (items++ >= pageItems) break;
      const begins = !owed.ids;
      const ids = (owed.ids ??= new Set(tables.sheets.idsOf(sheet)));
      const rows: Row[] = [];
      for (const id of ids) {
        // A page ends within a sheet only if the sheet is large, so that hosts see small changes whole.
        if (rows.length === pageItems) break;
        rows.push(tables.sheets.rowOf(sheet, id));
        ids.delete(id);
      }
      items += rows.length;
      if (ids.size === 0) this.#sheets.delete(sheet);
      sheets.push({ sheet, rows, ...(begins && { begins }), ...(owed.isWhole && ids.size === 0 && { ends: true }) });
    }
    for (const key of this.#sheets.size === 0 ? this.#leases : []) {
      if (items++ >= pageItems) break;
      this.#leases.delete(key);
      const row = tables.leaseRowOf(key);
      leases.push(row ? [key, row] : [key]);
    }
    const version = this.#sheets.has(sharedSheet) ? undefined : tables.sheets.version;
    return { page: { sheets, leases, version }, items };
  }
}
