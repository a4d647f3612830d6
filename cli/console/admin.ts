// The page's way to the mesh. It sends the same messages as any script.

import { type ErrorCode, SeamlineError } from '../../api/index.ts';

const redialMs = 1000;
/** The host's own timeout says more than ours, so it gets time to arrive. */
const graceMs = 1500;

/** Whether an ask failed because nothing has its address. */
export const isAboutNothing = (error: unknown): boolean =>
  error instanceof SeamlineError && ['NotFound', 'BadAddress', 'UnknownName'].includes(error.code);

/** Out of the address bar, so that a screenshot or a copied link does not carry it. */
function takeToken(): void {
  const token = new URLSearchParams(location.hash.slice(1)).get('token');
  if (token === null) return;
  sessionStorage.setItem('token', token);
  history.replaceState(null, '', location.pathname);
}
takeToken();
addEventListener('hashchange', takeToken);

const token = (): string => encodeURI(sessionStorage.getItem('token') ?? '');

export async function ask<T>(to: string, name: string, payload?: unknown, timeoutSeconds = 10): Promise<T> {
  const response = await fetch('ask', {
    method: 'POST',
    headers: { authorization: `Bearer ${token()}` },
    body: JSON.stringify({ to, name, payload, timeoutSeconds }),
    signal: AbortSignal.timeout(1000 * timeoutSeconds + graceMs),
  }).catch(({ name }: Error) => {
    if (name === 'TimeoutError') throw new Error('The host does not answer. It may be frozen, or cut off.');
    throw new Error('The host does not answer. If it was restarted, "seamline console" prints its new link.');
  });
  if (response.status === 401)
    throw new Error('This page needs the admin token. Open the link that "seamline console" prints.');
  if (!response.ok) throw new Error(await response.text());
  const { value, error } = (await response.json()) as { value: T; error?: { code: ErrorCode; message: string } };
  if (error) throw new SeamlineError(error.code, error.message);
  return value;
}

/** Hears a socket, and dials again whenever it closes. Returns the function that stops that. */
export function follow<T>(path: string, hear: (event: T) => void, opened?: () => void): () => void {
  let socket: WebSocket;
  let timer: number | undefined;
  const dial = (): void => {
    const url = new URL(path, location.href.replace(/^http/, 'ws'));
    url.searchParams.set('token', token());
    socket = new WebSocket(url);
    socket.onopen = () => opened?.();
    socket.onmessage = ({ data }) => hear(JSON.parse(data as string) as T);
    socket.onclose = () => (timer = window.setTimeout(dial, redialMs));
  };
  dial();
  return () => {
    clearTimeout(timer);
    socket.onclose = socket.onmessage = null;
    socket.close();
  };
}

export const inspectPath = (address: string): string => `inspect?${new URLSearchParams({ address })}`;
