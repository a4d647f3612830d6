import { useCallback, useEffect, useState } from 'react';
import { messageOf } from '../../runtime/base/error.ts';
import type { Contract } from '../../runtime/schema/contract.ts';
import type { World } from '../../runtime/schema/define-world.ts';
import type { Closure } from '../client-connection.ts';
import type { Client, ConnectOptions } from '../types.ts';
import { useLatest } from './use-latest.ts';

type Phase<W extends Contract> =
  | { readonly status: 'connecting'; readonly client?: undefined; readonly queuePosition?: number }
  | { readonly status: 'playing' | 'reconnecting'; readonly client: Client<W> }
  | {
      readonly status: 'closed';
      readonly client?: Client<W>;
      readonly reason?: Closure['reason'];
      readonly message: string;
    };

/** `retry` closes the client, if there is one, and connects afresh. */
export type Connection<W extends Contract> = Phase<W> & { readonly retry: () => void };

export type ConnectionOptions = Omit<ConnectOptions, 'signal' | 'onQueue'>;

const connecting = { status: 'connecting' } as const;

export function useConnectionBy<W extends Contract>(
  connect: (world: World<W>, options: ConnectOptions) => Promise<Client<W>>,
  world: World<W>,
  options: ConnectionOptions,
): Connection<W> {
  const [phase, setPhase] = useState<Phase<W>>(connecting);
  const [tries, setTries] = useState(0);
  const latest = useLatest({ connect, options });
  // Functions are written inline and differ at each render, so only what names another server or player counts.
  const login = JSON.stringify([options.url, typeof options.token === 'function' || options.token]);

  useEffect(() => {
    const ending = new AbortController();
    const { signal } = ending;
    const show = (next: Phase<W>): void => (signal.aborted ? undefined : setPhase(next));
    const given = latest.current.options;
    const token = (): string | Promise<string> => {
      const now = latest.current.options.token!;
      return typeof now === 'function' ? now() : now;
    };
    latest.current
      .connect(world, {
        ...given,
        token: typeof given.token === 'function' ? token : given.token,
        loadContent: (scope) => latest.current.options.loadContent?.(scope),
        onQueue: (queuePosition) => show({ status: 'connecting', queuePosition }),
        signal,
      })
      .then(
        (client) => {
          const showStatus = (): void =>
            client.status === 'closed' ? undefined : show({ status: client.status, client });
          showStatus();
          client.onStatus(showStatus);
          void client.closed.then((closure) => show({ status: 'closed', client, ...closure }));
        },
        (error: Error) => {
          const reason = typeof error?.cause === 'string' ? (error.cause as Closure['reason']) : undefined;
          show({ status: 'closed', reason, message: messageOf(error) });
        },
      );
    return () => {
      ending.abort();
      setPhase(connecting);
    };
  }, [world, login, tries, latest]);

  const retry = useCallback(() => setTries((count) => count + 1), []);
  return { ...phase, retry };
}
