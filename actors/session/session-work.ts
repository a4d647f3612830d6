import type { Actor } from 'xstate';
import type { ActorKey } from '../../runtime/base/actor-key.ts';
import { address } from '../../runtime/base/address.ts';
import { failure, messageOf } from '../../runtime/base/error.ts';
import { Ledger, type Table } from '../../runtime/durable/ledger.ts';
import { askAtHome } from '../../runtime/session/requests.ts';
import { type Landing, SessionState } from '../../runtime/session/session-state.ts';
import { unknownMessage } from '../../runtime/simulation/requests.ts';
import type { Answer, Ask, Signal } from '../../runtime/simulation/signal.ts';
import { subjects } from '../../transport/bus/subjects.ts';
import { Fenced, type Journal } from '../../transport/store/journal.ts';
import { Committer } from '../shared/committer.ts';
import type { Environment, Journals, MeshView, Messaging } from '../shared/host-context.ts';
import { reply } from '../shared/reply.ts';
import type { SubscriptionSet } from '../shared/stream-subscriptions.ts';
import { Cleanup } from '../shared/topic.ts';
import type { PlayerConnection } from './player-connection.ts';
import { isOutdated, type Login, type Start, startAfter } from './login.ts';
import { type ControllerContext, PlayerController } from './player-controller.ts';
import { type SessionEvent, sessionMachine } from './session-machine.ts';

export type SessionContext = ControllerContext &
  Pick<
    Environment & Messaging & Journals & MeshView,
    'options' | 'random' | 'createChild' | 'channelPorts' | 'publish' | 'listenAs' | 'journal' | 'time'
  >;

/** An offline session stays loaded this long after its last mail. */
const lingerMs = 5000;
/** A pawn whose container does not come up in this time goes to the game's starting point. */
const landingMs = 15_000;
const doubtMs = 1500;
const replaced = 'The same player has connected from somewhere else.';

/** What a session does in each of its machine's states. */
export class SessionWork {
  readonly actor: Actor<typeof sessionMachine>;
  readonly #context: SessionContext;
  readonly #key: ActorKey;
  readonly #journal: Journal;
  readonly #ended: (unserved: Login | undefined) => void;
  readonly #cleanup = new Cleanup();
  readonly #landingWatch: SubscriptionSet;
  #ledger: Ledger | undefined;
  #home: SessionState | undefined;
  #starts: Table<'latest', Start> | undefined;
  #committer: Committer | undefined;
  /** A login that is not committed yet, and then the seat that it became. */
  #login: Login | undefined;
  #controller: PlayerController | undefined;
  #landing: (Landing & { readonly since: number }) | undefined;
  #busyAt = 0;
  #sureAt = 0;
  /** The machine's innermost state. Each frame needs it, and a snapshot is slow to reach. */
  #state = '';

