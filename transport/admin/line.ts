import { failure, type Outcome, SeamlineError, valueOf } from '../../runtime/base/error.ts';
import { limits } from '../../runtime/base/limits.ts';
import { checkFields, checkNumber, seal } from '../../runtime/base/value.ts';
import type { AskOptions } from '../../runtime/schema/protocol.ts';
import { decode, encode, formatOf, maxRequestBytes } from './encoding.ts';

export type Ask = (to: string, name: string, payload?: unknown, options?: AskOptions) => Promise<unknown>;

/** A script's way to a mesh: through NATS, an admin port, or its own process. */
export interface Line {
  readonly ask: Ask;
  /** Hears the events of one type that any script has asked for. Gives the function that stops that. */
  listen(type: string, hear: (event: unknown) => void): Promise<() => void>;
}

export interface RemoteLine extends Line {
  close(): Promise<void>;
}

/** The host's own timeout says more than ours, so it gets time to arrive. */
const graceMs = 1000;

export function timeoutMsOf(options: AskOptions): number {
  const { timeoutSeconds = 10 } = checkFields(options, "ask's options", ['key', 'timeoutSeconds']);
  return 1000 * checkNumber(timeoutSeconds, 'timeoutSeconds', 0.001, limits.answerSeconds / 2);
}

function checkSize({ length }: Uint8Array): void {
  if (length > maxRequestBytes)
    throw new SeamlineError('LimitReached', `A request may have ${maxRequestBytes} bytes, and this one has more.`);
}

/** The script's half of an ask. `exchange` carries a request and gives the reply. */
export const askThrough =
  (exchange: (request: Uint8Array, timeoutMs: number) => Promise<Uint8Array>): Ask =>
  async (to, name, payload, options = {}) => {
    const timeoutMs = timeoutMsOf(options) + graceMs;
    // JSON would quietly turn NaN into null, and a Date into text.
    const request = encode({ to, name, payload: seal(payload, 'The payload'), ...options });
    checkSize(request);
    return valueOf(decode(await exchange(request, timeoutMs)) as Outcome);
  };

/** The host's half: any bytes get a reply, in the format that they came in. */
export async function answer(request: Uint8Array, ask: Ask): Promise<Uint8Array> {
  const format = formatOf(request);
  try {
    checkSize(request);
    const fields = ['to', 'name', 'payload', 'key', 'timeoutSeconds'];
    const { to, name, payload, ...options } = checkFields(decode(request), 'The request', fields);
    return encode({ value: await ask(to as string, name as string, payload, options) }, format);
  } catch (error) {
    return encode(failure(error), format);
  }
}

export const unanswered = (): SeamlineError =>
  new SeamlineError(
    'Timeout',
    'No host answered in time. The ask may still be applied: give it a key to make a retry safe.',
  );
