import type { MsgHdrs, NatsConnection } from 'nats';
import { canSend } from './socket.ts';

export interface ApiError {
  readonly err_code: number;
  readonly description: string;
}

/** A refusal is a value here. "No such message" ends every read, and the client's own API throws for it. */
export type ApiReply<Body> = (Body & { readonly error?: undefined }) | { readonly error: ApiError };

/** JetStream's numbers for the refusals that are told apart. */
export const apiErrors = {
  accountResourcesExceeded: 10002,
  noSuitablePeers: 10005,
  insufficientResources: 10023,
  noMessage: 10037,
  notEnabledForAccount: 10039,
  insufficientStorage: 10047,
  messageTooLarge: 10054,
  streamNotFound: 10059,
  wrongLastSequence: 10071,
  replicasNeedCluster: 10074,
  notEnabled: 10076,
  storeFailed: 10077,
} as const;

/** Short, so that the caller soon tries again at a new leader. */
const requestTimeoutMs = 1000;

const decoder = new TextDecoder();

/** Asks JetStream. Rejects when no answer comes, which says nothing about whether the request took effect. */
export async function request<Body>(
  connection: NatsConnection,
  subject: string,
  payload: Uint8Array | string,
  headers?: MsgHdrs,
): Promise<ApiReply<Body>> {
  try {
    if (!canSend(connection, payload.length)) throw new Error('the connection is down or backed up');
    const reply = await connection.request(subject, payload, { timeout: requestTimeoutMs, headers });
    return JSON.parse(decoder.decode(reply.data)) as ApiReply<Body>;
  } catch (cause) {
    throw new Error(
      `JetStream did not answer on ${subject} (${(cause as Error).message}). ` +
        'It may be electing a leader: try again, and check that most of its servers are up.',
      { cause },
    );
  }
}

export function callApi<Body>(connection: NatsConnection, endpoint: string, body?: object): Promise<ApiReply<Body>> {
  return request(connection, `$JS.API.${endpoint}`, body ? JSON.stringify(body) : '');
}
