/** Each code is explained in docs/reference.md. */
export type ErrorCode =
  | 'BadWorld'
  | 'BadOption'
  | 'BadLocation'
  | 'BadAddress'
  | 'BadValue'
  | 'UnknownName'
  | 'NotFound'
  | 'Offline'
  | 'LimitReached'
  | 'HandlerFailed'
  | 'OutsideHandler'
  | 'Timeout'
  | 'Stopped'
  | 'Incompatible'
  | 'StoredData'
  | 'Quarantined'
  | 'NotAllowed'
  | 'Unavailable'
  /** The one for a game to throw: it undoes the handler and tells the caller why, with nothing logged. */
  | 'Refused';

export class SeamlineError extends Error {
  override readonly name = 'SeamlineError';
  readonly code: ErrorCode;

  constructor(code: ErrorCode, message: string, options?: ErrorOptions) {
    super(message, options);
    this.code = code;
  }
}

/** The result of a command or an ask, in a form that can be journaled and sent. */
export type Outcome = {
  readonly value?: unknown;
  readonly error?: { readonly code: ErrorCode; readonly message: string };
};

/** The outcome of a handler that was undone because it has to wait. It is never stored or sent. */
export const mustWait: Outcome = Object.freeze({
  error: { code: 'Timeout', message: 'The handler is waiting.' },
} as const);

export const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));

export const failure = (error: unknown): Outcome => ({
  error: { code: error instanceof SeamlineError ? error.code : 'HandlerFailed', message: messageOf(error) },
});

export function attempt(work: () => unknown): Outcome {
  try {
    return { value: work() };
  } catch (error) {
    return failure(error);
  }
}

export function valueOf(outcome: Outcome): unknown {
  if (outcome.error) throw new SeamlineError(outcome.error.code, outcome.error.message);
  return outcome.value;
}

/** Users' text in a message: escaped, so that it cannot forge a log line, and short. */
export function quote(value: unknown): string {
  const text = typeof value === 'string' ? JSON.stringify(value) : describe(value);
  return text.length > 120 ? `${text.slice(0, 119)}…` : text;
}

function describe(value: unknown, depth = 0): string {
  if (Array.isArray(value)) {
    return depth > 1
      ? '[…]'
      : `[${value
          .slice(0, 8)
          .map((item) => describe(item, depth + 1))
          .join(', ')}]`;
  }
  if (typeof value === 'string') return JSON.stringify(value);
  if (typeof value === 'function') return 'a function';
  return typeof value === 'object' && value !== null ? 'an object' : String(value);
}

export function choices(names: Iterable<string>): string {
  const all = [...names];
  if (all.length === 0) return 'There are none.';
  const more = all.length > 16 ? ` and ${all.length - 16} more` : '';
  return `The choices are ${all.slice(0, 16).map(quote).join(', ')}${more}.`;
}

/** Looks `name` up, or fails with the names that would have worked. */
export function choose<T>(from: ReadonlyMap<string, T>, name: unknown, what: string): T {
  const found = from.get(name as string);
  if (found !== undefined) return found;
  throw new SeamlineError('UnknownName', `${quote(name)} is not ${what}. ${choices(from.keys())}`);
}

/** Something that went wrong away from any caller, for the host's log. */
export interface Problem {
  readonly level: 'warn' | 'error';
  /** The address of the actor or entity concerned. */
  readonly address: string;
  readonly message: string;
  readonly cause?: unknown;
}
