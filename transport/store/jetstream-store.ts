import { headers, type NatsConnection, type StreamInfo } from 'nats';
import { connectNats, meshName, type NatsOptions } from '../nats/connect.ts';
import { type ApiError, apiErrors, callApi, request } from '../nats/jetstream-api.ts';
import { checkReplicas, ensureJournalStream, type JournalStream } from '../nats/journal-stream.ts';
import { closeNats } from '../nats/socket.ts';
import { checkEntry, checkJournalName, maxPageBytes } from './entry-limits.ts';
import { type Access, type Entry, type Store, StoreFailure } from './store.ts';

type MessageQuery = { readonly last_by_subj: string } | { readonly next_by_subj: string; readonly seq: number };

const maxRememberedEnds = 16_384;

/** Journals in one JetStream stream per mesh, `seamline-<mesh>`, with a subject for each. */
export async function openJetStreamStore(options: NatsOptions, access: Access = 'write'): Promise<Store> {
  checkReplicas(options.replicas);
  const connection = await connectNats(options, 'store');
  try {
    const stream = await ensureJournalStream(connection, meshName(options), options.replicas, access);
    return new JetStreamStore(connection, stream);
  } catch (error) {
    await closeNats(connection);
    throw error;
  }
}

/** How many stretches of a journal are read at once. */
const stretchCount = 8;

class JetStreamStore implements Store {
  readonly #connection: NatsConnection;
  readonly #stream: JournalStream;
  /** How far each journal is known to reach. Around an election, a leader that is behind can answer a read. */
  readonly #knownEnds = new Map<string, number>();

  constructor(connection: NatsConnection, stream: JournalStream) {
    this.#connection = connection;
    this.#stream = stream;
  }

