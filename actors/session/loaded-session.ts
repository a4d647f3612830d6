import { type ActorKey, coordinatorKey, isSessionKey } from '../../runtime/base/actor-key.ts';
import { failure, type Outcome } from '../../runtime/base/error.ts';
import { type Image, Ledger, type Table } from '../../runtime/durable/ledger.ts';
import { askStored } from '../../runtime/session/requests.ts';
import { SessionState } from '../../runtime/session/session-state.ts';
import { keyOfAsk, unknownMessage } from '../../runtime/simulation/requests.ts';
import type { Answer, Ask, EraseOrder, Signal } from '../../runtime/simulation/signal.ts';
import type { Journal } from '../../transport/store/journal.ts';
import { Committer, type CommitterContext } from '../shared/committer.ts';
import type { HostContext } from '../shared/host-context.ts';
import { reply } from '../shared/reply.ts';
import type { Login, Start } from './login.ts';

export type LoadedContext = CommitterContext &
  Pick<HostContext, 'options' | 'name' | 'game' | 'channelPorts' | 'publish' | 'placement' | 'send'>;

interface Owner {
  /** The machine's top-level state, for `sys.describe`. */
  readonly stateName: () => string;
  readonly returned: () => void;
  readonly kicked: (reason: string) => void;
  readonly lost: (error: unknown) => void;
}

/** A restored session: its state, joined to its journal and the bus. */
export class LoadedSession {
  readonly state: SessionState;
  readonly committer: Committer;
  readonly ledger: Ledger;
  /** When it last had mail or an ask. */
  usedAt: number;
  readonly #starts: Table<'latest', Start>;

  constructor(
    private readonly context: LoadedContext,
    private readonly key: ActorKey,
    journal: Journal,
    image: Image,
    private readonly owner: Owner,
  ) {
    const { game, channelPorts, placement, random, options, clock } = context;
    const { returned, kicked, lost } = owner;
    const ports = { ...channelPorts, placement, random, report: options.report, returned, kicked };
    this.ledger = new Ledger(image);
    this.state = new SessionState(game, key, this.ledger, ports);
    if (!this.state.account) this.state.channel.renew(undefined, context.loop.time);
    this.#starts = this.ledger.table('starts');
    this.committer = new Committer(context, journal, this.ledger, { lost });
    this.usedAt = clock.now();
  }

  /** The start of the client that logged in last. A journal of release 0.4.0 has only its name. */
  get latestStart(): Start | undefined {
    const { account } = this.state;
    return account && (this.#starts.get('latest') ?? { client: account.client, began: 0 });
  }

  /** Whether no other actor has a row for it, and it has nothing to commit. */
  get isQuiet(): boolean {
    return this.state.channel.isParted && this.committer.isSettled;
  }

  logIn({ identity, claims, tokenUntil }: Login, start: Start): boolean {
    if (!this.state.logIn(identity, claims, start.client, tokenUntil)) return false;
    this.#starts.set('latest', start);
    return true;
  }

  /** Commits without waiting for a poll, and then calls `done`. */
  commit(done: () => void): void {
    this.ledger.afterCommit(done);
    this.committer.hurry();
  }

  /** Asks the pawn's container to send it back. With no client no stream shows it, so its reported place has to do. */
  recallPawn(): void {
    const { pawnAt, account } = this.state;
    if (!pawnAt) return;
    const { pawn: id, login, client, claims = {} } = account!;
    this.context.send(pawnAt, { type: 'play', id, login, client, claims, presence: 'leaving' });
  }

  /** Returns whether an erasure is under way. Only a commit shows that no newer activation would answer otherwise. */
  hearErase(order: EraseOrder, isOffline: boolean): boolean {
    const pawn = this.state.account?.pawn;
    if (pawn !== undefined && order.reason === 'asked' && order.pawn === undefined) {
      this.state.touch();
      this.commit(() => this.context.send(coordinatorKey, { type: 'identified', key: this.key, at: order.at, pawn }));
      return false;
    }
    const outcome = this.state.erasure.take(order, isOffline);
    if (!outcome) return true;
    this.state.touch();
    this.commit(() => this.#report(order, outcome));
    return false;
  }

  /** Takes the erasure's next step, and tells how it has ended, if it has. `place` sends the pawn into the world. */
  advanceErasure(place: () => unknown): 'parted' | 'spared' | undefined {
    const { erasure } = this.state;
    const step = erasure.advance(place);
    if (step === 'recall') this.recallPawn();
    if (this.ledger.urgent) this.committer.hurry();
    if (step !== 'spared') return erasure.isSealed && this.isQuiet ? 'parted' : undefined;
    this.hearErase(erasure.latest!, false);
    return step;
  }

  reportErased(): void {
    const { order } = this.state.erasure;
    if (order) this.#report(order, {});
  }

  #report({ at }: EraseOrder, outcome: Outcome): void {
    this.context.send(coordinatorKey, { type: 'erased', key: this.key, at, outcome });
  }

  receive(signal: Signal): void {
    if (signal.type === 'receipt') return this.state.channel.acknowledge(signal);
    if (signal.type !== 'mail' && signal.type !== 'ask') return;
    // A container that kept writing would never be parted from. Two sessions must not wait for each other, though.
    if (signal.type === 'mail' && this.state.erasure.isSealed && !isSessionKey(signal.from)) return;
    // Those who watch an offline pawn keep asking where it is, which must not keep its session loaded. Nor may a farewell.
    const isUse =
      signal.type === 'mail' ? (signal.letters[0]?.type as string) !== 'farewell' : signal.name !== 'sys.locate';
    if (isUse) this.usedAt = this.context.clock.now();
    if (signal.type === 'mail') this.state.channel.receive(signal);
    else this.#serve(signal);
    if (this.ledger.urgent) this.committer.hurry();
  }

  #serve(ask: Ask): void {
    const { address, name } = ask;
    const isRead = address.type === 'entity' && name === 'sys.describe';
    const location = this.state.account?.saved?.location;
    // The asker sends it again, by when this host knows the container that the pawn's position is relative to.
    if (isRead && location && !this.context.placement.knowsLocation(location)) return;
    if (isRead && this.state.lender.readAfterLoan(address.name, keyOfAsk(ask), () => this.#serve(ask))) return;
    const answer = this.#answer(ask);
    this.ledger.afterCommit(() => reply(this.context, ask, answer));
  }

  #answer(ask: Ask): Answer {
    const { game, placement, name } = this.context;
    if (ask.address.type === 'entity')
      return askStored({ world: game.world, session: this.state, placement }, ask.address.name, ask);
    if (ask.name === 'sys.deadLetters') return { outcome: { value: this.state.router.deadLetters } };
    if (ask.name !== 'sys.describe')
      return {
        outcome: failure(unknownMessage(ask.name, 'a session', ['sys.describe', 'sys.deadLetters', 'sys.erase'])),
      };
    const pawn = this.state.account?.pawn ?? null;
    return { outcome: { value: { state: this.owner.stateName(), pawn, host: name } } };
  }
}
