// What the parts of an entity's `self` share. These are not its methods, since game code could then call them.

import { SeamlineError } from '../base/error.ts';
import type { Entity } from '../entity/entity.ts';
import type { Traits } from '../entity/record.ts';
import type { Parts } from './parts.ts';

export function placed(entity: Entity): Entity {
  if (!entity.kind.keyed) return entity;
  throw new SeamlineError('NotAllowed', `${entity.kind.name} is keyed, so it has no place in the world.`);
}

export function unpinned(entity: Entity): Entity {
  if (!placed(entity).traits.pinned) return entity;
  throw new SeamlineError('NotAllowed', 'A pinned entity cannot teleport or ride. Unpin it first.');
}

export function setTrait<T extends keyof Traits>(
  { transactions }: Pick<Parts, 'transactions'>,
  self: unknown,
  entity: Entity,
  name: T,
  value: Traits[T],
): void {
  transactions.expect(self);
  if (entity.traits[name] === value) return;
  transactions.write(self, entity);
  entity.traits = { ...entity.traits, [name]: value };
}
