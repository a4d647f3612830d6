import { randomBytes } from 'node:crypto';
import { type Entry, StoreFailure } from '../store/store.ts';
import type { Report } from './connect.ts';
import type { LeaderCheck } from './leader-check.ts';
import { digestOf, type Mark, markOf, noMark, sessionOf, stampOf } from './mark.ts';
import type { Stamps } from './nats-bus.ts';
import type { ReplicaRepair } from './replica-repair.ts';
import type { StreamProbe } from './stream-probe.ts';

interface Peer {
  stamp: string;
  /** A stale peer remembers entries that are lost, and is not listened to. */
  standing: 'unchecked' | 'sound' | 'stale';
  /** The round of `#patrol` in which it was last heard. */
  heardIn: number;
}

/** A stream can be replaced with no request failing, so it is also checked this often. */
const patrolMs = 1000;
const forgottenAfterRounds = 60;
/** How far the clocks of the NATS servers may differ before a trimmed entry can be taken for a lost one. */
const skewMs = 1000;

const newSession = (): string => randomBytes(6).toString('hex');
const outdated = (): Error => new StoreFailure('The store has gone back in time since this was asked.');

/**
 * Notices when the stream goes back in time, as after a restored backup or a power cut.
 *
 * The stream is one order, so what is left of it is a consistent world. But a process's memory may depend on a lost
 * entry of any journal, through another host's mail, and the lost sequences are given out again. So a process keeps
 * one mark, for the latest entry that it has seen or heard of, and stamps its messages with it. After any failure, and
 * on hearing an unknown host, no request goes out until the marks have been found in the stream. They count
 * as lost only if no replica has them.
 */
export class History implements Stamps {
  /** Names the memory that the mark speaks for. A rollback ends it. */
  session = newSession();
  /** Must forget all that came from the store, before it returns. With none, the store fails after a rollback. */
  onRollback: (() => void) | undefined;
  readonly #peers = new Map<string, Peer>();
  readonly #timer = setInterval(() => this.#patrol(), patrolMs).unref();
  #mark = noMark;
  #stamp: string | undefined;
  #round = 0;
  /** Failures since the last barrier. A new process starts with one, so that it writes a barrier too. */
  #doubts = 1;
  #hasStrangers = false;
  /** When the stream's last entry was written, as of the last check. An idle stream need not be read again. */
  #checkedEndTime = '';
  #checking: Promise<void> | undefined;
  #failure: StoreFailure | undefined;

  constructor(
    private readonly probe: StreamProbe,
    private readonly leaders: LeaderCheck,
    private readonly repair: ReplicaRepair | undefined,
    private readonly report: Report,
    private readonly forget: () => void,
  ) {
    void probe.onDisconnect(() => this.doubt());
  }

  /** The stream is known to have reached this sequence. */
  get reached(): number {
    return this.#mark.sequence;
  }

  /** Whether a request that was made in `session` may go out now. */
  isSettled(session: string): boolean {
    return session === this.session && this.#doubts === 0 && !this.#hasStrangers;
  }

