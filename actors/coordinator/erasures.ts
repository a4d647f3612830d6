import { type ActorKey, sessionKey } from '../../runtime/base/actor-key.ts';
import { attempt, failure, type Outcome, quote, SeamlineError } from '../../runtime/base/error.ts';
import { limits } from '../../runtime/base/limits.ts';
import { checkFields } from '../../runtime/base/value.ts';
import type { Ledger, Table } from '../../runtime/durable/ledger.ts';
import { clockToleranceMs } from '../../runtime/placement/horizon.ts';
import type { PlacementTable } from '../../runtime/placement/placement-table.ts';
import type { Ask, EraseOrder } from '../../runtime/simulation/signal.ts';
import type { HostContext } from '../shared/host-context.ts';
import { GuestSweep, type SweepContext } from './guest-sweep.ts';
import type { RunTime } from './run-time.ts';

export type ErasuresContext = SweepContext & Pick<HostContext, 'time' | 'activator' | 'send'>;

/** A script's ask, which is remembered so that a repeat cannot erase a player who has since started afresh. */
interface Asked {
  readonly key: ActorKey;
  readonly outcome?: Outcome;
}

const repeatMs = 250;
/** So many sessions are worked on at once, and the sweep adds to them only while there are fewer. */
const atOnce = 256;
/** As `erasedAt`. A client may log in between an order and its taking effect, and is erased too. */
const underWay = Number.MAX_SAFE_INTEGER;

/** Sees each erasure through. A session has no lease, so after a crash nothing else would start it again. */
export class Erasures {
  readonly #orders: Table<ActorKey, EraseOrder>;
  readonly #asks: Table<string, Asked>;
  /** By session: the asks that have no outcome yet, and how to answer those that have been sent to this leader. */
  readonly #waiting = new Map<ActorKey, Map<string, ((outcome: Outcome) => void) | undefined>>();
  /** When each committed order is next sent. The one that was sent last is at the end. */
  readonly #due = new Map<ActorKey, number>();
  /** When each ask may be forgotten, by this host's own clock, since mesh time can jump. */
  readonly #keptUntil = new Map<string, number>();
  readonly #sweep: GuestSweep;

