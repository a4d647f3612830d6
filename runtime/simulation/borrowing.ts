import { attempt, quote, SeamlineError } from '../base/error.ts';
import { limits } from '../base/limits.ts';
import type { Table } from '../durable/ledger.ts';
import type { Entity } from '../entity/entity.ts';
import { readLent, type Sections } from '../entity/record.ts';
import type { LentState, LoanAnswer, LoanMail } from '../messaging/loan.ts';
import { checkId, kindOf } from '../schema/entity-id.ts';
import { isNewborn } from './lending.ts';
import type { Uses } from './parts.ts';
import type { System } from './system.ts';
import { type Borrowed, WorkingCopy } from './working-copy.ts';

type Deps = Uses<'ledger' | 'random' | 'entities' | 'router' | 'changed' | 'waits'>;

const retryMs = 250;

/** An entity's waiting handler, and the loans that it has asked for, by the lender's id. */
interface Borrower {
  readonly entity: Entity;
  readonly beganAt: number;
  readonly loans: Map<string, Loan>;
  name: string;
  /** A lender was busy, so it asks for nothing before this. */
  retryAt: number;
}

interface Loan {
  readonly name: string;
  readonly id: string;
  readonly borrower: Borrower;
  answer?: Exclude<LoanAnswer, { type: 'recall' }>;
  /** `answer`'s state, once it has been checked. */
  sections?: Sections;
  isRecalled?: boolean;
}

/**
 * Gets handlers the state that they borrow. An entity that is here and not lent is simply copied, since a handler runs to
 * its end at once. For any other the handler waits, and holds the loans that it has until it ends or they are recalled.
 */
export class Borrowing implements System {
  /** The lenders' ids, by loan. No handler outlives this owner, so the next one gives them all back. */
  readonly #held: Table<string, string>;
  readonly #borrowers = new Map<Entity, Borrower>();
  readonly #loans = new Map<string, Loan>();
  /** What the running handler has borrowed, and what it has asked for in vain. */
  readonly #copies = new Map<string, WorkingCopy>();
  readonly #wanted = new Set<string>();
  /** The loan of its own state that an entity keeps while its queued handlers run. */
  #kept: string | undefined;
  #prefix: string | undefined;
  #count = 0;

  constructor(private readonly deps: Deps) {
    this.#held = deps.ledger.table('borrowed');
  }

  /** Whether the end of a handler can matter to it. */
  get isActive(): boolean {
    return this.#borrowers.size + this.#copies.size + this.#wanted.size > 0;
  }

  get isBusy(): boolean {
    return this.#borrowers.size > 0;
  }

