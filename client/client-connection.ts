import { messageOf } from '../runtime/base/error.ts';
import { encodeClientMessage } from '../transport/wire/client-writer.ts';
import { decodeFromGateway, type Frame } from '../transport/wire/frame-reader.ts';
import {
  type ClientMessage,
  type CloseReason,
  type Notice,
  protocolVersion,
  retriedReasons,
} from '../transport/wire/play-protocol.ts';
import { safely } from './listeners.ts';
import { type GuestStore, type Line, type Platform, randomName } from './platform.ts';

/** Frames come every tick, so a gateway that is silent this long is gone, whatever the socket says. */
const silenceMs = 1500;
const dialMs = 2000;
/** For the game's token function. */
const tokenMs = 35_000;
const maxRetryMs = 2000;
const defaultTimeoutSeconds = 10;

export interface Closure {
  /** `Unreachable` if no gateway let the client in before `timeoutSeconds`, and `Closed` after `close()`. */
  readonly reason: Exclude<CloseReason, (typeof retriedReasons)[number]> | 'Unreachable' | 'Closed';
  readonly message: string;
}

export interface ConnectionOptions {
  readonly urls: readonly string[];
  readonly token: string | (() => string | Promise<string>) | undefined;
  readonly timeoutSeconds: number | undefined;
  readonly onQueue: ((position: number) => void) | undefined;
  readonly contract: string;
}

export interface ConnectionListener {
  receive(message: Frame | Notice): void;
  /** The last command whose outcome the client has had. */
  confirmed(): number;
  interrupted(): void;
  ended(closure: Closure): void;
}

/** Keeps a socket open to some gateway, and logs in again through the next whenever one is lost. */
export class ClientConnection {
  /** For a guest: what proves who they are. */
  guestToken: string | undefined;
  readonly #platform: Platform;
  readonly #options: ConnectionOptions;
  readonly #listener: ConnectionListener;
  readonly #client: string;
  #guests: GuestStore | undefined;
  /** The guest to come back as, if the browser has one to spare. */
  #remembered: Promise<string | undefined> | undefined;
  #line: Line | undefined;
  #unfinished: Uint8Array | undefined;
  #attempt = 0;
  #failures = 0;
  /** The failures in which time ran out. A refusal says nothing of how slow the link is. */
  #timeouts = 0;
  #deadline = 0;
  #timer: unknown;
  #giveUpTimer: unknown;
  #lastTrouble = 'nothing answered';
  #isWelcome = false;
  #hasPlayed = false;
  #began: number | undefined;
  #ticket: string | undefined;
  /** In the queue, or 0. */
  #position = 0;
  #hasArrived = false;
  #isEnded = false;

  constructor(platform: Platform, options: ConnectionOptions, listener: ConnectionListener) {
    this.#platform = platform;
    this.#options = options;
    this.#listener = listener;
    this.#client = randomName(() => platform.random());
  }

  get isWelcome(): boolean {
    return this.#isWelcome;
  }

  /** Changes with each socket. */
  get socketNumber(): number {
    return this.#attempt;
  }

  start(): void {
    const { urls, token } = this.#options;
    this.#dial();
    if (token === undefined) this.#guests = this.#platform.guests?.(urls[0]);
    this.#startWaiting();
  }

