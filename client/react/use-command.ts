import { useCallback, useEffect, useRef, useState } from 'react';
import { attempt, type SeamlineError } from '../../runtime/base/error.ts';
import { checkNumber } from '../../runtime/base/value.ts';
import type {
  Contract,
  In,
  Names,
  Out,
  PawnName,
  PayloadArgument,
  PayloadOf,
  ReplyOf,
} from '../../runtime/schema/contract.ts';
import type { Client } from '../types.ts';
import { isSame } from './fingerprint.ts';

/** On a fast link the answer comes between the two clicks, so being unanswered is not enough to tell a repeat. */
const doubleClickMs = 500;

type Commands<W extends Contract> = W['kinds'][PawnName<W>]['commands'];

export type CommandResult<R> =
  { readonly ok: true; readonly reply: R } | { readonly ok: false; readonly error: SeamlineError };

export interface Command<W extends Contract, C extends Names<Commands<W>>> {
  /** Never rejects. The same payload again, while it is unanswered or within half a second, shares the first result. */
  readonly send: (
    ...payload: PayloadArgument<In<PayloadOf<Commands<W>[C]>>>
  ) => Promise<CommandResult<Out<ReplyOf<Commands<W>[C]>>>>;
  /** Whether anything that `send` sent is unanswered. */
  readonly pending: boolean;
  /** The latest refusal. It goes with the next `send`, or after `errorSeconds`. */
  readonly error: SeamlineError | undefined;
}

interface Sent {
  readonly print: unknown;
  readonly sentAt: number;
  readonly result: Promise<CommandResult<unknown>>;
  isAnswered: boolean;
}

/** One of the pawn's commands, for a button or a form. */
export function useCommand<W extends Contract, C extends Names<Commands<W>>>(
  client: Client<W>,
  name: C,
  { errorSeconds = 5 }: { readonly errorSeconds?: number } = {},
): Command<W, C> {
  checkNumber(errorSeconds, 'errorSeconds', 0, 86_400);
  const [{ unanswered, error }, setState] = useState<{ unanswered: number; error?: SeamlineError }>({ unanswered: 0 });
  const lastSent = useRef<Sent | undefined>(undefined);

  useEffect(() => {
    if (!error) return undefined;
    const timer = setTimeout(() => setState((state) => ({ unanswered: state.unanswered })), errorSeconds * 1000);
    return () => clearTimeout(timer);
  }, [error, errorSeconds]);

  const send = useCallback(
    (...payload: PayloadArgument<In<PayloadOf<Commands<W>[C]>>>) => {
      const sentAt = performance.now();
      // A payload that cannot be copied, such as a click event, is refused by the client.
      const print = [client, name, attempt(() => structuredClone(payload))];
      // Only the last can be half of a double click: A, B, A in quick succession means all three.
      const last = lastSent.current;
      if (last && isSame(last.print, print) && (!last.isAnswered || sentAt - last.sentAt < doubleClickMs))
        return last.result;
      const settle = (result: CommandResult<unknown>): CommandResult<unknown> => {
        sent.isAnswered = true;
        setState((state) => ({ unanswered: state.unanswered - 1, error: result.ok ? state.error : result.error }));
        return result;
      };
      const result = client.command(name, ...payload).then(
        (reply) => settle({ ok: true, reply }),
        (refusal: SeamlineError) => settle({ ok: false, error: refusal }),
      );
      const sent: Sent = { print, sentAt, result, isAnswered: false };
      lastSent.current = sent;
      setState((state) => ({ unanswered: state.unanswered + 1 }));
      return result;
    },
    [client, name],
  );
  return { send: send as Command<W, C>['send'], pending: unanswered > 0, error };
}
