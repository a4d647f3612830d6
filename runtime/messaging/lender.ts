import type { ActorKey } from '../base/actor-key.ts';
import { attempt } from '../base/error.ts';
import { limits } from '../base/limits.ts';
import type { Claim, LentState, Lien, LoanAnswer, LoanMail, LoanRequest } from './loan.ts';

/** An entity, as the container or the session that has it shows it to its `Lender`. */
export interface Lendable {
  readonly lien: Lien | undefined;
  /** Its `spawned` hook has begun to wait, so its state is not yet what the game made it. */
  readonly isNewborn: boolean;
  /** A keyed entity that has just come to life, and has done nothing. `discard` undoes that. */
  readonly isFresh?: boolean;
  discard?(): void;
  /** Throws if it no longer fits the game. */
  read(): LentState;
  write(lent: LentState): void;
  setLien(lien: Lien | undefined): void;
}

export interface LenderPorts {
  /** A keyed entity comes to life for a request. */
  find(id: string, isRequest: boolean): Lendable | undefined;
  answer(to: ActorKey, answer: LoanAnswer): void;
  now(): number;
}

/** A handler has given up by then. */
const claimLifeMs = (limits.waitSeconds + 10) * 1000;
/** A loan that has lasted this long is held up by a fault, and a script should not have to wait for that. */
const patienceMs = 2000;

const byAge = (a: Claim, b: Claim): number => a.since - b.since || (a.borrower < b.borrower ? -1 : 1);

/**
 * Lends the state of an actor's entities to one handler at a time, the oldest first. An older handler has a younger one's
 * loan recalled, so no ring of handlers can wait for each other (wound-wait). It runs no game code.
 */
export class Lender {
  /** By entity and ask. */
  readonly #readers = new Map<string, Map<string, () => void>>();

  constructor(private readonly ports: LenderPorts) {}

  open(mail: LoanMail): void {
    if (mail.type === 'borrow') return this.#request(mail);
    const entity = this.ports.find(mail.to, false);
    const lien = entity?.lien;
    // It may have despawned meanwhile.
    if (!entity || lien?.holder.loan !== mail.loan) return;
    if (mail.lent) entity.write(mail.lent);
    entity.setLien(undefined);
    const readers = this.#readers.get(mail.to);
    this.#readers.delete(mail.to);
    for (const read of readers?.values() ?? []) read();
    const now = this.ports.now();
    const [next, ...queue] = lien.queue.filter(({ askedAt }) => now - askedAt < claimLifeMs);
    if (next) this.#lend(mail.to, entity, next, queue);
    else if (lien.isFresh && !mail.lent) entity.discard?.();
  }

  /**
   * Calls `read` when the entity's loan ends, and returns true, if it has one that should end soon. So whoever has heard
   * of a borrower's commit finds its changes here.
   */
  readAfterLoan(id: string, key: string, read: () => void): boolean {
    const lien = this.ports.find(id, false)?.lien;
    if (!lien || this.ports.now() - lien.lentAt > patienceMs) return false;
    this.#readers.set(id, (this.#readers.get(id) ?? new Map<string, () => void>()).set(key, read));
    return true;
  }

  /** Its lien goes with it, and its readers ask again. */
  departed(id: string): void {
    if (this.#readers.size > 0) this.#readers.delete(id);
  }

  despawned(id: string, lien: Lien): void {
    // A keyed entity is there again for the next who asks.
    for (const claim of lien.queue) this.#refuse(id, claim, 'busy');
  }

  #request({ to: id, claim, isNewborn }: LoanRequest): void {
    const found = attempt(() => this.ports.find(id, true));
    const entity = found.value as Lendable | undefined;
    if (!entity) return this.#refuse(id, claim, found.error ? { error: found.error.message } : 'gone');
    if (entity.isNewborn && !isNewborn) return this.#refuse(id, claim, 'busy');
    const { lien } = entity;
    if (!lien) return this.#lend(id, entity, claim, []);
    const now = this.ports.now();
    const queue = [...lien.queue.filter(({ askedAt }) => now - askedAt < claimLifeMs), { ...claim, askedAt: now }];
    const youngest = queue.sort(byAge).length > limits.waitersPerLoan ? queue.pop() : undefined;
    const { holder } = lien;
    const recalls = !lien.isRecalled && byAge(claim, holder) < 0;
    entity.setLien({ ...lien, queue, isRecalled: lien.isRecalled || recalls });
    if (youngest) this.#refuse(id, youngest, 'busy');
    if (recalls) this.ports.answer(holder.from, { type: 'recall', loan: holder.loan, id });
  }

  #lend(id: string, entity: Lendable, holder: Claim, queue: Lien['queue']): void {
    const { value, error } = attempt(() => entity.read());
    if (error) return [holder, ...queue].forEach((claim) => this.#refuse(id, claim, { error: error.message }));
    entity.setLien({ holder, lentAt: this.ports.now(), queue, isFresh: entity.isFresh });
    this.ports.answer(holder.from, { type: 'lent', loan: holder.loan, id, lent: value as LentState });
  }

  #refuse(id: string, { from, loan }: Claim, why: Extract<LoanAnswer, { type: 'unlent' }>['why']): void {
    this.ports.answer(from, { type: 'unlent', loan, id, why });
  }
}
