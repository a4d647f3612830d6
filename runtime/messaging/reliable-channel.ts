import { type ActorKey, formerShardOf, isSessionKey } from '../base/actor-key.ts';
import { assert } from '../base/assert.ts';
import type { Ledger, Table } from '../durable/ledger.ts';
import { type Ack, type Batch, endsInFarewell, type Farewell, isFarewell } from './batch.ts';
import type { ChannelPorts, Recipient } from './channel-ports.ts';
import { firstResendMs, numbersPerLife, Peer, type PeerRow } from './peer.ts';
import { type Backlog, isOverLimit } from './weight.ts';

/** Longer than the receiver's commit interval, after which its ack is due. */
const slowResendMs = 2000;
const envelopesPerBatch = 64;
/** Far under what the bus carries. A larger envelope goes in pieces, a batch at a time. */
const batchBytes = 1024 * 1024;
/** No more is sent until the receiver has acted on some of it, so that a resend cannot swamp a link. */
const windowBytes = 4 * batchBytes;

/** A peer that has been silent for this many minutes is told farewell, and so many may be waited for at once. */
const shedding = { minutes: 10, atOnce: 128, rowsPerRound: 4096 };

/**
 * Exactly-once, ordered mail between this actor and each other one, over a bus that may lose, repeat or delay.
 *
 * Two actors drop their rows for each other with a farewell. If they meet again, each numbers its envelopes from above
 * all that it has dropped. An owner that was fenced without knowing it could still repeat an old envelope, so a
 * stranger is heard only if it has committed since the last farewell.
 */
export class ReliableChannel<Envelope extends object> {
  readonly #peers: Table<ActorKey, Peer<Envelope>>;
  readonly #forgotten: Table<'number' | 'stamp', number>;
  readonly #outbox: Table<string, Envelope>;
  /** No batch of an earlier owner, or for a peer that is now forgotten, has a higher stamp. */
  #quietSince: number;
  readonly #waiting = new Map<ActorKey, Peer<Envelope>>();
  /**
   * Only mail restarts a session whose host has died. So while a session has envelopes to send, it withholds its acks
   * from containers, whose resends would then wake it after a crash. These containers are still owed an ack.
   */
  #withheldFrom: Map<ActorKey, Peer<Envelope>> | undefined;
  /** No peer's `resendAt` is earlier. */
  #retransmitAt = 0;
  #bytes = 0;
  #shedding: Iterator<[ActorKey, Peer<Envelope>]> | undefined;
  /** It has sent or had something other than a farewell, since it was loaded. */
  isUsed = false;