  async append(journal: string, after: number, bytes: Uint8Array): Promise<number | undefined> {
    checkEntry(journal, bytes);
    // A 2.9 leader, as in a cluster that is being upgraded, checks the expected sequence before it replicates, so two
    // racing appends can both pass. The id is checked as each is applied, and catches the second.
    const fence = headers();
    fence.set('Nats-Expected-Last-Subject-Sequence', String(after));
    fence.set('Nats-Msg-Id', `${journal}@${after}`);
    const subject = this.#stream.prefix + journal;
    const reply = await request<{ seq: number; duplicate?: boolean }>(this.#connection, subject, bytes, fence);
    if (reply.error?.err_code === apiErrors.wrongLastSequence) return undefined;
    if (reply.error) throw refusal(`append to journal ${journal}`, reply.error);
    this.#noteEnd(journal, reply.seq);
    return reply.duplicate ? undefined : reply.seq;
  }

  async last(journal: string): Promise<Entry | undefined> {
    checkJournalName(journal);
    const knownEnd = this.#knownEnds.get(journal) ?? 0;
    const entry = await this.#get(journal, { last_by_subj: this.#stream.prefix + journal });
    if ((entry?.sequence ?? 0) < knownEnd) throw behind(journal);
    if (entry) this.#noteEnd(journal, entry.sequence);
    return entry;
  }

  /**
   * One request an entry. A consumer is faster, but it can be placed on a follower or on a server that just died,
   * and making one needs the cluster's own leader as well as the stream's: all likely when a host fails over.
   */
  async read(journal: string, after: number, limit: number): Promise<Entry[]> {
    checkJournalName(journal);
    const knownEnd = this.#knownEnds.get(journal) ?? 0;
    const head = await this.#walk(journal, after, Infinity, Math.min(limit, stretchCount));
    const { entries } = head;
    if (!head.isWhole && entries.length < limit && !head.isFull) {
      // A failover waits for this, and one round trip after another is slow on any network but a loopback.
      const from = entries.at(-1)!.sequence;
      const span = ((await this.last(journal))?.sequence ?? from) - from;
      const edge = (index: number): number => from + Math.ceil((span * index) / stretchCount);
      const walks = Array.from({ length: stretchCount }, (_, index) =>
        this.#walk(journal, edge(index), edge(index + 1), limit),
      );
      for (const stretch of await Promise.all(walks)) {
        entries.push(...stretch.entries);
        if (!stretch.isWhole) break;
      }
    }
    if (head.isWhole && (entries.at(-1)?.sequence ?? after) < knownEnd) throw behind(journal);
    return entries.slice(0, limit);
  }

  async trim(journal: string, sequence: number): Promise<void> {
    checkJournalName(journal);
    // The server takes 0 and 1 to mean no bound at all, and would purge the whole journal.
    if (!(sequence > 1)) return;
    const { name, prefix } = this.#stream;
    const reply = await callApi(this.#connection, `STREAM.PURGE.${name}`, { filter: prefix + journal, seq: sequence });
    if (reply.error) throw refusal(`trim journal ${journal}`, reply.error);
  }

  async list(): Promise<string[]> {
    const { name, prefix } = this.#stream;
    const journals = new Set<string>();
    for (let offset = 0; ; ) {
      const reply = await callApi<StreamInfo>(this.#connection, `STREAM.INFO.${name}`, {
        subjects_filter: `${prefix}*`,
        offset,
      });
      if (reply.error) throw refusal('list the journals', reply.error);
      // While there is no leader, a follower answers this one.
      if (reply.cluster?.name && !reply.cluster.leader) throw new Error('JetStream is electing a leader. Try again.');
      const subjects = Object.keys(reply.state.subjects ?? {});
      for (const subject of subjects) journals.add(subject.slice(prefix.length));
      offset += subjects.length;
      if (subjects.length === 0 || offset >= reply.total) return [...journals];
    }
  }

  close(): Promise<void> {
    return closeNats(this.#connection);
  }

  /** The entries above `after` and up to `end`. It is whole unless it stopped at `limit`, or at its share of a page. */
  async #walk(
    journal: string,
    after: number,
    end: number,
    limit: number,
  ): Promise<{ entries: Entry[]; isWhole: boolean; isFull: boolean }> {
    const subject = this.#stream.prefix + journal;
    const entries: Entry[] = [];
    let bytes = 0;
    for (let reached = after; reached < end; ) {
      const isFull = bytes >= maxPageBytes / (stretchCount + 1);
      if (isFull || entries.length >= limit) return { entries, isWhole: false, isFull };
      const entry = await this.#get(journal, { next_by_subj: subject, seq: reached + 1 });
      if (entry === undefined || entry.sequence > end) break;
      entries.push(entry);
      bytes += entry.bytes.length;
      reached = entry.sequence;
    }
    return { entries, isWhole: true, isFull: false };
  }

  /** Only the stream's leader answers this, unlike a direct get. */
  async #get(journal: string, query: MessageQuery): Promise<Entry | undefined> {
    const endpoint = `STREAM.MSG.GET.${this.#stream.name}`;
    const reply = await callApi<{ message: { seq: number; data?: string } }>(this.#connection, endpoint, query);
    if (reply.error?.err_code === apiErrors.noMessage) return undefined;
    if (reply.error) throw refusal(`read journal ${journal}`, reply.error);
    return { sequence: reply.message.seq, bytes: Buffer.from(reply.message.data ?? '', 'base64') };
  }

  #noteEnd(journal: string, sequence: number): void {
    if (this.#knownEnds.size > maxRememberedEnds) this.#knownEnds.clear();
    this.#knownEnds.set(journal, Math.max(sequence, this.#knownEnds.get(journal) ?? 0));
  }
}

function behind(journal: string): Error {
  return new Error(
    `JetStream's answer lacks entries of journal ${journal} that it had before. Try again; ` +
      'if it goes on, the stream was deleted or lost data, and this host must be restarted.',
  );
}

function refusal(action: string, { err_code: code, description }: ApiError): Error {
  const what = `JetStream would not ${action} (${description}).`;
  const full =
    code === apiErrors.insufficientResources ||
    code === apiErrors.accountResourcesExceeded ||
    code === apiErrors.insufficientStorage ||
    code === apiErrors.messageTooLarge ||
    // The same code also reports a store that is closing, which passes.
    (code === apiErrors.storeFailed && /maximum|no space|quota|too large/i.test(description));
  return full
    ? new StoreFailure(`${what} It is out of storage: free some disk, or raise the server's or the stream's limits.`)
    : new Error(`${what} Try again, and see the NATS log if it goes on.`);
}
