import type { Clock } from '../../transport/clock/clock.ts';

/** Bytes on their way to a client. One that has not been measured gets `first`, and one with no queue `resting`. */
const windowBytes = { least: 8 * 1024, resting: 32 * 1024, first: 64 * 1024, most: 4 * 1024 * 1024 };
/** The window has room for two round trips and this much of a queue. */
const queueMs = 300;
/** A pong that is this much later than the quickest has waited in a queue, and so shows all that the link can take. */
const queuedMs = 100;
/** A small sample says little, so a window grows to at most this many times its size. */
const maxGrowth = 16;
/** A ping is given time to get through at this rate, which is a little under 256 kbit/s. */
const slowestBytesPerMs = 24;
/** How often a gateway polls its connections, at the first tick after. */
export const pollMs = 100;
/** Past the window by this much, the client is taken not to be reading. */
export const maxExcessBytes = 1024 * 1024;

interface Ping {
  readonly at: number;
  /** The bytes that it vouches for, and when the first of them was sent. */
  readonly bytes: number;
  readonly since: number;
  dueAt: number;
  /** How long this host has since been too busy to hear a pong, and when it last could. */
  deafMs: number;
  polledAt: number;
}

/**
 * Flow control for one client. The operating system buffers megabytes, so a pong is the only early sign of how much
 * has been read. One ping is out at a time, since a client may answer only the last of several.
 */
export class Flow {
  #window = windowBytes.first;
  #unacknowledged = 0;
  #ping: Ping | undefined;
  #since: number | undefined;
  #pongAt = 0;
  #roundTripMs = Infinity;

  constructor(
    private readonly clock: Pick<Clock, 'now'>,
    private readonly tickMs: number,
  ) {}

  /** For the next frame. Half a window at a time keeps the link busy while a pong comes back. */
  get room(): number {
    return Math.min(this.#window - this.#unacknowledged, this.#window / 2);
  }

  /** Something large is on its way, and nothing should pile up behind it. */
  get isFull(): boolean {
    return this.#unacknowledged > this.#window + windowBytes.resting;
  }

  get isFlooded(): boolean {
    return this.#unacknowledged > this.#window + maxExcessBytes;
  }

  get isPinging(): boolean {
    return this.#ping !== undefined;
  }

  get needsPing(): boolean {
    return this.#unacknowledged >= this.#window / 2 && !this.#ping;
  }

  /** How long ago the slowest link would have brought the pong. */
  lateMs(now: number): number {
    return this.#ping ? now - this.#ping.dueAt : 0;
  }

  sent(bytes: number): void {
    this.#unacknowledged += bytes;
    this.#since ??= this.clock.now();
  }

  /** A pong waits behind whatever the client is sending. */
  received(bytes: number): void {
    if (this.#ping) this.#ping.dueAt += bytes / slowestBytesPerMs;
  }

  /** A late poll means a busy host. Taking that for a slow link would ration every client, which costs it more still. */
  polled(now: number): void {
    const ping = this.#ping;
    if (!ping) return;
    ping.deafMs += Math.max(0, now - ping.polledAt - Math.ceil(pollMs / this.tickMs) * this.tickMs);
    ping.polledAt = now;
  }

  pinged(): void {
    const now = this.clock.now();
    const bytes = this.#unacknowledged;
    const dueAt = now + Math.min(bytes, maxExcessBytes) / slowestBytesPerMs;
    this.#ping = { at: now, bytes, since: this.#since ?? now, dueAt, deafMs: 0, polledAt: now };
    this.#since = undefined;
  }

  ponged(): void {
    if (!this.#ping) return;
    const now = this.clock.now();
    this.polled(now);
    const { at, bytes, since, deafMs } = this.#ping;
    const { least, resting, most } = windowBytes;
    const window = this.#window;
    // A delay that outlasts the smallest window is a longer route, and not a queue.
    const roundTripMs = (this.#roundTripMs = Math.min(now - at, this.#roundTripMs + (window === least ? 20 : 0)));
    const spentMs = Math.max(1, now - Math.max(since + roundTripMs, this.#pongAt));
    const fitting = bytes * Math.min(maxGrowth, (2 * roundTripMs + queueMs) / spentMs);
    const wasQueued = now - at - roundTripMs - deafMs > queuedMs;
    const floor = wasQueued ? window / 4 : Math.max(window, Math.min(resting, 2 * window));
    this.#window = Math.min(most, Math.max(least, floor, fitting));
    this.#unacknowledged -= bytes;
    this.#pongAt = now;
    this.#ping = undefined;
  }
}
