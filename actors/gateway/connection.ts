import { attempt, messageOf } from '../../runtime/base/error.ts';
import type { Socket, SocketListener } from '../../transport/socket/socket.ts';
import { decodeClientMessage } from '../../transport/wire/client-message.ts';
import { encodeNotice, encodeParts } from '../../transport/wire/frame-writer.ts';
import {
  type ClientMessage,
  type CloseReason,
  type Hello,
  type Notice,
  partBytes,
} from '../../transport/wire/play-protocol.ts';
import type { ConnectionListener, PlayerConnection } from '../session/player-connection.ts';
import type { HostContext } from '../shared/host-context.ts';
import { Flow, maxExcessBytes } from './flow.ts';

type Context = Pick<HostContext, 'address' | 'game' | 'clock' | 'meter' | 'random' | 'reportError'>;

export const guards = {
  /** From the socket's opening to its hello, and from there to being let in. */
  helloSeconds: 5,
  loginSeconds: 30,
  /** No login finishes without the store, and another gateway may have it. */
  storelessLoginSeconds: 5,
  /** A client may send a message each tick and this many more a second, and save up two seconds' worth. */
  spareMessagesPerSecond: 120,
  bytesPerSecond: 256 * 1024,
  pingSeconds: 2,
  /** A client whose ping is this late, or that has this much unsent, gets no frames until it catches up. */
  stalledSeconds: 2,
  stalledBytes: maxExcessBytes,
  /** And is closed after this long. */
  tooSlowSeconds: 30,
  maxBufferedBytes: 16 * 1024 * 1024,
} as const;

const savedSeconds = 2;
/** How often a client whose login is slow is shown that the gateway is alive. */
const reassureMs = 500;

/** One client's socket, and the guards on it. */
export class Connection implements SocketListener, PlayerConnection {
  listener: ConnectionListener | undefined;
  isOpen = true;
  readonly flow: Flow;
  readonly #messagesPerSecond: number;
  #stage: 'hello' | 'login' | 'queue' | 'play' = 'hello';
  #stageAt: number;
  #messageCredit = 0;
  #byteCredit = 0;
  #creditedAt: number;
  #pingAt: number;
  #reassureAt = Infinity;
  #staged: Uint8Array | undefined;
  #isBackedUp = false;
  #speed = 1;

  constructor(
    private readonly context: Context,
    private readonly socket: Socket,
    private readonly greet: (hello: Hello) => void,
    private readonly ended: () => void,
  ) {
    this.flow = new Flow(context.clock, 1000 / context.game.world.tickRate);
    this.#messagesPerSecond = context.game.world.tickRate + guards.spareMessagesPerSecond;
    this.#stageAt = context.clock.now();
    this.#creditedAt = this.#stageAt - savedSeconds * 1000;
    this.#pingAt = this.#stageAt + context.random() * guards.pingSeconds * 1000;
    socket.listen(this);
  }

  get isQueued(): boolean {
    return this.#stage === 'queue';
  }

  /** A login's time starts again when it leaves the queue. */
  setQueued(isQueued: boolean): void {
    this.#stage = isQueued ? 'queue' : 'login';
    this.#stageAt = this.context.clock.now();
    this.#reassureAt = isQueued ? Infinity : this.#stageAt;
  }

