import { messageOf, quote, SeamlineError } from '../../runtime/base/error.ts';
import { kindOf } from '../../runtime/schema/entity-id.ts';
import type { QueryRequest, QueryResult } from '../../runtime/schema/search.ts';
import { claimTables, isEmptied, reader, tableName } from './schema.ts';
import {
  type Batch,
  type Database,
  type Mark,
  type MirrorRow,
  type Placed,
  queryCanceled,
  type Run,
  searchLimits,
  type Sink,
  type Writer,
} from './sink.ts';
import { storable, type Table } from './tables.ts';

const statementBytes = 1024 * 1024;
const marksPerPage = 256;

/** The mirror's own table keeps ids as JSON, since it must give back exactly what it was given. */
const exact = (id: string): string => JSON.stringify(id);

function* chunksOf(rows: readonly MirrorRow[]): Generator<MirrorRow[]> {
  for (let at = 0; at < rows.length; ) {
    const start = at;
    for (let bytes = 0; at < rows.length && bytes < statementBytes; at++) bytes += rows[at].json.length;
    yield rows.slice(start, at);
  }
}

function transact(database: Database, work: (run: Run) => Promise<void>): Promise<void> {
  return database.session('write', async (run) => {
    await run('begin');
    try {
      await work(run);
    } catch (error) {
      await run('rollback').catch(() => {});
      throw error;
    }
    await run('commit');
  });
}

class SqlWriter implements Writer {
  constructor(
    private readonly database: Database,
    private readonly tables: readonly Table[],
    private readonly owner: string,
  ) {}

  async rowsOf(journals: readonly string[]): Promise<Placed[]> {
    const rows = await this.#select<Placed>('select * from seamline_mirror.rows where journal = any($1)', journals);
    return rows.map((row) => ({ ...row, id: JSON.parse(row.id) as string }));
  }

  async marksAfter(after: string): Promise<[string, Mark][]> {
    const sql = `select * from seamline_mirror.journals where name > $1 order by name limit ${marksPerPage}`;
    return (await this.#select<{ name: string; mark: Mark }>(sql, after)).map(({ name, mark }) => [name, mark]);
  }

  async unknown(journals: readonly string[]): Promise<string[]> {
    const sql = 'select name from seamline_mirror.journals where name = any($1)';
    const known = new Set((await this.#select<{ name: string }>(sql, journals)).map(({ name }) => name));
    return journals.filter((name) => !known.has(name));
  }

  write({ rows, deleted, marks }: Batch): Promise<void> {
    return transact(this.database, async (run) => {
      const lock = rows.length + deleted.length + marks.size > 0 ? 'for share' : '';
      const claim = await run(`select from seamline_mirror.claim where owner = $1 ${lock}`, [this.owner]);
      if (claim.rows.length === 0 || (await isEmptied(run, this.tables)))
        throw new Error('it was emptied, or another world writes to it too');
      for (const chunk of chunksOf(rows)) await this.#put(run, chunk);
      if (deleted.length > 0) {
        await this.#delete(run, deleted);
        await run('delete from seamline_mirror.rows where id = any($1)', [deleted.map(exact)]);
      }
      if (marks.size === 0) return;
      const kept = [...marks].filter(([, mark]) => mark !== undefined);
      await run('delete from seamline_mirror.journals where name = any($1)', [[...marks.keys()]]);
      await run('insert into seamline_mirror.journals select * from json_each_text($1::text::json)', [
        JSON.stringify(Object.fromEntries(kept)),
      ]);
    });
  }

  async #put(run: Run, rows: readonly MirrorRow[]): Promise<void> {
    const ids = rows.map(({ id }) => id);
    await this.#delete(run, ids);
    for (const table of this.tables) {
      const own = rows.filter(({ id }) => kindOf(id) === table.kind).map(({ json }) => json);
      if (own.length === 0) continue;
      const values = `json_populate_recordset(null::${tableName(table)}, $1::text::json)`;
      await run(`insert into ${tableName(table)} select * from ${values} on conflict do nothing`, [`[${own.join()}]`]);
    }
    await run(
      `with given as (select * from unnest($1::text[], $2::text[], $3::text[]) as given (id, journal, hash)),
        robbed as (update seamline_mirror.journals set mark = null where name = any(array(
          select had.journal from seamline_mirror.rows had join given using (id)
          where had.id = any($1) and had.journal <> given.journal)))
      insert into seamline_mirror.rows select * from given
      on conflict (id) do update set journal = excluded.journal, hash = excluded.hash`,
      [ids.map(exact), rows.map(({ journal }) => journal), rows.map(({ hash }) => hash)],
    );
  }

  async #delete(run: Run, ids: readonly string[]): Promise<void> {
    for (const table of this.tables) {
      const own = ids.filter((id) => kindOf(id) === table.kind).map(storable);
      if (own.length > 0) await run(`delete from ${tableName(table)} where id = any($1)`, [own]);
    }
  }

  async #select<Row>(sql: string, parameter: unknown): Promise<Row[]> {
    return (await this.database.session('write', (run) => run<Row>(sql, [parameter]))).rows;
  }
}

