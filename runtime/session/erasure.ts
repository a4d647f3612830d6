import type { ActorKey } from '../base/actor-key.ts';
import { attempt, failure, type Outcome, SeamlineError } from '../base/error.ts';
import type { Ledger, Table } from '../durable/ledger.ts';
import { type EntityRecord, readStored, type Traits } from '../entity/record.ts';
import type { ReliableChannel } from '../messaging/reliable-channel.ts';
import { type Router, undeliverable } from '../messaging/router.ts';
import type { GameModel } from '../schema/model.ts';
import type { Envelope } from '../simulation/envelope.ts';
import type { EraseOrder } from '../simulation/signal.ts';

interface Session {
  readonly account: { readonly pawn: string; readonly guestUntil?: number | null } | undefined;
  readonly channel: ReliableChannel<Envelope>;
  readonly router: Router;
}

interface Progress extends EraseOrder {
  /** `sent`: the pawn is out for its hook. `sealed`: it has ended, and all that is left is to part from the peers. */
  readonly stage?: 'sent' | 'sealed';
  /** Why the player was kept. */
  readonly failure?: string;
}

/** So many actors that keep dead letters of the pawn's are remembered. */
const maxGraves = 10_000;

/** The steps by which a session ends its player. Each is committed, so any later activation can take the next. */
export class Erasure {
  readonly #progress: Table<'order', Progress>;
  readonly #graves: Table<ActorKey, true>;

  constructor(
    private readonly game: GameModel,
    ledger: Ledger,
    private readonly session: Session,
    private readonly stored: Table<string, EntityRecord>,
  ) {
    this.#progress = ledger.table('erasure');
    this.#graves = ledger.table('graves');
  }

  /** The one that is being carried out. */
  get order(): Progress | undefined {
    const order = this.#progress.get('order');
    return order?.failure === undefined ? order : undefined;
  }

  /** Also if it has failed. */
  get latest(): EraseOrder | undefined {
    return this.#progress.get('order');
  }

  get isSealed(): boolean {
    return this.order?.stage === 'sealed';
  }

  /** Gives an outcome if there is nothing to do, or nothing more. An order may come many times, and late. */
  take(order: EraseOrder, isOffline: boolean): Outcome | undefined {
    const { account } = this.session;
    if (!account || (order.reason === 'asked' && order.pawn !== account.pawn)) return {};
    const known = this.#progress.get('order');
    if (known && known.failure === undefined) {
      if (order.at > known.at) this.#progress.set('order', { ...known, ...order });
      return undefined;
    }
    if (known && known.at >= order.at) {
      const advice = 'Mend that, or erase with force, which leaves out the hook.';
      return failure(new SeamlineError('HandlerFailed', `The player was not erased: ${known.failure} ${advice}`));
    }
    const { guestUntil = 0 } = account;
    if (order.reason === 'expired' && (!isOffline || guestUntil === null || guestUntil > (order.runTime ?? 0)))
      return {};
    this.#progress.set('order', order);
    return undefined;
  }

  /** `recall` means that the pawn is in play, and has to be logged out. `place` sends it into the world if it can. */
  advance(place: () => unknown): 'recall' | 'spared' | undefined {
    const { session, game, order } = this;
    if (!order) return 'spared';
    const { pawn } = session.account!;
    if (order.stage === 'sealed') return this.#part();
    if (!this.stored.get(pawn)) {
      if (session.router.isEmpty) return this.#seal(order, pawn);
      return order.stage === 'sent' ? undefined : 'recall';
    }
    if (order.force || !game.behaviours[game.world.pawn!.index].erase) return this.#destroy();
    const { error } = attempt(() => {
      for (const record of this.stored.rows.values()) readStored(game, record);
      place();
    });
    if (error) this.#progress.set('order', { ...order, failure: error.message });
    return error && 'spared';
  }

  /** As the pawn is sent into the world: the trait that has its hook run there, if that is why. */
  send(): Traits['erasure'] {
    const { order } = this;
    if (order) this.#progress.set('order', { ...order, stage: 'sent' });
    return order && { reason: order.reason };
  }

  /** The pawn has come back. If it was out for its hook, that has failed, or its container has put it out first. */
  returned(): void {
    const record = this.stored.get(this.session.account!.pawn);
    if (!record?.traits?.erasure) return;
    const { erasure, ...traits } = record.traits;
    const order = this.order!;
    this.stored.set(record.id, { ...record, traits });
    this.#progress.set('order', { ...order, stage: undefined, failure: order.force ? undefined : erasure.failure });
  }

  noteBuried(id: string, at: ActorKey): void {
    const { account, channel } = this.session;
    if (id !== account?.pawn || this.isSealed) return channel.write(at, { type: 'purge', id, isLate: true });
    this.#graves.set(at, true);
    if (this.#graves.rows.size > maxGraves) this.#graves.delete(this.#graves.rows.keys().next().value!);
  }

  /** Ends the pawn and its companions here, once none is lent, and sends back the mail that waits for them. */
  #destroy(): undefined {
    const { router } = this.session;
    const records = [...this.stored.rows.values()];
    if (records.some(({ traits }) => traits?.lien)) return;
    for (const { id } of records) this.stored.delete(id);
    for (const { id: to, epoch, pending = [], version } of records) {
      router.despawned(to, epoch);
      for (const { name, payload, given, from, isTimer } of pending) {
        if (!isTimer && name !== undeliverable && from !== undefined)
          router.bounce({ type: 'message', to, name, payload, given, version, from }, 'its player was erased');
      }
    }
  }

  #seal(order: Progress, pawn: string): undefined {
    for (const at of this.#graves.rows.keys()) this.session.channel.write(at, { type: 'purge', id: pawn });
    this.#progress.set('order', { ...order, stage: 'sealed' });
    this.#part();
  }

  #part(): undefined {
    this.session.channel.part();
  }
}
