import { parseAddress } from '../base/address.ts';
import { choices, quote, SeamlineError } from '../base/error.ts';
import { distance, type Vec3 } from '../math/vector.ts';
import type { Portal } from '../topology/face.ts';
import { awaitContainer } from './lookups.ts';
import type { Uses } from './parts.ts';

/** A portal by its address, or by its id alone: the nearest such with a face in the scope, near side or far. */
export function findPortal(deps: Uses<'waits'>, scopeKey: string, from: Vec3, name: string): Portal {
  const { placement } = deps;
  const { faces } = placement.scope(scopeKey);
  const named = faces.filter(({ portal }) => portal.id === name);
  const nearest = named.sort((a, b) => distance(a.frame.origin, from) - distance(b.frame.origin, from))[0];
  if (nearest) return nearest.portal;
  const address = name.startsWith('portal/') ? parseAddress(name) : undefined;
  if (address?.type === 'portal') awaitContainer(deps, address.name);
  const portal =
    address?.type === 'portal' && placement.byId(address.name)?.portals.find(({ id }) => id === address.portal);
  if (portal) return portal;
  const known = new Set(faces.map((face) => face.portal.address));
  const mend = 'For one elsewhere, or from a keyed entity, give its address: portal/<container>/<id>.';
  throw new SeamlineError(
    'UnknownName',
    `${quote(name)} is not a portal with a face in this scope. ${choices(known)} ${mend}`,
  );
}
