import { cellKey, containerKey } from '../base/actor-key.ts';
import { choose, quote, SeamlineError } from '../base/error.ts';
import { instanceContainerId } from '../base/ids.ts';
import { checkFields, checkFlag, isFields } from '../base/value.ts';
import type { Entity } from '../entity/entity.ts';
import type { Goal } from '../entity/record.ts';
import { checkRotation, checkVector } from '../math/check.ts';
import { subtract, type Vec3 } from '../math/vector.ts';
import { landOf, parseCellId } from '../schema/land.ts';
import { type ContainerInfo, containerKind, type Location, readSavedLocation } from '../schema/location.ts';
import { landRow } from '../topology/cells.ts';
import { activation, checkRoom } from '../topology/orders.ts';
import { awaitContainer, awaitScope } from './lookups.ts';
import type { Uses } from './parts.ts';

export type Destination = Location | Vec3 | string | { readonly scopeKey: string; readonly part: string };

/** Checks the arguments of `self.teleport`, and works out where they lead. */
export function destinationOf(
  deps: Uses<'riding' | 'waits'>,
  entity: Entity,
  to: Destination,
  position: Vec3 | undefined,
  resolve: (location: Location) => ContainerInfo | undefined,
): Goal {
  const { placement } = deps;
  if (Array.isArray(to)) {
    const point = checkVector(to, 'position');
    const place = placement.landingAt(deps.place.scopeKey, point) ?? deps.place.whole;
    return { to: place.key, position: subtract(point, place.center) };
  }
  if (isFields(to) && 'part' in to) return instanceGoal(deps, to, position);
  const location = typeof to === 'string' ? undefined : readSavedLocation(to as Location);
  if (location && containerKind(location.containerId) === 'Dynamic' && resolve(location)) {
    const carrier = location.containerId.slice(location.containerId.indexOf('#') + 1);
    const goal = deps.riding.goalOf(entity, carrier, checkVector(location.localPosition, 'localPosition'), false);
    return { ...goal, rotation: checkRotation(location.localRotation, 'localRotation') };
  }
  if (location) awaitScope(deps, location.scopeKey);
  awaitContainer(deps, location?.containerId ?? (to as string));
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

function instanceGoal(deps: Uses<'waits'>, to: unknown, position: unknown): Goal {
  const { world, placement } = deps;
  const given = checkFields(to, 'The destination', ['scopeKey', 'part', 'afresh']);
  const { scopeKey, template } = activation(world, given.scopeKey);
  const land = landOf(world, scopeKey);
  const cell = typeof given.part === 'string' ? parseCellId(given.part) : undefined;
  const isCell = land && cell?.prefix === land.id;
  const part = isCell
    ? (given.part as string)
    : choose(world.templates.get(template)!, given.part, `a part of the template ${template}`).id;
  awaitScope(deps, scopeKey);
  if (!checkFlag(given.afresh, 'afresh') && placement.isDiscarded(scopeKey)) {
    const message = `The instance ${quote(scopeKey)} was discarded. Add afresh: true to start it again.`;
    throw new SeamlineError('NotFound', message);
  }
  if (!placement.instances.has(scopeKey)) checkRoom(placement);
  return {
    to: isCell
      ? cellKey(containerKey(landRow(land, scopeKey, template).id), cell.column, cell.row)
      : containerKey(instanceContainerId(scopeKey, part)),
    position: checkVector(position, 'position'),
    instance: { scopeKey, part, life: placement.lifeOf(scopeKey) },
  };
}
