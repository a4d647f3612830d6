import { choices, quote, SeamlineError } from '../base/error.ts';
import { seal } from '../base/value.ts';
import { holds } from '../math/box.ts';
import { add, subtract, type Vec3 } from '../math/vector.ts';
import { checkPortal, farSidesOf } from '../schema/check-containers.ts';
import { isRuntimePortalId } from '../schema/runtime-portals.ts';
import type { Portal } from '../topology/face.ts';
import { checkPortalRoom } from './find-portal.ts';
import type { Uses } from './parts.ts';

/**
 * Checks what game code gave `addPortal`. A container's position is local, and the portal stands in it. An entity's
 * position is in the scope's frame, and the portal stands in the container that owns that point.
 */
export function newPortal(deps: Uses<'transactions'>, value: unknown, isLocal: boolean): Portal {
  const { world, placement, place: here, transactions } = deps;
  if (here.shape === 'shard')
    throw new SeamlineError('NotAllowed', 'A keyed entity has no place for a portal. Send a message to one that has.');
  const spec = checkPortal(value, 'portal', farSidesOf(world));
  if (!isRuntimePortalId(world, spec.id)) {
    const message = `${quote(spec.id)} is not in the world's runtimePortals. ${choices(world.runtimePortals)}`;
    throw new SeamlineError('UnknownName', `${message} An id is one of them, alone or followed by ":" and any text.`);
  }
  const point: Vec3 = isLocal ? add(here.center, spec.position) : spec.position;
  const place = isLocal ? here.whole : placement.ownerAt(here.scopeKey, point);
  if (!place || place.removed || (place.shape === 'box' && !holds(place, point, 1e-3))) {
    const where = isLocal ? `the container ${quote(here.id)}` : 'every container';
    throw new SeamlineError('BadValue', `portal.position is [${spec.position.join(', ')}], which is outside ${where}.`);
  }
  if (!placement.added.portalOf(place, spec.id))
    checkPortalRoom(placement, place, transactions.addedPortals.filter((each) => each.place === place).length);
  const position = isLocal ? spec.position : subtract(point, place.center);
  return placement.added.build(place, seal({ ...spec, position }, 'The portal'));
}
