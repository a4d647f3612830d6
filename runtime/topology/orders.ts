import type { ActorKey } from '../base/actor-key.ts';
import { choices, quote, SeamlineError } from '../base/error.ts';
import { instanceContainerId } from '../base/ids.ts';
import { limits } from '../base/limits.ts';
import { diff } from '../base/patch.ts';
import { checkFields, checkName, seal } from '../base/value.ts';
import { checkSize, checkVector } from '../math/check.ts';
import type { WorldModel } from '../schema/model.ts';
import type { DoorRow } from './doors.ts';
import type { PlacementView } from './placement-view.ts';
import type { PlaceRow } from './rows.ts';

/** What orders are checked against. */
export interface Layout extends Pick<PlacementView, 'isFull' | 'hasScope'> {
  byId(id: string): (Omit<PlaceRow, 'template' | 'part'> & { readonly template?: string | null }) | undefined;
}

export function checkRoom(placement: Layout): void {
  if (!placement.isFull) return;
  throw new SeamlineError('LimitReached', `The world has ${limits.containers} containers, which is the limit.`);
}

/** Checks a request for a container at run time. Its id follows from its scope and name, so asking twice makes one. */
export function runtimeContainer(placement: Layout, value: unknown): PlaceRow {
  const spec = checkFields(value, 'The container', ['name', 'scopeKey', 'center', 'size']);
  const scopeKey = (spec.scopeKey ?? '') as string;
  if (scopeKey !== '' && !placement.hasScope(checkName(scopeKey, 'scopeKey'))) {
    throw new SeamlineError('NotFound', `There is no scope ${quote(scopeKey)}. Activate it first.`);
  }
  const id = instanceContainerId(scopeKey, checkName(spec.name, 'name'));
  const box = seal({ center: checkVector(spec.center, 'center'), size: checkSize(spec.size, 'size') }, 'The container');
  const known = placement.byId(id);
  if (!known || known.removed) checkRoom(placement);
  if (known && ((known.scopeKey ?? '') !== scopeKey || diff({ center: known.center, size: known.size }, box))) {
    throw new SeamlineError(
      'NotAllowed',
      `A container named ${quote(spec.name)} exists with another box. Choose another name.`,
    );
  }
  return { id, scopeKey, ...box };
}

/** Outside an instance, only a container that was made at run time has such an id. */
export const isCreated = (id: string): boolean => /^rt_\d+$/.test(id);

/** Checks a request to remove a container. One that is not known may be on its way, ahead of this order. */
export function removal(placement: Layout, id: unknown): Extract<MeshOrder, { type: 'removeContainer' }> {
  const known = placement.byId(checkName(id, "The container's id"));
  if (isCreated(id as string) && !known?.template)
    return { type: 'removeContainer', id: id as string, scopeKey: known?.scopeKey };
  throw new SeamlineError('NotAllowed', `${quote(id)} was not made by createContainer, so it cannot be removed.`);
}

export function activation(world: WorldModel, scopeKey: unknown): Extract<MeshOrder, { type: 'activate' }> {
  const [template, ...party] = typeof scopeKey === 'string' ? scopeKey.split('/') : [''];
  if (!world.templates.has(template) || party.length === 0) {
    const forms = [...world.templates.keys()].map((name) => `${name}/<party>`);
    throw new SeamlineError('UnknownName', `${quote(scopeKey)} is not the key of an instance. ${choices(forms)}`);
  }
  checkName(party.join('/'), 'The party');
  return { type: 'activate', scopeKey: scopeKey as string, template };
}

/** To the coordinator. */
export type MeshOrder =
  | { readonly type: 'createContainer'; readonly place: PlaceRow }
  | { readonly type: 'removeContainer'; readonly id: string; readonly scopeKey?: string }
  | { readonly type: 'activate'; readonly scopeKey: string; readonly template: string }
  | { readonly type: 'discard'; readonly scopeKey: string }
  | { readonly type: 'door'; readonly door: DoorRow }
  /** A former shard's entities are all in their new ones. */
  | { readonly type: 'emptied'; readonly container: ActorKey }
  | { readonly type: 'overhang'; readonly container: ActorKey; readonly metres: number };
