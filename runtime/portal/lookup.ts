import { choices, quote, SeamlineError } from '../error.ts';
import { parseAddress } from '../mail/address.ts';
import type { Atlas } from '../space/atlas.ts';
import { distance, type Vec3 } from '../space/vector.ts';
import type { Portal } from './face.ts';

/** A portal by its address, or by its id alone: the nearest such with a face in the scope, near side or far. */
export function findPortal(atlas: Atlas, scopeKey: string, from: Vec3, name: string): Portal {
  const { faces } = atlas.scope(scopeKey);
  const named = faces.filter(({ portal }) => portal.id === name);
  const nearest = named.sort((a, b) => distance(a.frame.origin, from) - distance(b.frame.origin, from))[0];
  if (nearest) return nearest.portal;
  const address = name.startsWith('portal/') ? parseAddress(name) : undefined;
  const portal =
    address?.type === 'portal' && atlas.byId(address.name)?.portals.find(({ id }) => id === address.portal);
  if (portal) return portal;
  const known = new Set(faces.map((face) => face.portal.address));
  const mend = 'For one elsewhere, or from a keyed entity, give its address: portal/<container>/<id>.';
  throw new SeamlineError(
    'UnknownName',
    `${quote(name)} is not a portal with a face in this scope. ${choices(known)} ${mend}`,
  );
}
