import type { Actor, AnyActorRef } from 'xstate';
import type { ActorKey } from '../../runtime/base/actor-key.ts';
import { address } from '../../runtime/base/address.ts';
import type { PlacementTable } from '../../runtime/placement/placement-table.ts';
import type { Planner } from '../../runtime/placement/planner.ts';
import type { ScopeState } from '../../runtime/schema/status.ts';
import type { HostContext } from '../shared/host-context.ts';
import { type ScopeCheck, scopeMachine } from './scope-machine.ts';

export type ScopesContext = Pick<HostContext, 'createChild' | 'order'>;

type ScopeActor = Actor<typeof scopeMachine>;

/** So that a new coordinator, which hears of every instance at once, does not hold up the game for long at a time. */
const checksPerTurn = 256;

/** The coordinator's children: an actor for each instance that is not retired. Only those with news are looked at. */
export class Scopes {
  /** How many containers the active instances have, each instance as counted when it was activated. */
  containers = 0;
  readonly #actors = new Map<string, ScopeActor>();
  /** The instances to check at once, and those to check on the next round. */
  readonly #due = new Set<string>();
  readonly #dueNext = new Set<string>();
  readonly #failed: string[] = [];

  constructor(
    private readonly context: ScopesContext,
    private readonly tables: PlacementTable,
    private readonly planner: Planner,
    private readonly parent: AnyActorRef,
  ) {
    tables.onLease.push((key) => this.notice(key));
  }

  get actors(): ScopeActor[] {
    return [...this.#actors.values()];
  }

  stateOf(scopeKey: string): ScopeState {
    const state = this.#actors.get(scopeKey)?.getSnapshot().value as ScopeState | undefined;
    if (state || this.#check(scopeKey).loaded === 0) return state ?? 'Retired';
    return this.tables.scopes.get(scopeKey)?.discarded ? 'Retiring' : 'Activating';
  }

  has(scopeKey: string): boolean {
    return this.#actors.has(scopeKey);
  }

  /** Call it when a container's lease or status has changed. */
  notice(key: ActorKey): void {
    const scopeKey = this.tables.instanceOf(key);
    if (scopeKey !== undefined) this.#due.add(scopeKey);
  }

  /** For one that is discarded. Its containers no longer load and retire together. */
  abandon(scopeKey: string): void {
    this.#actors.get(scopeKey)?.send({ type: 'abandon' });
    for (const key of this.tables.partsOf(scopeKey)) this.planner.spare(key);
  }

  activate(scopeKey: string): void {
    const known = this.#actors.get(scopeKey);
    this.#due.add(scopeKey);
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
    const size = this.tables.partsOf(scopeKey).length;
    this.containers += size;
    const end = (): void => {
      this.#actors.delete(scopeKey);
      this.containers -= size;
    };
    let state: unknown = 'Activating';
    actor.subscribe({
      next: ({ value }) => {
        if (value !== state) this.#dueNext.add(scopeKey);
        state = value;
      },
      complete: end,
      error: () => {
        end();
        this.#failed.push(scopeKey);
      },
    });
    actor.start();
  }

  /** Call it once a heartbeat. */
  round(): void {
    for (const scopeKey of this.#failed.splice(0))
      if (!this.tables.scopes.get(scopeKey)?.discarded) this.activate(scopeKey);
    for (const scopeKey of this.#dueNext) this.#due.add(scopeKey);
    this.#dueNext.clear();
  }

  /** Returns whether some are left for the next call. */
  review(): boolean {
    let checks = 0;
    for (const scopeKey of this.#due) {
      if (checks++ === checksPerTurn) return true;
      const check = this.#check(scopeKey);
      // A new coordinator learns of an instance in this way.
      if (!this.has(scopeKey) && check.loaded > 0 && !this.tables.scopes.get(scopeKey)?.discarded)
        this.activate(scopeKey);
      this.#due.delete(scopeKey);
      const actor = this.#actors.get(scopeKey);
      const state = actor?.getSnapshot().value;
      // Most instances are simply active, and an event would cost more than finding that out.
      if (state !== 'Active' || !check.up || check.idle) actor?.send({ type: 'checked', ...check });
      if (state === 'Retiring') this.#dueNext.add(scopeKey);
    }
    return false;
  }

  stop(): void {
    for (const actor of this.actors) actor.send({ type: 'abandon' });
  }

  #check(scopeKey: string): ScopeCheck {
    let up = true;
    let idle = true;
    let loaded = 0;
    for (const key of this.tables.partsOf(scopeKey)) {
      const { state, host } = this.tables.leaseOf(key);
      const isUp = this.planner.isUp(key);
      up &&= isUp || state === 'Quarantined';
      // One that is writing its last commit is no longer running, and is not in use either.
      idle &&= !isUp || this.planner.isIdle(key);
      // It merges first.
      idle &&= !this.tables.splits.get(key);
      if (host) loaded++;
    }
    return { up, idle, loaded };
  }
}
