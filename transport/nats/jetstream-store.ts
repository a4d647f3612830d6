import { headers } from 'nats';
import type { Site } from '../../runtime/placement/clusters.ts';
import { keptRemovals, type Log, removalNotice, removalsName } from '../store/log.ts';
import {
  checkEntry,
  checkJournalName,
  type Entry,
  isJournalName,
  maxEntryBytes,
  maxPageBytes,
  type NamePage,
  type Store,
} from '../store/store.ts';
import { connectNats, meshName, type NatsOptions } from './connect.ts';
import { History } from './history.ts';
import { apiErrors, JetStreamApi, type MessageQuery, type StoredMessage, tombstoneHeader } from './jetstream-api.ts';
import {
  checkReplicas,
  ensureJournalStream,
  type JournalStream,
  journalStreamOf,
  type StreamSetup,
} from './journal-stream.ts';
import { LeaderCheck } from './leader-check.ts';
import { ReplicaRepair } from './replica-repair.ts';
import { closeNats } from './socket.ts';
import { StreamLog } from './stream-log.ts';
import { StreamProbe } from './stream-probe.ts';
import { WeightedSemaphore } from './weighted-semaphore.ts';

const maxRemembered = 16_384;
/** How many stretches of a journal are read at once. */
const stretchCount = 8;
/** What may be under way in each direction, and the least that a request counts for, which allows 512 at once. */
const windowBytes = 4 * 1024 * 1024;
const minRequestBytes = windowBytes / 512;
/** A purge that keeps the latest messages is slow, so only this share of removals makes one. */
const noticePurgeChance = 1 / 500;

/** Gives the entry that it wrote or read, if any. */
type EntryRequest<T> = () => Promise<T | undefined>;

/** Journals in one JetStream stream per mesh, `seamline-<mesh>`, with a subject for each. */
export async function openJetStreamStore(
  options: NatsOptions,
  setup: StreamSetup = { access: 'write', report() {} },
): Promise<JetStreamStore> {
  checkReplicas(options.replicas);
  const mesh = meshName(options);
  const api = new JetStreamApi(await connectNats(options, 'store', setup.report), journalStreamOf(mesh), setup.report);
  try {
    return new JetStreamStore(api, await ensureJournalStream(api, mesh, options.replicas, setup), setup);
  } catch (error) {
    await closeNats(api.connection);
    throw error;
  }
}

export class JetStreamStore implements Store {
  readonly history: History;
  readonly log: Log;
  readonly #probe: StreamProbe;
  readonly #reads = new WeightedSemaphore(windowBytes);
  readonly #writes = new WeightedSemaphore(windowBytes);
  /** How far each journal is known to reach. Around an election, a leader that is behind can answer a read. */
  readonly #knownEnds = new Map<string, number>();
  /** For each journal whose latest append was not acknowledged, the place that it was for. */
  readonly #triedPlaces = new Map<string, number>();
  /** The size of a read is not known until it comes, so the recent ones stand for it. */
  #readBytes = maxEntryBytes;
  #cluster: string | undefined;

