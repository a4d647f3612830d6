import type { AnyActorRef } from 'xstate';
import { type ActorKey, sessionKey } from '../../runtime/base/actor-key.ts';
import { limits } from '../../runtime/base/limits.ts';
import { pageContractOf } from '../../runtime/schema/page-contract.ts';
import { subjects } from '../../transport/bus/subjects.ts';
import type { Socket } from '../../transport/socket/socket.ts';
import { encodeNotice } from '../../transport/wire/frame-writer.ts';
import { type Hello, protocolVersion } from '../../transport/wire/play-protocol.ts';
import { instantMs, type Login } from '../session/login.ts';
import { type SessionContext, SessionWork } from '../session/session-work.ts';
import { Tracker, type TrackerContext } from '../session/tracker.ts';
import { Cleanup } from '../shared/cleanup.ts';
import type { HostContext } from '../shared/host-context.ts';
import { Authenticator, type AuthenticatorContext } from './authenticator.ts';
import { Connection } from './connection.ts';
import { pollMs } from './flow.ts';
import { FrameBarrier } from './frame-barrier.ts';
import { LoginQueue, type QueueContext } from './login-queue.ts';

export type GatewayContext = Omit<SessionContext, 'tracker'> &
  TrackerContext &
  AuthenticatorContext &
  QueueContext &
  Pick<HostContext, 'listen' | 'address' | 'pace' | 'watchdog' | 'journals' | 'senders'>;

const speedPollMs = 1000;
/** Pages are told the speed in steps of a twentieth. */
const speedSteps = 20;
/** A tick's timer is never exact, and a poll should not wait for the next one on that account. */
const earlyMs = 5;

/** If `work` throws, only that connection or session is closed, and the tick goes on. */
function serve<T extends Connection | SessionWork>(one: T, work: (one: T) => void): void {
  try {
    work(one);
  } catch (error) {
    one.fail(error);
  }
}

function serveEach<T extends Connection | SessionWork>(all: Iterable<T>, work: (one: T) => void): void {
  for (const one of all) serve(one, work);
}

/** Lets players in, runs the sessions that are on this host, and has each client's frame written once a tick. */
export class Gateway {
  readonly #connections = new Set<Connection>();
  readonly #sessions = new Map<ActorKey, SessionWork>();
  readonly #cleanup = new Cleanup();
  readonly #barrier: FrameBarrier;
  readonly #sessionContext: SessionContext;
  readonly #authenticator: Authenticator;
  readonly #queue: LoginQueue;
  #isAdmitting = false;
  /** From `holdLogins` until `start`. */
  #hold: { readonly ended: Promise<void>; end(): void } | undefined;
  #isCutOff = false;
  #pollAt = 0;
  #speedsAt = 0;
  #wasSlow = false;
  #acceptedAt = 0;

