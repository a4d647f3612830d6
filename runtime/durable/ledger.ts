export type RowKey = string | number;
/** A row with no value is a deletion. */
export type Row = readonly [table: string, key: RowKey, value?: unknown];

/** Changes to the rows in the `entities` table, by slot. See pose-delta.ts and entity/pending-delta.ts. */
export interface PoseDeltaRecord {
  /**
   * For each: its slot, a count, and then that many times `due`, `name`, `payload`, and the sender or true. Since
   * format 3, the last may be a list of that, `given`, `every`, `version` and the index to put the item at. With a
   * null `name`, `due` is how many items to take from the front; if that comes first, these edit the stored list.
   */
  readonly pending?: readonly unknown[];
  readonly poses?: Uint8Array;
  /** By slot, how many ticks it has coasted at its velocity. */
  readonly glides?: readonly [stepSeconds: number, counts: Uint8Array];
}

/** The body of one commit or snapshot. */
export interface Changes extends PoseDeltaRecord {
  readonly rows: readonly Row[];
  /** The commits from a `first` to a `last` write every row again, and so are a snapshot in slices. */
  readonly slice?: 'first' | 'last';
}

/** A map whose changes go into the next commit. After changing a value in place, `touch` its key. */
export class Table<K extends RowKey, V> {
  /** Made afresh, since V8 gives a long-lived Set that is cleared its new table in the old generation. */
  #dirty: Set<K> | undefined;

  constructor(
    private readonly ledger: Ledger,
    private readonly name: string,
    private readonly map: Map<K, V>,
    private readonly save: (value: V, isSnapshot: boolean) => unknown,
  ) {}

  get rows(): ReadonlyMap<K, V> {
    return this.map;
  }

  get(key: K): V | undefined {
    return this.map.get(key);
  }

  set(key: K, value: V): void {
    this.map.set(key, value);
    this.touch(key);
  }

  delete(key: K): void {
    if (this.map.delete(key)) this.touch(key);
  }

