import { endsInFarewell, type Part } from './batch.ts';
import { cut, join, type Piece } from './pieces.ts';
import { sizeOf } from './weight.ts';

/** The first resend of an envelope that someone waits for. Later ones back off to `slowResendMs`. */
export const firstResendMs = 100;

/** How many envelopes to one peer each life of an instance has numbers for, before they run into the next life's. */
export const numbersPerLife = 2 ** 28;

export type PeerRow = [written: number, applied: number, isMet?: boolean, usedAt?: number];

/** How the mail stands between an actor and one other. */
export class Peer<Envelope extends object> {
  /** The number of the last envelope written to it. */
  written: number;
  /** Envelopes that it has not committed, the last being number `written`. */
  readonly queue: Envelope[] = [];
  /** The running total of the envelopes' sizes: before the first of `queue`, and then after each. */
  readonly totals = [0];
  /** An envelope that is being sent in pieces, and how many of them the peer has acknowledged. */
  outgoing: { readonly number: number; readonly pieces: readonly Piece[]; held: number; isSent: boolean } | undefined;
  /** The pieces so far of its next envelope. */
  incoming: Piece[] | undefined;
  /** Envelopes up to here are committed by us, and so may leave. */
  sendable: number;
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
  /** It has a row for us, and so cannot be removed without our hearing of it. */
  isMet = false;
  /** Our farewell is the last thing that either has said, but for a farewell of its own. */
  isParting = false;
  /** The last thing that it said was farewell, or may have been. */
  mayHaveLeft = false;
  /** The minute in which either last said anything. It is 0 in a row that release 0.4.0 stored. */
  usedAt = 0;
  /** The stamp of our latest commit when it last acknowledged anything. */
  settledAt: number | undefined;
  /** When we began to ask whether it exists, and the last envelope that a no would send back. */
  inquiry: { readonly since: number; readonly last: number } | undefined;

  /** `base` is the number before that of the first envelope to it. */
  constructor(base: number) {
    this.written = this.sendable = base;
  }

  /** `stored` gives an envelope of the outbox by its number. */
  static restore<Envelope extends object>(
    [written, applied, isMet, usedAt = 0]: PeerRow,
    stored: (number: number) => Envelope | undefined,
  ): Peer<Envelope> {
    const peer = new Peer<Envelope>(written);
    peer.applied = peer.committed = applied;
    let acknowledged = written;
    while (stored(acknowledged)) acknowledged--;
    for (let number = acknowledged + 1; number <= written; number++) peer.enqueue(stored(number)!);
    peer.isMet = isMet ?? (acknowledged > 0 || applied > 0);
    peer.usedAt = usedAt;
    peer.mayHaveLeft = endsInFarewell(peer.queue);
    if (peer.queue.length > 0) peer.resendAt = 0;
    return peer;
  }

  get acknowledged(): number {
    return this.written - this.queue.length;
  }

  get bytes(): number {
    return this.totals[this.queue.length] - this.totals[0];
  }

  /** Returns the envelope's size. */
  enqueue(envelope: Envelope): number {
    const bytes = sizeOf(envelope);
    this.totals.push(this.totals[this.queue.length] + bytes);
    this.queue.push(envelope);
    return bytes;
  }

  /** Gives its next envelope once that is whole. Pieces are not journaled: after a crash, the ack asks for them again. */
  assemble(number: number, { offset, count, pieces }: Part): Envelope[] {
    if (number !== this.applied + 1 || offset !== (this.incoming?.length ?? 0)) return [];
    const incoming = (this.incoming ??= []);
    for (const piece of pieces) incoming.push(piece);
    return incoming.length === count ? [join(incoming) as Envelope] : [];
  }

  /** The pieces of envelope `number` to send now, which come to about `bytes`. Nothing if they are on their way. */
  nextPart(number: number, bytes: number): Part | undefined {
    if (this.outgoing?.number !== number) {
      const pieces = cut(this.queue[number - this.acknowledged - 1], bytes);
      this.outgoing = { number, pieces, held: 0, isSent: false };
    }
    const { pieces, held, isSent } = this.outgoing;
    if (isSent) return undefined;
    this.outgoing.isSent = true;
    let end = held;
    for (let total = 0; end < pieces.length && total < bytes; end++) total += sizeOf(pieces[end]);
    return { offset: held, count: pieces.length, pieces: pieces.slice(held, end) };
  }

  /** The size of the envelopes that follow number `after`, up to number `last`. */
  bytesOf(after: number, last: number): number {
    return this.totals[last - this.acknowledged] - this.totals[after - this.acknowledged];
  }
}
