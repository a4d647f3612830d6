import type { QueryRequest, QueryResult } from '../../runtime/schema/search.ts';
import type { Table } from './tables.ts';

export const searchLimits = {
  querySeconds: 5,
  rows: 10_000,
  resultBytes: 512 * 1024,
  sqlLength: 32 * 1024,
  parameters: 256,
  /** Queries that run or wait in the whole mesh. */
  queries: 256,
  /** Changed journals that a host or the mirror remembers by name. Past it, every journal is checked instead. */
  journals: 100_000,
} as const;

/** What the mirror knows of a row without reading it. */
export interface Placed {
  readonly id: string;
  /** The journal that has the entity. */
  readonly journal: string;
  readonly hash: string;
}

export interface MirrorRow extends Placed {
  /** Its columns. */
  readonly json: string;
}

/** Names the journal's last entry when its rows were copied. Null if that is not known, so that it is read again. */
export type Mark = string | null;

export interface Batch {
  readonly rows: readonly MirrorRow[];
  readonly deleted: readonly string[];
  /** Undefined forgets the journal. One that loses a row to another, and is not named here, has its mark made null. */
  readonly marks: ReadonlyMap<string, Mark | undefined>;
}

/** One writer's hold on the mirror. */
export interface Writer {
  rowsOf(journals: readonly string[]): Promise<Placed[]>;
  /** Some of the marks that follow the journal `after`, in a fixed order, and none only at the end. */
  marksAfter(after: string): Promise<(readonly [journal: string, mark: Mark])[]>;
  /** Those of the journals that it has no record of. */
  unknown(journals: readonly string[]): Promise<string[]>;
  /** All or nothing. It fails if the mirror has been claimed again or emptied. */
  write(batch: Batch): Promise<void>;
}

/** Where the rows are kept. */
export interface Sink {
  /** Fences every earlier writer. It starts empty if it holds other tables than these, or if `afresh`. */
  claim(tables: readonly Table[], owner: string, afresh: boolean): Promise<Writer>;
  query(request: Required<QueryRequest>): Promise<QueryResult>;
}

export type Run = <Row>(
  sql: string,
  params?: readonly unknown[],
) => Promise<{ rows: Row[]; fields: { name: string }[] }>;

/** PostgreSQL, embedded or not. An error of the database's own has its SQLSTATE as `code`. */
export interface Database {
  /** Lends a connection. Writes never queue behind the queries that are waiting. */
  session<T>(use: 'write' | 'query', work: (run: Run) => Promise<T>): Promise<T>;
  close(): Promise<void>;
}

/** What PostgreSQL calls a statement that ran out of time. */
export const queryCanceled = '57014';
