import type { Actor } from 'xstate';
import type { ActorKey } from '../../runtime/base/actor-key.ts';
import { address } from '../../runtime/base/address.ts';
import { assert } from '../../runtime/base/assert.ts';
import type { Signal } from '../../runtime/simulation/signal.ts';
import { Fenced, type Journal } from '../../transport/store/journal.ts';
import type { HostContext } from '../shared/host-context.ts';
import { type LoadedContext, LoadedSession } from './loaded-session.ts';
import { isOutdated, type Login, type Start, startAfter } from './login.ts';
import { PawnPlacer } from './pawn-placer.ts';
import type { PlayerConnection } from './player-connection.ts';
import { type ControllerContext, PlayerController } from './player-controller.ts';
import { type SessionEvent, sessionMachine } from './session-machine.ts';

export type SessionContext = LoadedContext &
  ControllerContext &
  Pick<HostContext, 'createChild' | 'listenAs' | 'journals' | 'time' | 'starts' | 'expectant'>;

/** An offline session stays loaded this long after its last mail. */
const lingerMs = 5000;
/** How long a pawn may be out of sight before the session checks that it has not been fenced. */
const fenceCheckMs = { connected: 1500, disconnected: 7500 };
const erased = 'The player has been erased.';
const replaced = 'The same player has connected from somewhere else.';

/** A try that a client gave up on can still reach a session late. That client must then come back, and not stop for good. */
function dismiss(connection: PlayerConnection | undefined, isByAnotherClient: boolean): void {
  if (isByAnotherClient) connection?.close('Replaced', replaced);
  else connection?.close('Moved', 'The session has moved to another connection.');
}

/** Work that a state starts on entry, and that goes on until its exit. */
interface Activity {
  poll(now: number): void;
  frame?(now: number): void;
  stop?(): void;
}

/** What a session does in each of its machine's states. */
export class SessionWork {
  readonly actor: Actor<typeof sessionMachine>;
  readonly #journal: Journal;
  readonly #placer: PawnPlacer;
  #stopListening: (() => void) | undefined;
  #loaded: LoadedSession | undefined;
  /** A login that is not committed yet. Once it is, it becomes the controller. */
  #login: Login | undefined;
  #controller: PlayerController | undefined;
  /** The client that is to be told of its player's erasure. */
  #dismissed: PlayerConnection | undefined;
  #activity: Activity | undefined;
  /** A login with no account waits to hear of the instance that `firstJoin` named, or of erasures. */
  #isLoginDue = false;
  #unfencedAt = 0;

  /** `ended` is given a login that came too late for this activation. */
  constructor(
    private readonly context: SessionContext,
    private readonly key: ActorKey,
    login: Login | undefined,
    private readonly ended: (unserved: Login | undefined) => void,
  ) {
    this.#login = login;
    this.#journal = context.journals.open(key);
    this.#placer = new PawnPlacer(context);
    this.actor = context.createChild(sessionMachine, address('session', login?.identity ?? key), { work: this });
    this.actor.subscribe({ error: (error) => this.close({ type: 'lost', error }) });
  }

  get hasLogin(): boolean {
    return this.#login !== undefined;
  }

  get isPawnHere(): boolean {
    return !this.#loaded?.state.account || this.#loaded.state.isPawnHere;
  }

  get isErasing(): boolean {
    return this.#loaded?.state.erasure.order !== undefined;
  }

  /** While a client is connected: its socket, and the container that last reported having its pawn. */
  get player(): { connection: PlayerConnection; pawnAt: ActorKey | undefined } | undefined {
    return this.#controller && { connection: this.#controller.connection, pawnAt: this.#loaded!.state.pawnAt };
  }

  get reconnectMs(): number {
    return this.context.game.world.reconnectSeconds * 1000;
  }

