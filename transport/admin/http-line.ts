import { once } from 'node:events';
import { WebSocket } from 'ws';
import { quote, SeamlineError } from '../../runtime/base/error.ts';
import { decode } from './encoding.ts';
import { askThrough, type RemoteLine, unanswered } from './line.ts';

const redialMs = 500;

/** A line through a host's admin port, which a proxy may serve under a path. */
export function openHttpLine(url: string, token: string): RemoteLine {
  if (!/^https?:\/\//.test(url) || !URL.canParse(url))
    throw new SeamlineError('BadOption', `${quote(url)} is not an admin URL. Write it as "http://127.0.0.1:<port>".`);
  const { origin, pathname, search } = new URL(url);
  const base = origin + pathname.replace(/\/$/, '');
  const headers = { authorization: `Bearer ${token}` };
  const closing = new AbortController();
  const stops = new Set<() => void>();
  const unreachable = (cause: unknown): Error => {
    const message = `The admin port at ${base} does not answer. Its host may have stopped.`;
    return new SeamlineError('Stopped', closing.signal.aborted ? 'The connection to the mesh is closed.' : message, {
      cause,
    });
  };

  async function exchange(request: Uint8Array, timeoutMs: number): Promise<Uint8Array> {
    const timeout = AbortSignal.timeout(Math.ceil(timeoutMs));
    const fail = (error: unknown): never => {
      throw timeout.aborted ? unanswered() : unreachable(error);
    };
    const signal = AbortSignal.any([timeout, closing.signal]);
    const body = request as Uint8Array<ArrayBuffer>;
    const response = await fetch(`${base}/ask${search}`, { method: 'POST', headers, body, signal }).catch(fail);
    const reply = Buffer.from(await response.arrayBuffer().catch(fail));
    if (response.ok) return reply;
    throw new SeamlineError('Refused', `${base} said ${response.status}: ${quote(String(reply).trim())}`);
  }

  return {
    ask: askThrough(exchange),
    async listen(type, hear) {
      let socket: WebSocket;
      let timer: NodeJS.Timeout | undefined;
      const dial = (): WebSocket =>
        (socket = new WebSocket(`${base}/events/${type}${search}`, { headers })
          .on('message', (data) => hear(decode(data as Buffer)))
          // A close follows every error.
          .on('error', () => {})
          .on('close', () => void (timer = setTimeout(dial, redialMs))));
      const stop = (): void => {
        stops.delete(stop);
        clearTimeout(timer);
        socket.removeAllListeners('close').removeAllListeners('message').terminate();
      };
      stops.add(stop);
      await once(dial(), 'open', { signal: closing.signal }).catch((error: unknown) => {
        stop();
        throw unreachable(error);
      });
      return stop;
    },
    async close() {
      closing.abort();
      for (const stop of stops) stop();
    },
  };
}