  touch(key: K): void {
    (this.#dirty ??= new Set()).add(key);
    this.ledger.dirty = true;
  }

  collect(into: Row[], everything: boolean): void {
    if (!everything && !this.#dirty) return;
    for (const key of everything ? this.map.keys() : this.#dirty!) {
      const value = this.map.get(key);
      into.push(value === undefined ? [this.name, key] : [this.name, key, this.save(value, everything)]);
    }
    this.#dirty = undefined;
  }

  /** Each row that it has now, as that is when its turn comes. Rows that are added meanwhile come last. */
  *rewrite(): Generator<Row> {
    let left = this.map.size;
    for (const [key, value] of this.map) {
      if (left-- === 0) return;
      yield [this.name, key, this.save(value, true)];
    }
  }
}

/** Rows by table, as a journal's replay leaves them. */
export type Image = Map<string, Map<RowKey, unknown>>;

export function applyRows(image: Image, rows: readonly Row[]): void {
  for (const [name, key, value] of rows) {
    let table = image.get(name);
    if (!table) image.set(name, (table = new Map()));
    if (value === undefined) table.delete(key);
    else table.set(key, value);
  }
}

export const rowsOf = (image: Image): Row[] =>
  [...image].flatMap(([name, table]) => [...table].map(([key, value]): Row => [name, key, value]));

export interface PoseDeltaSource {
  readonly hasMoved: boolean;
  beforePoses(): void;
  takePoseDelta(withMotion: boolean): PoseDeltaRecord;
}

function* rewriteAll(tables: readonly Pick<Table<RowKey, unknown>, 'rewrite'>[]): Generator<Row> {
  for (const table of tables) yield* table.rewrite();
}

/** One actor's durable state, and its output gate. */
export class Ledger {
  dirty = false;
  /** Gated output waits, so the next commit should not wait for the usual interval. */
  urgent = false;
  /** How many times changes have been taken. */
  commits = 0;
  /** The mesh time of the latest commit that has landed. It never falls, whoever the owner is. */
  committedAt: number;
  poseDelta: PoseDeltaSource | undefined;
  readonly #tables: Pick<Table<RowKey, unknown>, 'collect' | 'rewrite' | 'rows'>[] = [];
  readonly #residue: Table<'since', number>;
  /** The rest of a snapshot that is being taken in slices. */
  #slices: Generator<Row> | undefined;
  /** `residueSince` as those slices began. */
  #sliced: number | undefined;
  #gated: (() => void)[] = [];

  constructor(private readonly image: Image) {
    this.committedAt = (image.get('clock')?.get('now') as number | undefined) ?? 0;
    this.#residue = this.table('residue');
  }

  get rowCount(): number {
    return this.#tables.reduce((sum, table) => sum + table.rows.size, 0);
  }

  get isSlicing(): boolean {
    return this.#slices !== undefined;
  }

  /** Since when old entries of the journal may hold the state of a player who has left. A snapshot ends that. */
  get residueSince(): number | undefined {
    return this.#residue.get('since');
  }

  noteResidue(): void {
    if (this.residueSince === undefined || this.isSlicing)
      this.#residue.set('since', Math.max(this.committedAt, (this.#sliced ?? 0) + 1));
  }

  get hasWork(): boolean {
    return this.dirty || this.#gated.length > 0 || this.poseDelta?.hasMoved === true;
  }

  /** Opens a table with its stored rows. `live` is for rows that are held in another form than they are saved in. */
  table<K extends RowKey, V, Saved = V>(
    name: string,
    live?: { load(saved: Saved, key: K): V; save(value: V, isSnapshot: boolean): Saved },
  ): Table<K, V> {
    const stored = (this.image.get(name) ?? new Map()) as Map<K, Saved>;
    this.image.delete(name);
    const rows = new Map<K, V>();
    for (const [key, saved] of stored) rows.set(key, live ? live.load(saved, key) : (saved as unknown as V));
    const table = new Table(this, name, rows, (value, isSnapshot) => (live ? live.save(value, isSnapshot) : value));
    this.#tables.push(table);
    return table;
  }

  /** The output gate: `output` runs once all that has changed so far is committed, and never if it is not. */
  afterCommit(output: () => void, urgent = true): void {
    this.#gated.push(output);
    this.urgent ||= urgent;
  }

  /**
   * Hands over what the next record holds. The rows are live objects, to be encoded before anything else runs.
   * `sliceRows` starts or continues a snapshot in slices.
   */
  take(extent: 'rows' | 'rows and poses' | 'snapshot', sliceRows = 0): { changes: Changes; gated: (() => void)[] } {
    const rows: Row[] = [];
    if (extent === 'snapshot') this.#residue.delete('since');
    if (extent === 'rows and poses') this.poseDelta?.beforePoses();
    for (const table of this.#tables) table.collect(rows, extent === 'snapshot');
    const slice = sliceRows > 0 ? this.#takeSlice(rows, sliceRows) : undefined;
    const { pending, poses, glides } = this.poseDelta?.takePoseDelta(extent !== 'rows') ?? {};
    const gated = this.#gated;
    this.#gated = [];
    this.dirty = this.urgent = false;
    this.commits++;
    return { changes: { rows, pending, poses, glides, ...(slice && { slice }) }, gated };
  }

  #takeSlice(into: Row[], count: number): Changes['slice'] {
    const isFirst = !this.#slices;
    if (isFirst) this.#sliced = this.residueSince;
    const slices = (this.#slices ??= rewriteAll(this.#tables));
    for (let left = count; left > 0; left--) {
      const { value, done } = slices.next();
      if (!done) into.push(value);
      else if (!isFirst) return this.#endSlices(into);
    }
    return isFirst ? 'first' : undefined;
  }

  /** The residue is cleared only now, since an owner that stops halfway has trimmed nothing. */
  #endSlices(into: Row[]): 'last' {
    this.#slices = undefined;
    if (this.residueSince === this.#sliced) this.#residue.delete('since');
    this.#residue.collect(into, false);
    return 'last';
  }
}
