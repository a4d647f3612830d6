import { SeamlineError } from '../error.ts';
import { applyPatch, diff } from './patch.ts';

export type Draft<T> = T extends object ? { -readonly [P in keyof T]: Draft<T[P]> } : T;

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
  const draft = structuredClone(before) as Draft<S[F]>;
  const result = change(draft);
  const patch = diff(before, draft);
  // An empty list is let through, since that is also what a `splice` that removes nothing returns.
  if (!patch && Array.isArray(before) && Array.isArray(result) && result !== draft && result.length > 0) {
    throw new SeamlineError(
      'BadValue',
      `edit ignores the list that its function returns. Change the draft in place, or assign the field: ${String(field)} = list.filter(…).`,
    );
  }
  if (patch) section[field] = applyPatch(before, patch) as S[F];
}
