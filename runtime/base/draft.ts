import { SeamlineError } from './error.ts';
import { applyPatch, diff } from './patch.ts';
import { isFields, roomFor, seal } from './value.ts';

export type Draft<T> = T extends object ? { -readonly [P in keyof T]: Draft<T[P]> } : T;

/**
 * A mutable copy in which no two places share an object. Its objects inherit nothing, so that a player's text, such
 * as `constructor` or `__proto__`, finds only what was put there.
 */
function draftOf(value: unknown): unknown {
  if (Array.isArray(value)) return Array.from(value, draftOf);
  if (!isFields(value)) return value;
  const draft = Object.setPrototypeOf({}, null) as Record<string, unknown>;
  for (const key of Object.keys(value)) draft[key] = draftOf(value[key]);
  return draft;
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
  const before = section[field];
  const draft = draftOf(before) as Draft<S[F]>;
  const result = change(draft);
  const patch = diff(before, seal(draft, `The draft of ${String(field)}`, roomFor(before)));
  // An empty list is let through, since that is also what a `splice` that removes nothing returns.
  if (!patch && Array.isArray(before) && Array.isArray(result) && result !== draft && result.length > 0) {
    throw new SeamlineError(
      'BadValue',
      `edit ignores the list that its function returns. Change the draft in place, or assign the field: ${String(field)} = list.filter(…).`,
    );
  }
  if (patch) section[field] = applyPatch(before, patch) as S[F];
}