  toJSON(): object {
    return { pawn: this.#loaded?.state.account?.pawn ?? null };
  }

  admit(login: Login): void {
    if (this.#isOutdated(login, this.#login ?? this.#loaded?.latestStart))
      return login.connection.close('Replaced', replaced);
    dismiss(this.#login?.connection, this.#login?.client !== login.client);
    this.#login = login;
    this.actor.send({ type: 'connected' });
  }

  async claim(): Promise<void> {
    const context = this.context;
    // Mail must not bring back a journal that has just been removed.
    await this.#journal.claim(undefined, this.hasLogin);
    const loaded = new LoadedSession(context, this.key, this.#journal, await this.#journal.replay(), {
      stateName: () => {
        const { value } = this.actor.getSnapshot();
        return typeof value === 'string' ? value : Object.keys(value)[0];
      },
      returned: () => this.actor.send({ type: 'returned' }),
      kicked: (reason) => {
        loaded.ledger.afterCommit(() => this.#controller?.connection.close('Kicked', reason));
        this.actor.send({ type: 'logout' });
      },
      lost: (error) => this.fail(error),
    });
    this.#loaded = loaded;
    this.#unfencedAt = context.clock.now();
    this.#stopListening = context.listenAs(this.key, (signal) => this.#receive(signal));
    const login = this.#login;
    const isAnother = login && login.client !== loaded.state.account?.client;
    const byLogin = isAnother === true && !login.resume && !this.#isOutdated(login, loaded.latestStart);
    context.send(this.key, { type: 'claimed', generation: this.#journal.generation, byLogin });
    context.starts.announce(this.key);
  }

  /** The login counts once it is committed, which also proves that no other host has claimed the session. */
  logIn(): void {
    const login = this.#login;
    const loaded = this.#loaded;
    assert(login && loaded, 'a session logs a client in only after it has claimed its journal');
    this.#isLoginDue = false;
    this.context.expectant.delete(this);
    const { state, latestStart } = loaded;
    const { connection, identity, client, resume } = login;
    const refuse = (reason: 'Replaced' | 'Kicked' | 'Erased' | 'ServerError', message: string): void => {
      connection.close(reason, message);
      this.#login = undefined;
      this.actor.send({ type: this.#controller ? 'loggedIn' : 'disconnected' });
    };
    if (this.#isOutdated(login, latestStart)) return refuse('Replaced', replaced);
    // With no erasure since it began, the store has gone back to before its first login, and it may play on.
    const { placement } = this.context;
    const isOrphan = resume && !state.account;
    if (isOrphan && login.began <= placement.erasedAt) return refuse('Erased', erased);
    if (resume && state.account?.client === client && state.account.kicked !== undefined)
      return refuse('Kicked', state.account.kicked);
    const start = startAfter(login, latestStart);
    const isAnother = state.account?.client !== client;
    try {
      // This host may have missed an erasure. The coordinator's answer about a new key follows all earlier news.
      this.#isLoginDue = (isOrphan && !placement.knowsKey(this.key)) || !loaded.logIn(login, start);
      if (this.#isLoginDue) return void this.context.expectant.add(this);
    } catch (error) {
      this.context.reportError(address('session', identity), 'The login failed', error);
      return refuse('ServerError', "The server could not make or load the pawn. The server's log says why.");
    }
    dismiss(this.#detach(), isAnother);
    const account = state.account!;
    loaded.commit(() => {
      if (this.#login !== login || this.isErasing) return;
      this.#login = undefined;
      if (!connection.isOpen) return this.actor.send({ type: 'disconnected' });
      assert(!this.#controller, 'a pawn has one controller at a time');
      this.#controller = new PlayerController(
        this.context,
        { ...login, ...start },
        account,
        () => state.pawnAt,
        (type) => this.#fromController(type),
      );
      this.actor.send({ type: 'loggedIn' });
    });
  }

  /** Sends the pawn into the world if it is here, and waits until its client can be shown it. */
  startPlacing(): void {
    this.#activity = {
      poll: () => this.#place(),
      stop: () => this.context.expectant.delete(this),
      frame: (now) => {
        if (!this.isPawnHere && this.#controller!.isEmbodied(now)) this.actor.send({ type: 'embodied' });
      },
    };
    this.context.expectant.add(this);
    this.#place();
  }

  welcome(): void {
    this.#controller!.welcome();
  }

  /** Asks the pawn's container to send the pawn back, and repeats that until it comes. */
  startLeaving(): void {
    // A controller does the asking itself.
    const ask = (): unknown => this.#controller ?? this.#loaded!.recallPawn();
    this.#controller?.setLeaving(true);
    this.#activity = { poll: ask, stop: () => this.#controller?.setLeaving(false) };
    ask();
  }

  /** Says goodbye to the client, and takes mail until none has come for a while. */
  startLingering(): void {
    const loaded = this.#loaded!;
    const connection = this.#controller?.connection;
    this.#placer.cancel();
    loaded.usedAt = this.context.clock.now();
    if (connection) loaded.commit(() => connection.close('LoggedOut', 'The player has logged out.'));
    this.#activity = {
      poll: (now) => {
        this.#unfencedAt = now;
        if (now - loaded.usedAt <= lingerMs) return;
        loaded.state.channel.part();
        // A login that was refused has left a journal with no player.
        if (loaded.isQuiet) this.actor.send({ type: loaded.state.account ? 'idle' : 'parted' });
      },
    };
  }

  /** Closes the client once the order is committed, and works through the erasure. */
  startErasing(): void {
    const loaded = this.#loaded!;
    const connection = (this.#dismissed = this.#detach());
    this.#isLoginDue = false;
    this.context.expectant.delete(this);
    loaded.commit(() => connection?.close('Erased', erased));
    this.#activity = {
      poll: (now) => {
        const end = loaded.advanceErasure(() => this.#placer.place(loaded.state, now));
        if (!loaded.state.isPawnHere) this.#placer.cancel();
        if (end) this.actor.send({ type: end });
      },
    };
  }

  async remove(): Promise<void> {
    this.#stopListening?.();
    const loaded = this.#loaded!;
    this.#loaded = undefined;
    await this.#journal.remove();
    loaded.reportErased();
  }

  endActivity(): void {
    this.#activity?.stop?.();
    this.#activity = undefined;
  }

  async flush(): Promise<void> {
    await this.#loaded?.committer.flush();
  }

  close(event: SessionEvent | { readonly type: string; readonly error?: unknown }): void {
    const error = 'error' in event ? event.error : undefined;
    const isFault = error !== undefined && !(error instanceof Fenced);
    this.#stopListening?.();
    this.context.expectant.delete(this);
    this.#journal.close();
    this.#placer.cancel();
    const connection = this.#detach() ?? this.#dismissed;
    if (isFault) {
      this.context.reportError(this.actor.id, 'It has stopped', error);
      for (const each of [connection, this.#login?.connection])
        each?.close('ServerError', "The session failed. The server's log says why.");
    } else {
      dismiss(connection, 'byLogin' in event && event.byLogin);
    }
    // Two logins that wait on two hosts would take the session from each other for ever.
    if (this.isErasing) dismiss(this.#login?.connection, false);
    this.ended(this.#login);
  }

  /** For an error in serving this player, which is no reason to stop serving others. */
  fail(error: unknown): void {
    if (this.actor.getSnapshot().status === 'active') this.actor.send({ type: 'lost', error });
  }

  frame(tick: number, now: number): void {
    const controller = this.#controller;
    if (!controller) return;
    controller.follow();
    this.#activity?.frame?.(now);
    controller.frame(tick, now);
  }

  poll(now: number): void {
    if (!this.#loaded) return;
    const { state, committer } = this.#loaded;
    state.channel.retransmit(now);
    // A pawn that is out of sight may have returned to a newer activation, which only a commit would reveal.
    if (this.#controller?.hasPawn) this.#unfencedAt = now;
    if (now - this.#unfencedAt > fenceCheckMs[this.#controller ? 'connected' : 'disconnected']) {
      this.#unfencedAt = now;
      state.touch();
    }
    committer.poll();
    this.#activity?.poll(now);
    this.#controller?.poll(now);
  }

  recheck(): void {
    try {
      if (this.#isLoginDue) this.actor.send({ type: 'connected' });
      else this.#place();
    } catch (error) {
      this.fail(error);
    }
  }

  resendTo(key: ActorKey): void {
    this.#loaded?.state.channel.resend(key);
    this.#controller?.resendTo(key);
  }

  announce(notice: Uint8Array): void {
    this.#controller?.announce(notice);
  }

  #place(): void {
    const { state } = this.#loaded!;
    if (!state.isPawnHere) return;
    const now = this.context.clock.now();
    // The pawn of a client that is not reading would only be logged out again.
    if (this.#controller?.connection.isStalled(now)) return this.#placer.cancel();
    try {
      if (!this.#placer.place(state, now)) return;
    } catch (error) {
      return this.fail(error);
    }
    this.#controller?.poll(now);
    // Gateways whose clients watch this pawn look for it again.
    this.#loaded!.commit(() => this.context.starts.announce(this.key));
  }

  /** One whose client has hung up, as on a gateway that was frozen, must not take the pawn from a later client. */
  #isOutdated(login: Login, other: Start | undefined): boolean {
    return !login.connection.isOpen || (other !== undefined && isOutdated(login, other, this.context.time.now()));
  }

  #fromController(type: 'logout' | 'disconnected'): void {
    if (type === 'disconnected') this.#detach();
    // While a newer login is being committed, the old socket's end is no news.
    if (!this.#login) this.actor.send({ type });
  }

  #detach(): PlayerConnection | undefined {
    const controller = this.#controller;
    this.#controller = undefined;
    controller?.close();
    return controller?.connection;
  }

  #receive(signal: Signal): void {
    const loaded = this.#loaded!;
    if (signal.type === 'claimed') {
      if (signal.generation > this.#journal.generation) this.actor.send({ type: 'fenced', byLogin: signal.byLogin });
    } else if (signal.type === 'superseded') {
      if (signal.login > (loaded.state.account?.login ?? 0)) this.actor.send({ type: 'fenced', byLogin: false });
    } else if (signal.type === 'erase') {
      const isIdle = this.actor.getSnapshot().matches('Offline');
      if (loaded.hearErase(signal.order, isIdle)) this.actor.send({ type: 'erase' });
    } else if (signal.type === 'done' || signal.type === 'lost' || signal.type === 'warm') {
      this.#controller?.hear(signal);
    } else {
      loaded.receive(signal);
    }
  }
}
