import { type ConsumerInfo, ErrorCode } from 'nats';
import type { Entry } from '../store/store.ts';
import type { JetStreamApi } from './jetstream-api.ts';

/** NATS deletes a consumer that has been idle this long. */
const consumerLifeNs = 2e9;
const pullTimeoutMs = 1000;
/** With two followers, a round misses a given one about one time in eleven. */
const looksPerRound = 6;

export const isDenied = (error: unknown): boolean =>
  ((error as Error).cause as { code?: string } | undefined)?.code === (ErrorCode.PermissionsViolation as string);

/** Where a look starts, in a consumer's terms. */
export type Start =
  | { readonly deliver_policy: 'by_start_sequence'; readonly opt_start_seq: number }
  | { readonly deliver_policy: 'last'; readonly filter_subject: string };

export type ReplicaVisitor = (replica: string, entry: Entry | undefined) => void;

export const holdsSameBytes = (a: Entry, b: Entry): boolean => Buffer.compare(a.bytes, b.bytes) === 0;

/**
 * Reads from the replicas' own copies of the stream, which NATS never compares. Only the leader answers a request for
 * an entry, but a consumer with one replica is placed on any of them, by chance, and reads that server's copy.
 */
export class Replicas {
  constructor(
    private readonly api: JetStreamApi,
    private readonly stream: string,
  ) {}

  /** Tells what some replicas have at `start`, and ends early once `see` has had enough. Rejects only if it is not allowed. */
  look(start: Start, see: ReplicaVisitor, isEnough: () => boolean): Promise<void> {
    return new Promise((resolve, reject) => {
      const looks = Array.from({ length: looksPerRound }, () =>
        this.#lookOnce(start, see).then(
          () => isEnough() && resolve(),
          (error: Error) => isDenied(error) && reject(error),
        ),
      );
      void Promise.all(looks).then(() => resolve());
    });
  }

  async #lookOnce(start: Start, see: ReplicaVisitor): Promise<void> {
    const { api, stream } = this;
    const config = {
      ...start,
      ack_policy: 'explicit',
      num_replicas: 1,
      mem_storage: true,
      inactive_threshold: consumerLifeNs,
    };
    const made = await api.call<ConsumerInfo>(`CONSUMER.CREATE.${stream}`, { stream_name: stream, config });
    if (made.error || !made.cluster?.leader) return;
    const { reply, data, headers } = await api.connection.request(
      `$JS.API.CONSUMER.MSG.NEXT.${stream}.${made.name}`,
      JSON.stringify({ batch: 1, no_wait: true }),
      // The entry comes under its own subject, by which the client's shared inbox would not know it.
      { noMux: true, timeout: pullTimeoutMs },
    );
    // $JS.ACK.<stream>.<consumer>.<deliveries>.<sequence>, and later servers put a domain and an account first.
    const words = reply?.split('.') ?? [];
    if (reply) see(made.cluster.leader, { sequence: Number(words[words.indexOf(made.name) + 2]), bytes: data });
    else if (headers?.code === 404) see(made.cluster.leader, undefined);
  }
}
