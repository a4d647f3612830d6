/** A value for `$1`, `$2` and so on. A list is a PostgreSQL array, as in `id = any($1)`. */
export type QueryParameter = string | number | boolean | null | readonly (string | number | boolean | null)[];

/** Runs one read-only `select` on the tables of the kinds that have `search`. `Row` is your word, and is not checked. */
export type Query = <Row = Record<string, unknown>>(sql: string, params?: readonly QueryParameter[]) => Promise<Row[]>;

export interface QueryRequest {
  readonly sql: string;
  readonly params?: readonly QueryParameter[];
}

export interface QueryResult {
  readonly columns: readonly string[];
  readonly rows: Record<string, unknown>[];
}

export const queryThrough =
  (send: (request: QueryRequest) => Promise<unknown>): Query =>
  async (sql, params = []) =>
    ((await send({ sql, params })) as QueryResult).rows as never;
