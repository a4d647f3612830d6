import { SeamlineError } from '../runtime/base/error.ts';
import { limits } from '../runtime/base/limits.ts';
import type { CommandOutcome } from '../runtime/entity/record.ts';
import type { ClientMessage } from '../transport/wire/play-protocol.ts';

const maxWaiting = 1024;
/** Commands are paced below the gateway's limits, so a burst is delayed rather than punished. */
const commandsPerSecond = 100;
const bytesPerSecond = 200 * 1024;
/** Unanswered. On a slow link, more would hold up the player's input and the answers to the gateway's pings. */
const maxBytesInFlight = 128 * 1024;

interface Waiting {
  readonly number: number;
  readonly name: string;
  readonly payload: unknown;
  readonly bytes: number;
  readonly seenTick: number;
  readonly resolve: (reply: unknown) => void;
  readonly reject: (error: Error) => void;
}

/** Numbers the player's commands, and holds each until the server says that it is committed. */
export class Commands {
  readonly #send: (message: ClientMessage) => void;
  readonly #now: () => number;
  #waiting: Waiting[] = [];
  #count = 0;
  /** The last that was sent on this socket. */
  #sent = 0;
  /** The time by which what has been sent will have been paid for. */
  #paidAt = -Infinity;
  #lostUpTo = 0;

  constructor(send: (message: ClientMessage) => void, now: () => number) {
    this.#send = send;
    this.#now = now;
  }

  get isEmpty(): boolean {
    return this.#waiting.length === 0;
  }

  /** The outcomes up to this one have all come. */
  get confirmed(): number {
    return (this.#waiting[0]?.number ?? this.#count + 1) - 1;
  }

  /** The error for commands that the store has lost, unless it has been given already. */
  lost(first: number, last: number): SeamlineError | undefined {
    if (last <= this.#lostUpTo) return undefined;
    this.#lostUpTo = last;
    const what = `${last - first + 1} of this client's answered commands`;
    return new SeamlineError('StoredData', `The server's store has gone back in time, and has lost ${what}.`);
  }

  add(name: string, payload: unknown, bytes: number, seenTick: number): Promise<unknown> {
    if (this.#waiting.length >= maxWaiting)
      throw new SeamlineError('LimitReached', `${maxWaiting} commands are unanswered.`);
    return new Promise((resolve, reject) =>
      this.#waiting.push({ number: ++this.#count, name, payload, bytes, seenTick, resolve, reject }),
    );
  }

  /** For a new socket, on which everything unanswered goes again. */
  rewind(): void {
    this.#sent = 0;
  }

  flush(): void {
    const { confirmed } = this;
    let inFlight = 0;
    for (const { number, name, payload, bytes, seenTick } of this.#waiting) {
      inFlight += bytes;
      if (number <= this.#sent) continue;
      if (inFlight > maxBytesInFlight) return;
      const now = this.#now();
      if (number - confirmed > limits.commandsInFlight || this.#paidAt > now + 1000) return;
      this.#paidAt = Math.max(now, this.#paidAt) + 1000 * Math.max(1 / commandsPerSecond, bytes / bytesPerSecond);
      this.#sent = number;
      const command = ['command', number, confirmed, seenTick, name] as const;
      this.#send(payload === undefined ? [...command] : [...command, payload]);
    }
  }

  settle(outcomes: readonly CommandOutcome[]): void {
    for (const [number, { value, error }] of outcomes) {
      const index = this.#waiting.findIndex((command) => command.number === number);
      if (index < 0) continue;
      const [{ resolve, reject }] = this.#waiting.splice(index, 1);
      if (error) reject(new SeamlineError(error.code, error.message));
      else resolve(value);
    }
  }

  abandon(why: string): void {
    for (const { name, reject } of this.#waiting.splice(0)) {
      const message = `The command ${name} was not answered, and may or may not have been applied: ${why}`;
      reject(new SeamlineError('Stopped', message));
    }
  }
}
