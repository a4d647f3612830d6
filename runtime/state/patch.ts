import { type Fields, freeze, isFields } from './value.ts';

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

/** What turns `before` into `after`, or nothing if they are equal. */
export function diff(before: unknown, after: unknown): Patch | undefined {
  if (before === after) return undefined;
  if (Array.isArray(before) && Array.isArray(after)) return diffLists(before, after);
  if (isFields(before) && isFields(after)) return diffFields(before, after);
  return [replace, after];
}

function diffFields(before: Fields, after: Fields): Patch | undefined {
  let changed: Record<string, Patch> | undefined;
  for (const key in after) {
    const patch = diff(Object.hasOwn(before, key) ? before[key] : undefined, after[key]);
    if (patch) (changed ??= {})[key] = patch;
  }
  const removed = Object.keys(before).filter((key) => !Object.hasOwn(after, key));
  if (removed.length > 0) return [merge, changed ?? {}, removed];
  return changed && [merge, changed];
}

const equal = (a: unknown, b: unknown): boolean => diff(a, b) === undefined;

/** How far a list may have shifted and still be matched, as a log does that drops its oldest lines. */
const maxShift = 8;

function diffLists(before: readonly unknown[], after: readonly unknown[]): Patch | undefined {
  const shorter = Math.min(before.length, after.length);
  let head = 0;
  while (head < shorter && equal(before[head], after[head])) head++;
  if (head === before.length && head === after.length) return undefined;
  let tail = 0;
  while (tail < shorter - head && equal(before.at(-1 - tail), after.at(-1 - tail))) tail++;
  const old = before.slice(head, before.length - tail);
  const fresh = after.slice(head, after.length - tail);

  for (let shift = 1; shift <= maxShift && shift < old.length / 2; shift++) {
    const kept = old.length - shift;
    if (kept <= fresh.length && old.slice(shift).every((item, index) => equal(item, fresh[index]))) {
      return [splice, [head, shift, []], [head + kept, 0, fresh.slice(kept)]];
    }
  }
  if (old.length !== fresh.length) return [splice, [head, old.length, fresh]];
  const changed = old.flatMap((item, index) => {
    const patch = diff(item, fresh[index]);
    return patch ? [[head + index, patch] as const] : [];
  });
  return [mend, changed];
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
    for (const [index, change] of patch[1]) list[index] = applyPatch(list[index], change);
  } else {
    for (const [start, removed, added] of patch.slice(1) as Splice[]) {
      list = list.slice(0, start).concat(freeze(added), list.slice(start + removed));
    }
  }
  return Object.freeze(list);
}
