// The games' tables are in the schema `seamline`, and the mirror's own in `seamline_mirror`.

import { type Run, searchLimits } from './sink.ts';
import { type Column, hashOf, type Table } from './tables.ts';

/** It can read the games' tables, and nothing else. Nobody logs in as it. */
export const reader = 'seamline_reader';

export const identifier = (name: string): string => `"${name.replaceAll('"', '""')}"`;
export const tableName = ({ name }: Table): string => `seamline.${identifier(name)}`;

/** A B-tree refuses values of over 2.7 kB, which would stop the mirror at one long text. */
const methodOf = ({ type }: Column): string => (type === 'text' ? 'spgist' : type === 'jsonb' ? 'gin' : 'btree');

/** `set_config('role', …)` would undo a plain `set role`, but is refused within a security-definer function. */
const fetchRows = `
  create function seamline_mirror.fetch_rows() returns setof text language plpgsql security definer as $$
  declare found_rows refcursor := 'found_rows'; found_row record; line text; lines int := 0; bytes bigint := 0;
  begin loop
    fetch found_rows into found_row;
    exit when not found;
    line := to_json(found_row); lines := lines + 1; bytes := bytes + octet_length(line);
    if lines > ${searchLimits.rows} then raise program_limit_exceeded
      using message = 'it gives over ${searchLimits.rows} rows. Add a limit'; end if;
    if bytes > ${searchLimits.resultBytes} then raise program_limit_exceeded
      using message = 'it gives over ${searchLimits.resultBytes} bytes. Select fewer rows or columns'; end if;
    return next line;
  end loop; end $$`;

const joinReader = `
  do $$ begin
    if to_regrole('${reader}') is null then create role ${reader}; end if;
    begin set local role ${reader}; reset role;
    exception when insufficient_privilege then grant ${reader} to current_user; end;
  exception when insufficient_privilege then
    raise 'Queries run as the role ${reader}. Have an administrator run: create role ${reader}; grant ${reader} to %',
      quote_ident(current_user);
  end $$`;

function statementsOf(table: Table): string[] {
  const columns = table.columns.map(({ name, type }) => `${identifier(name)} ${type}`);
  const indexed = table.columns.filter(({ isIndexed }) => isIndexed);
  return [
    `create table ${tableName(table)} (${columns.join(', ')}, primary key (id))`,
    ...indexed.map(
      (column) => `create index on ${tableName(table)} using ${methodOf(column)} (${identifier(column.name)})`,
    ),
  ];
}

const layoutOf = (tables: readonly Table[]): string[] => [
  joinReader,
  'drop schema if exists seamline, seamline_mirror cascade',
  'create schema seamline',
  'create schema seamline_mirror',
  'create table seamline_mirror.claim (owner text, layout text)',
  'create table seamline_mirror.journals (name text collate "C" primary key, mark text)',
  'create table seamline_mirror.rows (id text collate "C" primary key, journal text collate "C", hash text)',
  'create index on seamline_mirror.rows (journal)',
  ...tables.flatMap(statementsOf),
  fetchRows,
  `grant usage on schema seamline, seamline_mirror to ${reader}`,
  `grant select on all tables in schema seamline to ${reader}`,
  `grant create on schema seamline_mirror to ${reader}`,
  `alter function seamline_mirror.fetch_rows owner to ${reader}`,
  `revoke create on schema seamline_mirror from ${reader}`,
];

/** Whether somebody has emptied a table that should have rows. */
export async function isEmptied(run: Run, tables: readonly Table[]): Promise<boolean> {
  for (const table of tables) {
    const sql = `select where not exists (select from ${tableName(table)})
      and exists (select from seamline_mirror.rows where id > $1 and id < $2)`;
    if ((await run(sql, [`"${table.kind}:`, `"${table.kind};`])).rows.length > 0) return true;
  }
  return false;
}

/** Within a transaction, makes `owner` the only writer, and lays the tables out anew unless they are as wanted. */
export async function claimTables(run: Run, tables: readonly Table[], owner: string, afresh: boolean): Promise<void> {
  const statements = layoutOf(tables);
  const layout = hashOf(JSON.stringify([statements, tables]));
  const names = [...tables.map(tableName), ...['claim', 'journals', 'rows'].map((name) => `seamline_mirror.${name}`)];
  // Two claims would otherwise both find no tables, and both make them.
  await run(`select pg_advisory_xact_lock(hashtext('seamline_mirror'))`);
  const missing = await run('select from unnest($1::text[]) name where to_regclass(name) is null', [names]);
  if (missing.rows.length === 0 && !afresh && !(await isEmptied(run, tables))) {
    const claim = 'update seamline_mirror.claim set owner = $1 where layout = $2 returning 1';
    if ((await run(claim, [owner, layout])).rows.length > 0) return;
  }
  for (const statement of statements) await run(statement);
  await run('insert into seamline_mirror.claim values ($1, $2)', [owner, layout]);
}
