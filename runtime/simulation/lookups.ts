// A host holds only the instances that it uses. Game code that names another waits for the coordinator to describe it.

import { quote } from '../base/error.ts';
import type { Uses } from './parts.ts';

type Deps = Pick<Uses<'waits'>, 'placement' | 'waits'>;

export function awaitScope({ placement, waits }: Deps, scopeKey: unknown): void {
  if (typeof scopeKey === 'string' && !placement.knows(scopeKey)) waits.miss(`the instance ${quote(scopeKey)}`);
}

export function awaitContainer({ placement, waits }: Deps, id: string): void {
  if (!placement.knowsId(id)) waits.miss(`the container ${quote(id)}`);
}