  constructor(
    readonly key: ActorKey,
    private readonly ledger: Ledger,
    private readonly ports: ChannelPorts<Envelope>,
    private readonly recipient: Recipient<Envelope>,
  ) {
    this.#quietSince = ledger.committedAt;
    this.#outbox = ledger.table('outbox');
    this.#forgotten = ledger.table('forgotten');
    this.#peers = ledger.table<ActorKey, Peer<Envelope>, PeerRow>('peers', {
      save: ({ written, applied, isMet, usedAt }) => [written, applied, isMet, usedAt],
      load: (row, to) => this.#restorePeer(to, row),
    });
    if (this.unacknowledged > 0) this.#withholdAcks();
  }

  get unacknowledged(): number {
    return this.#outbox.rows.size;
  }

  /** Whether no other actor needs this one's journal to go on existing. */
  get isParted(): boolean {
    return this.#peers.rows.size === 0;
  }

  /** `behind` is mail that has yet to be written to it. */
  isFull(to: ActorKey, behind?: Backlog): boolean {
    const peer = this.#waiting.get(to);
    if (!peer) return false;
    return isOverLimit(peer.queue.length + (behind?.count ?? 0), peer.bytes + (behind?.bytes ?? 0), this.#bytes);
  }

  /** Whether `to` has yet to commit some of what was written to it. */
  awaits(to: ActorKey): boolean {
    return this.#waiting.has(to);
  }

  /** Returns a test of whether `to` has committed all that has been written to it so far. */
  checkpoint(to: ActorKey): () => boolean {
    const peer = this.#waiting.get(to);
    const written = peer?.written ?? 0;
    return () => !peer || peer.acknowledged >= written;
  }

  /** For each peer, the first `measure` that is given by an envelope which has left and is not known to have arrived. */
  inFlight(measure: (envelope: Envelope) => number | undefined): Record<ActorKey, number> | undefined {
    let found: Record<ActorKey, number> | undefined;
    for (const [to, { queue, acknowledged, seen, sendable }] of this.#waiting) {
      let first: number | undefined;
      for (let number = Math.max(seen, acknowledged); first === undefined && number < sendable; number++)
        first = measure(queue[number - acknowledged]);
      if (first !== undefined) (found ??= {})[to] = first;
    }
    return found;
  }

  /** Says farewell to the peers that have all their mail, or to those that `isFor` picks. Call it until `isParted`. */
  part(isFor: (key: ActorKey, isRecent: boolean) => boolean = () => true): void {
    // A farewell is also an ack, so a session withholds it too.
    if (isSessionKey(this.key) && [...this.#waiting.values()].some(({ isParting }) => !isParting)) return;
    for (const [key, peer] of this.#peers.rows)
      if (peer.queue.length === 0 && isFor(key, !this.#isSilent(peer))) this.#sayFarewell(key, peer);
  }

  /** Says farewell to some of the peers that have long been silent. Each call goes on from where the last stopped. */
  shed(isFor: (key: ActorKey) => boolean = () => true): void {
    let room = shedding.atOnce - [...this.#waiting.values()].filter(({ isParting }) => isParting).length;
    this.#shedding ??= this.#peers.rows.entries();
    for (let left = shedding.rowsPerRound; left > 0 && room > 0; left--) {
      const next = this.#shedding.next();
      if (next.done) return void (this.#shedding = undefined);
      const [key, peer] = next.value;
      if (peer.queue.length > 0 || !this.#isSilent(peer) || !isFor(key)) continue;
      this.#sayFarewell(key, peer);
      room--;
    }
  }

  /**
   * For an actor whose earlier lives may have been removed, journal and all, before the mesh time `now`. One that has no
   * count of its lives numbers its envelopes from the time, in microseconds.
   */
  renew(life: number | undefined, now: number): void {
    this.#raise('number', life === undefined ? Math.floor(now) * 1000 : life * numbersPerLife);
    this.#raise('stamp', now);
  }

  write(to: ActorKey, envelope: Envelope): void {
    this.recipient.beforeWrite?.(to);
    const peer = this.#peer(to);
    this.#withholdAcks();
    this.#bytes += peer.enqueue(envelope);
    peer.isParting = false;
    this.isUsed ||= !isFarewell(envelope);
    this.#outbox.set(`${to}/${++peer.written}`, envelope);
    this.#peers.touch(to);
    this.#waiting.set(to, peer);
    this.ledger.urgent ||= this.recipient.isHurried(envelope);
    this.#afterCommit(to, peer);
  }

  receive(batch: Batch<Envelope>): void {
    const { from, first, floor, stamp } = batch;
    if (!this.#peers.get(from)?.applied && stamp <= (this.#forgotten.get('stamp') ?? -1))
      return this.ports.send(from, {
        type: 'receipt',
        from: this.key,
        applied: 0,
        committed: 0,
        stamp: 0,
        doubts: stamp,
      });
    const peer = this.#peer(from);
    if (floor > peer.applied) peer.applied = floor;
    const envelopes = batch.part ? peer.assemble(first, batch.part) : batch.letters;
    const fresh = first > peer.applied + 1 ? [] : envelopes.slice(peer.applied + 1 - first);
    for (const envelope of fresh) {
      peer.applied++;
      peer.incoming = undefined;
      peer.mayHaveLeft = isFarewell(envelope);
      // Mail that crosses our farewell does not keep its sender from forgetting us.
      peer.isMet = !peer.mayHaveLeft && !endsInFarewell(peer.queue);
      if (isFarewell(envelope)) this.#settle(from, peer, envelope.applied);
      else {
        peer.isParting = false;
        this.isUsed = true;
        this.recipient.open(envelope, from);
      }
    }
    if (fresh.length === 0 || fresh.some((each) => this.recipient.isHurried(each))) this.#sendAck(from, peer);
    if (fresh.length === 0) return;
    this.#peers.touch(from);
    this.#afterCommit(from, peer);
    const last = fresh.at(-1)!;
    if (isFarewell(last) && peer.queue.length === 0) this.#forget(from, peer, last.stamp ?? stamp);
  }

  acknowledge({ from, applied, committed, stamp, doubts, hasForgotten, pieces = 0 }: Ack): void {
    const peer = this.#waiting.get(from);
    if (!peer) return;
    if (doubts !== undefined) return this.#vouch(from, doubts);
    const done = this.#settle(from, peer, committed);
    if (done.length > 0) peer.isMet = !isFarewell(done.at(-1)!);
    if (peer.isParting && peer.queue.length === 0) return this.#forget(from, peer, stamp);
    // Its mail crossed our farewell, and yet it has no row for us, so it will say no farewell of its own.
    if (endsInFarewell(done) && (hasForgotten || peer.mayHaveLeft)) this.part((key) => key === from);
    let progressed = done.length > 0 || applied > peer.seen;
    const { outgoing } = peer;
    if (outgoing && applied >= outgoing.number) peer.outgoing = undefined;
    else if (outgoing?.number === applied + 1 && pieces !== outgoing.held) {
      outgoing.held = pieces;
      outgoing.isSent = false;
      progressed = true;
    }
    peer.seen = applied;
    if (progressed) peer.backoffMs = firstResendMs;
    if (progressed && peer.queue.length > 0 && applied >= peer.transmitted)
      this.#resendAt(peer, this.ports.now() + slowResendMs);
    if (progressed) this.#transmit(from, peer);
  }

  /** Resends what is overdue. Call it several times a second while envelopes are unacknowledged. */
  retransmit(now: number): void {
    if (now < this.#retransmitAt) return;
    this.#retransmitAt = Infinity;
    for (const [to, peer] of this.#waiting) {
      if (now >= peer.resendAt) {
        peer.backoffMs = Math.min(slowResendMs, peer.backoffMs * 2);
        this.ports.activate(to);
        this.resend(to);
      }
      this.#retransmitAt = Math.min(this.#retransmitAt, peer.resendAt);
    }
  }

  /** For when `to` has just come up, and has lost whatever it had not committed. */
  resend(to: ActorKey): void {
    const peer = this.#waiting.get(to);
    if (!peer) return;
    peer.transmitted = peer.seen = peer.acknowledged;
    peer.resendAt = Infinity;
    if (peer.outgoing) peer.outgoing.isSent = false;
    this.#transmit(to, peer);
  }

  #isSilent({ usedAt }: Peer<Envelope>): boolean {
    return this.ports.now() / 60_000 >= usedAt + shedding.minutes + 1;
  }

  /** The stamp is as old as it can be, since the peer will doubt every stranger that has not committed after it. */
  #sayFarewell(key: ActorKey, peer: Peer<Envelope>): void {
    const farewell: Farewell = { type: 'farewell', applied: peer.applied, stamp: peer.settledAt ?? this.#quietSince };
    this.write(key, farewell as Envelope);
    peer.isParting = true;
    peer.isMet = false;
  }

  /** Lets go of the envelopes up to number `last`, and returns them. */
  #settle(key: ActorKey, peer: Peer<Envelope>, last: number): Envelope[] {
    const count = Math.min(last, peer.sendable) - peer.acknowledged;
    if (count <= 0) return [];
    for (let index = 1; index <= count; index++) this.#outbox.delete(`${key}/${peer.acknowledged + index}`);
    this.#bytes -= peer.totals[count] - peer.totals[0];
    peer.totals.splice(0, count);
    peer.settledAt = this.ledger.committedAt;
    peer.inquiry = undefined;
    const done = peer.queue.splice(0, count);
    for (const envelope of done) this.recipient.settled?.(envelope);
    if (peer.queue.length > 0) return done;
    this.#waiting.delete(key);
    peer.resendAt = Infinity;
    this.#sendWithheldAcks();
    return done;
  }

  /** `stamp` is that of the peer's commit in which it had no more use for what it had sent. */
  #forget(key: ActorKey, peer: Peer<Envelope>, stamp?: number): void {
    this.#peers.delete(key);
    this.#quietSince = Math.max(this.#quietSince, peer.settledAt ?? 0);
    if (isSessionKey(key) && !isSessionKey(this.key)) this.ledger.noteResidue();
    this.#raise('number', peer.written);
    if (stamp !== undefined) this.#raise('stamp', stamp);
  }

  #raise(row: 'number' | 'stamp', value: number): void {
    if (value > (this.#forgotten.get(row) ?? -1)) this.#forgotten.set(row, value);
  }

  /** A commit shows that this owner has not been fenced. */
  #vouch(to: ActorKey, doubted: number): void {
    if (this.ledger.committedAt > doubted) return this.resend(to);
    this.#peers.touch(to);
    this.ledger.afterCommit(() => this.resend(to));
  }

  /** One callback for each peer and commit, so that envelopes committed together share a batch and an ack. */
  #afterCommit(key: ActorKey, peer: Peer<Envelope>): void {
    peer.usedAt = Math.floor(this.ports.now() / 60_000);
    if (peer.gated?.commit !== this.ledger.commits) {
      const marks = { commit: this.ledger.commits, written: 0, applied: 0 };
      peer.gated = marks;
      this.ledger.afterCommit(() => {
        assert(marks.written >= peer.sendable && marks.applied >= peer.committed, 'commits finish in order');
        peer.sendable = marks.written;
        this.#transmit(key, peer);
        if (marks.applied === peer.committed) return;
        peer.committed = marks.applied;
        this.#sendAck(key, peer);
      }, false);
    }
    peer.gated.written = peer.written;
    peer.gated.applied = peer.applied;
  }

  #transmit(to: ActorKey, peer: Peer<Envelope>): void {
    const { acknowledged, sendable } = peer;
    const seen = Math.max(acknowledged, Math.min(peer.seen, sendable));
    let sent = Math.max(peer.transmitted, seen);
    if (sent >= sendable || !this.#confirm(to, peer)) return;
    // Mail for a keyed entity must not overtake what an earlier release addressed to its former shard.
    if (this.#waiting.has(formerShardOf(to) ?? '')) return this.#resendAt(peer, this.ports.now() + firstResendMs);
    let waitMs = slowResendMs;
    while (sent < sendable && peer.bytesOf(seen, sent) < windowBytes) {
      let last = sent;
      while (last < sendable && last - sent < envelopesPerBatch && peer.bytesOf(sent, last + 1) <= batchBytes) last++;
      if (last === sent) {
        const part = sent === seen && peer.nextPart(sent + 1, batchBytes);
        if (part) this.#send(to, peer, { first: sent + 1, letters: [], part });
        break;
      }
      const letters = peer.queue.slice(sent - acknowledged, last - acknowledged);
      this.#send(to, peer, { first: sent + 1, letters });
      if (letters.some((each) => this.recipient.isHurried(each))) waitMs = peer.backoffMs;
      sent = last;
    }
    peer.transmitted = sent;
    this.#resendAt(peer, Math.min(peer.resendAt, this.ports.now() + waitMs));
  }

  #send(to: ActorKey, peer: Peer<Envelope>, content: Pick<Batch<Envelope>, 'first' | 'letters' | 'part'>): void {
    const { key: from, ports, ledger } = this;
    ports.send(to, {
      type: 'mail',
      from,
      tick: ports.tick(),
      floor: peer.acknowledged,
      stamp: ledger.committedAt,
      ...content,
    });
  }

  /**
   * A made-up entity id names a home that never existed, and a discarded instance's containers are removed. Neither has
   * acted on any envelope that is still here, since one that has says farewell first. So these can be taken back.
   */
  #confirm(to: ActorKey, peer: Peer<Envelope>): boolean {
    if (peer.isMet) return true;
    const { since, last } = (peer.inquiry ??= { since: this.ports.now(), last: peer.sendable });
    const exists = this.ports.exists(to, since);
    if (exists === true) return true;
    this.#resendAt(peer, this.ports.now() + firstResendMs);
    if (exists === undefined) return false;
    if (last === peer.written) this.#forget(to, peer);
    for (const envelope of this.#settle(to, peer, last))
      if (!isFarewell(envelope)) this.recipient.returned(envelope, to, exists === 'gone');
    return false;
  }

  #resendAt(peer: Peer<Envelope>, time: number): void {
    peer.resendAt = time;
    this.#retransmitAt = Math.min(this.#retransmitAt, time);
  }

  #sendAck(to: ActorKey, peer: Peer<Envelope>): void {
    const { applied, committed, incoming } = peer;
    const isWithheld = !isSessionKey(to) && this.#withheldFrom?.set(to, peer) !== undefined;
    const ack = {
      type: 'receipt',
      from: this.key,
      applied,
      committed: isWithheld ? 0 : committed,
      stamp: this.ledger.committedAt,
      ...(this.#peers.get(to) !== peer && { hasForgotten: true }),
    } as const;
    this.ports.send(to, incoming ? { ...ack, pieces: incoming.length } : ack);
  }

  #withholdAcks(): void {
    if (isSessionKey(this.key)) this.#withheldFrom ??= new Map();
  }

  #sendWithheldAcks(): void {
    if (!this.#withheldFrom || this.unacknowledged > 0) return;
    this.ledger.afterCommit(() => {
      const withheldFrom = this.#withheldFrom;
      if (!withheldFrom || this.unacknowledged > 0) return;
      this.#withheldFrom = undefined;
      for (const [to, peer] of withheldFrom) this.#sendAck(to, peer);
      // A farewell to a peer that has forgotten this session may have been withheld too.
      this.part((key) => !this.#peers.get(key)!.isMet);
    }, false);
  }

  #peer(key: ActorKey): Peer<Envelope> {
    let peer = this.#peers.get(key);
    if (!peer) this.#peers.set(key, (peer = new Peer<Envelope>(this.#forgotten.get('number') ?? 0)));
    return peer;
  }

  #restorePeer(key: ActorKey, row: PeerRow): Peer<Envelope> {
    const peer = Peer.restore(row, (number) => this.#outbox.get(`${key}/${number}`));
    this.#bytes += peer.bytes;
    if (peer.queue.length > 0) this.#waiting.set(key, peer);
    return peer;
  }
}
