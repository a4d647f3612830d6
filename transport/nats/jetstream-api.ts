import type { MsgHdrs, NatsConnection } from 'nats';
import type { Report } from './connect.ts';
import { Dissent } from './dissent.ts';
import type { JournalStream } from './journal-stream.ts';
import { bytesReceived, canSend, excusePings } from './socket.ts';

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
  maxBytesRequired: 10113,
  maxBytesTooLarge: 10122,
} as const;

export interface StoredMessage {
  readonly sequence: number;
  readonly bytes: Uint8Array;
  /** When it was stored, by the server's clock. */
  readonly time: string;
  readonly subject: string;
  /** It closes a journal that is being removed. */
  readonly isTombstone: boolean;
}

export const tombstoneHeader = 'Seamline-Removed';

export type MessageQuery =
  | { readonly seq: number }
  | { readonly last_by_subj: string }
  | { readonly next_by_subj: string; readonly seq: number };

interface Flight {
  readonly number: number;
  readonly giveUp: (error: Error) => void;
  /** How much more silence it will wait through. */
  patienceMs: number;
}

/** Short, so that the caller soon tries again at a new leader. Time in which the link is busy does not count. */
const patienceMs = 1000;
const longestWaitMs = 30_000;
const tickMs = 100;
/** A link that brings this much in a tick is busy, and an answer may well be behind it. */
const busyBytes = 16 * 1024;
/** The progress of an upload cannot be seen, so it is given the time that it takes at 8 Mbit/s. */
const uploadBytesPerMs = 1000;

const decoder = new TextDecoder();

/** Requests to JetStream on one connection. It tells a slow link from a silent server, and gives up only on that. */
export class JetStreamApi {
  readonly #flights = new Set<Flight>();
  readonly #dissent: Dissent;
  #count = 0;
  #uploadBytes = 0;
  /** Since the last tick. */
  #earliestAnswered = Infinity;
  #received = 0;
  #ticker: NodeJS.Timeout | undefined;

  constructor(
    readonly connection: NatsConnection,
    stream: JournalStream,
    report: Report,
  ) {
    this.#dissent = new Dissent(this, stream, report);
  }

  /** Rejects when no answer comes, which says nothing about whether the request took effect. */
  async request<Body>(subject: string, payload: Uint8Array | string, headers?: MsgHdrs): Promise<ApiReply<Body>> {
    const { connection } = this;
    let flight: Flight | undefined;
    this.#uploadBytes += payload.length;
    try {
      const data = await new Promise<Uint8Array>((resolve, giveUp) => {
        if (!canSend(connection, payload.length)) throw new Error('the connection is down or backed up');
        flight = { number: ++this.#count, giveUp, patienceMs: patienceMs + this.#uploadBytes / uploadBytesPerMs };
        this.#flights.add(flight);
        this.#ticker ??= setInterval(() => this.#tick(), tickMs).unref();
        connection.request(subject, payload, { timeout: longestWaitMs, headers }).then((m) => resolve(m.data), giveUp);
      });
      this.#earliestAnswered = Math.min(this.#earliestAnswered, flight!.number);
      return JSON.parse(decoder.decode(data)) as ApiReply<Body>;
    } catch (cause) {
      throw new Error(
        `JetStream did not answer on ${subject} (${(cause as Error).message}). ` +
          'It may be electing a leader: try again, and check that most of its servers are up.',
        { cause },
      );
    } finally {
      this.#uploadBytes -= payload.length;
      this.#flights.delete(flight!);
    }
  }

  call<Body>(endpoint: string, body?: object): Promise<ApiReply<Body>> {
    const ask = (): Promise<ApiReply<Body>> => this.request(`$JS.API.${endpoint}`, body ? JSON.stringify(body) : '');
    const isRead = /^STREAM\.(INFO|MSG\.GET)\./.test(endpoint);
    return isRead || endpoint.startsWith('STREAM.PURGE.') ? this.#dissent.outlast(ask, isRead) : ask();
  }

  /** Only the stream's leader answers this, unlike a direct get. */
  async get(stream: string, query: MessageQuery): Promise<ApiReply<{ message?: StoredMessage }>> {
    type Body = { message: { seq: number; subject: string; data?: string; hdrs?: string; time: string } };
    const reply = await this.call<Body>(`STREAM.MSG.GET.${stream}`, query);
    if (reply.error) return reply.error.err_code === apiErrors.noMessage ? {} : reply;
    const { seq, subject, data = '', hdrs = '', time } = reply.message;
    const isTombstone = data === '' && Buffer.from(hdrs, 'base64').includes(`\n${tombstoneHeader}:`);
    return { message: { sequence: seq, bytes: Buffer.from(data, 'base64'), time, subject, isTombstone } };
  }

  /** Silence is counted in ticks, so a pause of this process is not held against the server. */
  #tick(): void {
    const received = bytesReceived(this.connection);
    const isBusy = received - this.#received >= busyBytes;
    if (isBusy) excusePings(this.connection);
    for (const flight of this.#flights) {
      // A request is not overdue while those before it are still being answered.
      if (isBusy || flight.number > this.#earliestAnswered) break;
      flight.patienceMs -= tickMs;
      if (flight.patienceMs < 0) flight.giveUp(new Error('timed out'));
    }
    this.#received = received;
    this.#earliestAnswered = Infinity;
    if (this.#flights.size > 0) return;
    clearInterval(this.#ticker);
    this.#ticker = undefined;
  }
}
