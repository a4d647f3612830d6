import { printable } from './log.ts';

/** Lines up text in columns. A cell that is wider than `maxWidth` pushes the rest of its own row along. */
export function table(
  head: readonly string[],
  rows: readonly (readonly (string | number)[])[],
  maxWidth = Infinity,
): string {
  const lines = [head, ...rows].map((row) => row.map((cell) => printable(String(cell))));
  const widths = head.map((_, column) => lines.reduce((widest, row) => Math.max(widest, row[column].length), 0));
  const padded = lines.map((row) => row.map((cell, column) => cell.padEnd(Math.min(maxWidth, widths[column]))));
  return padded.map((row) => row.join('  ').trimEnd()).join('\n');
}
