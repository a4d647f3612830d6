import { EditedRecord, slotsKey } from './edited-record.ts';
import { SeamlineError } from './error.ts';
import { applyPatch, diff } from './patch.ts';
import { RecordDraft } from './record-draft.ts';
import { type Fields, isFields, roomFor, seal } from './value.ts';

export type Draft<T> = T extends object ? { -readonly [P in keyof T]: Draft<T[P]> } : T;

/** What the `splice` of a draft has returned. Nothing else tells that from the result of a `filter`. */
const removals = new WeakSet<object>();

function splice(this: unknown[], ...parts: Parameters<unknown[]['splice']>): unknown[] {
  const removed: unknown[] = Array.prototype.splice.apply(this, parts);
  removals.add(removed);
  return removed;
}

/**
 * A mutable copy in which no two places share an object. Its objects inherit nothing, so that a player's text, such
 * as `constructor` or `__proto__`, finds only what was put there.
 */
function draftOf(value: unknown): unknown {
  if (Array.isArray(value)) return Object.defineProperty(Array.from(value, draftOf), 'splice', { value: splice });
  if (!isFields(value)) return value;
  const draft = Object.setPrototypeOf({}, null) as Record<string, unknown>;
  for (const key of Object.keys(value)) draft[key] = draftOf(value[key]);
  return draft;
}

const isPartOf = (whole: unknown, part: unknown): boolean =>
  whole === part ||
  (typeof whole === 'object' && whole !== null && Object.values(whole).some((item) => isPartOf(item, part)));

/** Whether `result` is a new list or record, which looks meant to take the draft's place. */
function isReplacement(result: unknown, draft: unknown): boolean {
  const isAlike = Array.isArray(draft)
    ? Array.isArray(result) && !removals.has(result) && result.length + draft.length > 0
    : isFields(draft) && isFields(result) && Object.getPrototypeOf(result) === Object.prototype;
  return isAlike && !isPartOf(draft, result);
}

/**
 * Changes a list or a map inside state as if it were mutable:
 * `edit(self.state, 'bag', (bag) => bag.push('sword'))`. Clients are sent only what differs afterwards.
 */
export function edit<S extends object, F extends keyof S>(
  section: S,
  field: F,
  change: (draft: Draft<S[F]>) => unknown,
): undefined {
  const slots = (section as { [slotsKey]?: Fields })[slotsKey];
  const before = slots ? slots[field as string] : section[field];
  const record = slots && EditedRecord.of(before);
  const lazy = record && new RecordDraft(record, draftOf);
  const draft = (lazy?.proxy ?? draftOf(before)) as Draft<S[F]>;
  const result = change(draft);
  const sealed = seal<unknown>(lazy?.entries ?? draft, `The draft of ${String(field)}`, roomFor(before));
  const changes = lazy?.changesTo(sealed as Fields) ?? [];
  const patch = !lazy && diff(before, sealed);
  if (changes.length > 0) section[field] = record!.with(changes) as S[F];
  else if (patch) section[field] = applyPatch(before, patch) as S[F];
  else if (isReplacement(result, draft)) {
    const [what, example] = Array.isArray(draft) ? ['list', 'list.filter(…)'] : ['record', '{ ...record, … }'];
    throw new SeamlineError(
      'BadValue',
      `edit ignores the ${what} that its function returns. Change the draft in place, or assign the field: ${String(field)} = ${example}.`,
    );
  }
}
