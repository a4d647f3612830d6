import type { Outcome } from '../base/error.ts';
import type { Entity } from '../entity/entity.ts';
import type { Handler } from '../schema/model.ts';
import type { ContainerSelf } from './container-self.ts';
import type { EntitySelf } from './entity-self.ts';
import type { Parts } from './parts.ts';

type Deps = Pick<Parts, 'entities' | 'transactions'> & {
  readonly newSelf: (entity: Entity) => EntitySelf;
  readonly containerSelf: () => ContainerSelf;
};

/** Runs game code's handlers, each with its `self`. */
export class Dispatcher {
  constructor(private readonly deps: Deps) {}

  selfOf(entity: Entity): EntitySelf {
    return (entity.self ??= this.deps.newSelf(entity)) as EntitySelf;
  }

  /** Runs a handler for something that happened to the entity, which ends its sleep. */
  dispatch(entity: Entity, name: string, handler: Handler, detail?: unknown): Outcome {
    const { entities, transactions } = this.deps;
    if (entity.traits.asleep) {
      entity.traits = { ...entity.traits, asleep: undefined };
      entities.save(entity);
    }
    if (entity.behaviour.tick) entities.wake(entity);
    return transactions.run(this.selfOf(entity), entity, name, handler, detail);
  }

  hook(entity: Entity, name: 'spawned' | 'login' | 'logout'): void {
    const handler = entity.behaviour[name];
    if (handler && entity.status === 'present') this.dispatch(entity, name, handler);
  }

  asContainer(name: string, handler: Handler, detail?: unknown): Outcome {
    return this.deps.transactions.run(this.deps.containerSelf(), undefined, name, handler, detail);
  }
}
