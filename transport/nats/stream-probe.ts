import { randomBytes } from 'node:crypto';
import { Events, type StreamInfo } from 'nats';
import { type Entry, StoreFailure } from '../store/store.ts';
import { type ApiError, apiErrors, type JetStreamApi, type MessageQuery, type StoredMessage } from './jetstream-api.ts';
import type { JournalStream, StreamSetup } from './journal-stream.ts';
import { unsafeSettings } from './stream-config.ts';

/** Barriers lie beside the journals, under a name that no journal can have. */
const barrierName = '~barrier';
const keptBarriers = 256;

/** The stream's leader and its followers, by their servers' names. */
export interface Group {
  readonly leader: string | undefined;
  readonly followers: readonly string[];
}

/** What can be learnt about the stream as a whole: its state, its leader's kind, its clock, and where it truly ends. */
export class StreamProbe {
  /** Whether its leader, when last asked, was one that checks an append's place as it stores it: 2.10 or later, or alone. */
  fencesBySequence = false;
  /** The cluster that held the stream, when last asked. */
  cluster: string | undefined;
  readonly name: string;
  readonly #barriers: string;
  #isReplicated = false;
  /** A reader writes one only to compare replicas. */
  #takesBarriers = false;
  #clockOffsetMs = Date.now() - performance.now();
  #lastComplaint: string | undefined;

  constructor(
    private readonly api: JetStreamApi,
    { name, prefix }: JournalStream,
    private readonly setup: StreamSetup,
  ) {
    this.name = name;
    this.#barriers = prefix + barrierName;
  }

  /** By the clock of the stream's leader, and if anything late. */
  now(): number {
    return Math.ceil(performance.now() + this.#clockOffsetMs);
  }

  async onDisconnect(listener: () => void): Promise<void> {
    for await (const { type } of this.api.connection.status()) if (type === Events.Disconnect) listener();
  }

  /** Rejects if the stream is gone, or is empty and should not be. */
  async inspect(hadEntries: boolean): Promise<Group & { readonly info: StreamInfo }> {
    const askedAt = performance.now();
    const reply = await this.api.call<StreamInfo>(`STREAM.INFO.${this.name}`);
    if (reply.error?.err_code === apiErrors.streamNotFound) throw this.#gone();
    if (reply.error) throw this.refusal(`describe the stream ${this.name}`, reply.error);
    if (reply.cluster?.name && !reply.cluster.leader) throw new Error('JetStream is electing a leader. Try again.');
    if (hadEntries && reply.state.messages === 0) throw this.#gone();
    this.#clockOffsetMs = (reply.ts ? Date.parse(reply.ts) : Date.now()) - askedAt;
    this.cluster = reply.cluster?.name;
    this.#isReplicated = reply.config.num_replicas > 1;
    // Servers have told their time here since 2.10.
    this.fencesBySequence = reply.ts !== undefined || !this.#isReplicated;
    const unsafe = unsafeSettings(reply.config);
    if (this.setup.access === 'write') this.#complain(unsafe);
    this.#takesBarriers = this.setup.access === 'write' || (this.#isReplicated && !unsafe);
    const { leader, replicas = [] } = reply.cluster ?? {};
    return { info: reply, leader, followers: replicas.map(({ name }) => name) };
  }

  /**
   * A leader that is behind can answer a read, but cannot acknowledge a write. So every entry that the stream still
   * has comes before the barrier. Gives nothing if the stream is full, or takes none.
   */
  async writeBarrier(): Promise<Entry | undefined> {
    if (!this.#takesBarriers) return undefined;
    const bytes = randomBytes(8);
    const reply = await this.api.request<{ seq: number }>(this.#barriers, bytes);
    if (reply.error) {
      const error = this.refusal('take a write', reply.error);
      if (error instanceof StoreFailure) return undefined;
      throw error;
    }
    // The next barrier's purge covers for one that fails.
    this.api.call(`STREAM.PURGE.${this.name}`, { filter: this.#barriers, keep: keptBarriers }).catch(() => {});
    return { sequence: reply.seq, bytes };
  }

  entryAt(sequence: number): Promise<StoredMessage | undefined> {
    return this.#get({ seq: sequence });
  }

  /** The last one at or before `sequence`. JetStream looks only forwards, so this is a binary search. */
  async barrierUpTo(sequence: number): Promise<StoredMessage | undefined> {
    let found: StoredMessage | undefined;
    for (let low = 1, high = sequence; low <= high; ) {
      const middle = Math.floor((low + high) / 2);
      const next = await this.#get({ next_by_subj: this.#barriers, seq: middle });
      if (next && next.sequence <= sequence) [found, low] = [next, next.sequence + 1];
      else high = middle - 1;
    }
    return found;
  }

  refusal(action: string, { err_code: code, description }: ApiError): Error {
    const what = `JetStream would not ${action} (${description}).`;
    // The code for a failed store also reports one that is closing, which passes.
    const storeSays = (words: RegExp): boolean => code === apiErrors.storeFailed && words.test(description);
    const isServerFull = code === apiErrors.insufficientResources || storeSays(/no space|quota/i);
    if (isServerFull && this.#isReplicated)
      return new Error(`${what} One server is out of storage, and another will take the lead. Free some disk there.`);
    const isFull =
      isServerFull ||
      code === apiErrors.accountResourcesExceeded ||
      code === apiErrors.insufficientStorage ||
      code === apiErrors.messageTooLarge ||
      storeSays(/maximum|too large/i);
    return isFull
      ? new StoreFailure(`${what} It is out of storage: free some disk, or raise the server's or the stream's limits.`)
      : new Error(`${what} Try again, and see the NATS log if it goes on.`);
  }

  async #get(query: MessageQuery): Promise<StoredMessage | undefined> {
    const reply = await this.api.get(this.name, query);
    if (reply.error) throw this.refusal(`read the stream ${this.name}`, reply.error);
    return reply.message;
  }

  #gone(): Error {
    const message =
      `The NATS stream ${this.name} is gone or has been emptied, so nothing is saved. Restore it from a backup, and ` +
      'the hosts go on from there. To start an empty world instead, stop every host.';
    this.#complain(message);
    return new Error(message);
  }

  /** Once for as long as it lasts. */
  #complain(message: string | undefined): void {
    if (message && message !== this.#lastComplaint) this.setup.report({ level: 'error', address: 'mesh', message });
    this.#lastComplaint = message;
  }
}