  /** `ended` is given a login that came too late for this activation. */
  constructor(
    context: SessionContext,
    key: ActorKey,
    login: Login | undefined,
    ended: (unserved: Login | undefined) => void,
  ) {
    this.#context = context;
    this.#key = key;
    this.#login = login;
    this.#ended = ended;
    this.#journal = context.journal(key);
    this.#landingWatch = context.subscriptions.list();
    this.actor = context.createChild(sessionMachine, address('session', login?.identity ?? key), { work: this });
    this.actor.subscribe({
      next: ({ value }) => (this.#state = typeof value === 'string' ? value : value.Joining),
      error: (error) => this.close({ type: 'lost', error }),
    });
  }

  get hasLogin(): boolean {
    return this.#login !== undefined;
  }

  get isPawnHere(): boolean {
    return !this.#home?.account || this.#home.isPawnHere;
  }

  get reconnectMs(): number {
    return this.#context.game.world.reconnectSeconds * 1000;
  }

  toJSON(): object {
    return { pawn: this.#home?.account?.pawn ?? null };
  }

  admit(login: Login): void {
    if (this.#isOutdated(login, this.#login ?? this.#latest)) return login.connection.close('Replaced', replaced);
    this.#login?.connection.close('Replaced', replaced);
    this.#login = login;
    this.actor.send({ type: 'connected' });
  }

  async claim(): Promise<void> {
    const context = this.#context;
    await this.#journal.claim();
    const ledger = new Ledger(await this.#journal.replay());
    this.#home = new SessionState(context.game, this.#key, ledger, {
      ...context.channelPorts,
      placement: context.placement,
      random: context.random,
      report: context.options.report,
      returned: () => this.actor.send({ type: 'returned' }),
      kicked: (reason) => {
        ledger.afterCommit(() => this.#controller?.connection.close('Kicked', reason));
        this.actor.send({ type: 'logout' });
      },
    });
    this.#ledger = ledger;
    this.#starts = ledger.table('starts');
    this.#committer = new Committer(context, this.#journal, ledger, {
      lost: (error) => this.fail(error),
    });
    this.#busyAt = this.#sureAt = context.clock.now();
    this.#cleanup.add(context.listenAs(this.#key, (signal) => this.#receive(signal)));
    const byLogin = this.#login !== undefined && !this.#login.resume && !this.#isOutdated(this.#login, this.#latest);
    context.send(this.#key, { type: 'claimed', generation: this.#journal.generation, byLogin });
    context.publish(subjects.up, this.#key);
  }

  /** The login counts once it is committed, which also proves that no other host has claimed the session. */
  logIn(): void {
    const login = this.#login!;
    const home = this.#home!;
    const { connection, identity, client, resume } = login;
    const refuse = (reason: 'Replaced' | 'Kicked' | 'ServerError', message: string): void => {
      connection.close(reason, message);
      this.#login = undefined;
      this.actor.send({ type: this.#controller ? 'loggedIn' : 'disconnected' });
    };
    if (this.#isOutdated(login, this.#latest)) return refuse('Replaced', replaced);
    if (resume && home.account?.client === client && home.account.kicked !== undefined)
      return refuse('Kicked', home.account.kicked);
    const start = startAfter(login, this.#latest);
    try {
      home.logIn(identity, client);
    } catch (error) {
      this.#context.report('error', address('session', identity), `The login failed: ${messageOf(error)}`, error);
      return refuse('ServerError', "The server could not make or load the pawn. The server's log says why.");
    }
    this.#detach()?.close('Replaced', replaced);
    this.#starts!.set('latest', start);
    const account = home.account!;
    this.#ledger!.afterCommit(() => {
      if (this.#login !== login) return;
      this.#login = undefined;
      if (!connection.isOpen) return this.actor.send({ type: 'disconnected' });
      this.#controller = new PlayerController(
        this.#context,
        { ...login, ...start },
        account,
        () => home.pawnAt,
        (type) => this.#fromController(type),
      );
      this.actor.send({ type: 'loggedIn' });
    });
    this.#committer!.hurry();
  }

  /** Sends the pawn into the world, if it is here, once the container that it goes to is heard running. */
  place(): void {
    const home = this.#home!;
    if (!home.isPawnHere) return;
    const now = this.#context.clock.now();
    // The pawn of a client that is not reading would only be logged out again.
    if (this.#controller?.connection.isStalled(now)) return this.#endLanding();
    try {
      const isOverdue = this.#landing !== undefined && now - this.#landing.since > landingMs;
      if (!this.#landing || isOverdue) this.#landing = { ...home.landing(!isOverdue), since: now };
    } catch (error) {
      return this.actor.send({ type: 'lost', error });
    }
    const { key } = this.#landing.place;
    this.#landingWatch.set(new Map([[key, true]]));
    if (!this.#context.subscriptions.isHeard(key) || this.#context.replicas.streams.get(key)!.refusing) return;
    home.dispatch(this.#landing);
    this.#controller?.poll(now, 'connected');
    this.#endLanding();
    this.#committer!.hurry();
  }

  welcome(): void {
    this.#controller!.welcome();
  }

  dismiss(): void {
    this.#endLanding();
    this.#busyAt = this.#context.clock.now();
    const controller = this.#controller;
    if (!controller) return;
    this.#ledger!.afterCommit(() => controller.connection.close('LoggedOut', 'The player has logged out.'));
    this.#committer!.hurry();
  }

  async flush(): Promise<void> {
    await this.#committer?.flush();
  }

  close(event: SessionEvent | { readonly type: string; readonly error?: unknown }): void {
    const error = 'error' in event ? event.error : undefined;
    const isFault = error !== undefined && !(error instanceof Fenced);
    this.#cleanup.run();
    this.#journal.close();
    this.#endLanding();
    const connection = this.#detach();
    if (isFault) {
      this.#context.report('error', this.actor.id, `It has stopped: ${messageOf(error)}`, error);
      for (const each of [connection, this.#login?.connection])
        each?.close('ServerError', "The session failed. The server's log says why.");
    } else if ('byLogin' in event && event.byLogin) {
      connection?.close('Replaced', replaced);
    } else {
      connection?.close('Moved', 'The session has moved to another host.');
    }
    this.#ended(this.#login);
  }

  /** For an error in serving this player, which is no reason to stop serving others. */
  fail(error: unknown): void {
    if (this.actor.getSnapshot().status === 'active') this.actor.send({ type: 'lost', error });
  }

  frame(tick: number, now: number): void {
    const controller = this.#controller;
    if (!controller) return;
    controller.follow();
    if (this.#state === 'Placing' && !this.#home!.isPawnHere && controller.isEmbodied(now))
      this.actor.send({ type: 'embodied' });
    controller.frame(tick, now);
  }

  poll(now: number): void {
    const home = this.#home;
    const state = this.#state;
    if (!home || state === 'Closing') return;
    home.channel.retransmit(now);
    // A pawn that is not to be seen may have gone home to a newer activation, which only a commit would reveal.
    if (state === 'Offline' || this.#controller?.hasPawn) this.#sureAt = now;
    if (now - this.#sureAt > (this.#controller ? doubtMs : 5 * doubtMs)) {
      this.#sureAt = now;
      home.touch();
    }
    this.#committer!.poll(now);
    if (state === 'Placing') this.place();
    this.#controller?.poll(now, state === 'Leaving' ? 'leaving' : 'connected');
    // With no seat there is no stream to follow the pawn in, and the directory has to do.
    if (state === 'Leaving' && !this.#controller && home.pawnAt) {
      const { pawn: id, login, client } = home.account!;
      this.#context.send(home.pawnAt, { type: 'play', id, login, client, presence: 'leaving' });
    }
    const isIdle = state === 'Offline' && now - this.#busyAt > lingerMs;
    if (isIdle && home.channel.unacknowledged === 0 && this.#committer!.isSettled) this.actor.send({ type: 'idle' });
  }

  recheck(): void {
    if (this.#landing && this.#state === 'Placing') this.place();
  }

  resendTo(key: ActorKey): void {
    this.#home?.channel.resend(key);
    this.#controller?.resendTo(key);
  }

  announce(notice: Uint8Array): void {
    this.#controller?.announce(notice);
  }

  /** The start of the client that logged in last. A journal of release 0.4.0 has only its name. */
  get #latest(): Start | undefined {
    const account = this.#home?.account;
    return account && (this.#starts!.get('latest') ?? { client: account.client, began: 0 });
  }

  #isOutdated(login: Login, other: Start | undefined): boolean {
    return other !== undefined && isOutdated(login, other, this.#context.time.now());
  }

  #fromController(type: 'logout' | 'disconnected'): void {
    if (type === 'disconnected') this.#detach();
    // While a newer login is being committed, the old socket's end is no news.
    if (!this.#login) this.actor.send({ type });
  }

  #detach(): PlayerConnection | undefined {
    const controller = this.#controller;
    this.#controller = undefined;
    controller?.leave();
    return controller?.connection;
  }

  #endLanding(): void {
    this.#landing = undefined;
    this.#landingWatch.clear();
  }

  #receive(signal: Signal): void {
    const home = this.#home!;
    if (signal.type === 'claimed') {
      if (signal.generation > this.#journal.generation) this.actor.send({ type: 'fenced', byLogin: signal.byLogin });
    } else if (signal.type === 'superseded') {
      if (signal.login > (home.account?.login ?? 0)) this.actor.send({ type: 'fenced', byLogin: false });
    } else if (signal.type === 'done' || signal.type === 'lost' || signal.type === 'warm') {
      this.#controller?.hear(signal);
    } else if (signal.type === 'receipt') {
      home.channel.acknowledge(signal);
    } else if (signal.type === 'mail' || signal.type === 'ask') {
      this.#busyAt = this.#context.clock.now();
      if (signal.type === 'mail') home.channel.receive(signal);
      else this.#answer(signal);
      if (this.#ledger!.urgent) this.#committer!.hurry();
    }
  }

  #answer(ask: Ask): void {
    const { game, placement, options } = this.#context;
    const home = this.#home!;
    const { value } = this.actor.getSnapshot();
    let answer: Answer;
    if (ask.address.type === 'entity') {
      answer = askAtHome(game.world, home, placement, ask.address.name, ask);
    } else if (ask.name === 'sys.describe') {
      const state = typeof value === 'string' ? value : 'Joining';
      answer = { outcome: { value: { state, pawn: home.account?.pawn ?? null, host: options.name } } };
    } else if (ask.name === 'sys.deadLetters') {
      answer = { outcome: { value: home.router.deadLetters } };
    } else {
      answer = { outcome: failure(unknownMessage(ask.name, 'a session', ['sys.describe', 'sys.deadLetters'])) };
    }
    this.#ledger!.afterCommit(() => reply(this.#context, ask, answer));
  }
}
