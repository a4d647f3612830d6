import { type ActorKey, formerShardOf, isSessionKey } from '../base/actor-key.ts';
import { assert } from '../base/assert.ts';
import type { Ledger, Table } from '../durable/ledger.ts';
import type { Ack, Batch, Part } from './batch.ts';
import { cut, join, type Piece } from './pieces.ts';
import { type Backlog, isOverLimit, sizeOf } from './weight.ts';

/** The first resend of an envelope that someone waits for. Later ones back off to `slowResendMs`. */
const firstResendMs = 100;
/** Longer than the receiver's commit interval, after which its ack is due. */
const slowResendMs = 2000;
const envelopesPerBatch = 64;
/** Far under what the bus carries. A larger envelope goes in pieces, a batch at a time. */
const batchBytes = 1024 * 1024;
/** No more is sent until the receiver has acted on some of it, so that a resend cannot swamp a link. */
const windowBytes = 4 * batchBytes;

export interface ChannelPorts<Envelope> {
  readonly now: () => number;
  readonly tick: () => number;
  readonly send: (to: ActorKey, signal: Batch<Envelope> | Ack) => void;
  /** Asks for an actor that may be unloaded or offline to be brought up. */
  readonly activate: (key: ActorKey) => void;
  /** Whether the actor has ever existed; nothing while that is being found out. */
  readonly exists: (key: ActorKey) => boolean | undefined;
}

export interface Recipient<Envelope> {
  open(envelope: Envelope, from: ActorKey): void;
  /** Takes back an envelope for an actor that has never existed. */
  returned(envelope: Envelope): void;
  /** Whether anybody waits for it. The rest ride on the regular commits. */
  isHurried(envelope: Envelope): boolean;
  /** May write an envelope that has to come first. */
  beforeWrite?(to: ActorKey): void;
}

class Peer<Envelope> {
  /** The number of the last envelope written to it. */
  written = 0;
  /** Envelopes that it has not committed, the last being number `written`. */
  readonly queue: Envelope[] = [];
  /** The running total of the envelopes' sizes: before the first of `queue`, and then after each. */
  readonly totals = [0];
  /** An envelope that is being sent in pieces, and how many of them the peer has acknowledged. */
  outgoing: { readonly number: number; readonly pieces: readonly Piece[]; held: number; isSent: boolean } | undefined;
  /** The pieces so far of its next envelope. */
  incoming: Piece[] | undefined;
  /** Envelopes up to here are committed by us, and so may leave. */
  sendable = 0;
  transmitted = 0;
  /** What it says that it has acted on. */
  seen = 0;
  resendAt = Infinity;
  backoffMs = firstResendMs;
  /** The last of its envelopes that we have acted on, and the last whose effects we have committed. */
  applied = 0;
  committed = 0;
  /** The counters as the next commit will hold them. */
  gated: { readonly commit: number; written: number; applied: number } | undefined;

  get acknowledged(): number {
    return this.written - this.queue.length;
  }

  get bytes(): number {
    return this.totals[this.queue.length] - this.totals[0];
  }

  /** The size of the envelopes that follow number `after`, up to number `last`. */
  bytesOf(after: number, last: number): number {
    return this.totals[last - this.acknowledged] - this.totals[after - this.acknowledged];
  }
}

/** Exactly-once, ordered mail between this actor and each other one, over a bus that may lose, repeat or delay. */
export class ReliableChannel<Envelope extends object> {
  readonly #peers: Table<ActorKey, Peer<Envelope>>;
  readonly #outbox: Table<string, Envelope>;
  readonly #waiting = new Map<ActorKey, Peer<Envelope>>();
  /**
   * Only mail restarts a session whose host has died. So while a session has envelopes to send, it withholds its acks
   * from containers, whose resends would then wake it after a crash. These containers are still owed an ack.
   */
  #withheldFrom: Set<ActorKey> | undefined;
  /** No peer's `resendAt` is earlier. */
  #retransmitAt = 0;
  #bytes = 0;

