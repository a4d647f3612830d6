import { messageOf, SeamlineError } from '../base/error.ts';

export function mistake(message: string): never {
  throw new SeamlineError('BadWorld', message);
}

/** Gives every error from `check` the code `BadWorld`, and the name of the call that was wrong. */
export function asWorldMistake<T>(call: string, check: () => T): T {
  try {
    return check();
  } catch (error) {
    if (!(error instanceof SeamlineError)) throw error;
    return mistake(`${call}: ${messageOf(error)}`);
  }
}
