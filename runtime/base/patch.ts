import { type Fields, freeze, isFields, ownField } from './value.ts';

const replace = 0;
const merge = 1;
const splice = 2;
const mend = 3;

export type Patch =
  | readonly [op: typeof replace, value: unknown]
  | readonly [op: typeof merge, changed: Readonly<Record<string, Patch>>, removed?: readonly string[]]
  | readonly [op: typeof splice, ...edits: Splice[]]
  | readonly [op: typeof mend, changed: readonly (readonly [index: number, patch: Patch])[]];

type Splice = readonly [start: number, removed: number, added: readonly unknown[]];

/** What turns `before` into `after`, or nothing if they are equal, down to the order of their keys. */
export function diff(before: unknown, after: unknown): Patch | undefined {
  if (before === after) return undefined;
  if (Array.isArray(before) && Array.isArray(after)) return diffLists(before, after);
  if (isFields(before) && isFields(after)) return diffFields(before, after);
  return [replace, after];
}

const sameItems = (a: readonly string[], b: readonly string[]): boolean =>
  a.length === b.length && a.every((item, index) => item === b[index]);

/** A merge leaves old keys where they are, and adds new ones as a spread does. It cannot give any other order. */
function mergesInOrder(before: Fields, after: Fields, keys: readonly string[]): boolean {
  const isKept = (key: string): boolean => ownField(after, key) !== undefined;
  return sameItems(Object.keys({ ...before, ...after }).filter(isKept), keys.filter(isKept));
}

function diffFields(before: Fields, after: Fields): Patch | undefined {
  const [oldKeys, keys] = [Object.keys(before), Object.keys(after)];
  const hasSameKeys = sameItems(oldKeys, keys);
  if (!hasSameKeys && !mergesInOrder(before, after, keys)) return [replace, after];
  let changed: Record<string, Patch> | undefined;
  for (const key of keys) {
    const patch = diff(ownField(before, key), after[key]);
    if (patch) (changed ??= {})[key] = patch;
  }
  const removed = hasSameKeys ? undefined : oldKeys.filter((key) => !Object.hasOwn(after, key));
  if (removed?.length) return [merge, changed ?? {}, removed];
  return changed && [merge, changed];
}

const equal = (a: unknown, b: unknown): boolean => diff(a, b) === undefined;

const maxSplices = 64;

function diffLists(before: readonly unknown[], after: readonly unknown[]): Patch | undefined {
  const shorter = Math.min(before.length, after.length);
  let head = 0;
  while (head < shorter && equal(before[head], after[head])) head++;
  if (head === before.length && head === after.length) return undefined;
  let tail = 0;
  while (tail < shorter - head && equal(before.at(-1 - tail), after.at(-1 - tail))) tail++;
  const old = before.slice(head, before.length - tail);
  const fresh = after.slice(head, after.length - tail);

  if (old.length !== fresh.length) return [splice, ...align(old, fresh, head)];
  const changed = old.flatMap((item, index) => {
    const patch = diff(item, fresh[index]);
    return patch ? [[head + index, patch] as const] : [];
  });
  if (changed.length <= 4) return [mend, changed];
  // Many items differ where they stand, but perhaps they have only moved along.
  const edits = align(old, fresh, head);
  const added = edits.reduce((sum, edit) => sum + edit[2].length, 0);
  return added < changed.length / 2 ? [splice, ...edits] : [mend, changed];
}

/** Gives, for an item's text, its first index from `from` on. `from` must never fall. */
function finder(texts: readonly string[]): (text: string, from: number) => number {
  const places = new Map<string, number[]>();
  for (let index = texts.length - 1; index >= 0; index--) {
    if (!places.get(texts[index])?.push(index)) places.set(texts[index], [index]);
  }
  return (text, from) => {
    const left = places.get(text) ?? [];
    while (left.length > 0 && left.at(-1)! < from) left.pop();
    return left.at(-1) ?? Infinity;
  };
}

/** Walks both lists, and wherever they part, skips to the nearer match. It takes linear time, and may not be minimal. */
function align(old: readonly unknown[], fresh: readonly unknown[], offset: number): Splice[] {
  if (old.length === 0 || fresh.length === 0) return [[offset, old.length, fresh]];
  const [oldTexts, freshTexts] = [old, fresh].map((list) => list.map((item) => JSON.stringify(item)));
  const [inOld, inFresh] = [oldTexts, freshTexts].map(finder);
  const edits: Splice[] = [];
  let [i, j, keptI, keptJ] = [0, 0, 0, 0];
  const flush = (): void => {
    if (i > keptI || j > keptJ) edits.push([offset + keptJ, i - keptI, fresh.slice(keptJ, j)]);
  };
  while (i < old.length && j < fresh.length) {
    if (oldTexts[i] === freshTexts[j] && equal(old[i], fresh[j])) {
      flush();
      [keptI, keptJ] = [++i, ++j];
    } else if (inOld(freshTexts[j], i) - i < inFresh(oldTexts[i], j) - j) i++;
    else j++;
  }
  [i, j] = [old.length, fresh.length];
  flush();
  // Applying a splice copies the list, so there is a limit to how many are worth it.
  return edits.length <= maxSplices ? edits : [[offset, old.length, fresh]];
}

/** The result is frozen, and shares with `before` whatever did not change. */
export function applyPatch(before: unknown, patch: Patch): unknown {
  if (patch[0] === replace) return freeze(patch[1]);
  if (patch[0] === merge) {
    const fields: Record<string, unknown> = { ...(before as Fields) };
    for (const key in patch[1]) fields[key] = applyPatch(fields[key], patch[1][key]);
    for (const key of patch[2] ?? []) delete fields[key];
    return Object.freeze(fields);
  }
  let list = [...(before as unknown[])];
  if (patch[0] === mend) {
    for (const [index, change] of patch[1]) {
      // A wild index would make a list so long that the next copy of it takes all memory.
      if (!(Number.isInteger(index) && index in list)) throw new RangeError('A patch does not fit its list.');
      list[index] = applyPatch(list[index], change);
    }
  } else {
    for (const [start, removed, added] of patch.slice(1) as Splice[]) {
      list = list.slice(0, start).concat(freeze(added), list.slice(start + removed));
    }
  }
  return Object.freeze(list);
}
