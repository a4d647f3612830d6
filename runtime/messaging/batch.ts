import type { ActorKey } from '../base/actor-key.ts';
import type { Piece } from './pieces.ts';

export type Part = { readonly offset: number; readonly count: number; readonly pieces: readonly Piece[] };

/** A run of consecutively numbered envelopes from one actor to another. */
export interface Batch<Envelope> {
  readonly type: 'mail';
  readonly from: ActorKey;
  readonly tick: number;
  readonly first: number;
  readonly letters: readonly Envelope[];
  /** In place of whole envelopes: some of the pieces of envelope `first`, which has `count` in all. */
  readonly part?: Part;
}

export interface Ack {
  readonly type: 'receipt';
  readonly from: ActorKey;
  /** Acted on, but a crash may undo it: the sender need not hurry to resend. */
  readonly applied: number;
  /** The sender may forget the envelopes up to here. */
  readonly committed: number;
  /** How many pieces of the next envelope it holds. */
  readonly pieces?: number;
}
