import { mustWait } from '../base/error.ts';
import type { Entity } from '../entity/entity.ts';
import { undeliverable } from '../messaging/router.ts';
import { homeOf } from '../schema/entity-id.ts';
import type { Uses } from './parts.ts';
import type { System } from './system.ts';

type Deps = Uses<
  'waits' | 'dispatcher' | 'transactions' | 'borrowing' | 'handovers' | 'lifecycle' | 'inbox' | 'timers' | 'changed'
>;

/** Runs the `erase` hook of a pawn that its session has sent for that, and ends the pawn in the same transaction. */
export class EraseHook implements System {
  constructor(private readonly deps: Deps) {}

  added(entity: Entity): void {
    const { erasure } = entity.traits;
    if (erasure && erasure.failure === undefined) this.deps.waits.defer(entity, 'erase', () => this.#run(entity));
  }

  #run(pawn: Entity): void {
    const { world, waits, dispatcher, inbox, timers, changed } = this.deps;
    if (pawn.status !== 'present') return;
    // What has come back to it may hold goods, which the hook should find in its state.
    for (const item of pawn.pending.items.filter(({ name }) => name === undeliverable)) {
      if (waits.has(pawn)) break;
      timers.remove(pawn, (each) => each === item);
      inbox.open(pawn, item);
    }
    const outcome = dispatcher.dispatch(pawn, 'erase', (self) => this.#handle(pawn, self));
    if (!outcome.error) return;
    // A lender that is down is no reason to give up.
    if (outcome === mustWait || waits.missing !== undefined) return this.added(pawn);
    const erasure = { ...pawn.traits.erasure!, failure: outcome.error.message };
    pawn.traits = { ...pawn.traits, erasure, goal: { to: homeOf(world, pawn.id) } };
    changed(pawn);
  }

  /** It ends nothing that is lent, since the borrower's changes would be lost. */
  #handle(pawn: Entity, self: unknown): unknown {
    const { transactions, borrowing, handovers, lifecycle } = this.deps;
    transactions.use(pawn);
    const result = pawn.behaviour.erase?.(self, { reason: pawn.traits.erasure!.reason });
    const party = handovers.partyOf(pawn).filter((member) => member === pawn || !member.seat);
    const lent = party.filter((member) => member !== pawn && member.traits.lien);
    borrowing.borrow(
      pawn,
      lent.map(({ id }) => id),
    );
    transactions.effect(self, () => party.forEach((member) => lifecycle.despawn(member)));
    return result;
  }
}