  constructor(
    private readonly api: JetStreamApi,
    private readonly stream: JournalStream,
    setup: StreamSetup,
  ) {
    this.#probe = new StreamProbe(api, stream, setup);
    const leaders = new LeaderCheck(api, this.#probe, setup);
    const repair = setup.access === 'write' ? new ReplicaRepair(api, stream, setup.report) : undefined;
    this.history = new History(this.#probe, leaders, repair, setup.report, () => this.#knownEnds.clear());
    this.log = new StreamLog(
      stream.prefix,
      (query) => this.#get('the journals', query),
      async () => {
        if (leaders.isApproved(await this.#probe.inspect(false))) return;
        this.history.doubt();
        throw new Error('JetStream has a new leader. Try again.');
      },
    );
  }

  get site(): Site {
    // A client forgets its server while it reconnects.
    this.#cluster = this.api.connection.info?.cluster ?? this.#cluster;
    return { cluster: this.#cluster, journals: this.#probe.cluster };
  }

  async append(journal: string, after: number, bytes: Uint8Array): Promise<number | undefined> {
    checkEntry(journal, bytes);
    return this.#append(journal, after, bytes);
  }

  async last(journal: string): Promise<Entry | undefined> {
    checkJournalName(journal);
    const knownEnd = this.#knownEnds.get(journal) ?? 0;
    const query = { last_by_subj: this.stream.prefix + journal };
    let entry = await this.#entry(journal, query);
    if (!entry && this.#knownEnds.has(journal)) {
      // It has been removed, or the leader is behind. After a barrier, it is not behind.
      this.history.doubt();
      entry = await this.#entry(journal, query);
      if (!entry) this.#knownEnds.delete(journal);
    }
    if (entry && entry.sequence < knownEnd) throw this.#behind(journal);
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
    const isShort = head.isWhole && (entries.at(-1)?.sequence ?? after) < knownEnd;
    if (isShort && (await this.last(journal))) throw this.#behind(journal);
    return entries.slice(0, limit);
  }

  async trim(journal: string, sequence: number): Promise<void> {
    checkJournalName(journal);
    // The server takes 0 and 1 to mean no bound at all, and would purge the whole journal.
    if (sequence > 1) await this.#purge(journal, { seq: sequence });
  }

  /** A purge has no condition, so a tombstone first takes the place after `last` from any writer. */
  async remove(journal: string, last: number): Promise<boolean> {
    checkJournalName(journal);
    const tombstone = last > 0 ? await this.#append(journal, last) : undefined;
    if (tombstone === undefined) return (await this.last(journal)) === undefined;
    await this.#finishRemoval(journal, tombstone);
    return true;
  }

  /** It walks the stream, because the server sorts all its subjects again for each page of them. */
  async list(cursor = '0'): Promise<NamePage> {
    const after = Number(cursor);
    const end = await this.log.end();
    const { entries, reached } = await this.log.scan(after, end);
    const names = [...new Set(entries.map(({ journal }) => journal))].filter(isJournalName);
    // A gap may be a journal that was trimmed just now, and whose snapshot lies beyond `end`.
    return reached >= end && entries.length >= reached - after ? { names } : { names, next: String(reached) };
  }

  close(): Promise<void> {
    this.history.stop();
    return closeNats(this.api.connection);
  }

  /** With no bytes, it appends a tombstone. */
  async #append(journal: string, after: number, content?: Uint8Array): Promise<number | undefined> {
    const bytes = content ?? new Uint8Array(0);
    const cost = (): number => Math.max(minRequestBytes, bytes.length);
    let isDuplicate = false;
    const entry = await this.#send(this.#writes, cost, async () => {
      const fence = headers();
      if (!content) fence.set(tombstoneHeader, '1');
      fence.set('Nats-Expected-Last-Subject-Sequence', String(after));
      // A 2.9 leader, as in a cluster that is being upgraded, checks the expected sequence before it replicates, so two
      // racing appends can both pass. The id catches the second. A later leader needs no id, and may keep that of an
      // append which it did not store, so there a second try goes without.
      if (this.#triedPlaces.get(journal) !== after || !this.#probe.fencesBySequence)
        fence.set('Nats-Msg-Id', `${journal}@${after}`);
      if (this.#triedPlaces.size > maxRemembered) this.#triedPlaces.clear();
      this.#triedPlaces.set(journal, after);
      const { reached } = this.history;
      const subject = this.stream.prefix + journal;
      const reply = await this.api.request<{ seq: number; duplicate?: boolean }>(subject, bytes, fence);
      if (reply.error?.err_code === apiErrors.wrongLastSequence) return undefined;
      if (reply.error) throw this.#probe.refusal(`append to journal ${journal}`, reply.error);
      isDuplicate = reply.duplicate === true;
      if (isDuplicate) return undefined;
      if (reply.seq <= reached) throw new Error(`JetStream has given out the sequence ${reply.seq} twice.`);
      this.#triedPlaces.delete(journal);
      return { sequence: reply.seq, bytes };
    });
    // A journal that was removed leaves the id of its first entry behind, and the next to have its name needs that place.
    if (isDuplicate && after === 0 && this.#probe.fencesBySequence) return this.#append(journal, after, content);
    if (entry) this.#noteEnd(journal, entry.sequence);
    return entry?.sequence;
  }

  /** Whoever meets a tombstone does this, since its writer may have died. The notice is for an export under way. */
  async #finishRemoval(journal: string, tombstone: number): Promise<void> {
    const notify = async (): Promise<Entry> => {
      const bytes = removalNotice(journal, tombstone);
      const reply = await this.api.request<{ seq: number }>(this.stream.prefix + removalsName, bytes);
      if (reply.error) throw this.#probe.refusal(`remove journal ${journal}`, reply.error);
      return { sequence: reply.seq, bytes };
    };
    await this.#send(this.#writes, () => minRequestBytes, notify);
    await this.#purge(journal, { seq: tombstone + 1 });
    this.#knownEnds.delete(journal);
    if (Math.random() < noticePurgeChance) this.#purge(removalsName, { keep: keptRemovals }).catch(() => {});
  }

  async #purge(journal: string, bound: { seq: number } | { keep: number }): Promise<void> {
    const { name, prefix } = this.stream;
    const purge = async (): Promise<undefined> => {
      const reply = await this.api.call(`STREAM.PURGE.${name}`, { filter: prefix + journal, ...bound });
      if (reply.error) throw this.#probe.refusal(`trim journal ${journal}`, reply.error);
    };
    await this.#send(this.#writes, () => minRequestBytes, purge);
  }

  /** The entries above `after` and up to `end`. It is whole unless it stopped at `limit`, or at its share of a page. */
  async #walk(
    journal: string,
    after: number,
    end: number,
    limit: number,
  ): Promise<{ entries: Entry[]; isWhole: boolean; isFull: boolean }> {
    const subject = this.stream.prefix + journal;
    const entries: Entry[] = [];
    let bytes = 0;
    for (let reached = after; reached < end; ) {
      const isFull = bytes >= maxPageBytes / (stretchCount + 1);
      if (isFull || entries.length >= limit) return { entries, isWhole: false, isFull };
      const entry = await this.#entry(journal, { next_by_subj: subject, seq: reached + 1 });
      if (entry === undefined || entry.sequence > end) break;
      entries.push(entry);
      bytes += entry.bytes.length;
      reached = entry.sequence;
    }
    return { entries, isWhole: true, isFull: false };
  }

  async #entry(journal: string, query: MessageQuery): Promise<Entry | undefined> {
    const message = await this.#get(`journal ${journal}`, query);
    if (!message?.isTombstone) return message && { sequence: message.sequence, bytes: message.bytes };
    await this.#finishRemoval(journal, message.sequence);
    return undefined;
  }

  #get(what: string, query: MessageQuery): Promise<StoredMessage | undefined> {
    const get = async (): Promise<StoredMessage | undefined> => {
      const reply = await this.api.get(this.stream.name, query).catch((error: unknown) => {
        // NATS drops a connection that has too much waiting for it, so the next reads are taken to be large.
        this.#readBytes = maxEntryBytes;
        throw error;
      });
      if (reply.error) throw this.#probe.refusal(`read ${what}`, reply.error);
      const { message } = reply;
      this.#readBytes = Math.max(minRequestBytes, Math.floor(this.#readBytes * 0.98), message?.bytes.length ?? 0);
      return message;
    };
    return this.#send(this.#reads, () => this.#readBytes, get);
  }

  /** Makes a request when there is room for it, and only while the stream is known not to have gone back in time. */
  async #send<T extends Entry>(
    window: WeightedSemaphore,
    cost: () => number,
    request: EntryRequest<T>,
  ): Promise<T | undefined> {
    const { history } = this;
    const { session } = history;
    for (;;) {
      await history.settle(session);
      const ifStillSettled = async () => history.isSettled(session) && { entry: await history.watch(request) };
      const sent = await window.run(cost, ifStillSettled);
      if (sent) return sent.entry;
    }
  }

  #behind(journal: string): Error {
    this.history.doubt();
    return new Error(`JetStream's answer lacks entries of journal ${journal} that it had before. Try again.`);
  }

  #noteEnd(journal: string, sequence: number): void {
    if (this.#knownEnds.size > maxRemembered) this.#knownEnds.clear();
    this.#knownEnds.set(journal, Math.max(sequence, this.#knownEnds.get(journal) ?? 0));
  }
}
