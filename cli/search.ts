import { Command } from 'commander';
import { type QueryResult, SeamlineError } from '../api/index.ts';
import { wholeNumber } from './flags.ts';
import { type RouteFlags, withMesh, withRouteFlags } from './script.ts';
import { table } from './table.ts';

const maxColumnWidth = 60;

function tableText({ columns, rows }: QueryResult): string {
  const cell = (value: unknown): string => (typeof value === 'string' ? value : JSON.stringify(value));
  const cells = rows.map((row) => columns.map((name) => cell(row[name])));
  return `${table(columns, cells, maxColumnWidth)}\n(${rows.length} ${rows.length === 1 ? 'row' : 'rows'})`;
}

export const searchCommands = [
  withRouteFlags(
    new Command('query')
      .description('run a read-only SQL query on the kinds that have search')
      .argument('<sql>', 'one select')
      .argument('[params...]', 'the values of $1, $2 and so on')
      .option('--json', 'print the rows as JSON')
      .option('--timeout <seconds>', 'how long to wait', wholeNumber(1, 300), 30),
  ).action((sql: string, params: string[], flags: RouteFlags & { json?: boolean; timeout: number }) =>
    withMesh(flags, async (ask) => {
      const result = (await ask(
        'mesh',
        'sys.query',
        { sql, params },
        { timeoutSeconds: flags.timeout },
      )) as QueryResult;
      console.log(flags.json ? JSON.stringify(result.rows) : tableText(result));
    }),
  ),
  withRouteFlags(new Command('reindex').description('rebuild the search tables from the journals')).action(
    (flags: RouteFlags) =>
      withMesh(flags, async (ask) => {
        await ask('mesh', 'sys.reindex');
        // A query is answered only once the tables are whole.
        const isWhole = (): Promise<boolean> =>
          ask('mesh', 'sys.query', { sql: 'select 1' }).then(
            () => true,
            (error: unknown) =>
              error instanceof SeamlineError && error.code === 'Timeout' ? false : Promise.reject(error),
          );
        do console.log('The search tables are being filled from the journals.');
        while (!(await isWhole()));
        console.log('They are rebuilt.');
      }),
  ),
];
