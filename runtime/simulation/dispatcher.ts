import { mustWait, type Outcome } from '../base/error.ts';
import { limits } from '../base/limits.ts';
import { freeze } from '../base/value.ts';
import type { Entity } from '../entity/entity.ts';
import type { Traits } from '../entity/record.ts';
import type { GameModel, Handler } from '../schema/model.ts';
import { portalHooksOf } from '../schema/runtime-portals.ts';
import type { ContainerSelf } from './container-self.ts';
import type { EntitySelf } from './entity-self.ts';
import type { Parts } from './parts.ts';
import type { System } from './system.ts';

type Deps = Pick<Parts, 'entities' | 'transactions' | 'waits'> & {
  readonly game: GameModel;
  readonly newSelf: (entity: Entity) => EntitySelf;
  readonly containerSelf: () => ContainerSelf;
};

/** Runs game code's handlers, each with its `self`. */
export class Dispatcher implements System {
  constructor(private readonly deps: Deps) {}

  selfOf(entity: Entity): EntitySelf {
    return (entity.self ??= this.deps.newSelf(entity)) as EntitySelf;
  }

  /** Runs a handler for something that happened to the entity, which ends its sleep. The caller sees to `mustWait`. */
  dispatch(entity: Entity, name: string, handler: Handler, detail?: unknown): Outcome {
    const { entities, transactions, waits } = this.deps;
    if (waits.has(entity)) return mustWait;
    if (entity.traits.asleep) {
      entity.traits = { ...entity.traits, asleep: undefined };
      entities.save(entity);
    }
    if (entity.behaviour.tick) entities.wake(entity);
    return transactions.run(this.selfOf(entity), entity, name, handler, detail);
  }

  /** Runs a hook of the entity's kind, or of the portal with this id. One that must wait is kept with the entity. */
  hook(entity: Entity, name: string, detail?: unknown, portal?: string): void {
    if (this.tryHook(entity, name, detail, portal)) return;
    const { hooks = [] } = entity.traits;
    if (hooks.length < limits.pendingPerEntity) this.#keep(entity, [...hooks, { name, detail, portal }]);
  }

  /** Returns false if the hook has to wait, and then keeps nothing. */
  tryHook(entity: Entity, name: string, detail?: unknown, portal?: string): boolean {
    const hooks = portal === undefined ? entity.behaviour : portalHooksOf(this.deps.game, portal);
    const handler = (hooks as Readonly<Record<string, Handler>> | undefined)?.[name];
    if (!handler || entity.status !== 'present') return true;
    const outcome = this.dispatch(entity, name, handler, detail);
    // An entity is of no use until it has been set up, so that is tried for as long as it takes.
    return outcome !== mustWait && !(name === 'spawned' && outcome.error && this.deps.waits.missing !== undefined);
  }

  /** An entity may bring hooks that were waiting where it came from. */
  added(entity: Entity): void {
    if (entity.traits.hooks) this.deps.waits.defer(entity, 'hooks', () => this.#runKept(entity));
  }

  asContainer(name: string, handler: Handler, detail?: unknown): Outcome {
    return this.deps.transactions.run(this.deps.containerSelf(), undefined, name, handler, detail);
  }

  #runKept(entity: Entity): void {
    const { hooks = [] } = entity.traits;
    if (entity.status !== 'present') return;
    const first = hooks.findIndex(({ name, detail, portal }) => !this.tryHook(entity, name, freeze(detail), portal));
    this.#keep(entity, first < 0 ? undefined : hooks.slice(first));
  }

  #keep(entity: Entity, hooks: Traits['hooks']): void {
    entity.traits = { ...entity.traits, hooks };
    this.deps.entities.save(entity);
    this.added(entity);
  }
}
