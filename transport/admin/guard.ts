import { createHash, timingSafeEqual } from 'node:crypto';
import type { IncomingMessage } from 'node:http';
import { isIP } from 'node:net';

export interface Refusal {
  readonly status: number;
  readonly text: string;
}

const digest = (text: string): Buffer => createHash('sha256').update(text).digest();

/**
 * Keeps other sites' pages out. One that points its own name at this machine sends that name as Host, and one that
 * calls across sites sends its Origin. An address cannot be repointed, and the port may differ through a tunnel.
 */
export function refuseStranger({ headers }: IncomingMessage, hostnames: readonly string[]): Refusal | undefined {
  const { host = '', origin } = headers;
  const name = /^(?:\[([\da-f:.]+)\]|([\w.-]+))(?::\d+)?$/.exec(host.toLowerCase())?.slice(1).find(Boolean) ?? '';
  if (!isIP(name) && !['localhost', ...hostnames].some((known) => known.toLowerCase() === name))
    return {
      status: 403,
      text: 'The admin side does not go by this Host. If the name is yours, add it to --admin-hostnames.',
    };
  if (origin !== undefined && !(URL.canParse(origin) && new URL(origin).host === host.toLowerCase()))
    return { status: 403, text: 'The admin side takes no requests from the pages of another origin.' };
  return undefined;
}

/** `inQuery` is for WebSockets, to which a browser can add no header. */
export function refuseToken(request: IncomingMessage, token: string, inQuery?: string | null): Refusal | undefined {
  const given = /^Bearer (.+)$/i.exec(request.headers.authorization ?? '')?.[1] ?? inQuery ?? '';
  if (timingSafeEqual(digest(given), digest(token))) return undefined;
  return { status: 401, text: 'The admin token is missing or wrong. Send "Authorization: Bearer <token>".' };
}
