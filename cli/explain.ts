/** An error as a person should see it: with its stack only where that points into their own code. */
export function explain(error: unknown): string {
  if (!(error instanceof Error)) return String(error);
  const isOwn = (line: string): boolean =>
    /^\s+at /.test(line) &&
    !/node_modules|node:|\/dist\/(runtime|transport|actors|client|api|cli)\/|\((<anonymous>|index \d+)\)/.test(line);
  const frames = (error.stack ?? '').split('\n').filter(isOwn).slice(0, 5);
  // The loader marks each fresh import of a game with a query.
  return [error.message, ...frames].join('\n').replaceAll(/\?load=\d+/g, '');
}
