import type { ActorKey } from '../../runtime/base/actor-key.ts';
import { failure } from '../../runtime/base/error.ts';
import { type Image, Ledger, type Table } from '../../runtime/durable/ledger.ts';
import { askStored } from '../../runtime/session/requests.ts';
import { SessionState } from '../../runtime/session/session-state.ts';
import { keyOfAsk, unknownMessage } from '../../runtime/simulation/requests.ts';
import type { Answer, Ask, Signal } from '../../runtime/simulation/signal.ts';
import type { Journal } from '../../transport/store/journal.ts';
import { Committer, type CommitterContext } from '../shared/committer.ts';
import type { HostContext } from '../shared/host-context.ts';
import { reply } from '../shared/reply.ts';
import type { Login, Start } from './login.ts';

export type LoadedContext = CommitterContext &
  Pick<HostContext, 'options' | 'name' | 'game' | 'channelPorts' | 'publish' | 'placement'>;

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
    key: ActorKey,
    journal: Journal,
    image: Image,
    private readonly owner: Owner,
  ) {
    const { game, channelPorts, placement, random, options, clock } = context;
    const { returned, kicked, lost } = owner;
    const ports = { ...channelPorts, placement, random, report: options.report, returned, kicked };
    this.ledger = new Ledger(image);
    this.state = new SessionState(game, key, this.ledger, ports);
    this.#starts = this.ledger.table('starts');
    this.committer = new Committer(context, journal, this.ledger, { lost });
    this.usedAt = clock.now();
  }

  /** The start of the client that logged in last. A journal of release 0.4.0 has only its name. */
  get latestStart(): Start | undefined {
    const { account } = this.state;
    return account && (this.#starts.get('latest') ?? { client: account.client, began: 0 });
  }

  get isQuiet(): boolean {
    return this.state.channel.unacknowledged === 0 && this.committer.isSettled;
  }

  logIn({ identity, claims }: Pick<Login, 'identity' | 'claims'>, start: Start): boolean {
    if (!this.state.logIn(identity, claims, start.client)) return false;
    this.#starts.set('latest', start);
    return true;
  }

  /** Commits without waiting for a poll, and then calls `done`. */
  commit(done: () => void): void {
    this.ledger.afterCommit(done);
    this.committer.hurry();
  }

  receive(signal: Signal): void {
    if (signal.type === 'receipt') return this.state.channel.acknowledge(signal);
    if (signal.type !== 'mail' && signal.type !== 'ask') return;
    // Those who watch an offline pawn keep asking where it is, which must not keep its session loaded.
    if (signal.type === 'mail' || signal.name !== 'sys.locate') this.usedAt = this.context.clock.now();
    if (signal.type === 'mail') this.state.channel.receive(signal);
    else this.#serve(signal);
    if (this.ledger.urgent) this.committer.hurry();
  }

  #serve(ask: Ask): void {
    const { address, name } = ask;
    const isRead = address.type === 'entity' && name === 'sys.describe';
    // The asker sends it again, by when this host knows the instance that the pawn's position is relative to.
    if (isRead && !this.context.placement.knows(this.state.account?.saved?.location.scopeKey ?? '')) return;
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
      return { outcome: failure(unknownMessage(ask.name, 'a session', ['sys.describe', 'sys.deadLetters'])) };
    const pawn = this.state.account?.pawn ?? null;
    return { outcome: { value: { state: this.owner.stateName(), pawn, host: name } } };
  }
}
