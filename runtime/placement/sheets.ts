import { addTo, removeFrom } from '../base/sets.ts';
import type { Ledger, Row, Table } from '../durable/ledger.ts';
import { rowId, rowKeyOf, sharedSheet } from '../topology/rows.ts';

export type SheetTable<V> = Pick<Table<string, V>, 'rows' | 'get' | 'set' | 'delete'>;

/** The coordinator's rows that hosts may hold, sorted into sheets. */
export class Sheets {
  /** Each is told of every row that changes. */
  readonly onChange: ((sheet: string, id: string) => void)[] = [];
  readonly #tables = new Map<string, SheetTable<unknown>>();
  readonly #ids = new Map<string, Set<string>>();
  readonly #versions: Table<'shared', number>;

  constructor(private readonly ledger: Ledger) {
    this.#versions = ledger.table('versions');
  }

  /** Rises with each change to the shared sheet, so that a host which has it need not fetch it from a new coordinator. */
  get version(): number {
    return this.#versions.get('shared') ?? 0;
  }

  /** `sheetOf` must give the same for as long as the row is there. */
  table<V>(name: string, sheetOf: (key: string, value: V) => string): SheetTable<V> {
    const table = this.ledger.table<string, V>(name);
    const put = (key: string, value: V | undefined): void => {
      if (value === undefined && !table.rows.has(key)) return;
      const id = rowId(name, key);
      const [from, to] = [table.get(key), value].map((row) => (row === undefined ? undefined : sheetOf(key, row)));
      if (value === undefined) table.delete(key);
      else table.set(key, value);
      if (to !== undefined) this.#changed(to, id, addTo);
      if (from !== undefined && from !== to) this.#changed(from, id, removeFrom);
    };
    for (const [key, value] of table.rows) addTo(this.#ids, sheetOf(key, value), rowId(name, key));
    const sheetTable = {
      rows: table.rows,
      get: (key: string) => table.get(key),
      set: put,
      delete: (key: string) => put(key, undefined),
    };
    this.#tables.set(name, sheetTable as SheetTable<unknown>);
    return sheetTable;
  }

  names(): Iterable<string> {
    return this.#ids.keys();
  }

  has(sheet: string): boolean {
    return this.#ids.has(sheet);
  }

  idsOf(sheet: string): Iterable<string> {
    return this.#ids.get(sheet) ?? [];
  }

  /** A deletion, if the row is not in that sheet. */
  rowOf(sheet: string, id: string): Row {
    const [table, key] = rowKeyOf(id);
    return this.#ids.get(sheet)?.has(id) ? [table, key, this.#tables.get(table)!.get(key)] : [table, key];
  }

  put([table, key, value]: Row): void {
    if (value === undefined) this.#tables.get(table)!.delete(key as string);
    else this.#tables.get(table)!.set(key as string, value);
  }

  #changed(sheet: string, id: string, index: typeof addTo): void {
    index(this.#ids, sheet, id);
    if (sheet === sharedSheet) this.#versions.set('shared', this.version + 1);
    for (const listener of this.onChange) listener(sheet, id);
  }
}
