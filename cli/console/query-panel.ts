import type { QueryResult } from '../../api/index.ts';
import { ask } from './admin.ts';
import { button, buttonRow, count, dim, element, submitter } from './dom.ts';

const tablesQuery = `select table_name, string_agg(column_name, ', ' order by ordinal_position) as columns
from information_schema.columns where table_schema = 'seamline' group by 1`;

function tableOf({ columns, rows }: QueryResult): HTMLElement {
  const cell = (value: unknown): HTMLElement =>
    element('td', {}, value === null ? dim('null') : typeof value === 'string' ? value : JSON.stringify(value));
  const head = element('tr', {}, ...columns.map((name) => element('th', {}, name)));
  return element('table', {}, head, ...rows.map((row) => element('tr', {}, ...columns.map((name) => cell(row[name])))));
}

function paramsIn(text: string): unknown {
  try {
    return JSON.parse(text || '[]');
  } catch {
    throw new Error('The parameters must be a JSON list, such as ["sword", 10].');
  }
}

/** Puts a button before `anchor` that opens a dialog for SQL queries. */
export function offerQueries(anchor: Element): void {
  const sql = element('textarea', { ariaLabel: 'SQL', placeholder: 'select … from …', rows: 4, spellcheck: false });
  const params = element('input', { ariaLabel: 'Parameters', placeholder: 'Values of $1, $2…, as a JSON list' });
  const status = element('p', { role: 'status' });
  const results = element('div', { className: 'results' });
  let latest = 0;

  async function run(text: string, paramsText: string): Promise<void> {
    const number = ++latest;
    status.replaceChildren(dim('Running…'));
    results.replaceChildren();
    try {
      const result = await ask<QueryResult>('mesh', 'sys.query', { sql: text, params: paramsIn(paramsText) }, 30);
      if (number !== latest) return;
      status.replaceChildren(dim(count(result.rows.length, 'row')));
      results.replaceChildren(tableOf(result));
    } catch (error) {
      if (number === latest) status.replaceChildren((error as Error).message);
    }
  }

  const buttons = buttonRow(
    button('Close', () => dialog.close()),
    button('List tables', () => void run(tablesQuery, '')),
    element('button', { className: 'primary', title: 'Ctrl+Enter' }, 'Run'),
  );
  const form = element('form', { onsubmit: submitter(() => run(sql.value, params.value)) }, sql, params, buttons);
  const dialog = element('dialog', { id: 'query' }, element('h2', {}, 'Query'), form, status, results);
  sql.onkeydown = (event) => {
    if (event.key === 'Enter' && (event.ctrlKey || event.metaKey)) form.requestSubmit();
  };
  document.body.append(dialog);
  anchor.before(button('Query…', () => dialog.showModal()));
}