  #startWaiting(): void {
    const { urls, timeoutSeconds = defaultTimeoutSeconds } = this.#options;
    const keepsTrying = this.#platform.isPatient && this.#options.timeoutSeconds === undefined;
    this.#position = 0;
    if (this.#hasArrived) return;
    this.#giveUpTimer = this.#platform.setTimeout(() => {
      const message = `No gateway at ${urls.join(' or ')} let the client in within ${timeoutSeconds} s: ${this.#lastTrouble}`;
      if (keepsTrying) console.warn(`${message} It keeps trying.`);
      else this.end({ reason: 'Unreachable', message });
    }, timeoutSeconds * 1000);
  }

  /** The pawn is in view, and from now on the client never gives up. */
  arrived(): void {
    this.#hasArrived = true;
    this.#platform.clearTimeout(this.#giveUpTimer);
  }

  /** Dropped while there is no socket. What matters is sent again after the next welcome. */
  send(message: ClientMessage): void {
    if (this.#isWelcome) this.#line?.send(encodeClientMessage(message));
  }

  end(closure: Closure): void {
    if (this.#isEnded) return;
    this.#isEnded = true;
    this.#hangUp();
    this.#platform.clearTimeout(this.#giveUpTimer);
    this.#guests?.release();
    this.#listener.ended(closure);
  }

  /** The most that is allowed for one, which rises each time that every gateway has been too slow. */
  get #roundTripMs(): number {
    return dialMs * (1 + Math.floor(this.#timeouts / this.#options.urls.length));
  }

  #dial(): void {
    const { urls } = this.#options;
    const attempt = this.#attempt;
    const ifCurrent = (run: () => void): void => (attempt === this.#attempt ? run() : undefined);
    this.#line = this.#platform.dial(urls[attempt % urls.length], {
      opened: () => ifCurrent(() => void this.#hello(attempt)),
      message: (bytes) => ifCurrent(() => this.#receive(bytes)),
      closed: () =>
        ifCurrent(() =>
          this.#retry("the connection failed. Is a host running there, and is this page's origin among its origins?"),
        ),
    });
    this.#expect(this.#roundTripMs);
  }

  async #hello(attempt: number): Promise<void> {
    const given = this.#options.token;
    this.#expect(tokenMs);
    try {
      if (this.#guests) this.guestToken ??= await (this.#remembered ??= this.#guests.take());
      const token = this.guestToken ?? (typeof given === 'function' ? await given() : given);
      const hello: ClientMessage = [
        'hello',
        {
          protocol: protocolVersion,
          client: this.#client,
          token,
          resume: this.#hasPlayed,
          began: this.#began,
          ticket: this.#ticket,
          turn: this.#platform.turn,
          confirmed: this.#listener.confirmed(),
          contract: this.#options.contract,
        },
      ];
      if (attempt !== this.#attempt) return;
      this.#line!.send(encodeClientMessage(hello));
      this.#expect(this.#roundTripMs + silenceMs);
    } catch (error) {
      if (attempt === this.#attempt) this.#retry(`the token function failed: ${messageOf(error)}`);
    }
  }

  #receive(bytes: Uint8Array): void {
    try {
      // A frame's tracks and notes are read only as they are applied, so that too can find it wrong.
      this.#take(this.#decode(bytes));
    } catch (error) {
      this.#retry(`what it sent is not from a Seamline gateway: ${messageOf(error)}`);
    }
  }

  #take(message: Frame | Notice): void {
    if (message.type === 'bye') return this.#bye(message);
    if (message.type === 'queued') return this.#queued(message);
    if (this.#position > 0) this.#startWaiting();
    // A login may have to wait for a failover, or for an instance to load.
    if (message.type === 'waiting') return this.#expect(this.#roundTripMs + silenceMs);
    if (message.type === 'welcome') {
      this.#isWelcome = this.#hasPlayed = true;
      this.#failures = this.#timeouts = 0;
      this.#began = message.began;
      this.guestToken = message.token;
      if (message.token) this.#guests?.keep(message.token);
      this.#lastTrouble = 'the pawn did not come into view.';
      this.#expect(silenceMs);
    }
    if (this.#isWelcome) this.#deadline = this.#platform.now() + silenceMs;
    this.#listener.receive(message);
  }

  /** Time in the queue does not count towards `timeoutSeconds`. */
  #queued({ position, ticket, token }: Extract<Notice, { type: 'queued' }>): void {
    const isNews = position !== this.#position;
    this.#position = position;
    this.#ticket = ticket ?? this.#ticket;
    this.guestToken ??= token;
    this.#platform.clearTimeout(this.#giveUpTimer);
    this.#expect(this.#roundTripMs + silenceMs);
    if (isNews) safely(() => this.#options.onQueue?.(position));
  }

  /** The last part of a message gives that message. The others only show that the link is alive. */
  #decode(bytes: Uint8Array): Frame | Notice {
    const message = decodeFromGateway(bytes);
    if (message.type !== 'part') return message;
    const whole = message.offset === 0 ? new Uint8Array(message.total) : this.#unfinished!;
    whole.set(message.bytes, message.offset);
    this.#unfinished = message.offset + message.bytes.length < whole.length ? whole : undefined;
    return this.#unfinished ? message : decodeFromGateway(whole);
  }

  #bye({ reason, message }: Extract<Notice, { type: 'bye' }>): void {
    // A token that the page remembered from a world that has since been wiped is not the player's mistake.
    if (reason === 'Unauthorized' && !this.#hasPlayed && this.#guests && this.guestToken !== undefined) {
      this.#guests.forget(this.guestToken);
      this.guestToken = this.#remembered = undefined;
      return this.#retry(message);
    }
    if ((retriedReasons as readonly string[]).includes(reason)) this.#retry(message);
    else this.end({ reason: reason as Closure['reason'], message });
  }

  #expect(withinMs: number): void {
    const platform = this.#platform;
    const check = (isSecondLook: boolean): void => {
      const leftMs = this.#deadline - platform.now();
      if (leftMs > 0) this.#timer = platform.setTimeout(() => check(false), leftMs);
      // If it was this program that stood still, frames are waiting behind this timer.
      else if (!isSecondLook) this.#timer = platform.setTimeout(() => check(true), 100);
      else {
        this.#timeouts++;
        this.#retry('the gateway fell silent.');
      }
    };
    this.#deadline = platform.now() + withinMs;
    platform.clearTimeout(this.#timer);
    check(false);
  }

  #retry(trouble: string): void {
    const wasWelcome = this.#isWelcome;
    const rounds = Math.floor(++this.#failures / (this.#options.urls.length + 1));
    this.#lastTrouble = trouble;
    if (this.#position > 0) this.#startWaiting();
    this.#hangUp();
    // The jitter keeps a gateway's clients from all coming to the next at once.
    const delayMs = Math.min(maxRetryMs, 50 * 2 ** rounds) * (0.5 + this.#platform.random());
    this.#timer = this.#platform.setTimeout(() => this.#dial(), delayMs);
    if (wasWelcome) this.#listener.interrupted();
  }

  #hangUp(): void {
    this.#attempt++;
    this.#isWelcome = false;
    this.#platform.clearTimeout(this.#timer);
    this.#line?.close();
    this.#line = undefined;
  }
}