  constructor(
    private readonly context: ErasuresContext,
    private readonly leader: {
      readonly ledger: Ledger;
      readonly tables: PlacementTable;
      readonly runTime: RunTime;
      readonly archive: { readonly strays: { watch(): void } };
      apply(work: () => void): void;
    },
  ) {
    this.#orders = leader.ledger.table('erasures');
    this.#asks = leader.ledger.table('erasureAsks');
    for (const key of this.#orders.rows.keys()) this.#due.set(key, 0);
    for (const ticket of this.#asks.rows.keys()) this.#keep(ticket);
    for (const [ticket, { key, outcome }] of this.#asks.rows) if (!outcome) this.#waitersOf(key).set(ticket, undefined);
    this.#sweep = new GuestSweep(context, leader, (key) => {
      if (!this.#orders.get(key))
        this.#order(key, { at: context.time.now(), reason: 'expired', runTime: leader.runTime.now });
    });
  }

  /** Answers `sys.erase` when the player is gone. */
  serve({ address, payload, ticket: { asker, number } }: Ask, reply: (outcome: Outcome) => void): void {
    const { name: identity } = address as { name: string };
    const key = sessionKey(identity);
    const ticket = `${key} ${asker} ${number}`;
    const answer = (exists: unknown): void => {
      const known = this.#asks.get(ticket);
      const never = `${quote(identity)} has never logged in, or has been erased.`;
      if (!known && !exists) return reply(failure(new SeamlineError('NotFound', never)));
      const taken = known ? {} : attempt(() => this.#take(ticket, key, payload));
      const outcome = taken.error ? taken : known?.outcome;
      if (outcome) reply(outcome);
      else this.#waitersOf(key).set(ticket, reply);
    };
    if (this.#asks.get(ticket)) return answer(true);
    void this.context.activator.mayExist(key, true).then((exists) => this.leader.apply(() => answer(exists)));
  }

  /** Call it once a round. */
  review(): void {
    const now = this.context.time.now();
    if (this.#orders.rows.size < atOnce) this.#sweep.step();
    for (const [ticket, until] of this.#keptUntil) {
      if (until > this.context.clock.now()) break;
      if (!this.#asks.get(ticket)!.outcome) continue;
      this.#asks.delete(ticket);
      this.#keptUntil.delete(ticket);
    }
    let room = atOnce;
    for (const [key, dueAt] of this.#due) {
      if (dueAt > now || room-- === 0) break;
      this.#send(key);
    }
  }

  /** The first answer stands. Hosts' clocks differ, so a time could not tell this pawn from the player's next. */
  identify(key: ActorKey, at: number, pawn: string): void {
    const order = this.#orders.get(key);
    if (order?.at === at && order.pawn === undefined) this.#order(key, { ...order, pawn });
  }

  end(key: ActorKey, at: number, outcome: Outcome): void {
    const order = this.#orders.get(key);
    if (order?.at !== at) return;
    this.leader.archive.strays.watch();
    this.#orders.delete(key);
    if (order.reason === 'asked' && !this.#isAnyAsked)
      this.leader.tables.flags.set('erasedAt', this.context.time.now() + clockToleranceMs);
    this.#due.delete(key);
    for (const [ticket, reply] of this.#waiting.get(key) ?? []) {
      this.#asks.set(ticket, { ...this.#asks.get(ticket)!, outcome });
      reply?.(outcome);
    }
    this.#waiting.delete(key);
  }

  stop(): void {
    this.#sweep.stop();
  }

  get #isAnyAsked(): boolean {
    for (const { reason } of this.#orders.rows.values()) if (reason === 'asked') return true;
    return false;
  }

  #take(ticket: string, key: ActorKey, payload: unknown): void {
    const { force = false } = checkFields(payload ?? {}, "sys.erase's payload", ['force']);
    if (typeof force !== 'boolean')
      throw new SeamlineError('BadValue', `force must be true or false, but it is ${quote(force)}.`);
    if (this.#asks.rows.size >= limits.erasures)
      throw new SeamlineError(
        'LimitReached',
        `${limits.erasures} erasures were asked for in ${limits.answerSeconds} s. Try again later.`,
      );
    const earlier = this.#orders.get(key);
    const at = Math.max(this.context.time.now(), (earlier?.at ?? 0) + 1);
    this.#asks.set(ticket, { key });
    this.#keep(ticket);
    this.#order(key, { at, reason: 'asked', ...((force || earlier?.force) && { force: true }) });
  }

  #keep(ticket: string): void {
    this.#keptUntil.set(ticket, this.context.clock.now() + limits.answerSeconds * 1000);
  }

  #order(key: ActorKey, order: EraseOrder): void {
    this.#orders.set(key, order);
    if (order.reason === 'asked') this.leader.tables.flags.set('erasedAt', underWay);
    this.#due.delete(key);
    this.leader.ledger.afterCommit(() => this.#orders.get(key) === order && this.#send(key));
  }

  /** Looking for a session's journal also starts the session. */
  #send(key: ActorKey): void {
    const { activator, send, time } = this.context;
    const order = this.#orders.get(key)!;
    this.#due.delete(key);
    this.#due.set(key, time.now() + repeatMs);
    send(key, { type: 'erase', order });
    void activator.mayExist(key, true).then((exists) => exists || this.leader.apply(() => this.end(key, order.at, {})));
  }

  #waitersOf(key: ActorKey): Map<string, ((outcome: Outcome) => void) | undefined> {
    if (!this.#waiting.has(key)) this.#waiting.set(key, new Map());
    return this.#waiting.get(key)!;
  }
}
