import type { ActorKey } from '../base/actor-key.ts';
import type { Piece } from './pieces.ts';

export type Part = { readonly offset: number; readonly count: number; readonly pieces: readonly Piece[] };

/** A run of consecutively numbered envelopes from one actor to another. */
export interface Batch<Envelope> {
  readonly type: 'mail';
  readonly from: ActorKey;
  readonly tick: number;
  /** The sender has let go of its envelopes up to here. */
  readonly floor: number;
  /** The mesh time of the sender's latest commit. */
  readonly stamp: number;
  readonly first: number;
  readonly letters: readonly Envelope[];
  /** In place of whole envelopes: some of the pieces of envelope `first`, which has `count` in all. */
  readonly part?: Part;
}

/** An envelope that lets both actors drop their rows for each other. It acknowledges those up to `applied`. */
export interface Farewell {
  readonly type: 'farewell';
  readonly applied: number;
  /** The highest stamp of any batch that carried the sender's earlier envelopes. */
  readonly stamp?: number;
}

export const isFarewell = (envelope: object): envelope is Farewell => (envelope as Farewell).type === 'farewell';
export const endsInFarewell = (envelopes: readonly object[]): boolean =>
  envelopes.length > 0 && isFarewell(envelopes.at(-1)!);

export interface Ack {
  readonly type: 'receipt';
  readonly from: ActorKey;
  /** Acted on, but a crash may undo it: the sender need not hurry to resend. */
  readonly applied: number;
  /** The sender may forget the envelopes up to here. */
  readonly committed: number;
  /** The mesh time of the receiver's latest commit. */
  readonly stamp: number;
  /** The stamp of a batch that it turned away. The sender must commit again to be heard. */
  readonly doubts?: number;
  /** It has dropped its row for the sender. */
  readonly hasForgotten?: boolean;
  /** How many pieces of the next envelope it holds. */
  readonly pieces?: number;
}