  setSpeed(speed: number): void {
    if (this.#stage !== 'play' || speed === this.#speed) return;
    this.#speed = speed;
    this.notify({ type: 'speed', speed });
  }

  isStalled(now: number): boolean {
    const isLate = this.flow.lateMs(now) > guards.stalledSeconds * 1000;
    this.#isBackedUp &&= this.socket.bufferedBytes > guards.stalledBytes;
    return isLate || this.#isBackedUp || this.flow.isFlooded;
  }

  welcome(notice: Extract<Notice, { type: 'welcome' }>): void {
    this.#stage = 'play';
    this.#speed = 1;
    this.#reassureAt = Infinity;
    this.notify(notice);
  }

  send(bytes: Uint8Array): void {
    this.flush();
    this.#write(bytes);
  }

  stage(frame: Uint8Array): void {
    this.flush();
    this.#staged = frame;
  }

  flush(): void {
    if (this.#staged) this.#write(this.#staged);
    this.#staged = undefined;
  }

  notify(notice: Notice): void {
    this.send(encodeNotice(notice));
  }

  close(reason: CloseReason, message: string): void {
    if (!this.isOpen) return;
    // A socket that cannot take the `bye` notice must still be closed.
    attempt(() => this.notify({ type: 'bye', reason, message }));
    this.socket.close();
    this.context.meter.closed?.(reason);
    this.closed();
  }

  poll(now: number, hasStore: boolean): void {
    this.flow.polled(now);
    const waitedSeconds = (now - this.#stageAt) / 1000;
    if (this.#stage === 'hello' && waitedSeconds > guards.helloSeconds) {
      this.close('Busy', `No hello came within ${guards.helloSeconds} s.`);
    } else if (this.#stage === 'login' && waitedSeconds > guards.loginSeconds) {
      this.close('Busy', `The login did not finish within ${guards.loginSeconds} s.`);
    } else if (this.#stage === 'login' && !hasStore && waitedSeconds > guards.storelessLoginSeconds) {
      this.close('Busy', 'This gateway has lost the store, which a login needs.');
    } else if (
      this.flow.lateMs(now) > guards.tooSlowSeconds * 1000 ||
      (this.#isBackedUp && this.socket.bufferedBytes > guards.maxBufferedBytes)
    ) {
      this.close('TooSlow', 'The client stopped reading what it was sent.');
    } else if (now >= this.#reassureAt) {
      this.#reassureAt = now + reassureMs;
      this.notify({ type: 'waiting' });
    } else if (now >= this.#pingAt || this.flow.needsPing) {
      this.#ping(now);
    }
  }

  /** For an error in serving this client, which is no reason to stop serving others. */
  fail(error: unknown): void {
    this.context.reportError(this.context.address, 'A client could not be served', error);
    this.#staged = undefined;
    this.close('ServerError', "The server could not serve this client. The server's log says why.");
  }

  message(bytes: Uint8Array): void {
    try {
      if (this.isOpen) this.#read(bytes);
    } catch (error) {
      this.fail(error);
    }
  }

  pong(): void {
    this.flow.ponged();
  }

  closed(): void {
    if (!this.isOpen) return;
    this.isOpen = false;
    this.ended();
    this.listener?.closed();
  }

  #read(bytes: Uint8Array): void {
    if (!this.#charge(bytes.length)) {
      const rate = `${this.#messagesPerSecond} messages or ${guards.bytesPerSecond} bytes a second`;
      return this.close('RateLimited', `The client sent more than ${rate}.`);
    }
    this.flow.received(bytes.length);
    let message: ClientMessage;
    try {
      message = decodeClientMessage(bytes);
    } catch (error) {
      return this.close('BadMessage', messageOf(error));
    }
    if ((message[0] === 'hello') !== (this.#stage === 'hello')) {
      return this.close('BadMessage', 'The first message, and only the first, must be a hello.');
    }
    if (message[0] !== 'hello') return this.listener?.message(message, bytes.length);
    this.#stage = 'login';
    this.#stageAt = this.context.clock.now();
    this.#reassureAt = this.#stageAt + reassureMs;
    // The link is still empty, so this measures the bare round trip.
    this.#ping(this.#stageAt);
    this.greet(message[1]);
  }

  #write(bytes: Uint8Array): void {
    if (!this.isOpen) return;
    if (bytes.length <= partBytes) this.socket.send(bytes);
    else for (const part of encodeParts(bytes)) this.socket.send(part);
    this.flow.sent(bytes.length);
    if (this.flow.needsPing) this.#ping(this.context.clock.now());
    this.#isBackedUp = this.socket.bufferedBytes > guards.stalledBytes;
  }

  #ping(now: number): void {
    if (this.flow.isPinging) return;
    if (now >= this.#pingAt) this.#pingAt = now + guards.pingSeconds * 1000;
    this.flow.pinged();
    this.socket.ping();
  }

  #charge(bytes: number): boolean {
    const now = this.context.clock.now();
    const seconds = (now - this.#creditedAt) / 1000;
    this.#creditedAt = now;
    // What piled up in the socket while this host was stalled is not the client's haste.
    const capSeconds = Math.max(savedSeconds, Math.min(seconds, guards.tooSlowSeconds));
    const refill = (credit: number, rate: number): number =>
      Math.max(credit, Math.min(capSeconds * rate, credit + seconds * rate));
    this.#messageCredit = refill(this.#messageCredit, this.#messagesPerSecond) - 1;
    this.#byteCredit = refill(this.#byteCredit, guards.bytesPerSecond) - bytes;
    return this.#messageCredit >= 0 && this.#byteCredit >= 0;
  }
}
