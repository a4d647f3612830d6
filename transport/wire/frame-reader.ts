// Browsers load this, so it takes only msgpackr's decoder.
import { Unpackr } from 'msgpackr/unpack';
import type { FrameOp } from '../../runtime/interest/frame-op.ts';
import type { TrackSource } from '../../runtime/replication/packet.ts';
import { ByteReader } from './bytes.ts';
import type { Notice } from './play-protocol.ts';
import { TrackReader } from './tracks.ts';

export interface Frame {
  readonly type: 'frame';
  readonly tick: number;
  /** The pawn's track is true up to this many ticks before `tick`, and a guess from there. */
  readonly lag: number;
  readonly tracks: TrackSource;
  readonly notes: readonly FrameOp[];
}

const unpackr = new Unpackr({ useRecords: false, structuredClone: false });

export function decodeFromGateway(bytes: Uint8Array): Frame | Notice {
  const input = new ByteReader(bytes);
  const rest = (): unknown => unpackr.unpack(input.bytes(input.remaining));
  const tick = input.unsigned();
  if (tick === 0) return rest() as Notice;
  const lag = input.unsigned();
  const tracks = new TrackReader(input, tick);
  return { type: 'frame', tick, lag, tracks, notes: input.remaining > 0 ? (rest() as FrameOp[]) : [] };
}
