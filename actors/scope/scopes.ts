import type { Actor, AnyActorRef } from 'xstate';
import type { ActorKey } from '../../runtime/base/actor-key.ts';
import { address } from '../../runtime/base/address.ts';
import type { PlacementTable } from '../../runtime/placement/placement-table.ts';
import type { Planner } from '../../runtime/placement/planner.ts';
import type { ScopeState } from '../../runtime/schema/status.ts';
import type { HostContext } from '../shared/host-context.ts';
import { type ScopeCheck, scopeMachine } from './scope-machine.ts';

export type ScopesContext = Pick<HostContext, 'createChild' | 'order' | 'detector'>;

type ScopeActor = Actor<typeof scopeMachine>;

/** The coordinator's children: an actor for each instance that is not retired. */
export class Scopes {
  readonly #actors = new Map<string, ScopeActor>();
  readonly #activating = new Set<string>();
  readonly #failed: string[] = [];

  constructor(
    private readonly context: ScopesContext,
    private readonly tables: PlacementTable,
    private readonly planner: Planner,
    private readonly parent: AnyActorRef,
  ) {}

  get actors(): ScopeActor[] {
    return [...this.#actors.values()];
  }

  stateOf(scopeKey: string): ScopeState {
    return (this.#actors.get(scopeKey)?.getSnapshot().value as ScopeState | undefined) ?? 'Retired';
  }

  restore(): void {
    for (const key of this.tables.owned.keys()) {
      const scopeKey = this.tables.instanceOf(key);
      if (scopeKey !== undefined) this.activate(scopeKey);
    }
  }

  activate(scopeKey: string): void {
    const known = this.#actors.get(scopeKey);
    if (known) return known.send({ type: 'activate' });
    const work = {
      grantLeases: () => {
        for (const key of this.tables.partsOf(scopeKey)) this.planner.wake(key);
      },
      orderRetirement: () => {
        for (const key of this.tables.partsOf(scopeKey)) {
          const { host } = this.tables.leaseOf(key);
          if (host) this.context.order(host, { type: 'retire', key });
        }
      },
      toJSON: () => ({ scopeKey }),
    };
    const actor = this.context.createChild(scopeMachine, address('scope', scopeKey), { work }, this.parent);
    this.#actors.set(scopeKey, actor);
    actor.subscribe({
      next: ({ value }) =>
        value === 'Activating' ? this.#activating.add(scopeKey) : this.#activating.delete(scopeKey),
      complete: () => this.#actors.delete(scopeKey),
      error: () => {
        this.#actors.delete(scopeKey);
        this.#activating.delete(scopeKey);
        this.#failed.push(scopeKey);
      },
    });
    actor.start();
  }

  /** Between rounds, only those that someone may be waiting for. */
  review(isRound: boolean): void {
    if (isRound) for (const scopeKey of this.#failed.splice(0)) this.activate(scopeKey);
    if (this.#actors.size === 0) return;
    const idle = new Set(this.context.detector.alive.flatMap((beat) => beat.idle));
    for (const scopeKey of isRound ? this.#actors.keys() : this.#activating) {
      const check = this.#check(scopeKey, idle);
      const actor = this.#actors.get(scopeKey)!;
      // Most instances are simply active, and an event would cost more than finding that out.
      if (actor.getSnapshot().value !== 'Active' || !check.up || check.idle) actor.send({ type: 'checked', ...check });
    }
  }

  stop(): void {
    for (const actor of this.actors) actor.send({ type: 'abandon' });
  }

  #check(scopeKey: string, idleKeys: ReadonlySet<ActorKey>): ScopeCheck {
    let up = true;
    let idle = true;
    let loaded = 0;
    for (const key of this.tables.partsOf(scopeKey)) {
      const { state, host } = this.tables.leaseOf(key);
      const isUp = this.planner.isUp(key);
      up &&= isUp || state === 'Quarantined';
      // One that is writing its last commit is no longer running, and is not in use either.
      idle &&= !isUp || idleKeys.has(key);
      if (host) loaded++;
    }
    return { up, idle, loaded };
  }
}