  /** Rejects if the stream cannot be checked just now, or if the request comes from before a rollback. */
  async settle(session: string): Promise<void> {
    while (!this.isSettled(session)) {
      if (this.#failure) throw this.#failure;
      if (session !== this.session) throw outdated();
      await this.#check();
    }
  }

  doubt(): void {
    this.#doubts++;
  }

  /** Makes a request, and takes note of the entry that it wrote or read, or of its failure. */
  async watch<T extends Entry>(request: () => Promise<T | undefined>): Promise<T | undefined> {
    const { session } = this;
    try {
      const entry = await request();
      if (session !== this.session) throw outdated();
      if (entry) this.#see(entry);
      return entry;
    } catch (error) {
      if (!(error instanceof StoreFailure)) this.doubt();
      throw error;
    }
  }

  stamp(): string {
    return (this.#stamp ??= stampOf(this.session, this.#mark));
  }

  admit(stamp: string): boolean {
    const session = sessionOf(stamp);
    if (session === this.session) return true;
    let peer = this.#peers.get(session);
    if (!peer) {
      this.#peers.set(session, (peer = { stamp, standing: 'unchecked', heardIn: 0 }));
      this.#hasStrangers = true;
      if (this.#doubts === 0) this.#check().catch(() => {});
    }
    peer.heardIn = this.#round;
    if (peer.stamp !== stamp) {
      peer.stamp = stamp;
      if (peer.standing === 'sound' && this.#doubts === 0) this.#advance(markOf(stamp));
    }
    return peer.standing !== 'stale';
  }

  stop(): void {
    clearInterval(this.#timer);
  }

  #see(entry: Entry): void {
    if (entry.sequence > this.reached)
      this.#advance({ sequence: entry.sequence, digest: digestOf(entry), time: this.probe.now() });
  }

  #advance(mark: Mark): void {
    if (mark.sequence <= this.reached) return;
    this.#mark = mark;
    this.#stamp = undefined;
  }

  #patrol(): void {
    this.#round++;
    for (const [session, { heardIn, standing }] of this.#peers)
      if (standing !== 'unchecked' && this.#round - heardIn > forgottenAfterRounds) this.#peers.delete(session);
    // A failure leaves doubt behind, and so reaches whoever next needs the store.
    if (!this.#failure) this.#check().catch(() => {});
  }

  #check(): Promise<void> {
    return (this.#checking ??= this.#checkMarks()
      .catch((error: unknown) => {
        this.doubt();
        throw error;
      })
      .finally(() => (this.#checking = undefined)));
  }

  async #checkMarks(): Promise<void> {
    // The marks are taken first, so that in a sound stream they all lie before the end that is found next.
    const doubts = this.#doubts;
    const suspects = [...this.#peers]
      .filter(([, { standing }]) => standing === 'unchecked' || (standing === 'sound' && doubts > 0))
      .map(([session, peer]) => ({ session, peer, stamp: peer.stamp }));
    const marks = [this.#mark, ...suspects.map(({ stamp }) => markOf(stamp))];
    const { info, ...group } = await this.probe.inspect(this.reached > 0);
    const { messages, last_seq: end, last_ts: endTime } = info.state;
    if (doubts === 0 && !this.leaders.isApproved(group)) return this.doubt();
    if (doubts === 0 && suspects.length === 0 && endTime === this.#checkedEndTime) return this.repair?.poll(info);
    const barrier = doubts > 0 && messages > 0 ? await this.probe.writeBarrier() : undefined;
    const areKept = await Promise.all(marks.map((mark) => this.#isKept(mark, end, barrier)));
    if (areKept.includes(undefined)) {
      if (doubts > 0) throw new Error('JetStream lacks entries that it had, and takes no write. Try again.');
      return this.doubt();
    }
    if (!areKept.includes(false))
      await this.leaders.approve(
        group,
        barrier,
        marks.some(({ sequence }) => sequence > 0),
      );
    // Replicas are compared by a barrier, which the next check writes.
    else if (doubts === 0 && group.followers.length > 0) return this.doubt();
    else await this.leaders.confirmLoss(group, barrier);
    suspects.forEach(({ peer }, index) => (peer.standing = areKept[index + 1] ? 'sound' : 'stale'));
    if (areKept.includes(false)) return this.#rollBack(marks);
    // What failed meanwhile may have been a rollback that came after the answers.
    if (this.#doubts !== doubts) return;
    for (const mark of marks) this.#advance(mark);
    if (barrier) this.#see(barrier);
    for (const { session, peer, stamp } of suspects) {
      // Only a stamp from after the barrier vouches for a peer's later ones.
      if (doubts === 0) this.#advance(markOf(peer.stamp));
      else if (peer.stamp === stamp) this.#peers.delete(session);
      else peer.standing = 'unchecked';
    }
    this.#doubts = 0;
    this.#checkedEndTime = endTime;
    this.#hasStrangers = [...this.#peers.values()].some(({ standing }) => standing === 'unchecked');
    if (doubts === 0) this.repair?.poll(info);
  }

  /** Gives nothing if only a barrier can tell, since the leader may have yet to apply the entry. */
  async #isKept(mark: Mark, end: number, barrier: Entry | undefined): Promise<boolean | undefined> {
    if (mark.sequence === 0) return true;
    if (barrier && barrier.sequence <= mark.sequence) return false;
    const entry = await this.probe.entryAt(mark.sequence);
    if (entry) return digestOf(entry) === mark.digest;
    if (!barrier && end < mark.sequence) return undefined;
    // An entry with that sequence was trimmed, but was it this one?
    // Whoever writes first after a rollback writes a barrier, which is then younger than the entries that it displaced.
    const before = await this.probe.barrierUpTo(mark.sequence);
    return before === undefined || Date.parse(before.time) <= mark.time + skewMs;
  }

  #rollBack(marks: readonly Mark[]): void {
    const reached = Math.max(...marks.map(({ sequence }) => sequence));
    const what =
      `The store has gone back in time and lost data: the NATS stream ${this.probe.name} had reached entry ${reached}, ` +
      'and its latest entries are gone, as after a restored backup or a power cut.';
    this.#peers.set(this.session, { stamp: this.stamp(), standing: 'stale', heardIn: this.#round });
    for (const [session, { standing }] of this.#peers) if (standing !== 'stale') this.#peers.delete(session);
    this.session = newSession();
    this.#mark = noMark;
    this.#stamp = undefined;
    this.doubt();
    this.forget();
    if (!this.onRollback) throw (this.#failure = new StoreFailure(`${what} Start again.`));
    this.onRollback();
    const message = `${what} This host drops what it had in memory, and restarts from what is stored.`;
    this.report({ level: 'error', address: 'mesh', message });
  }
}
