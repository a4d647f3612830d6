import { expect, test } from 'vitest';
import { edit } from '../../runtime/base/draft.ts';

type Case = [what: string, before: unknown, change: (draft: any) => unknown];

test.each<Case>([
  ['a filter that leaves something', [1, 2], (bag) => bag.filter((item) => item > 1)],
  ['a filter that leaves nothing', [1, 2], (bag) => bag.filter((item) => item > 2)],
  ['a slice that leaves nothing', [1], (bag) => bag.slice(1)],
  ['a spread record', { b: 2 }, (record) => ({ ...record, a: 1 })],
  ['an empty record', { b: 2 }, () => ({})],
])('edit refuses a function that only returns %s', (_, before, change) => {
  const state = { field: before };
  const what = Array.isArray(before) ? 'list' : 'record';
  expect(() => edit(state, 'field', change)).toThrow(`edit ignores the ${what} that its function returns`);
  expect(state.field).toBe(before);
});

test.each<Case>([
  ['a splice that removes nothing', [1, 2], (bag) => bag.splice(2, 1)],
  ['such a splice of an inner list', [[1]], (rows) => rows[0].splice(1)],
  ['a splice that puts back the same', [1, 2], (bag) => bag.splice(0, 1, 1)],
  ['a filter of an empty list', [], (bag) => bag.filter(Boolean)],
  ['the draft', [1, 2], (bag) => bag.sort()],
  ['an inner list', [[1], []], (rows) => rows[0]],
  ['an inner record', { ann: { points: 1 } }, (scores) => (scores.ann ??= { points: 0 })],
  ['an equal record that it has put in', { ann: { points: 1 } }, (scores) => (scores.ann = { points: 1 })],
])('edit takes a function that changes nothing and returns %s', (_, before, change) => {
  const state = { field: before };
  edit(state, 'field', change);
  expect(state.field).toBe(before);
});

test("a draft's splice works as any list's, and stays out of the state", () => {
  const state = { rows: [[1, 2, 3]] };
  edit(state, 'rows', (rows) => rows.push(rows[0].splice(1), rows[0]));
  expect(state.rows).toEqual([[1], [2, 3], [1]]);
  expect(state.rows.some((row) => Object.hasOwn(row, 'splice'))).toBe(false);
});