/** A cursor takes one `select` and nothing else, and runs it only as it is fetched from. */
async function select(run: Run, { sql, params }: Required<QueryRequest>): Promise<QueryResult> {
  await run('begin read only');
  try {
    await run(
      `select set_config('role', '${reader}', true), set_config('search_path', 'seamline', true),
        set_config('cursor_tuple_fraction', '1', true), set_config('statement_timeout', '${searchLimits.querySeconds}s', true)`,
    );
    await run(`declare found_rows no scroll cursor for ${sql}`, params);
    const columns = (await run('fetch 0 from found_rows')).fields.map(({ name }) => name);
    const twice = columns.find((name, index) => columns.indexOf(name) < index);
    if (twice !== undefined)
      throw new SeamlineError('BadValue', `The query has two columns called ${quote(twice)}. Rename one with "as".`);
    const { rows } = await run<{ line: string }>('select seamline_mirror.fetch_rows() as line');
    return { columns, rows: rows.map(({ line }) => JSON.parse(line) as Record<string, unknown>) };
  } finally {
    // These locks are the one thing that outlasts a rollback. If the connection is gone, so are they.
    await run('rollback')
      .then(() => run('select pg_advisory_unlock_all()'))
      .catch(() => {});
  }
}

function explain(error: unknown, tables: readonly Table[]): SeamlineError {
  if (error instanceof SeamlineError) return error;
  const { code = '', hint, severity } = error as { code?: string; hint?: string; severity?: string };
  const message = messageOf(error).slice(0, 500);
  if (code === queryCanceled)
    return new SeamlineError(
      'Timeout',
      `The query took over ${searchLimits.querySeconds} s. Narrow it, or add an index.`,
    );
  if (severity !== 'ERROR') return new SeamlineError('Unavailable', `The search database does not answer: ${message}`);
  const advice: Partial<Record<string, string>> = {
    '42601': 'A query is one select, which changes nothing.',
    '42P01': `The tables are ${tables.map(({ name }) => name).join(', ')}.`,
  };
  const text = `The query was refused: ${message}. ${hint ?? advice[code] ?? ''}`.trim();
  return new SeamlineError(/^5[34]/.test(code) ? 'LimitReached' : 'BadValue', text);
}

export function sqlSink(database: Database): Sink {
  let claimed: readonly Table[] = [];
  return {
    async claim(tables, owner, afresh) {
      await transact(database, (run) => claimTables(run, tables, owner, afresh));
      claimed = tables;
      return new SqlWriter(database, tables, owner);
    },
    query: (request) =>
      database
        .session('query', (run) => select(run, request))
        .catch((error: unknown) => Promise.reject(explain(error, claimed))),
  };
}