  constructor(
    readonly key: ActorKey,
    private readonly ledger: Ledger,
    private readonly ports: ChannelPorts<Envelope>,
    private readonly recipient: Recipient<Envelope>,
  ) {
    this.#outbox = ledger.table('outbox');
    this.#peers = ledger.table<ActorKey, Peer<Envelope>, [written: number, applied: number]>('peers', {
      save: (peer) => [peer.written, peer.applied],
      load: ([written, applied], to) => this.#restorePeer(to, written, applied),
    });
    if (this.unacknowledged > 0) this.#withholdAcks();
  }

  get unacknowledged(): number {
    return this.#outbox.rows.size;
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

  write(to: ActorKey, envelope: Envelope): void {
    this.recipient.beforeWrite?.(to);
    const peer = this.#peer(to);
    this.#withholdAcks();
    this.#queue(peer, envelope);
    this.#outbox.set(`${to}/${++peer.written}`, envelope);
    this.#peers.touch(to);
    this.#waiting.set(to, peer);
    this.ledger.urgent ||= this.recipient.isHurried(envelope);
    this.#afterCommit(to, peer);
  }

  receive(batch: Batch<Envelope>): void {
    const { from, first } = batch;
    const peer = this.#peer(from);
    const envelopes = batch.part ? this.#assemble(peer, first, batch.part) : batch.letters;
    const fresh = first > peer.applied + 1 ? [] : envelopes.slice(peer.applied + 1 - first);
    for (const envelope of fresh) {
      peer.applied++;
      peer.incoming = undefined;
      this.recipient.open(envelope, from);
    }
    if (fresh.length === 0 || fresh.some((each) => this.recipient.isHurried(each))) this.#sendAck(from, peer);
    if (fresh.length === 0) return;
    this.#peers.touch(from);
    this.#afterCommit(from, peer);
  }

  acknowledge({ from, applied, committed, pieces = 0 }: Ack): void {
    const peer = this.#waiting.get(from);
    if (!peer) return;
    const done = Math.min(committed, peer.sendable) - peer.acknowledged;
    for (let index = 1; index <= done; index++) this.#outbox.delete(`${from}/${peer.acknowledged + index}`);
    if (done > 0) {
      this.#bytes -= peer.totals[done] - peer.totals[0];
      peer.queue.splice(0, done);
      peer.totals.splice(0, done);
    }
    let progressed = done > 0 || applied > peer.seen;
    const { outgoing } = peer;
    if (outgoing && applied >= outgoing.number) peer.outgoing = undefined;
    else if (outgoing?.number === applied + 1 && pieces !== outgoing.held) {
      outgoing.held = pieces;
      outgoing.isSent = false;
      progressed = true;
    }
    peer.seen = applied;
    if (progressed) peer.backoffMs = firstResendMs;
    if (peer.queue.length === 0) {
      this.#waiting.delete(from);
      peer.resendAt = Infinity;
      this.#sendWithheldAcks();
    } else if (progressed && applied >= peer.transmitted) {
      this.#resendAt(peer, this.ports.now() + slowResendMs);
    }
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

  /** One callback for each peer and commit, so that envelopes committed together share a batch and an ack. */
  #afterCommit(key: ActorKey, peer: Peer<Envelope>): void {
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

  #queue(peer: Peer<Envelope>, envelope: Envelope): void {
    const bytes = sizeOf(envelope);
    peer.totals.push(peer.totals[peer.queue.length] + bytes);
    peer.queue.push(envelope);
    this.#bytes += bytes;
  }

  #transmit(to: ActorKey, peer: Peer<Envelope>): void {
    const { acknowledged, sendable } = peer;
    const seen = Math.max(acknowledged, Math.min(peer.seen, sendable));
    let sent = Math.max(peer.transmitted, seen);
    if (sent >= sendable || !this.#confirm(to, peer)) return;
    // Mail for a keyed entity must not overtake what an earlier release addressed to its former shard.
    if (this.#waiting.has(formerShardOf(to) ?? '')) return this.#resendAt(peer, this.ports.now() + firstResendMs);
    const tick = this.ports.tick();
    let waitMs = slowResendMs;
    while (sent < sendable && peer.bytesOf(seen, sent) < windowBytes) {
      let last = sent;
      while (last < sendable && last - sent < envelopesPerBatch && peer.bytesOf(sent, last + 1) <= batchBytes) last++;
      if (last === sent) {
        if (sent === seen) this.#transmitPieces(to, peer, sent + 1);
        break;
      }
      const letters = peer.queue.slice(sent - acknowledged, last - acknowledged);
      this.ports.send(to, { type: 'mail', from: this.key, tick, first: sent + 1, letters });
      if (letters.some((each) => this.recipient.isHurried(each))) waitMs = peer.backoffMs;
      sent = last;
    }
    peer.transmitted = sent;
    this.#resendAt(peer, Math.min(peer.resendAt, this.ports.now() + waitMs));
  }

  #transmitPieces(to: ActorKey, peer: Peer<Envelope>, number: number): void {
    if (peer.outgoing?.number !== number) {
      const pieces = cut(peer.queue[number - peer.acknowledged - 1], batchBytes);
      peer.outgoing = { number, pieces, held: 0, isSent: false };
    }
    const { pieces, held, isSent } = peer.outgoing;
    if (isSent) return;
    peer.outgoing.isSent = true;
    let end = held;
    for (let bytes = 0; end < pieces.length && bytes < batchBytes; end++) bytes += sizeOf(pieces[end]);
    const part = { offset: held, count: pieces.length, pieces: pieces.slice(held, end) };
    this.ports.send(to, { type: 'mail', from: this.key, tick: this.ports.tick(), first: number, letters: [], part });
  }

  /** Gives the envelope once it is whole. Pieces are not journaled: after a crash, the ack asks for them again. */
  #assemble(peer: Peer<Envelope>, number: number, { offset, count, pieces }: Part): Envelope[] {
    if (number !== peer.applied + 1 || offset !== (peer.incoming?.length ?? 0)) return [];
    const incoming = (peer.incoming ??= []);
    for (const piece of pieces) incoming.push(piece);
    return incoming.length === count ? [join(incoming) as Envelope] : [];
  }

  /**
   * A made-up entity id names a home that never existed. Nothing is sent to a new peer until it is known to exist,
   * so envelopes to such a home were never seen by anyone and can safely be taken back.
   */
  #confirm(to: ActorKey, peer: Peer<Envelope>): boolean {
    const exists = peer.acknowledged > 0 || peer.applied > 0 || this.ports.exists(to);
    if (exists) return true;
    this.#resendAt(peer, this.ports.now() + firstResendMs);
    if (exists === false && peer.sendable === peer.written) {
      for (let number = 1; number <= peer.written; number++) this.#outbox.delete(`${to}/${number}`);
      this.#bytes -= peer.bytes;
      this.#peers.delete(to);
      this.#waiting.delete(to);
      for (const envelope of peer.queue) this.recipient.returned(envelope);
      this.#sendWithheldAcks();
    }
    return false;
  }

  #resendAt(peer: Peer<Envelope>, time: number): void {
    peer.resendAt = time;
    this.#retransmitAt = Math.min(this.#retransmitAt, time);
  }

  #sendAck(to: ActorKey, { applied, committed, incoming }: Peer<Envelope>): void {
    const isWithheld = !isSessionKey(to) && this.#withheldFrom?.add(to) !== undefined;
    const ack = { type: 'receipt', from: this.key, applied, committed: isWithheld ? 0 : committed } as const;
    this.ports.send(to, incoming ? { ...ack, pieces: incoming.length } : ack);
  }

  #withholdAcks(): void {
    if (isSessionKey(this.key)) this.#withheldFrom ??= new Set();
  }

  #sendWithheldAcks(): void {
    if (!this.#withheldFrom || this.unacknowledged > 0) return;
    this.ledger.afterCommit(() => {
      const withheldFrom = this.#withheldFrom;
      if (!withheldFrom || this.unacknowledged > 0) return;
      this.#withheldFrom = undefined;
      for (const to of withheldFrom) this.#sendAck(to, this.#peer(to));
    }, false);
  }

  #peer(key: ActorKey): Peer<Envelope> {
    let peer = this.#peers.get(key);
    if (!peer) this.#peers.set(key, (peer = new Peer<Envelope>()));
    return peer;
  }

  #restorePeer(key: ActorKey, written: number, applied: number): Peer<Envelope> {
    const peer = new Peer<Envelope>();
    peer.written = peer.sendable = written;
    peer.applied = peer.committed = applied;
    let acknowledged = written;
    while (this.#outbox.get(`${key}/${acknowledged}`)) acknowledged--;
    for (let number = acknowledged + 1; number <= written; number++)
      this.#queue(peer, this.#outbox.get(`${key}/${number}`)!);
    if (peer.queue.length > 0) {
      peer.resendAt = 0;
      this.#waiting.set(key, peer);
    }
    return peer;
  }
}
