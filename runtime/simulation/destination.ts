import { quote, SeamlineError } from '../base/error.ts';
import type { Entity } from '../entity/entity.ts';
import type { Goal } from '../entity/record.ts';
import { checkRotation, checkVector } from '../math/check.ts';
import { subtract, type Vec3 } from '../math/vector.ts';
import { type ContainerInfo, containerKind, type Location, readSavedLocation } from '../schema/location.ts';
import type { Uses } from './parts.ts';

/** Checks the arguments of `self.teleport`, and works out where they lead. */
export function destinationOf(
  deps: Uses<'riding'>,
  entity: Entity,
  to: Location | Vec3 | string,
  position: Vec3 | undefined,
  resolve: (location: Location) => ContainerInfo | undefined,
): Goal {
  const { placement } = deps;
  if (Array.isArray(to)) {
    const point = checkVector(to, 'position');
    const place = placement.landingAt(deps.place.scopeKey, point) ?? deps.place;
    return { to: place.key, position: subtract(point, place.center) };
  }
  const location = typeof to === 'string' ? undefined : readSavedLocation(to);
  if (location && containerKind(location.containerId) === 'Dynamic' && resolve(location)) {
    const carrier = location.containerId.slice(location.containerId.indexOf('#') + 1);
    const goal = deps.riding.goalOf(entity, carrier, checkVector(location.localPosition, 'localPosition'));
    return { ...goal, rotation: checkRotation(location.localRotation, 'localRotation') };
  }
  const place = location ? placement.resolve(location) : placement.byId(to as string);
  if (!place || place.shape === 'shard' || placement.isDiscarded(place.scopeKey)) {
    const where = location ? `${quote(location.containerId)} in the scope ${quote(location.scopeKey)}` : quote(to);
    throw new SeamlineError('NotFound', `There is no container ${where}. self.resolve(location) tells beforehand.`);
  }
  return {
    to: place.key,
    position: checkVector(location?.localPosition ?? position, 'position'),
    rotation: location && checkRotation(location.localRotation, 'localRotation'),
  };
}
