import { SeamlineError } from '../runtime/base/error.ts';
import { encodedBytes } from '../runtime/base/size.ts';
import { parse, type Schema } from '../runtime/schema/validate.ts';
import { type ClientMessage, maxClientMessageBytes } from '../transport/wire/play-protocol.ts';
import { safely } from './listeners.ts';

export function sizeOf(value: unknown, what: string): number {
  const bytes = encodedBytes(value);
  if (bytes < maxClientMessageBytes - 1024) return bytes;
  throw new SeamlineError(
    'LimitReached',
    `${what} is ${bytes} bytes, and a client's message must be under ${maxClientMessageBytes}.`,
  );
}

/** An input may be any object with the right fields, such as a vector of a graphics library. */
const plain = (input: unknown): unknown => JSON.parse(JSON.stringify(input) ?? 'null');

/** What the player holds down: sampled each tick, and sent when it changes. */
export class Controls {
  readonly #schema: Schema | undefined;
  readonly #send: (message: ClientMessage) => void;
  #source: (() => unknown) | undefined;
  #sentText: string | undefined;
  #value: unknown;

  constructor(schema: Schema | undefined, send: (message: ClientMessage) => void) {
    this.#schema = schema;
    this.#send = send;
  }

  set(input: unknown): void {
    if (typeof input !== 'function') this.#check(input);
    this.#source = typeof input === 'function' ? (input as () => unknown) : () => input;
  }

  /** For a new socket, whose gateway has heard nothing. */
  rewind(): void {
    this.#sentText = undefined;
  }

  /** Gives the input as the server will have it from `tick` on; with 0, from when it arrives. */
  sample(tick: number): unknown {
    safely(() => {
      const input = this.#source!();
      const text = JSON.stringify(input);
      if (text === this.#sentText) return;
      this.#sentText = text;
      this.#value = this.#check(input);
      this.#send(['input', tick, plain(input)]);
    });
    return this.#value;
  }

  #check(input: unknown): unknown {
    const value = parse(this.#schema, input, 'input');
    sizeOf(plain(input), 'input');
    return value;
  }
}