  start(): void {
    for (const [loan, id] of new Map(this.#held.rows)) this.#giveBack(loan, id);
  }

  /** For the running handler. It asks for all that are missing at once. */
  borrow(entity: Entity, ids: readonly string[]): (Borrowed | undefined)[] {
    const borrowed = ids.map((id) => this.#borrow(entity, id));
    if (this.#copies.size + this.#wanted.size > limits.loansPerHandler)
      throw new SeamlineError('LimitReached', `One handler may borrow ${limits.loansPerHandler} entities.`);
    const [missing] = this.#wanted;
    if (missing !== undefined) this.deps.waits.miss(`a loan of ${quote(missing)}`);
    return borrowed;
  }

  /** Has the running handler wait if its entity's own state is lent. It then queues for it as any borrower does. */
  reclaim(entity: Entity): void {
    const { holder } = entity.traits.lien!;
    if (holder.loan === this.#kept || holder.loan === this.#borrowers.get(entity)?.loans.get(entity.id)?.name) return;
    const at = this.deps.placement.places.get(holder.from)?.id;
    this.#wanted.add(entity.id);
    this.deps.waits.miss(`its own state, which is lent to ${quote(holder.borrower)} in the container ${quote(at)}`);
  }

  /** Throws unless all that the running handler has changed fits its schema. */
  check(): void {
    for (const copy of this.#copies.values()) copy.check();
  }

  /** The handler `name` has been undone, and will run again. */
  interrupted(entity: Entity, name: string): void {
    const wanted = [...this.#wanted];
    this.#close();
    if (wanted.length === 0 && !this.#borrowers.has(entity)) return;
    const borrower = this.#borrowerOf(entity, name);
    // Each try may ask for others than the last did.
    if (borrower.loans.size > 2 * limits.loansPerHandler) this.#endLoans(borrower);
    for (const loan of [...borrower.loans.values()].filter(({ isRecalled }) => isRecalled)) this.#yield(loan);
    if (this.deps.clock.now < borrower.retryAt) return;
    for (const id of wanted)
      if (!borrower.loans.has(id) && !this.deps.router.isBlocked(id)) this.#request(borrower, id);
  }

  /** The handler `name` has returned, and `commit` applies its effects; or with no `commit`, it has failed. */
  ended(entity: Entity, name: string, commit?: () => void): void {
    const { entities, changed, ports } = this.deps;
    const copies = [...this.#copies.values()];
    this.#close();
    const borrower = this.#borrowers.get(entity);
    if (copies.length === 0 && borrower?.name !== name) return commit?.();
    this.#borrowers.delete(entity);
    if (entity.traits.waitingSince !== undefined) entity.traits = { ...entity.traits, waitingSince: undefined };
    for (const copy of commit ? copies.filter(({ isChanged }) => isChanged) : []) {
      const loan = borrower?.loans.get(copy.id);
      if (loan?.sections) this.#end(loan, { ...copy.sections, version: copy.kind.version });
      else changed(Object.assign(entities.byId.get(copy.id)!, copy.sections));
    }
    commit?.();
    // Only now, since one of them may be its own state, which must not be lent on if it has just despawned.
    if (borrower) this.#finish(borrower);
    if (copies.length === 0) return;
    const ms = borrower ? ports.meshTime() - borrower.beganAt : 0;
    ports.observe({ type: 'loan', id: entity.id, of: copies.map(({ id }) => id), isUndone: !commit, ms });
  }

  hear(answer: LoanAnswer): void {
    const loan = this.#loans.get(answer.loan);
    if (!loan) return answer.type === 'lent' ? this.#giveBack(answer.loan, answer.id) : undefined;
    const { borrower } = loan;
    if (answer.type === 'unlent' && answer.why === 'busy') {
      // What keeps the lender busy may be waiting for one of these.
      borrower.retryAt = this.deps.clock.now + retryMs;
      return this.#endLoans(borrower);
    }
    if (answer.type === 'recall') loan.isRecalled = true;
    else loan.answer = answer;
    if (answer.type === 'lent') this.#held.set(loan.name, loan.id);
    // Even a recalled loan gets one more try, since it may be all that the handler lacked.
    if (loan.isRecalled ? loan.answer : [...borrower.loans.values()].every((each) => each.answer))
      this.deps.waits.hurry(borrower.entity);
  }

  /**
   * A handler may be called off as it waits, as a command is when its client is replaced. One whose entity has been handed
   * over asks again where it arrives, and keeps its age.
   */
  endStep(): void {
    if (this.#borrowers.size === 0) return;
    for (const { entity, name } of this.#borrowers.values())
      if (entity.status !== 'present' || !this.deps.waits.has(entity)) this.ended(entity, name);
  }

  #borrow(entity: Entity, id: string): Borrowed | undefined {
    const { world, game, entities } = this.deps;
    const known = this.#copies.get(id);
    if (known) return known.view;
    const named = typeof id === 'string' ? world.kinds.get(kindOf(id)) : undefined;
    // A client may send any text after a kind's name, and that is no mistake of the game's.
    if (named && !named.keyed && attempt(() => checkId(world, id, 'The id')).error) return undefined;
    const kind = checkId(world, id, 'What is borrowed');
    const loan = this.#borrowers.get(entity)?.loans.get(id);
    const local = entities.byId.get(id);
    const answer = loan?.answer;
    if (answer?.type === 'unlent') {
      if (typeof answer.why === 'string') return undefined;
      throw new SeamlineError('StoredData', `${quote(id)} cannot be borrowed. ${answer.why.error}`);
    }
    const isFree = local && !local.traits.lien && !isNewborn(local);
    const sections = answer ? (loan.sections ??= readLent(game, id, answer.lent)) : isFree ? local : undefined;
    if (!sections) return void this.#wanted.add(id);
    const copy = new WorkingCopy(id, kind, sections);
    this.#copies.set(id, copy);
    return copy.view;
  }

  #borrowerOf(entity: Entity, name: string): Borrower {
    const { ports, clock } = this.deps;
    const borrower = this.#borrowers.get(entity) ?? {
      entity,
      name,
      beganAt: ports.meshTime(),
      loans: new Map(),
      retryAt: 0,
    };
    borrower.name = name;
    this.#borrowers.set(entity, borrower);
    if (entity.traits.waitingSince === undefined) entity.traits = { ...entity.traits, waitingSince: clock.now };
    return borrower;
  }

  #request(borrower: Borrower, id: string): void {
    const { random, place } = this.deps;
    const { entity } = borrower;
    // A loan from before a crash must not be taken for a new one.
    this.#prefix ??= [random(), random()].map((part) => Math.floor(part * 2 ** 32).toString(36)).join('');
    const loan = { name: `${this.#prefix}-${++this.#count}`, id, borrower };
    borrower.loans.set(id, loan);
    this.#loans.set(loan.name, loan);
    const claim = { loan: loan.name, borrower: entity.id, from: place.key, since: entity.traits.waitingSince! };
    this.#send({ type: 'borrow', to: id, claim, isNewborn: borrower.name === 'spawned' });
  }

  /** Gives a loan to the older handler that wants it, and queues for it again. */
  #yield(loan: Loan): void {
    if (!loan.answer) return;
    this.#end(loan);
    this.#request(loan.borrower, loan.id);
  }

  /** Its own state serves the handlers behind it too. Or each would queue anew, and a backlog might never clear. */
  #finish(borrower: Borrower): void {
    const { entity, loans } = borrower;
    const own = loans.get(entity.id);
    if (own?.answer?.type !== 'lent') return this.#endLoans(borrower);
    loans.delete(entity.id);
    this.#endLoans(borrower);
    this.#kept = own.name;
    this.deps.waits.afterTurn(entity, () => {
      this.#kept = undefined;
      this.#end(own);
    });
  }

  #endLoans({ loans }: Borrower): void {
    for (const loan of loans.values()) this.#end(loan);
  }

  /** One that has not been answered is given back when it comes. */
  #end({ name, id, borrower, answer }: Loan, lent?: LentState): void {
    borrower.loans.delete(id);
    this.#loans.delete(name);
    if (answer?.type === 'lent') this.#giveBack(name, id, lent);
  }

  #giveBack(loan: string, to: string, lent?: LentState): void {
    this.#held.delete(loan);
    this.#send({ type: 'return', to, loan, lent });
  }

  #send(mail: LoanMail): void {
    this.deps.router.route(mail, true);
    this.deps.ports.hurry();
  }

  #close(): void {
    for (const copy of this.#copies.values()) copy.isOpen = false;
    this.#copies.clear();
    this.#wanted.clear();
  }
}