  constructor(private readonly context: GatewayContext) {
    this.#sessionContext = { ...context, tracker: new Tracker(context) };
    this.#authenticator = new Authenticator(context);
    this.#queue = new LoginQueue(context, (login) => this.#admit(login));
    this.#barrier = new FrameBarrier(
      context,
      () => this.clientCount > 0,
      (tick) => this.#writeFrames(tick),
    );
  }

  get clientCount(): number {
    return this.#connections.size - this.#queue.length;
  }

  get queuedCount(): number {
    return this.#queue.length;
  }

  get isEmpty(): boolean {
    return this.#sessions.size === 0;
  }

  get actors(): AnyActorRef[] {
    return [...this.#sessions.values()].map(({ actor }) => actor);
  }

  /** For a host that is about to serve while no other does. A client that it sent away would back off, and come late. */
  holdLogins(): void {
    let end!: () => void;
    this.#hold = { ended: new Promise((resolve) => (end = resolve)), end };
  }

  start(): void {
    this.#isAdmitting = true;
    this.#hold?.end();
    this.#hold = undefined;
    this.context.subscriptions.take = (stream, packet) => this.#barrier.take(stream, packet);
    this.#cleanup.add(
      this.context.listen<{ name: string; payload: unknown }>(subjects.announcements, ({ name, payload }) => {
        const notice = encodeNotice({ type: 'announce', name, payload });
        serveEach(this.#sessions.values(), (session) => session.announce(notice));
      }),
    );
  }

  accept(socket: Socket): void {
    // Beside its own clients and its queue, it has room for those of a gateway that has died, and their queue.
    const maxSockets = 2 * (this.context.maxClients + limits.queuedLogins);
    // A host that has yet to serve may not have the mesh's time.
    const stamp = (): number => (this.#acceptedAt = Math.max(this.context.time.now(), this.#acceptedAt + instantMs));
    const began = this.#hold?.ended.then(stamp) ?? Promise.resolve(stamp());
    const connection: Connection = new Connection(
      this.context,
      socket,
      (hello) =>
        void began.then((at) => this.#greet(connection, socket, hello, at)).catch((error) => connection.fail(error)),
      () => {
        this.#connections.delete(connection);
        this.#queue.leave(connection);
      },
    );
    if (!(this.#isAdmitting || this.#hold) || this.#isCutOff) connection.close('Moved', 'This gateway is not serving.');
    else if (this.#connections.size >= maxSockets)
      connection.close('Busy', `This gateway has its limit of ${maxSockets} sockets.`);
    else this.#connections.add(connection);
  }

  /** Starts a session with no player, to take its mail. */
  activate(key: ActorKey): void {
    if (this.#isAdmitting && !this.#sessions.has(key)) this.#open(key, undefined);
  }

  /** Call it when the containers have ticked. */
  expectFrames(startedAt: number): void {
    this.#barrier.expect(startedAt);
  }

  poll(): void {
    const now = this.context.clock.now();
    if (now < this.#pollAt) return;
    this.#pollAt = now + pollMs - earlyMs;
    const hasStore = !this.context.journals.health.isLost;
    serveEach(this.#connections, (connection) => connection.poll(now, hasStore));
    serveEach(this.#sessions.values(), (session) => session.poll(now));
    this.#queue.poll(now);
    if (now >= this.#speedsAt) this.#tellSpeeds(now);
  }

  resendTo(key: ActorKey): void {
    this.#sessionContext.tracker.heardFrom(key);
    const senders = [...this.context.senders.to(key)].flatMap((sender) => this.#sessions.get(sender) ?? []);
    serveEach(senders, (session) => session.resendTo(key));
  }

  /** While its host is cut off from the mesh, no command could be answered, so clients are sent to other gateways. */
  setCutOff(isCutOff: boolean): void {
    this.#isCutOff = isCutOff;
    if (!isCutOff) return;
    for (const connection of this.#connections) connection.close('Moved', 'This gateway has lost the mesh.');
  }

  /** Clients resume through another gateway, and their pawns stay where they are. */
  drain(): void {
    this.#isAdmitting = false;
    this.#hold = undefined;
    for (const connection of this.#connections) connection.close('Moved', 'This gateway is stopping.');
    for (const { actor } of this.#sessions.values()) actor.send({ type: 'drain' });
  }

  stop(): void {
    this.drain();
    this.#cleanup.run();
    this.#barrier.stop();
    for (const { actor } of this.#sessions.values()) actor.send({ type: 'fenced', byLogin: false });
  }

  /** A player's world runs at the speed of the pawn's host, or of this one if that is slower. */
  #tellSpeeds(now: number): void {
    const { capacity, pace, placement } = this.context;
    const { speeds } = capacity.room;
    const isSlow = pace.reading.speed < 1 || Object.keys(speeds).length > 0;
    this.#speedsAt = now + speedPollMs;
    if (!isSlow && !this.#wasSlow) return;
    this.#wasSlow = isSlow;
    serveEach(this.#sessions.values(), ({ player }) => {
      const host = player?.pawnAt && placement.leases.get(player.pawnAt)?.host;
      const speed = Math.min(pace.reading.speed, speeds[host ?? ''] ?? 1);
      const steps = Math.max(1, Math.min(speedSteps - 1, Math.round(speed * speedSteps)));
      player?.connection.setSpeed(speed < 1 ? steps / speedSteps : 1);
    });
  }

  #writeFrames(tick: number): void {
    const { observers, clock, pace } = this.context;
    const startedAt = clock.stopwatch();
    const now = clock.now();
    const frame = (session: SessionWork): void => session.frame(tick, now);
    this.#sessionContext.tracker.update(now);
    observers.beginFrame(tick);
    // A frame runs the game's `visibleTo`. If that has to be cut off, the client comes back for a fresh view.
    this.context.watchdog.each(
      this.#sessions.values(),
      (session) => serve(session, frame),
      (session) => session.actor.send({ type: 'fenced', byLogin: false }),
    );
    observers.endFrame();
    // Writes that follow each other closely cost the kernel a fraction of what they do with work in between.
    serveEach(this.#connections, (connection) => connection.flush());
    pace.charge(clock.stopwatch() - startedAt);
  }

  async #greet(connection: Connection, socket: Socket, hello: Hello, acceptedAt: number): Promise<void> {
    const { game } = this.context;
    if (hello.protocol !== protocolVersion) {
      const message = `The client speaks protocol ${hello.protocol}, and the server ${protocolVersion}. Reload the page.`;
      return connection.close('Incompatible', message);
    }
    if (!game.world.pawn)
      return connection.close('Incompatible', 'This world has no pawn for a player. Set pawn in defineWorld.');
    const { client, token, resume, turn, began = 0, confirmed = 0 } = hello;
    const who = await this.#authenticator.identify(socket, token);
    if ('fault' in who) return connection.close(who.reason ?? 'Unauthorized', who.fault);
    const { digest, terms } = pageContractOf(game.world);
    if (hello.contract !== undefined && hello.contract !== digest) connection.notify({ type: 'contract', terms });
    const login = { connection, client, resume, turn, began: resume ? began : acceptedAt, confirmed, ...who };
    if (connection.isOpen) await this.#queue.enter(login, hello);
  }

  #admit(login: Login): void {
    const key = sessionKey(login.identity);
    const session = this.#sessions.get(key);
    if (session) session.admit(login);
    else this.#open(key, login);
  }

  #open(key: ActorKey, login: Login | undefined): void {
    const session = new SessionWork(this.#sessionContext, key, login, (unserved) => {
      this.#sessions.delete(key);
      if (unserved?.connection.isOpen) this.#admit(unserved);
    });
    this.#sessions.set(key, session);
    session.actor.start();
  }
}
