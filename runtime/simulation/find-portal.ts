import { parseAddress } from '../base/address.ts';
import { choices, quote, SeamlineError } from '../base/error.ts';
import { limits } from '../base/limits.ts';
import { cubeAround } from '../math/box.ts';
import { distance, type Vec3 } from '../math/vector.ts';
import { isRuntimePortalId } from '../schema/runtime-portals.ts';
import { type Face, nearFace, type Portal } from '../topology/face.ts';
import type { Place } from '../topology/place.ts';
import type { PlacementView } from '../topology/placement-view.ts';
import { awaitContainer } from './lookups.ts';
import { faceRangeMetres } from './neighbourhood.ts';
import type { Uses } from './parts.ts';

type Deps = Uses<'waits' | 'neighbourhood' | 'transactions'>;

/** A portal by its address, or by its id alone: the nearest such with a face in the scope, near side or far. */
export function findPortal(deps: Deps, from: Vec3, name: string): Portal {
  const nearestIn = (faces: readonly Face[]): Face | undefined =>
    faces
      .filter(({ portal }) => portal.id === name)
      .sort((a, b) => distance(a.frame.origin, from) - distance(b.frame.origin, from))[0];
  const faces = facesFor(deps, from);
  const nearest = nearestIn(faces);
  if (isRuntimePortalId(deps.world, name) && deps.place.shape !== 'shard') {
    const radius = Math.min(faceRangeMetres, nearest ? distance(nearest.frame.origin, from) : Infinity);
    awaitPortalsOf(deps, deps.placement.around(deps.place.scopeKey, from, radius));
  }
  const portal = nearest?.portal ?? portalAt(deps, name);
  if (portal) return portal;
  const known = new Set(faces.map((face) => face.portal.address));
  const mend = 'For one elsewhere, or from a keyed entity, give its address: portal/<container>/<id>.';
  throw new SeamlineError(
    'UnknownName',
    `${quote(name)} is not a portal with a face in this scope. ${choices(known)} ${mend}`,
  );
}

/** `pending` counts those that the running handler has added to the place. */
export function checkPortalRoom(placement: PlacementView, place: Place, pending: number): void {
  if (placement.added.portalsOf(place).length - place.portals.length + pending < limits.portalsPerContainer) return;
  const message = `${quote(place.id)} has ${limits.portalsPerContainer} added portals, which is the limit.`;
  throw new SeamlineError('LimitReached', message);
}

/** Of the added portals, only this container's and those nearby count, since which others a host knows of is chance. */
function facesFor({ placement, place, transactions }: Deps, from: Vec3): Face[] {
  const nearby = placement.added
    .near(place.scopeKey, cubeAround(from, faceRangeMetres), 0)
    .filter(({ frame }) => distance(frame.origin, from) <= faceRangeMetres);
  const own = [...transactions.addedPortals, ...placement.added.portalsOf(place.whole)].map(nearFace);
  return [...own, ...placement.scope(place.scopeKey).faces, ...nearby];
}

function portalAt(deps: Deps, name: string): Portal | undefined {
  const { placement, transactions } = deps;
  const address = name.startsWith('portal/') ? parseAddress(name) : undefined;
  if (address?.type !== 'portal') return undefined;
  awaitContainer(deps, address.name);
  const place = placement.byId(address.name);
  if (!place) return undefined;
  const pending = transactions.addedPortals.find((portal) => portal.place === place && portal.id === address.portal);
  if (!pending && isRuntimePortalId(deps.world, address.portal)) awaitPortalsOf(deps, [place]);
  return pending ?? placement.added.portalOf(place, address.portal);
}

/** A container's own hooks cannot wait, and go by what is known. */
function awaitPortalsOf({ waits, neighbourhood, place }: Deps, places: readonly Place[]): void {
  if (waits.isInterruptible) neighbourhood.require(places.filter(({ key, path }) => !path && key !== place.key));
}
